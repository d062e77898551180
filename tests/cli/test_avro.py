"""Avro on topics and in files, as Confluent's serializer and fastavro write it."""

import io
import json
import uuid
import zlib
from datetime import date
from decimal import Decimal

import fastavro
import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference

from market import (
    ANN,
    MILLIS,
    MONEY,
    NOON,
    NOON_S,
    ORDER,
    SELLERS_CSV,
    order,
    record,
)
from recount import make_table, parse_rows


def test_avro_schemas_evolve_and_refer_to_others(market):
    party = record("common.Party", id="string", tags={"type": "array", "items": "string"})
    market.client.register_schema("common/party", Schema(json.dumps(party), "AVRO"))
    second = record(
        "shop.Order",
        courier=["null", "common.Party"],
        amount="double",
        ts={"type": "long", "logicalType": "timestamp-micros"},
        seller_id=["null", "int", "string"],
        customer="long",
    )
    second["fields"][-1]["aliases"] = ["buyer_id"]
    second = Schema(
        json.dumps(second), "AVRO", [SchemaReference("common.Party", "common/party", 1)]
    )
    courier = {"id": "x", "tags": ["a", "b"]}
    market.trade(
        market.avro(ORDER, order("7")),
        market.avro(
            second,
            {"courier": courier, "amount": 19.99, "ts": NOON, "seller_id": "2", "customer": 7},
        ),
        market.avro(ORDER, order("bob", None, "-0.01")),
        market.avro(record("shop.Order", buyer_id="string", ts=MILLIS), order("cat")),
        b"\0\0\0\0\x63no such schema",
        b"\0\xff\0\0\0no id at all",
        market.avro(ORDER, order("dan"))[:-1],
    )
    assert market.rows() == make_table(
        {"7": {"s1": (1, "2.5"), "s2": (1, "19.99")}, "bob": {"unrated": (1, "-0.01")}}
    )
    reasons = [letter["reason"] for letter in market.dead_letters()]
    assert reasons == ["missing_field", "bad_schema", "bad_schema", "malformed"]
    assert market.door.asked.count("/schemas/ids/2") == 1


def test_bare_avro_by_an_avsc(market):
    framed = market.avro(ORDER, order("ann"))
    market.trade(framed[5:], framed)
    market.tiermix.write({"order.avsc": json.dumps(ORDER)})
    assert market.rows("trades.schema=order.avsc") == make_table({"ann": {"s1": (1, "2.5")}})
    assert ["not trades.schema" in letter["message"] for letter in market.dead_letters()] == [True]


def test_avro_files_in_every_codec_count_once(tiermix):
    orders = [order(f"b{i % 3}", i % 2 + 1, "0.25") for i in range(1200)]
    expected = make_table({f"b{i}": {"s1": (200, 50), "s2": (200, 50)} for i in range(3)})
    tiermix.write({"s.csv": SELLERS_CSV})

    def run(codec, records, more=""):
        with (tiermix.folder / codec).open("wb") as file:
            fastavro.writer(file, ORDER, records, codec, sync_interval=900 * len(codec))
        return parse_rows(tiermix(f"run --trades {codec} --sellers s.csv {more}").stdout)

    for codec in "null", "deflate", "snappy", "zstandard", "bzip2", "xz":
        assert run(codec, orders) == expected
    assert run("deflate", orders[:1000], "--state st") != expected
    assert run("snappy", orders, "--state st") == expected
    assert run("null", orders, "--state st") == expected


def avro_bytes(schema, value):
    out = io.BytesIO()
    fastavro.schemaless_writer(out, schema, value)
    return out.getvalue()


def write_avro(tiermix, schema, records):
    tiermix.write({"s.csv": SELLERS_CSV})
    with (tiermix.folder / "t.avro").open("wb") as file:
        fastavro.writer(file, schema, records)
    return "run --trades t.avro --sellers s.csv"


def logical(kind, meaning, **more):
    return {"type": kind, "logicalType": meaning, **more}


WIDE = logical("fixed", "decimal", name="Wide", size=16, precision=38, scale=18)
AN_ID = uuid.UUID(int=0xABC << 100)
# 23:30 in Shanghai on the window's one day, or the day after if a local time is taken for UTC.
LATE_MS = (NOON_S + 11 * 3600 + 1800) * 1000
AVRO_VALUES = [
    ("buyer_id", "long", 2**63 - 1, str(2**63 - 1)),
    ("buyer_id", "double", 42.0, "42"),
    ("buyer_id", "bytes", b"ann", "ann"),
    ("buyer_id", WIDE, Decimal(42), "42"),
    ("buyer_id", MONEY, Decimal(42), "42"),
    ("buyer_id", logical("string", "uuid"), AN_ID, str(AN_ID)),
    ("buyer_id", logical("fixed", "uuid", name="Id", size=16), AN_ID.bytes, str(AN_ID)),
    ("buyer_id", {"type": "enum", "name": "Who", "symbols": ["al", "bo"]}, "bo", "bo"),
    ("amount", "float", 19.99, "19.99"),
    ("amount", "double", -1.5e16, "-15000000000000000"),
    ("amount", "string", "1,234.50", "1234.5"),
    ("amount", ["int", "null"], None, "0"),
    ("amount", WIDE, Decimal("-1234.56"), "-1234.56"),
    ("amount", WIDE, Decimal("99.000050000000000001"), "99.0001"),
    ("ts", logical("int", "date"), date(2025, 6, 30), None),
    ("ts", logical("long", "timestamp-nanos"), NOON_S * 10**9, None),
    ("ts", logical("long", "local-timestamp-millis"), LATE_MS, None),
    (
        "ts",
        {"type": "string", "connect.name": "io.debezium.time.IsoTimestamp"},
        "2025-06-30T23:30:00Z",
        None,
    ),
    ("ts", "double", NOON_S + 0.5, None),
    ("ts", "double", NOON_S * 1e9, None),
]


