"""What a job of two tasks stored in format 2 still opens. Its six buyers each made one trade, with
an id, at the seller `shop`. Each line of a topic's sample has a partition and a message.
"""

import base64
import tarfile
from pathlib import Path

from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic

from live_job import finish, wait_until
from recount import make_table, parse_rows

SAMPLES = Path(__file__).parent / "format-2"
NAME = "sample-2350dd"
BUYERS = ["ann", "bob", "cy", "dee", "42", "eve"]
TABLE = make_table({buyer: {"s3": (1, amount)} for amount, buyer in enumerate(BUYERS, 1)})


def restore_topic(topics, kind, topic, lines=None):
    admin = AdminClient(topics.settings)
    if topics.partitions(topic):
        finish(admin.delete_topics([topic]))
        wait_until(lambda: not topics.partitions(topic))
    finish(admin.create_topics([NewTopic(topic, 2, config={"retention.ms": "-1"})]))
    wait_until(lambda: topics.partitions(topic))
    producer = Producer(topics.settings)
    for line in (SAMPLES / f"{kind}.base64").read_text().splitlines()[:lines]:
        partition, message = line.split()
        producer.produce(topic, base64.b64decode(message), partition=int(partition))
    assert producer.flush(30) == 0


def test_state_opens(tiermix):
    with tarfile.open(SAMPLES / "stored.tar.gz") as archive:
        archive.extractall(tiermix.folder)
    tiermix("verify --state state")
    assert parse_rows(tiermix("export --state state").stdout) == TABLE


def test_journals_replay(tiermix, topics):
    restore_topic(topics, "journal", f"{topics.name}-journal")
    done = tiermix(f"replay --brokers {topics.brokers} --set name={topics.name} --output -")
    assert parse_rows(done.stdout) == TABLE


def test_a_parcel_that_was_left_unread_is_applied(tiermix, topics):
    restore_topic(topics, "journal", f"{NAME}-journal", lines=3)  # Up to the second task's start.
    restore_topic(topics, "shuffle", f"{NAME}-shuffle")
    tiermix.write({"none.jsonl": ""})
    tiermix(
        f"run --state st --trades none.jsonl --brokers {topics.brokers} --output kafka:{NAME}-rows "
        f"--set name={NAME} cluster.tasks=2 trades.fields.id=order"
    )
    assert parse_rows(tiermix("export --state st").stdout) == TABLE
