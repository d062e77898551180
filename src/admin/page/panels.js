import { bar, barRows, byId, coloured, fill, html, levelColour, note } from "./dom.js";
import { bytes, counted, duration, percent, short, whole } from "./format.js";

const MOST_PARTITIONS = 24;
const ALARMING_S = 60; // As in config/alerts.yml.

const facts = (pairs) =>
  Object.entries(pairs).map(([name, text]) => html("div", "", html("dt", "", name), html("dd", "", text)));

export function showVerdict(tone, headline, reason) {
  byId("verdict").className = `card ${tone}`;
  fill("headline", headline);
  fill("reason", reason);
  document.title = `${headline} · tiermix ${byId("name").textContent}`;
}

function showHead(status) {
  fill("name", status.name);
  const phase = status.phase.replace("_", " ");
  fill("about", `${phase} · to ${status.output} · up ${duration(status.uptime_s)} · ${status.version}`);
  if (status.fresh) showVerdict("good", "Rows are fresh", status.reason);
  else if (status.phase === "standby") showVerdict("", "Standing by", status.reason);
  else showVerdict(status.freshness_s > ALARMING_S ? "bad" : "warn", status.ready ? "Rows are behind" : "Not ready", status.reason);
  fill(
    "figures",
    ...facts({
      "Fresh to within": duration(status.freshness_s),
      "Records behind": short(status.lag.records),
      "Trades a second": short(status.rates.trades_per_s),
      Unrated: percent(status.unrated_share),
      Rejected: short(status.rejects.total),
    }),
  );
}

function showHotSellers({ sellers, window }) {
  fill("hot-note", sellers.hot === 0 ? "" : `${whole(sellers.hot)} split, by trades in the window`);
  const rows = sellers.hottest.map((seller) => {
    const colour = levelColour(window.levels, seller.bucket);
    const level = coloured(html("span", "tag", seller.sale_level ?? "unrated"), colour);
    const label = html("span", "", level, " ", seller.seller_id);
    return { label, value: seller.trades, text: whole(seller.trades), colour };
  });
  const list = rows.length > 0 ? barRows(rows) : note("No seller is big enough to be split.");
  fill("hot", list, sellers.warning ? html("p", "warning", sellers.warning) : "");
}

function sweepBar(title, progress, detail) {
  const meter = bar(progress);
  meter.role = "progressbar";
  meter.ariaLabel = title;
  meter.ariaValueNow = (100 * progress).toFixed(1);
  return html("div", "sweep", html("p", "", html("span", "", title), html("span", "note", detail)), meter);
}

function showSweeps({ sweeps, sellers }) {
  const kinds = sweeps.map((sweep) => {
    const title =
      sweep.kind === "expiry" ? "Expiry" : `${counted(sellers.changing_level, "seller")} changing level`;
    const time = sweep.time_left_s === null ? "" : `, ${duration(Math.ceil(sweep.time_left_s))}`;
    return sweepBar(title, sweep.progress, `${short(sweep.trades_left)} trades${time} left`);
  });
  const giants = sellers.hottest
    .filter((seller) => seller.sweep)
    .map(({ seller_id: id, sweep }) => {
      const title = `Seller ${id}: ${sweep.from ?? "unrated"} → ${sweep.to ?? "unrated"}`;
      return sweepBar(title, sweep.progress, percent(sweep.progress));
    });
  const all = [...kinds, ...giants];
  fill("sweeps", ...(all.length > 0 ? all : [note("None is under way.")]));
}

function showWorkers({ workers }) {
  const rows = workers.map(({ trades_per_s: rate }, i) => ({
    label: `Worker ${i}`,
    value: rate,
    text: short(rate),
  }));
  fill("workers", rows.length > 0 ? barRows(rows) : note("The task is not running."));
}

function showTasks({ tasks }) {
  byId("tasks-card").hidden = tasks.length < 2;
  const place = ({ here, host, url, phase, trades }) => {
    if (here) return `here · ${phase.replace("_", " ")} · ${counted(trades, "trade")}`;
    if (host === null) return "between processes";
    return url === null ? host : `${host} · ${url}`;
  };
  fill("tasks", ...facts(Object.fromEntries(tasks.map((one) => [`Task ${one.task}`, place(one)]))));
}

function showPartitions({ lag }) {
  const behind = lag.partitions.filter((one) => one.lag > 0);
  const rows = behind
    .sort((a, b) => b.lag - a.lag)
    .slice(0, MOST_PARTITIONS)
    .map((one) => ({ label: `${one.topic}[${one.partition}]`, value: one.lag, text: whole(one.lag) }));
  const all = lag.partitions.length;
  const summary = `${whole(all - behind.length)} of ${counted(all, "partition")} caught up.`;
  fill("partitions", note(all > 0 ? summary : "No topic is being read."), barRows(rows));
}

function showRejects({ rejects }) {
  fill("rejects-note", `kept in ${rejects.kept_in}`);
  if (rejects.total === 0) return fill("rejects", note("None since this process started."));
  const reasons = Object.entries(rejects.by_reason).map(([reason, records]) =>
    html("span", "tag", `${reason} ${whole(records)}`),
  );
  const recent = rejects.recent.map((reject) => {
    const time = html("span", "note", reject.time.slice(11, 19));
    const caption = html("p", "caption", html("b", "", reject.position), time);
    return html("div", "reject", caption, note(reject.message));
  });
  fill("rejects", html("div", "reasons", ...reasons), ...recent);
}

function showState({ window, sellers, memory, disk, checkpoint, snapshot }) {
  const ago = ({ age_s: age }) => (age === null ? "none yet" : `${duration(Math.ceil(age))} ago`);
  const dates = window.today ? `${window.first_day} to ${window.today}` : counted(window.days, "day");
  fill(
    "state",
    ...facts({
      Window: `${dates}, ${window.timezone}`,
      Holds: `${counted(window.trades, "trade")}, ${counted(sellers.known, "seller")}`,
      Join: sellers.strategy,
      Memory: `${bytes(memory.resident_bytes)} of ${bytes(memory.limit_bytes)}`,
      Disk: `${bytes(disk.state_bytes)}, with ${bytes(disk.free_bytes)} free`,
      Checkpoint: ago(checkpoint),
      Snapshot: ago(snapshot) + (snapshot.failing ? "; the last try failed" : ""),
    }),
  );
}

export function showStatus(status) {
  const panels = [showHead, showTasks, showHotSellers, showSweeps, showWorkers, showPartitions, showRejects, showState];
  for (const show of panels) show(status);
}
