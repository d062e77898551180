import { get } from "./api.js";
import { barRows, coloured, fill, html, levelColour, note } from "./dom.js";
import { counted, percent, whole } from "./format.js";

const PATIENCE_MS = 20_000;

let searches = 0;

function drawMix(row, { days, levels }) {
  const total = `pay_cnt_${days}day`;
  const parts = [...levels, { label: "unrated", column: "unrated" }].map(({ label, column }) => {
    const value = row[`${total}_${column}`];
    const ratio = row[`ratio_${column}`] ?? null;
    const text = html("span", "", whole(value), ratio === null ? "" : html("small", "", ` · ${percent(ratio)}`));
    return { label, value, text, colour: levelColour(levels, column) };
  });
  const blend = parts
    .filter((part) => part.value > 0)
    .map((part) => {
      const slice = coloured(html("div"), part.colour);
      slice.style.flexGrow = part.value;
      slice.title = part.label;
      return slice;
    });
  const summary = html("span", "note", `${counted(row[total], "rated trade")} in ${counted(days, "day")}`);
  return [html("p", "caption", html("b", "", row.buyer_id), summary), html("div", "blend", ...blend), barRows(parts)];
}

// The batch route takes any id, even "..", which a browser would fold out of a path.
export async function showBuyer(id, window) {
  const search = ++searches;
  let shown;
  try {
    const { rows, elsewhere = [] } = await get(`v1/buyers?${new URLSearchParams({ id })}`, PATIENCE_MS);
    const [other] = elsewhere;
    const absence = other ? `is in task ${other.task}. Ask ${other.url ?? other.host ?? "again shortly"}` : "has no trade in the window";
    shown = rows.length > 0 ? drawMix(rows[0], window) : [note(`${id} ${absence}.`)];
  } catch (error) {
    shown = [note(error.message)];
  }
  if (search === searches) fill("mix", ...shown);
}