def test_avro_types_read_as_they_are_meant(tiermix):
    """Each value is in a file of its own, and so has a schema of its own."""
    (tiermix.folder / "t").mkdir()
    tiermix.write({"s.csv": SELLERS_CSV})
    expected = {}
    for number, (field, kind, value, meant) in enumerate(AVRO_VALUES):
        kinds = {"buyer_id": "string", "seller_id": "long", "ts": MILLIS, "amount": MONEY}
        row = order(f"b{number}") | {field: value, "more": {"k": [None, 1.5]}}
        more = {"type": "map", "values": {"type": "array", "items": ["null", "float"]}}
        with (tiermix.folder / f"t/{number}.avro").open("wb") as file:
            writer = fastavro.write.Writer(file, record("O", more=more, **kinds | {field: kind}))
            writer.write(row)
            writer.flush()
        buyer = meant if field == "buyer_id" else row["buyer_id"]
        count, amount = expected.get(buyer, {"s1": (0, 0)})["s1"]
        expected[buyer] = {
            "s1": (count + 1, amount + Decimal(meant if field == "amount" else "2.5"))
        }
    window = "--as-of 2025-06-30 --set window.timezone=Asia/Shanghai window.days=1"
    done = tiermix(f"run --trades t --sellers s.csv {window}")
    assert parse_rows(done.stdout) == make_table(expected, days=1)


@pytest.mark.parametrize(
    ("kind", "buyer", "cause"),
    [("bytes", b"\xff\1", "is binary"), ("double", float(2**53 + 1), "too long for a float")],
    ids=["bytes", "double"],
)
def test_an_id_that_its_type_has_spoiled_is_rejected(tiermix, kind, buyer, cause):
    schema = record("O", buyer_id=kind, seller_id="long", ts=MILLIS)
    with (tiermix.folder / "t.avro").open("wb") as file:
        fastavro.writer(file, schema, [order(buyer)])
    assert cause in tiermix("run --trades t.avro", 3).stderr


def test_one_of_several_avro_types_is_picked(market):
    viewed = record("shop.Viewed", buyer_id="string", page="string")
    events = [("shop.Viewed", {"buyer_id": "bob", "page": "/"}), ("shop.Order", order("ann"))]
    line = write_avro(market.tiermix, [viewed, ORDER], events)
    assert parse_rows(market.tiermix(f"{line} --set trades.message=Order").stdout) == ANN
    assert "shop.Viewed, shop.Order" in market.tiermix(f"{line} --set trades.message=X", 2).stderr

    market.trade(market.avro(viewed, events[0][1]), market.avro(ORDER, order("ann")))
    done = market.run("trades.message=Order")
    assert parse_rows(done.stdout) == ANN
    assert done.stderr.count("it has shop.Viewed") == 1


def test_avro_files_past_a_limit_or_damaged_are_refused(tiermix):
    def refusal(contents):
        (tiermix.folder / "t.avro").write_bytes(contents)
        return tiermix(line, 1).stderr

    def container(schema, codec, block):
        metadata = {"avro.schema": json.dumps(schema), "avro.codec": codec}
        header = avro_bytes({"type": "map", "values": "string"}, metadata)
        return b"Obj\1" + header + bytes(16) + b"\2" + avro_bytes("bytes", block) + bytes(16)

    line = write_avro(tiermix, ORDER, [order("ann")])
    whole = (tiermix.folder / "t.avro").read_bytes()
    assert "cut short" in refusal(whole[:-1])
    assert "damaged" in refusal(whole[:-1] + bytes([whole[-1] ^ 1]))
    assert "none of null, deflate" in refusal(container(ORDER, "lz4", b""))

    packer = zlib.compressobj(wbits=-15)
    mebibyte = packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH)
    assert "over 256 MiB" in refusal(container(ORDER, "deflate", mebibyte * 300 + packer.flush()))

    chain = record("Link", next=["null", "Link"])
    chained = ORDER | {"fields": [{"name": "chain", "type": chain}, *ORDER["fields"]]}
    rest = b"\0" + avro_bytes(ORDER, order("ann"))
    assert "over 64 deep" in refusal(container(chained, "null", b"\2" * 100_000 + rest))
    (tiermix.folder / "t.avro").write_bytes(container(chained, "null", b"\2" * 60 + rest))
    assert parse_rows(tiermix(line).stdout) == ANN
