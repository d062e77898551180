"""Debezium, Canal and Maxwell in JSON, from files and from the broker."""

import json

import pytest

from cases import Case, each, trades
from live_job import QUICK
from recount import make_table, parse_records, parse_rows

EVENING = 1_740_859_200_000  # 2025-03-01 20:00, were it UTC. In Shanghai that is the next day.
SHANGHAI = "window.timezone=Asia/Shanghai --as-of 2025-03-01"
DECIMAL = {"name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}}


def order(number, buyer="ann", **more):
    return {"id": number, "buyer_id": buyer, "seller_id": "bakery", "ts": EVENING, **more}


def rating(seller, level):
    return {"seller_id": seller, "sale_level": level}


def debezium(op, after=None, before=None, table="orders"):
    source = {"connector": "postgresql", "db": "shop", "schema": "public", "table": table}
    return {"before": before, "after": after, "source": source, "op": op, "ts_ms": EVENING}


def with_schema(payload, **types):
    columns = [{"field": name, **kind} for name, kind in types.items()]
    images = [{"field": name, "fields": columns} for name in ("before", "after")]
    return {"schema": {"fields": images if "op" in payload else columns}, "payload": payload}


def canal(kind, *rows, old=None, table="orders"):
    data = [{name: v if v is None else str(v) for name, v in row.items()} for row in rows]
    place = {"database": "shop", "table": table, "pkNames": ["id"]}
    return {"data": data or None, "old": old, "isDdl": not rows, "type": kind, **place}


def maxwell(kind, row, table="orders", database="shop", **more):
    return {"database": database, "table": table, "type": kind, "ts": 1, "data": row, **more}


def lines(events):
    return "".join(json.dumps(event) + "\n" for event in events)


def of_trades(name, writer, events, rows, more="", **expected):
    run = f"run --trades t.jsonl --sellers s.csv --set trades.format={writer} trades.fields.id=id"
    return Case(name, {"t.jsonl": lines(events)}, rows, (f"{run} {more}",), **expected)


def of_sellers(name, writer, events, rows, more="", **expected):
    """Ann has a trade with each of the sellers 1 and 2."""
    files = {"s.jsonl": lines(events), "t.csv": trades("ann,1,2025-03-01", "ann,2,2025-03-01")}
    run = f"run --trades t.csv --sellers s.jsonl --set sellers.format={writer} {more}"
    return Case(name, files, {"ann": rows}, (run,), **expected)


DEBEZIUM = [
    of_trades(
        "heartbeats, markers, messages, DDL and tombstones are no rows",
        "debezium",
        [
            {"ts_ms": EVENING},
            {"status": "BEGIN", "id": "571", "event_count": None, "data_collections": None},
            debezium("c", order(1)),
            debezium("m") | {"message": {"prefix": "p", "content": "AA=="}},
            {"source": {"table": "orders"}, "databaseName": "shop", "ddl": "ALTER TABLE orders"},
            None,
            {"schema": None, "payload": None},
        ],
        {"ann": {"s0": 1}},
    ),
    of_trades(
        "a deletion's fillers mean nothing, and an unavailable column keeps its value",
        "debezium",
        [
            debezium("r", order(1)),
            debezium("r", order(2)),
            debezium("d", before={"id": 1, "buyer_id": "", "ts": 0}),
            debezium("u", order(2, "__debezium_unavailable_value", amount=3)),
        ],
        {"ann": {"s0": (1, 3)}},
    ),
    of_trades(
        "each event's schema gives its scale and its time's unit",
        "debezium",
        [
            with_schema(debezium("c", order(n, ts=ts, amount=amount)), ts=unit, amount=DECIMAL)
            for n, ts, unit, amount in [
                (1, EVENING, {"name": "io.debezium.time.Timestamp"}, "B88="),
                (2, EVENING * 1000, {"name": "io.debezium.time.MicroTimestamp"}, "AIA="),
                (3, 20_148, {"name": "io.debezium.time.Date"}, "+DE="),
                (4, "2025-03-01T20:00:00Z", {"name": "io.debezium.time.ZonedTimestamp"}, "AQ=="),
            ]
        ],
        {"ann": {"s0": (3, "1.28")}},
        SHANGHAI,
    ),
    of_trades(
        "with no schema, the settings give them",
        "debezium",
        [
            debezium("c", order(1, amount="B88=")),
            debezium("c", order(2, amount={"scale": 3, "value": "AQ=="})),
        ],
        {"ann": {"s0": (2, "19.991")}},
        f"trades.decimal_scale=2 trades.epoch=local {SHANGHAI}",
    ),
    of_trades(
        "a scale is never guessed",
        "debezium",
        [debezium("c", order(1, amount="B88="))],
        {},
        status=3,
        says=("trades.decimal_scale",),
    ),
    of_trades(
        "nor is a zone",
        "debezium",
        [debezium("c", order(1))],
        {},
        SHANGHAI,
        status=3,
        says=("trades.epoch",),
    ),
    Case(
        "decimal_scale leaves a backfill's plain amounts alone",
        {"t.csv": trades('ann,bakery,2025-03-01,"1250"', more=",amount")},
        {"ann": {"s0": (1, 1250)}},
        ("run --trades t.csv --sellers s.csv --set trades.decimal_scale=2",),
    ),
    *(
        of_trades(
            f"in {writer}, a flat amount of {text} may be base64 or not",
            writer,
            [order(1, amount=a) for a in ("B88=", text)]
            + [order(n, amount=a) for n, a in enumerate(("AYag", "12.5", 1250), 2)],
            {"ann": {"s0": (4, "2282.49")}},
            "trades.decimal_scale=2",
            status=3,
            says=("t.jsonl:2", f'"{text}"', "without trades.decimal_scale"),
        )
        for writer in ("json", "debezium")
        for text in ("1250", "0050", "+125", "1E+3")
    ),
    of_trades(
        "a doubtful amount does not stop a deletion",
        "json",
        [order(1), order(1, amount="1250", __deleted=True)],
        {},
        "trades.decimal_scale=2",
    ),
    of_trades(
        "in an envelope, a decimal with places and no point is base64",
        "debezium",
        [debezium("c", order(1, amount="1250"))],
        {"ann": {"s0": (1, "-26587.0")}},
        "trades.decimal_scale=2",
    ),
    of_trades(
        "but one with no places may be either",
        "debezium",
        [debezium("c", order(1, amount="1250"))],
        {},
        "trades.decimal_scale=0",
        status=3,
    ),
    of_sellers(
        "a level that is a number or a label may be base64 or not",
        "json",
        [rating(1, "Aw=="), rating(2, "Aw=="), rating(1, "gold"), rating(2, "1000")],
        {"s3": 2},
        "sellers.decimal_scale=0 sellers.levels=S3,gold",
        status=3,
        says=("s.jsonl:3", "without sellers.decimal_scale"),
        shape={"levels": ("s3", "gold")},
    ),
    of_sellers(
        "a level may be an encoded decimal",
        "debezium",
        [debezium("c", rating(1, "Aw=="))],
        {"s3": 1, "unrated": 1},
        "sellers.decimal_scale=0",
    ),
    of_trades(
        "flattened records, with their tables and their schemas",
        "debezium",
        [
            with_schema(order(1, amount="B88=", __table="orders"), amount=DECIMAL),
            order(2, __table="orders", __deleted="false"),
            {"id": 2, "__table": "orders", "__deleted": "true"},
            {"id": 1, "__table": "carts", "__deleted": "true"},
        ],
        {"ann": {"s0": (1, "19.99")}},
        "trades.table=orders",
    ),
    of_trades(
        "a misnamed column is told from the row's own",
        "debezium",
        [debezium("c", order(1))],
        {},
        "trades.fields.time=paid_at",
        status=2,
        says=('It has: "id", "buyer_id"',),
    ),
]

BINLOGS = [
    of_trades(
        "Canal's rows pair with their old values, and a changed key moves the trade",
        "canal",
        [
            canal("INSERT", order(1), order(2, "bob")),
            canal("ALTER"),
            canal("UPDATE", order(1, amount=4), order(3, "bob"), old=[{"amount": None}, {"id": 2}]),
            canal("DELETE", order(3, "bob")),
        ],
        {"ann": {"s0": (1, 4)}},
    ),
    of_trades(
        "a bad row does not cost its neighbours",
        "canal",
        [canal("INSERT", order(1), order(2, ts="soon"), order(3))],
        {"ann": {"s0": 2}},
        status=3,
        says=("Row 2 of 3",),
    ),
    of_trades(
        "minimal row images change only what they name",
        "maxwell",
        [
            maxwell("bootstrap-start", {}),
            maxwell("bootstrap-insert", order(1, status="new", amount=2, ts="0000-00-00 00:00:00")),
            maxwell("bootstrap-insert", order(2, "bob", status="paid")),
            maxwell("bootstrap-complete", {}),
            maxwell("update", {"id": 1, "status": "paid", "ts": "2025-03-01 20:00:00"}),
            maxwell("update", {"id": 5}, old={"id": 1}),
            maxwell("update", {"id": 5, "seller_id": "garage"}),
            maxwell("update", {"id": 2, "status": "refunded"}),
        ],
        {"ann": {"s5": (1, 2)}},
        "trades.where.status=paid",
    ),
    of_trades(
        "an update of a trade that is not held is rejected",
        "maxwell",
        [maxwell("insert", order(1)), maxwell("update", {"id": 2, "amount": 1})],
        {"ann": {"s0": 1}},
        status=3,
        says=("1 for nothing_held", "t.jsonl:2"),
    ),
    of_trades(
        "Maxwell's TIMESTAMP is text in UTC",
        "maxwell",
        [maxwell("insert", order(n, ts=f"2025-03-01 {n}:00:00")) for n in (15, 16)],
        {"ann": {"s0": 1}},
        f"trades.epoch=utc {SHANGHAI}",
    ),
    of_sellers(
        "a level that is left out is kept, unless old says that it became null",
        "maxwell",
        [
            maxwell("insert", rating(1, 3)),
            maxwell("insert", rating(2, 4)),
            maxwell("update", {"seller_id": 1, "city": "Leeds"}, old={"city": "York"}),
            maxwell("update", {"seller_id": 2}, old={"sale_level": 4}),
        ],
        {"s3": 1, "unrated": 1},
    ),
    of_sellers(
        "a seller's changed key takes its level along",
        "canal",
        [
            canal("INSERT", rating(1, 3)),
            canal("UPDATE", {"seller_id": 2}, old=[{"seller_id": "1"}]),
            canal("DELETE", rating(1, 3)),
        ],
        {"s3": 1, "unrated": 1},
    ),
]

TABLES = [
    of_trades(
        "a second table is rejected",
        "maxwell",
        [maxwell("insert", order(1)), maxwell("insert", order(1, "bob"), table="carts")],
        {"ann": {"s0": 1}},
        status=3,
        says=("other_table", "trades.table"),
    ),
    of_trades(
        "shards may reuse ids",
        "maxwell",
        [
            maxwell("insert", order(1), table="orders_0", database="east"),
            maxwell("insert", order(1), table="orders_0", database="west"),
            maxwell("insert", order(1), table="orders_1", database="west"),
            maxwell("insert", order(1), table="orders_1", database="test"),
            maxwell("delete", order(1), table="orders_1", database="west"),
        ],
        {"ann": {"s0": 2}},
        "trades.table=east.orders_*,west.orders_* trades.fields.id=@database,@table,id",
    ),
    of_trades(
        "another table may be truncated or dropped",
        "canal",
        [canal("INSERT", order(1)), canal("TRUNCATE", table="carts"), canal("ERASE", table="x")],
        {"ann": {"s0": 1}},
    ),
    of_trades(
        "a dropped table stops the run",
        "canal",
        [canal("INSERT", order(1)), canal("ERASE")],
        {},
        status=1,
        says=("t.jsonl:2", "was dropped"),
    ),
    of_trades(
        "a pattern that matches nothing is pointed out",
        "canal",
        [canal("INSERT", order(1))],
        {},
        "trades.table=Orders",
        says=("trades.table does not match",),
    ),
    *(
        of_trades(f"{right} as {wrong}", wrong, [event], {}, status=2, says=(f"to {right}.",))
        for right, wrong, event in [
            ("debezium", "json", debezium("c", order(1))),
            ("canal", "debezium", canal("INSERT", order(1))),
            ("maxwell", "json", maxwell("insert", order(1))),
        ]
    ),
    of_trades(
        "trades need an id",
        "canal",
        [canal("INSERT", order(1))],
        {},
        "trades.fields.id=",
        status=2,
        says=("primary key",),
    ),
]


@each(DEBEZIUM + BINLOGS + TABLES)
def test_case(tiermix, case):
    case.check(tiermix)


@pytest.mark.parametrize("neighbour", [{"status": "new"}, {"ts": "soon"}], ids=["filtered", "bad"])
def test_a_second_read_adds_the_rows_of_an_event_that_were_cut_off(tiermix, neighbour):
    def paid(number, buyer, **more):
        return order(number, buyer, ts=f"2025-03-0{number}", status="paid") | more

    event = canal("INSERT", paid(1, "ann"), paid(2, "bob"), paid(3, "cat", **neighbour))
    refund = canal("UPDATE", paid(1, "ann", status="refunded"))
    tiermix.write({"t.jsonl": lines([event]), "refund.jsonl": lines([refund])})

    def buyers(name, cut=""):
        settings = f"trades.format=canal trades.fields.id=id trades.where.status=paid {cut}"
        status = 3 if name == "t" and "ts" in neighbour else 0
        done = tiermix(f"run --state st --trades {name}.jsonl --set {settings}", status)
        return set(parse_rows(done.stdout))

    assert buyers("t", "trades.until=2025-03-02") == {"ann"}
    assert buyers("t", "trades.from=2025-03-02") == {"ann", "bob"}
    assert buyers("refund") == {"bob"}
    assert buyers("t", "trades.from=2025-03-02") == {"bob"}


def test_an_event_is_one_dead_letter_whatever_is_wrong_with_its_rows(tiermix):
    both = canal("UPDATE", order(1, ts="soon"), {"id": 2}, order(3))
    tiermix.write({"t.jsonl": lines([both, canal("UPDATE", {"id": 4})])})
    tiermix("run --trades t.jsonl --set trades.format=canal trades.fields.id=id", 3)
    first, second = parse_records(tiermix.read("tiermix-rejected.jsonl"))
    assert (first["reason"], second["reason"]) == ("bad_time", "nothing_held")
    assert "no earlier version" in first["message"]


@pytest.mark.parametrize(
    "save",
    [
        lambda events: json.dumps(events, indent=2),
        lambda events: "\n".join(json.dumps(event, indent=1, sort_keys=True) for event in events),
        lambda events: "\ufeff" + lines(events).replace("\n", "\r\n\r\n"),
    ],
    ids=["an array", "indented and sorted", "as on Windows"],
)
def test_a_file_reads_however_it_was_saved(tiermix, save):
    changes = debezium("c", order(1, "Zoë", amount="B88=")), debezium("c", order(2))
    events = [with_schema(e, amount=DECIMAL) for e in (*changes, debezium("d", before={"id": 2}))]
    tiermix.write({"t.json": save(events)})
    done = tiermix("run --trades t.json --set trades.format=debezium trades.fields.id=id")
    assert parse_rows(done.stdout) == make_table({"Zoë": {"unrated": (1, "19.99")}})


def send(topics, topic, *records):
    """`records` are (key, event)."""
    if not topics.partitions(topic):
        topics.create(topic)
    topics.send(topic, [(k and json.dumps(k), v and json.dumps(v)) for k, v in records])


def follow(tiermix, topics, writer, more="", status=0):
    formats = f"trades.format={writer} sellers.format={writer} trades.fields.id=id"
    return tiermix(f"run {topics.job} --state st --until-end {QUICK} {formats} {more}", status)


def test_tombstones_delete_by_their_keys_alone(tiermix, topics):
    send(
        topics,
        topics.sellers,
        ({"seller_id": "bakery"}, debezium("r", rating("bakery", 1), table="sellers")),
        ({"seller_id": "garage"}, debezium("r", rating("garage", 5), table="sellers")),
        (with_schema({"seller_id": "garage"}), None),
    )
    send(
        topics,
        topics.trades,
        *(({"id": n}, debezium("c", order(n))) for n in range(1, 5)),
        ({"id": 5}, debezium("c", order(5, seller_id="garage"))),
        ({"id": 1}, None),
        (with_schema({"id": 2}), {"schema": None, "payload": None}),
        ({"id": 3}, debezium("d")),
        ({"cart": 4}, None),
    )
    follow(tiermix, topics, "debezium")
    assert topics.table() == make_table({"ann": {"s1": 1, "unrated": 1}})
    [(_, letter)] = topics.read(topics.dead_letters)
    assert "key does not hold trades.fields.id" in json.loads(letter)["message"]


def test_one_topic_carries_every_table(tiermix, topics):
    topics.sellers = topics.trades
    tables = "trades.table=orders sellers.table=sellers"
    send(
        topics,
        topics.trades,
        ({"seller_id": "bakery"}, debezium("c", rating("bakery", 2), table="sellers")),
        ({"id": 1}, debezium("c", order(1))),
        ({"id": 2}, debezium("c", order(2))),
        ({"id": 1}, debezium("d", before={"id": 1}, table="carts")),
    )
    follow(tiermix, topics, "debezium", tables)
    send(
        topics,
        topics.trades,
        ({"id": 1}, None),  # The cart's.
        ({"id": 2}, debezium("d", before={"id": 2})),
        ({"id": 2}, None),
        (None, debezium("t", table="carts")),
    )
    follow(tiermix, topics, "debezium", tables)
    assert topics.table() == make_table({"ann": {"s2": 1}})
    assert topics.read(topics.dead_letters) == []


def test_a_truncated_table_stops_the_job_until_it_is_told_to_go_on(tiermix, topics):
    send(topics, topics.sellers, (None, canal("INSERT", rating("bakery", 4), table="sellers")))
    events = canal("INSERT", order(1)), canal("TRUNCATE"), canal("INSERT", order(2))
    send(topics, topics.trades, *((None, event) for event in events))
    assert "was truncated" in follow(tiermix, topics, "canal", status=1).stderr
    follow(tiermix, topics, "canal", "trades.on_truncate=ignore")
    assert topics.table() == make_table({"ann": {"s4": 2}})
