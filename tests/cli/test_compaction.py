"""Input topics that drop their tombstones while the job is stopped."""

import json
import time

from confluent_kafka import Producer
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewTopic,
)

from live_job import QUICK, Daemon, finish, wait_until
from recount import make_table
from topics import Topics

EAGER = {
    "cleanup.policy": "compact",
    "delete.retention.ms": "1",
    "segment.ms": "1",
    "min.cleanable.dirty.ratio": "0",
}
LEAST_RETENTION_S = 3  # tiermix takes a shorter one for this.


def seller(name, level):
    return name, json.dumps({"seller_id": name, "sale_level": level})


def trade(buyer, shop):
    return buyer, json.dumps({"id": buyer, "buyer_id": buyer, "seller_id": shop, "ts": 20250501})


class Shop:
    """A job on two compacted topics, which has read them to their ends."""

    def __init__(self, tiermix, topics, name, config=EAGER, ids="trades.fields.id=id"):
        self.tiermix = tiermix
        self.topics = topics = Topics(topics.brokers, f"{topics.name}-{name}")
        self.line = f"run {topics.job} --state {name} {QUICK} {ids}"
        admin = AdminClient(topics.settings)
        inputs = topics.trades, topics.sellers
        finish(admin.create_topics([NewTopic(topic, 1, config=config) for topic in inputs]))
        topics.send(topics.sellers, [seller("shop", "S1"), seller("stall", "S2")])
        topics.send(topics.trades, [trade("ann", "shop"), trade("bob", "stall")])
        self.run()

    def run(self, more="", status=0):
        return self.tiermix(f"{self.line} {more} --until-end", status).stderr

    def is_compacted(self, topic, key, records):
        """The cleaner leaves the newest segment alone, so each look starts another."""
        other = seller("other", "S0") if topic == self.topics.sellers else trade("cy", "shop")
        self.topics.send(topic, [other])
        return [held for held, _ in self.topics.read(topic)].count(key.encode()) == records


def test_a_job_stops_only_if_it_may_have_missed_a_deletion(tiermix, topics):
    """The cases share one wait for the broker's cleaner."""
    markers = Shop(tiermix, topics, "markers", EAGER | {"segment.ms": "3600000"})
    sellers, trades = Shop(tiermix, topics, "sellers"), Shop(tiermix, topics, "trades")
    patient = Shop(tiermix, topics, "patient", EAGER | {"delete.retention.ms": "3600000"})
    no_ids = Shop(tiermix, topics, "no-ids", EAGER | {"delete.retention.ms": "3600000"}, ids="")
    stopped = time.monotonic()
    no_ids.topics.send(no_ids.topics.trades, [trade("bob", "shop"), trade("bob", "stall")])
    sellers.topics.send(sellers.topics.sellers, [("stall", None)])
    trades.topics.send(trades.topics.trades, [("bob", None)])
    patient.topics.send(patient.topics.sellers, [seller("stall", "S3"), ("stall", None)])
    wait_until(
        lambda: (
            sellers.is_compacted(sellers.topics.sellers, "stall", 0)
            & trades.is_compacted(trades.topics.trades, "bob", 0)
            & no_ids.is_compacted(no_ids.topics.trades, "bob", 1)
            & patient.is_compacted(patient.topics.sellers, "stall", 1)
        ),
        pause=0.2,
    )
    time.sleep(max(0, stopped + LEAST_RETENTION_S - time.monotonic()))
    rows = make_table({"ann": {"s1": 1}, "bob": {"unrated": 1}})

    assert "sellers.mode=replace" in sellers.run(status=1)
    # A longer retention brings nothing back.
    longer = ConfigEntry(
        "delete.retention.ms", "3600000", incremental_operation=AlterConfigOpType.SET
    )
    change = ConfigResource("topic", sellers.topics.sellers, incremental_configs=[longer])
    admin = AdminClient(topics.settings)
    finish(admin.incremental_alter_configs([change]))
    assert "sellers.mode=replace" in sellers.run(status=1)
    tiermix.write({"dump.csv": "seller_id,sale_level\nshop,S1\n"})
    sellers.run("sellers.mode=replace sellers.source=dump.csv")
    sellers.run()
    assert sellers.topics.table() == rows

    assert "a deletion may have gone unseen" in trades.run(status=1)
    trades.run(f"name={trades.topics.name}-2 state.dir=anew")
    assert trades.topics.table() == make_table({"ann": {"s1": 1}, "cy": {"s1": 1}})

    assert "needs cleanup.policy=delete" in no_ids.run(status=1)

    patient.run()
    assert patient.topics.table() == rows

    # Markers and aborted records leave gaps too.
    topic = markers.topics.sellers
    producer = Producer(topics.settings | {"transactional.id": topic})
    producer.init_transactions(30)
    for key, end in ("shop", producer.abort_transaction), ("stall", producer.commit_transaction):
        producer.begin_transaction()
        producer.produce(topic, key=key)
        assert producer.flush(30) == 0
        end(30)
    Daemon(tiermix, markers.line)
    markers.topics.await_table(rows)


def test_an_idle_daemon_notes_that_it_was_caught_up_only_as_it_stops(tiermix, topics):
    shop = Shop(tiermix, topics, "idle")
    journal = f"{shop.topics.name}-journal"
    daemon = Daemon(tiermix, shop.line)
    daemon.await_log("Window")
    entries = len(shop.topics.read(journal))
    time.sleep(2)
    assert len(shop.topics.read(journal)) == entries
    daemon.stop()
    assert len(shop.topics.read(journal)) == entries + 1
