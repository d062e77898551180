"""Times each command, format and HTTP route, and shapes that nothing was tuned to, on a tiny input,
a usual one and ten times that. Then watches an idle daemon, and one that gets a trade a second.
"""

import sys
from contextlib import ExitStack
from fnmatch import fnmatchcase

from harness.places import scratch
from harness.trial import Trial
from survey import backfills, commands, daemons, jobs
from survey.row import Row, Timing

WATCHES = {"idle": daemons.idle, "trickle": daemons.trickle}
QUICK_S = 0.3


def time_row(trial: Trial, row: Row, turns: int) -> list[Timing]:
    """The median for each size, and then that of what it is set beside."""
    sizes = [row.sizes.tiny, *map(trial.scaled, row.sizes[1:])] if row.sizes else [0]
    wanted = [(row.prepare, trades) for trades in sizes]
    if row.beside:
        wanted.append((row.beside, sizes[-1]))
    with ExitStack() as stack:
        timers = [prepare(trades, stack.enter_context(scratch())) for prepare, trades in wanted]
        taken = [[timer() for timer in timers] for _ in range(turns)]
    return [sorted(timings)[turns // 2] for timings in zip(*taken, strict=True)]


def slowdown(timing: Timing, main: Timing) -> float:
    """For each byte. Both have none counted if they move the same records."""
    return timing.seconds / main.seconds * (main.moved_bytes or 1) / (timing.moved_bytes or 1)


def print_row(row: Row, timings: list[Timing]) -> None:
    cells = [row.name, f"{row.sizes.usual:,}" if row.sizes else ""]
    cells += [f"{t.seconds * 1000:,.{0 if t.seconds >= 0.01 else 2}f}" for t in timings[:3]]
    if row.sizes:
        cells.append(f"{timings[2].seconds / timings[1].seconds:.1f}")
    if row.beside:
        cells.append(f"{slowdown(timings[2], timings[3]):.2f}")
    print("|", " | ".join(cells + [""] * (7 - len(cells))), "|", flush=True)


def judge(trial: Trial, results: dict[Row, list[Timing]]) -> None:
    def worst(what: str, figures: dict[str, float], target: float) -> None:
        """Every miss, or else the nearest."""
        for name, figure in figures.items():
            if figure > target or figure == max(figures.values()):
                trial.at_most(f"{what}: {name}", figure, target)

    growth = {row.name: t[2].seconds / t[1].seconds for row, t in results.items() if row.sizes}
    worst("time for ten times the input, at worst", growth, 12)
    per_byte = {row.name: slowdown(t[2], t[3]) for row, t in results.items() if row.beside}
    worst("time a byte over the main workload's, at worst", per_byte, 3)
    for row, timings in results.items():
        if row.name == backfills.HEX_CSV:
            trial.at_most(f"{row.name}, over JSON", timings[2].seconds / timings[3].seconds, 2)
        elif row.name == commands.STATELESS:
            trial.at_most(f"{row.name}, of ten trades, s", timings[0].seconds, QUICK_S)
        elif row.name in (commands.QUERY, commands.INSPECT):
            trial.at_most(f"{row.name} on the largest state, s", timings[2].seconds, QUICK_S)


def main() -> None:
    trial = Trial("everything", __doc__)
    trial.parser.add_argument("names", nargs="*", help="rows to time, such as query 'shape*' idle")
    trial.parser.add_argument("--list", action="store_true", help="prints the names")
    trial.parser.add_argument("--turns", type=int, default=3, help="runs to take the median of (3)")
    args = trial.begin()

    with scratch() as folder, ExitStack() as cleanup:
        stored, live = commands.Stored(folder), jobs.Jobs(trial, folder, cleanup)
        rows = [*backfills.rows(), *commands.rows(stored), *jobs.rows(live, stored)]
        rows += [*daemons.rows(live), jobs.resplit(live)]
        names = [*(row.name for row in rows), *WATCHES]
        if args.list:
            print(*names, sep="\n")
            return
        chosen = set()
        for pattern in args.names or ["*"]:
            if not (matches := [name for name in names if fnmatchcase(name, pattern)]):
                sys.exit(f"No row is named {pattern!r}. --list prints the names.")
            chosen.update(matches)

        print(
            "| | usual trades | tiny ms | usual ms | tenfold ms | over usual | a byte, over main |"
        )
        print("|---|--:|--:|--:|--:|--:|--:|")
        results = {}
        for row in rows:
            if row.name in chosen:
                results[row] = time_row(trial, row, args.turns)
                print_row(row, results[row])
        judge(trial, results)
        for name, watch in WATCHES.items():
            if name in chosen:
                watch(trial, live)
    trial.end()


if __name__ == "__main__":
    main()
