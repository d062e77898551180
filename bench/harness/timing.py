"""Times whole commands, in turns, and reports medians."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import IO

CORES = len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Usage:
    wall_s: float
    cpu_s: float
    peak_mib: float
    written_mib: float

    @property
    def busy_cores(self) -> float:
        return self.cpu_s / self.wall_s


def measure(
    command: Sequence[str | Path],
    stdin: IO[bytes] | None = None,
    log: Path | None = None,
    stdout: int | None = None,
) -> Usage:
    """Runs a command to its end. If it fails, so does the benchmark, showing its stderr."""
    os.sync()  # Or it would pay for the last command's dirty pages.
    with tempfile.NamedTemporaryFile("r") as report:
        # A direct child would start with this process's peak memory as its own.
        timed = ["/usr/bin/time", "--format=%U %S %M %O", f"--output={report.name}", *command]
        start = time.perf_counter()
        done = subprocess.run(
            timed, stdin=stdin, stdout=stdout, stderr=subprocess.PIPE, text=True, check=False
        )
        wall_s = time.perf_counter() - start
        if log is not None:
            log.write_text(done.stderr)
        if done.returncode != 0:
            sys.exit(f"{shlex.join(map(str, command))} exited {done.returncode}:\n{done.stderr}")
        user_s, system_s, peak_kib, sectors = map(float, report.read().split())
    return Usage(wall_s, user_s + system_s, peak_kib / 1024, sectors / 2048)


def take_turns(contenders: Mapping[str, Callable[[], Usage]], turns: int) -> dict[str, Usage]:
    """Each one's medians. Taking turns spreads the machine's moods evenly over them."""
    runs: dict[str, list[Usage]] = {name: [] for name in contenders}
    for turn in range(1, turns + 1):
        for name, run in contenders.items():
            runs[name].append(run())
            print(f"turn {turn}: {name} took {runs[name][-1].wall_s:.2f} s", file=sys.stderr)
    return {name: _medians(usages) for name, usages in runs.items()}


def print_table(results: Mapping[str, Usage], records: int) -> None:
    """As Markdown, ready for the docs."""
    print("| | wall s | records/s | CPU s | cores busy | peak MiB | written MiB |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, use in results.items():
        print(
            f"| {name} | {use.wall_s:.2f} | {records / use.wall_s:,.0f} | {use.cpu_s:.2f} "
            f"| {use.busy_cores:.2f} of {CORES} | {use.peak_mib:,.0f} | {use.written_mib:,.0f} |"
        )


def _medians(runs: Sequence[Usage]) -> Usage:
    return Usage(
        median(run.wall_s for run in runs),
        median(run.cpu_s for run in runs),
        median(run.peak_mib for run in runs),
        median(run.written_mib for run in runs),
    )
