"""Looks up random buyers over HTTP, one in each request, on state four times state.memory, while
2,000 trades a second arrive for other buyers. Then measures what a scraper and an open status page
cost. Trades come from a real broker; rows go to /dev/null, to spare publishing the history.
The state's files stay in the machine's page cache, if it has room.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

from harness.daemon import Daemon, Server
from harness.data import Marketplace
from harness.kafka import private_broker
from harness.places import TIERMIX, scratch
from harness.process import cpu_s
from harness.timing import measure
from harness.trial import Trial

MEMORY_MIB = 256
CONNECTIONS = 16
RATE = 2_000
# The broker's Java takes a core while it compiles. The daemon's checkpoint, each minute, then falls
# among the lookups.
WARM_UP_S = 50
PAGE_INTERVAL_S = 0.4  # Its quickest, as during a sweep.


def load_history(trial: Trial, folder: Path) -> list[str]:
    """Returns the buyers of the first million trades, who are spread over all the state."""
    sizes = trial.scaled(24_000_000), trial.scaled(12_000_000), trial.scaled(1_000_000)
    yesterday = datetime.now(UTC).date() - timedelta(1)
    history = Marketplace(*sizes, ("--days=80",), "uuid", yesterday).files("csv", under=folder)
    places = f"--state={folder / 'state'}", "--output=/dev/null"
    measure([TIERMIX, "run", *history.arguments(), *places], log=trial.log("backfill"))
    with history.trades[0].open() as lines:
        column = next(lines).split(",").index("buyer_id")
        buyers = [line.split(",")[column] for line in islice(lines, 1_000_000)]
    history.trades[0].unlink()
    return buyers


@contextmanager
def serving(trial: Trial, brokers: str, folder: Path) -> Iterator[Server]:
    source = f"--brokers={brokers}", "--trades=kafka:trades", f"--state={folder / 'state'}"
    output = "--output=/dev/null", "--set", "output.emit=changes"
    today = datetime.now(UTC).date()
    settings = f"trades.from={today}", f"state.memory={MEMORY_MIB}MiB"
    daemon = Daemon([*source, *output, *settings], trial.log("daemon"))
    with ExitStack() as running:
        running.callback(daemon.kill)
        server = daemon.serve()
        daemon.wait_for("the end of compactions", lambda: percent_of_a_core(server, 1, []) < 5)
        yield server
        daemon.stop()


@contextmanager
def trading(brokers: str) -> Iterator[None]:
    """Its buyers' ids are integers, and the history's are not."""
    streams = f"--brokers={brokers}", "--trades-to=kafka:trades", f"--rate={RATE}"
    with subprocess.Popen([TIERMIX, "gen", "--trades=100M", *streams]) as feed:
        try:
            yield
        finally:
            feed.kill()


def check_rows(server: Server, buyers: list[str], folder: Path) -> None:
    query = [str(TIERMIX), "query", f"--state={folder / 'state'}", *buyers]
    stored = subprocess.run(query, check=True, capture_output=True).stdout.splitlines()
    for buyer, row in zip(buyers, stored, strict=True):
        if (answer := server.get(f"/v1/buyers/{buyer}").strip()) != row:
            sys.exit(f"The lookup gave {answer!r}, but the state has {row!r}.")


def look_up(server: Server, buyers: Path, seconds: int) -> dict[str, float]:
    load = "--threads=1", f"--connections={CONNECTIONS}", f"--duration={seconds}s"
    script = f"--script={Path(__file__).with_suffix('.lua')}"
    command = ["wrk", *load, script, f"http://{server.address}", "--", str(buyers)]
    report = subprocess.run(command, check=True, capture_output=True).stdout
    figures: dict[str, float] = json.loads(report.splitlines()[-1])
    if figures["errors"] > 0:
        sys.exit(f"{figures['errors']} lookups failed:\n{report.decode()}")
    return figures


def percent_of_a_core(server: Server, seconds: int, paths: list[str]) -> float:
    start, used = time.monotonic(), cpu_s(server.pid)
    while time.monotonic() < start + seconds:
        for path in paths:
            server.get(path)
        time.sleep(PAGE_INTERVAL_S)
    return 100 * (cpu_s(server.pid) - used) / (time.monotonic() - start)


def main() -> None:
    trial = Trial("lookups", __doc__)
    trial.parser.add_argument("--seconds", type=int, default=15, help="of each measurement (15)")
    seconds = trial.begin().seconds

    with private_broker() as broker, scratch() as folder:
        trial.say("loading the history")
        buyers = load_history(trial, folder)
        (listed := folder / "buyers.txt").write_text("\n".join(buyers))
        Marketplace(1, 1, 1).produce(broker.address)  # Creates the topic.
        with serving(trial, broker.address, folder) as server:
            check_rows(server, buyers[:1000], folder)
            state_mib = server.status()["disk"]["state_bytes"] / 2**20
            os.sync()
            with trading(broker.address):
                time.sleep(WARM_UP_S)
                trial.say("looking up")
                figures = look_up(server, listed, seconds)
            status = server.status()
            trial.say("watching")
            page = ["/v1/status", "/v1/history", f"/v1/buyers?id={buyers[0]}"]
            watched = percent_of_a_core(server, seconds, [*page, "/metrics"])
            idle = percent_of_a_core(server, seconds, [])
    trial.say("done")

    print(
        f"{state_mib:,.0f} MiB of state under {MEMORY_MIB} MiB, with "
        f"{status['memory']['resident_bytes'] / 2**20:,.0f} MiB resident. {CONNECTIONS} "
        f"connections, beside {status['counts']['trades']:,} trades; the median lookup took "
        f"{figures['p50_ms']:.2f} ms and the slowest {figures['max_ms']:.0f}. The idle daemon took "
        f"{idle:.2f}% of a core, and {watched:.2f}% with a scrape and the page's requests every "
        f"{PAGE_INTERVAL_S} s."
    )
    trial.at_least("state over state.memory", state_mib / MEMORY_MIB, 4)
    trial.at_least("lookups a second", figures["per_s"], 10_000)
    trial.at_most("lookup p99, ms", figures["p99_ms"], 10)
    trial.at_most("a scrape and an open page, % of a core", watched - idle, 2)
    trial.end()


if __name__ == "__main__":
    main()
