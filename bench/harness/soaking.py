"""What the soaks share: a job under a rising load, faults in a seeded order, and the checks."""

import argparse
import random
import signal
import sys
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from confluent_kafka import Consumer, TopicPartition
from confluent_kafka.cimpl import NewTopic

from .daemon import Daemon
from .kafka import Broker
from .places import CACHE
from .rising import DEAD_LETTERS, PARTITIONS, ROWS, SELLERS, TRADES, Feed, Reader, Repeater, client

NAME = "soak"
TIMEOUT_S = 3  # Of a transaction, and of the session that holds the task.
SOURCES = [(topic, partition) for topic in (TRADES, SELLERS) for partition in range(PARTITIONS)]


class Victim(Daemon):
    started = 0.0  # In epoch seconds.

    def start(self, *more: str) -> None:
        self.started = time.time()
        super().start(*more)

    def signal(self, number: signal.Signals) -> None:
        assert self._process is not None
        self._process.send_signal(number)

    def check_alive(self) -> None:
        assert self._process is not None
        if self._process.poll() is not None:
            sys.exit(f"tiermix exited {self._process.returncode} by itself. See {self._log}.")


class Soak(ABC):
    def __init__(self, broker: Broker, seed: int, make_feed: Callable[[], Feed]) -> None:
        self.tally: Counter[str] = Counter()
        self.broker = broker
        self.random = random.Random(seed)
        topics = [NewTopic(name, PARTITIONS) for name in (TRADES, SELLERS, DEAD_LETTERS)]
        topics.append(NewTopic(ROWS, PARTITIONS, config={"cleanup.policy": "compact"}))
        for created in broker.admin.create_topics(topics).values():
            created.result()
        self.feed = make_feed()
        self.reader = Reader(broker.address)
        self._feeding = Repeater(self.feed.tick)
        self._reading = Repeater(self.reader.poll)

    @property
    @abstractmethod
    def running(self) -> list[Victim]:
        """At least one."""

    def endure(self, faults: list[Callable[[], None]]) -> None:
        began = time.monotonic()
        self.random.shuffle(faults)
        try:
            for number, fault in enumerate(faults, 1):
                elapsed = time.monotonic() - began
                print(f"{elapsed:4.0f} s  {number}/{len(faults)} {fault.__name__}", file=sys.stderr)
                fault()
                self.check_so_far()
            self._check_the_end()
        finally:
            for daemon in self.running:
                daemon.kill()

        for what, count in sorted(self.tally.items()):
            print(f"{count:>10,} {what}")
        print(f"{self.reader.rows:>10,} rows read, and none went back")
        print(
            f"{len(self.reader.table):>10,} buyers equal a recount of {self.feed.trades:,} trades"
        )
        print(f"{len(self.feed.bad_records):>10,} bad records, each a dead letter once")
        print(f"Passed in {time.monotonic() - began:.0f} s.")

    def check_so_far(self) -> None:
        self._feeding.check()
        self._reading.check()
        for daemon in self.running:
            daemon.check_alive()

    def _check_the_end(self) -> None:
        self._feeding.stop()
        with self.feed.paused():
            self.await_all_input()
        expected = self.feed.recount()
        deadline = time.monotonic() + 60
        while self.reader.table != expected and time.monotonic() < deadline:
            self.check_so_far()
            time.sleep(0.5)
        for daemon in self.running:
            daemon.stop()
        self._reading.stop()
        self.reader.drain()

        found = self.reader.table
        if wrong := [
            buyer for buyer in found | expected if found.get(buyer) != expected.get(buyer)
        ]:
            sys.exit(
                f"{len(wrong):,} rows are wrong, such as buyer {wrong[0]}'s:\n"
                f"expected {expected.get(wrong[0])}\nfound    {found.get(wrong[0])}"
            )
        letters = Counter(self.reader.dead_letters)
        letters.subtract(self.feed.bad_records)
        if +letters or -letters:
            sys.exit(f"Dead letters missing: {list(-letters)}; extra: {list(+letters)}")

    def arguments(self, state: Path) -> list[str | Path]:
        settings = {
            "name": NAME,
            "output.dead_letter": f"kafka:{DEAD_LETTERS}",
            "output.flush_ms": 20,  # Which spreads a sweep over more transactions.
            "state.checkpoint_s": 1,
            "snapshot.every_s": 5,
            "snapshot.keep": 2,
            "kafka.properties.transaction.timeout.ms": TIMEOUT_S * 1000,
            "kafka.properties.session.timeout.ms": TIMEOUT_S * 1000,
        }
        return [
            *("--brokers", self.broker.address, "--state", state),
            *("--trades", f"kafka:{TRADES}", "--sellers", f"kafka:{SELLERS}"),
            *("--output", f"kafka:{ROWS}"),
            *(f"--set={key}={value}" for key, value in settings.items()),
        ]

    def await_rows_after(self, moment: float) -> None:
        def arrived() -> bool:
            self.check_so_far()
            return self.reader.last_written > moment

        self.running[0].wait_for("rows", arrived)

    def await_all_input(self) -> None:
        """The job commits its offsets to its group, together with the rows."""
        group = Consumer(
            client(self.broker.address) | {"group.id": NAME, "enable.auto.commit": False}
        )
        sources = [TopicPartition(*source) for source in SOURCES]
        ends = [group.get_watermark_offsets(source, 30)[1] for source in sources]
        self.running[0].wait_for(
            "all the input to be committed",
            lambda: [max(at.offset, 0) for at in group.committed(sources, 60)] == ends,
        )
        group.close()


def parse_options(name: str, description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog=f"bench/{name}", description=description)
    parser.add_argument("--short", action="store_true", help="a few faults of every kind")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--log", type=Path, default=CACHE / f"{name}.log", help="for tiermix's log")
    options = parser.parse_args()
    options.log.parent.mkdir(parents=True, exist_ok=True)
    options.log.write_bytes(b"")
    return options
