"""What format 1 stored still opens. The samples are of one job: trades.csv, then later runs that
promoted `shop` to S3, expired the first trade, and read three trades with ids: `1`, which was then
updated; `two`, which is not paid; and `3`, which was then deleted.
"""

import base64
import shutil
import tarfile
from pathlib import Path

import pytest

from recount import make_table, parse_rows

SAMPLES = Path(__file__).parent / "format-1"
JOURNAL = [base64.b64decode(line) for line in (SAMPLES / "journal.base64").read_text().split()]


def table(shop="s3"):
    return make_table(
        {
            "ann": {shop: (4, "9.75"), "unrated": (1, 3)},
            "42": {shop: (1, "12345678901234567890.1234"), "s4": 1, "unrated": (1, 4)},
            "0123456789ABCDEF0123456789ABCDEF": {shop: (1, 1)},
            "a buyer with a long name": {"s4": (1, 2)},
        }
    )


@pytest.fixture
def stored(tiermix):
    with tarfile.open(SAMPLES / "stored.tar.gz") as archive:
        archive.extractall(tiermix.folder)
    shutil.copy(SAMPLES / "trades.csv", tiermix.folder)
    return tiermix


def test_state_opens_with_its_ledger_its_seller_times_and_its_postings(stored):
    stored("verify --state state")
    stored.write({"s.csv": "seller_id,sale_level,ts\nshop,S0,2025-04-02\n7,S0,2024-12-31\n"})
    ids = "--set trades.fields.id=buyer_id trades.from=2025-03-05"
    done = stored(f"run --state state --trades trades.csv --sellers s.csv {ids}")
    assert "its 8 records were counted before" in done.stderr
    assert parse_rows(done.stdout) == table(shop="s0")


def test_state_opens_with_its_trade_ids(stored):
    events = [
        '{"op":"d","before":{"order":1}}',
        '{"op":"u","after":{"order":"two","status":"paid"}}',
        '{"op":"d","before":{"order":3}}',
    ]
    stored.write({"t.jsonl": "\n".join(events)})
    done = stored(
        "run --state state --trades t.jsonl --set trades.format=debezium trades.fields.id=order "
        "trades.where.status=paid trades.from=2025-03-05"
    )
    changed = {
        "42": {"s3": (1, "12345678901234567890.1234"), "unrated": (1, 4)},
        "eve": {"s3": (1, 6)},
    }
    assert parse_rows(done.stdout) == table() | make_table(changed)


def test_snapshot_restores(stored):
    stored("snapshot restore --from snapshot --state back")
    assert parse_rows(stored("export --state back").stdout) == table()


def replay(tiermix, topics, messages):
    journal = f"{topics.name}-journal"
    topics.create(journal)
    topics.send(journal, [(None, message) for message in messages])
    return tiermix(f"replay --brokers {topics.brokers} --set name={topics.name} --output -")


def test_journal_replays(tiermix, topics):
    assert parse_rows(replay(tiermix, topics, JOURNAL).stdout) == table()


@pytest.mark.parametrize(
    "stranger",
    [
        None,
        b"hello",
        JOURNAL[0][:9] + b"\x1a\x03\xff\xff\xff",  # The right epoch, and a trade that is cut off.
        JOURNAL[0][:9] + b"\x30\x63",  # It only seems to be of format 99.
        next(message for message in JOURNAL if b"ann" in message).replace(b"ann", b"bob"),
    ],
    ids=["tombstone", "text", "cut", "format", "altered"],
)
def test_a_journal_message_that_tiermix_did_not_write_is_named_and_passed_over(
    tiermix, topics, stranger
):
    done = replay(tiermix, topics, [JOURNAL[0], stranger, *JOURNAL[1:]])
    assert "offset 1 of the journal, which tiermix did not write" in done.stderr
    assert parse_rows(done.stdout) == table()


def test_a_newer_format_is_refused(stored):
    stored.write({"state/FORMAT": "tiermix-state 2\n"})
    assert "Upgrade" in stored("export --state state", status=2).stderr
