"""Debezium's events in Avro, through a registry."""

import json

import pytest
from confluent_kafka.serialization import MessageField

from market import ANN, MILLIS, MONEY, NOON_S, order, record
from recount import make_table


def envelope(table, **columns):
    source = record("io.debezium.connector.postgresql.Source", db="string", table="string")
    row = f"shop.public.{table}.Value"
    return record(
        f"shop.public.{table}.Envelope",
        before=["null", record(row, **columns)],
        after=["null", row],
        source=source,
        op="string",
        ts_ms=["null", "long"],
    )


def test_debezium_in_avro(market):
    wall_clock = {"type": "long", "connect.name": "io.debezium.time.MicroTimestamp"}
    numeric = record("io.debezium.data.VariableScaleDecimal", scale="int", value="bytes")
    schemas = {
        "orders": envelope(
            "orders", id="long", buyer_id="string", seller_id="int", ts=wall_clock, amount=numeric
        ),
        "sellers": envelope("sellers", id="int", tier=["null", "string"]),
    }

    def key(table, number):
        schema = record(f"shop.public.{table}.Key", id="long")
        return market.avro(schema, {"id": number}, MessageField.KEY)

    def change(table, op, before=None, after=None):
        source = {"db": "shop", "table": table}
        event = {"before": before, "after": after, "source": source, "op": op, "ts_ms": 0}
        return key(table, (after or before)["id"]), market.avro(schemas[table], event)

    def row(number, buyer, seller, tenths, hours=0):
        amount = {"scale": 1, "value": bytes([tenths])}
        time = (NOON_S + hours * 3600) * 10**6
        return {"id": number, "buyer_id": buyer, "seller_id": seller, "ts": time, "amount": amount}

    heartbeat = record("io.debezium.connector.common.Heartbeat", ts_ms="long")
    orders = [
        change("orders", "r", after=row(1, "ann", 1, 10)),
        # 23:00 on the shop's own clock. Taken for UTC, it would be the next day there.
        change("orders", "c", after=row(2, "ann", 2, 20, hours=11)),
        change("orders", "c", after=row(3, "bob", 1, 30)),
        change("orders", "c", after=row(4, "cat", 1, 40)),
        (None, market.avro(heartbeat, {"ts_ms": 1})),
        change("orders", "u", after=row(1, "__debezium_unavailable_value", 1, 15)),
        change("orders", "d", before=row(3, "", 0, 0)),
        (key("orders", 4), None),  # All that compaction leaves of a deletion.
    ]
    sellers = [
        change("sellers", "c", after={"id": 1, "tier": "S1"}),
        change("sellers", "c", after={"id": 2, "tier": "S2"}),
        change("sellers", "u", after={"id": 1, "tier": "S4"}),
        (key("sellers", 2), None),
    ]
    market.topics.send(market.topics.trades, orders)
    market.topics.send(market.topics.sellers, sellers)
    rows = market.rows_with_seller_topic(
        "trades.format=debezium trades.fields.id=id window.timezone=Asia/Shanghai window.days=1 "
        "sellers.format=debezium sellers.fields.seller=id sellers.fields.level=tier"
    )
    assert rows == make_table({"ann": {"s4": (1, "1.5"), "unrated": (1, 2)}}, days=1)
    assert market.dead_letters() == []


COLUMNS = {"id": "bytes", "buyer_id": "string", "seller_id": "int", "ts": MILLIS, "amount": MONEY}
CHANGES = "trades.format=debezium trades.fields.id=id"


def event(market, table, columns, op, row):
    images = {"before": row, "after": None} if op == "d" else {"before": None, "after": row}
    more = {"source": {"db": "shop", "table": table}, "op": op, "ts_ms": 0}
    return market.avro(envelope(table, **columns), images | more)


def test_tables_that_share_a_topic_in_avro(market):
    def key(table, number):
        fields = {"id": "bytes", "__dbz__physicalTableIdentifier": "string"}
        value = dict(zip(fields, (number, f"shop.public.{table}"), strict=True))
        return market.avro(record("Key", **fields), value, MessageField.KEY)

    def insert(number, buyer):
        return event(market, "orders", COLUMNS, "c", order(buyer) | {"id": number})

    in_json = {"op": "d", "before": {"id": "/wQ="}, "source": {"db": "shop", "table": "orders"}}
    records = [
        *((None, insert(bytes([255, n]), b)) for n, b in enumerate(["ann", "b", "c", "d", "e"])),
        (None, event(market, "carts", {"id": "bytes"}, "c", {"id": b"\xff\0"})),
        (key("carts", b"\xff\0"), None),
        (key("orders", b"\xff\1"), None),
        (key("orders", b"\xff\2"), event(market, "orders", COLUMNS, "d", None)),
        # A deletion needs no more than the id, whatever columns the table has lost.
        (None, event(market, "orders", {"id": "bytes"}, "d", {"id": b"\xff\3"})),
        (None, json.dumps(in_json)),
    ]
    market.topics.send(market.topics.trades, records)
    assert market.rows(f"{CHANGES} trades.table=orders") == ANN
    assert market.dead_letters() == []
    assert market.rows(f"{CHANGES} --state afresh") == ANN
    assert [letter["reason"] for letter in market.dead_letters()] == ["other_table"]


@pytest.mark.parametrize("told_by", ["op", "ddl"])
def test_a_truncation_in_avro_stops_the_job(market, told_by):
    source = record("Source", db="string", table=["null", "string"])
    ddl = record("io.debezium.connector.mysql.SchemaChangeValue", source=source, ddl="string")
    statement = {"source": {"db": "shop", "table": "orders"}, "ddl": "TRUNCATE TABLE orders"}
    market.trade(
        event(market, "orders", COLUMNS, "c", order("ann") | {"id": b"1"}),
        event(market, "orders", COLUMNS, "t", None)
        if told_by == "op"
        else market.avro(ddl, statement),
    )
    assert '"shop.orders" was truncated' in market.run(CHANGES, status=1).stderr


def test_flattened_debezium_in_avro(market):
    flat = record("Value", **COLUMNS, __table="string", __deleted=["null", "string"])

    def row(number, buyer, table="orders", deleted="false"):
        return market.avro(
            flat, order(buyer) | {"id": number, "__table": table, "__deleted": deleted}
        )

    # A key of another column says nothing of which trade is meant.
    other_key = market.avro(record("Key", code="bytes"), {"code": b"1"}, MessageField.KEY)
    market.trade(row(b"1", "ann"), row(b"2", "bob"))
    market.topics.send(market.topics.trades, [(other_key, None)])
    market.trade(row(b"1", "cat", "carts"), row(b"2", "", deleted="true"))
    assert market.rows(f"{CHANGES} trades.table=orders") == ANN
    assert [letter["reason"] for letter in market.dead_letters()] == ["missing_field"]
