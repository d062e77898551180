"""A Kafka job for a test to mistreat, and all the input that it has been given."""

import json
import shutil
import time
from datetime import UTC, datetime

from confluent_kafka import OFFSET_END, Consumer, TopicPartition
from confluent_kafka.admin import AdminClient

from recount import parse_records, recount

GEN = "gen --trades 2k --buyers 300 --sellers 50 --level-changes 50 --last-day 2025-06-30"
QUICK = (
    "--set window.clock=event state.checkpoint_s=1 "
    "kafka.properties.session.timeout.ms=2000 kafka.properties.transaction.timeout.ms=3000"
)


def wait_until(happened, seconds=60, pause=0.05):
    deadline = time.monotonic() + seconds
    while not happened():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)


def now():
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def finish(futures):
    """Waits for the answer to an AdminClient call."""
    for future in futures.values():
        future.result(30)


class Daemon:
    def __init__(self, tiermix, line, **options):
        self._log = tiermix.folder / f"daemon-{len(tiermix.started)}.log"
        with self._log.open("w") as log:
            self.process = tiermix.start(line, stderr=log, **options)

    @property
    def log(self):
        return self._log.read_text(encoding="utf-8")

    def await_log(self, words):
        wait_until(lambda: self.process.poll() is not None or words in self.log)
        assert words in self.log

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        assert self.process.wait(30) == 0, self.log


class LiveJob:
    def __init__(self, tiermix, topics):
        self.tiermix, self.topics = tiermix, topics
        self.admin = AdminClient(topics.settings)
        tiermix(f"{GEN} {topics.gen}")
        self.trades = parse_records(tiermix(f"{GEN} --trades-to -").stdout)
        self.sellers = parse_records(tiermix(f"{GEN} --sellers-to -").stdout)

    def start(self, more="", state="st"):
        return Daemon(self.tiermix, f"run {self.topics.job} --state {state} {QUICK} {more}")

    def run(self, more="", state="st", status=0):
        """To the end of the topics."""
        line = f"run {self.topics.job} --state {state} --until-end {QUICK} {more}"
        return self.tiermix(line, status)

    def new_trade(self, buyer):
        return self.trades[-1] | {"buyer_id": buyer, "amount": 7}

    def add_input(self):
        """A new buyer's trade, and another level for its seller. Returns the rows that follow."""
        trade = self.new_trade(f"new{len(self.trades)}")
        change = {
            "seller_id": trade["seller_id"],
            "sale_level": f"S{len(self.sellers) % 6}",
            "ts": max(seller["ts"] for seller in self.sellers) + 1,
        }
        self.topics.send(self.topics.trades, [(trade["buyer_id"], json.dumps(trade))])
        self.topics.send(self.topics.sellers, [(str(change["seller_id"]), json.dumps(change))])
        self.trades.append(trade)
        self.sellers.append(change)
        return self.rows()

    def rows(self, **window):
        return recount(self.trades, self.sellers, **window)

    def await_rows(self):
        self.topics.await_table(self.rows())

    def kill_at_first_rows(self, more):
        """Starts a daemon, and kills it as soon as the first partition has a committed row."""
        reading = {"isolation.level": "read_committed", "group.id": "unused"}
        first = TopicPartition(self.topics.rows, 0)
        with Consumer(self.topics.settings | reading) as consumer:
            consumer.get_watermark_offsets(first, 30)  # Connects ahead of time.
            daemon = self.start(more)
            wait_until(lambda: consumer.get_watermark_offsets(first, 30)[1] > 0, pause=0.002)
            daemon.kill()

    def delete_records(self, topic):
        ends = [TopicPartition(topic, p, OFFSET_END) for p in self.topics.partitions(topic)]
        finish(self.admin.delete_records(ends))

    def delete_topic(self, topic):
        finish(self.admin.delete_topics([topic]))
        wait_until(lambda: not self.topics.partitions(topic))

    def lose_disk(self):
        shutil.rmtree(self.tiermix.folder / "st")
