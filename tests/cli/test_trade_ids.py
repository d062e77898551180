"""With trades.fields.id a trade is its latest version, and trades.where applies to that."""

import json
import random
import shutil
import subprocess

from cases import RUN, Case, each, trades
from live_job import QUICK, wait_until
from recount import DAY_MS, make_table, parse_rows, recount

IDS = "--set trades.fields.id=order"
PAID = "--set trades.where.status=paid"
KEPT = "run --state st --sellers s.csv"


def orders(*lines):
    return "\n".join(["order,buyer_id,seller_id,ts,amount,status", *lines, ""])


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def sale(buyer, **more):
    return {"buyer_id": buyer, "seller_id": "bakery", "ts": "2025-03-01", **more}


VERSIONS = [
    Case(
        "redelivery adds nothing, however the id is spelled",
        {"t.csv": orders(*(f"{n},ann,bakery,2025-03-01,5," for n in ("7", " 7", "7.0", "07")))},
        {"ann": {"s0": (2, 10)}},
        (f"{RUN} {IDS}",),
        says=("4 read, 2 repeated",),
    ),
    Case(
        "an update may change the buyer, the seller, the day and the amount",
        {"t.csv": orders("1,ann,bakery,2025-03-01,5,", "1,bob,garage,2025-02-01,6,")},
        {"bob": {"s5": (1, 6)}},
        (f"{RUN} {IDS}",),
        says=("1 taken back",),
    ),
    Case(
        "an update to a day before the window takes the trade back",
        {"t.csv": orders("1,ann,bakery,2025-03-01,5,", "1,ann,bakery,2024-03-01,5,")},
        {},
        (f"{RUN} {IDS}",),
        says=("too_old",),
    ),
    Case(
        "an order counts while it is paid, and needs no time before that",
        {
            "t.csv": orders(
                "1,ann,bakery,,5,created",
                "2,bob,bakery,2025-03-01,6,paid",
                "1,ann,bakery,2025-03-01,5,paid",
                "2,,,,,refunded",
                "2,,,,,refunded",
            )
        },
        {"ann": {"s0": (1, 5)}},
        (f"{RUN} {IDS} {PAID}",),
    ),
    Case(
        "a bad version leaves the one before, and a trade needs its id",
        {
            "t.csv": orders(
                "1,ann,bakery,2025-03-01,5,",
                "1,ann,bakery,2025-03-01,x,",
                ",bob,bakery,2025-03-01,5,",
            )
        },
        {"ann": {"s0": (1, 5)}},
        (f"{RUN} {IDS}",),
        status=3,
        says=("1 for bad_amount", "1 for missing_field"),
    ),
    Case(
        "the parts of an id do not run together",
        {
            "t.csv": trades(
                "ann,bakery,2025-03-01,a:b,c", "ann,bakery,2025-03-01,a,b:c", more=",x,y"
            )
        },
        {"ann": {"s0": 2}},
        (f"{RUN} --set trades.fields.id=x,y",),
    ),
    Case(
        "__deleted deletes by the id alone",
        {"t.csv": trades("ann,bakery,2025-03-01,1,false", ",,,1,TRUE", more=",order,__deleted")},
        {},
        (f"{RUN} {IDS}",),
    ),
    Case(
        "a misnamed id is a usage error",
        {"t.csv": trades("ann,bakery,2025-03-01")},
        run=(f"{RUN} {IDS}",),
        status=2,
        says=("trades.fields.id",),
    ),
]

FILTERS = [
    Case(
        "numbers match by value, and every field must match",
        {
            "t.jsonl": lines(
                sale("ann", state=2, test=False),
                sale("bob", state="3.0", test="FALSE"),
                sale("cat", state=4, test=False),
                sale("dan", state=2, test=True),
            )
        },
        {"ann": {"s0": 1}, "bob": {"s0": 1}},
        (
            "run --trades t.jsonl --sellers s.csv "
            "--set trades.where.state=[2,3] trades.where.test=[false]",
        ),
        says=("2 left out",),
    ),
    Case(
        "text matches exactly, and an empty value matches null",
        {"t.csv": orders(*(f"1,b{s},bakery,2025-03-01,0,{s}" for s in ("paid ", "PAID", "")))},
        {"bpaid": {"s0": 1}, "b": {"s0": 1}},
        (f"""{RUN} --set 'trades.where.status=["paid",""]'""",),
    ),
]

TWO_DAYS = orders(
    "1,ann,bakery,2025-03-01,5,paid",
    "2,bob,bakery,2025-03-02,6,paid",
    "3,cat,bakery,2025-03-02,7,created",
    "3,cat,bakery,2025-03-02,7,paid",
)
REFUNDS = orders("1,ann,bakery,2025-03-01,5,refunded", "3,cat,bakery,2025-03-02,7,refunded")

LATER_RUNS = [
    Case(
        "a file read again does not undo a later one",
        {"a.csv": TWO_DAYS, "b.csv": REFUNDS},
        {"bob": {"s0": (1, 6)}},
        tuple(f"{KEPT} {IDS} {PAID} --trades {name}.csv" for name in "aba"),
    ),
    Case(
        "a file read again adds what was cut off",
        {"a.csv": TWO_DAYS},
        {"ann": {"s0": (1, 5)}, "bob": {"s0": (1, 6)}, "cat": {"s0": (1, 7)}},
        tuple(f"{KEPT} --trades a.csv {IDS} {PAID} {cut}" for cut in ("trades.until=20250302", "")),
    ),
    Case(
        "a version that is let in late does not outlast those after it",
        {"a.csv": TWO_DAYS + "2,bob,bakery,2025-03-02,6,refunded\n", "b.csv": REFUNDS},
        {},
        tuple(
            f"{KEPT} --trades a.csv --trades b.csv {IDS} {PAID} {cut}"
            for cut in ("trades.until=20250302", "")
        ),
    ),
    Case(
        "a file that has gained refunds takes their trades back",
        {"a.csv": TWO_DAYS, "b.csv": TWO_DAYS + REFUNDS.partition("\n")[2]},
        {"bob": {"s0": (1, 6)}},
        tuple(f"{KEPT} {IDS} {PAID} --trades {name}.csv" for name in "ab"),
    ),
    Case(
        "an id leaves with its day",
        {
            "a.csv": TWO_DAYS,
            "b.csv": orders("4,dan,bakery,2025-07-01,1,paid"),
            "c.jsonl": lines({"op": "u", "after": {"order": 1, "ts": "2025-07-01"}}),
        },
        {"dan": {"s0": (1, 1)}},
        (
            f"{KEPT} {IDS} --trades a.csv",
            f"{KEPT} {IDS} --trades b.csv",
            f"{KEPT} --trades c.jsonl {IDS} trades.format=debezium",
        ),
        status=3,
        says=("nothing_held",),
    ),
    Case(
        "ids cannot be dropped while their trades are in the window",
        {"a.csv": TWO_DAYS, "b.csv": REFUNDS},
        run=(f"{KEPT} {IDS} --trades a.csv", f"{KEPT} --trades b.csv"),
        status=2,
        says=("Set trades.fields.id",),
    ),
    Case(
        "ids cannot be taken up over the same days",
        {"a.csv": TWO_DAYS, "b.csv": REFUNDS},
        run=(f"{KEPT} --trades a.csv", f"{KEPT} {IDS} --trades b.csv"),
        status=2,
        says=("Set trades.from",),
    ),
]


@each(VERSIONS + FILTERS + LATER_RUNS)
def test_case(tiermix, case):
    case.check(tiermix)


def test_an_export_that_is_saved_over_the_last_is_read(tiermix):
    run = f"run --state st --trades a.csv {IDS} {PAID}"
    tiermix.write({"a.csv": TWO_DAYS})
    tiermix(run)
    tiermix.write({"a.csv": TWO_DAYS.replace("6,paid", "6,refunded")})
    done = tiermix(run)
    rows = {"ann": {"unrated": (1, 5)}, "cat": {"unrated": (1, 7)}}
    assert parse_rows(done.stdout) == make_table(rows)
    assert "twice" not in done.stderr


def test_a_kill_after_an_id_is_let_in_does_not_leave_it_at_an_old_version(tiermix):
    paid, void = "1,ann,bakery,2025-03-02,5,paid", "1,ann,bakery,2025-03-01,5,void"
    tiermix.write({"a.csv": orders(paid), "b.csv": orders(void)})
    run = f"run --state st {IDS} {PAID}"
    tiermix(f"{run} trades.until=2025-03-02 --trades a.csv")
    tiermix(f"{run} --trades b.csv")

    stalled = tiermix.start(
        f"{run} state.checkpoint_s=1 --trades a.csv --trades -", stdin=subprocess.PIPE
    )
    wait_until(lambda: "ann" in tiermix("export --state st").stdout)
    stalled.kill()
    stalled.wait()
    assert tiermix(f"{run} --trades a.csv --trades b.csv").stdout == ""


def test_a_stop_after_an_id_is_let_in_applies_no_other_record_twice(tiermix):
    def event(kind, number, buyer, amount, status="paid", **more):
        data = sale(buyer, id=number, amount=amount, status=status)
        return {"database": "d", "table": "t", "type": kind, "data": data, **more}

    first = lines(event("insert", 1, "ann", 10), event("insert", 7, "cy", 1, "new"))
    second = lines(event("update", 2, "ann", 10, old={"id": 1}), event("insert", 1, "bob", 99))
    tiermix.write({"a.json": first, "b.json": second + "{oops\n"})
    run = "run --state st --set trades.format=maxwell trades.fields.id=id trades.where.status=paid"
    tiermix(f"{run} --trades a.json")

    wider = f"{run},new state.checkpoint_s=1 --trades a.json --trades b.json"
    stalled = tiermix.start(f"{wider} --trades -", stdin=subprocess.PIPE)
    wait_until(lambda: "bob" in tiermix("export --state st").stdout)
    stalled.terminate()
    stalled.wait()
    rows = {"ann": {"unrated": (1, 10)}, "bob": {"unrated": (1, 99)}, "cy": {"unrated": (1, 1)}}
    assert parse_rows(tiermix(wider, status=3).stdout) == make_table(rows)
    assert len(tiermix.read("tiermix-rejected.jsonl").splitlines()) == 1


def test_letting_in_over_a_million_ids_sets_no_other_back(tiermix):
    count = 1_600_000  # Enough for their set to move to a file.
    late = (f"{n},bob,bakery,2025-03-02,1,paid" for n in range(10, 10 + count))
    tiermix.write(
        {
            "a.csv": orders(*late, "1,ann,bakery,2025-03-01,5,paid", "10,bob,,2025-03-01,1,void"),
            "b.csv": REFUNDS,
        }
    )
    run = f"run --state st {IDS} {PAID}"
    tiermix(f"{run} trades.until=2025-03-02 --trades a.csv", timeout=180)
    tiermix(f"{run} --trades b.csv")
    done = tiermix(f"{run} --trades a.csv", timeout=180)
    assert parse_rows(done.stdout) == make_table({"bob": {"unrated": (count - 1, count - 1)}})


def random_versions(dice, count):
    """Of 1000 orders, over more days than the window has."""
    return [
        {
            "order": dice.randrange(1000),
            "buyer_id": dice.randrange(50),
            "seller_id": 1,
            "ts": (20_000 + dice.randrange(120)) * DAY_MS,
            "amount": dice.randrange(100),
            "status": dice.choice(["paid", "paid", "refunded"]),
        }
        for _ in range(count)
    ]


def test_ids_outlast_a_backfill_a_lost_disk_and_a_replay(tiermix, topics):
    dice = random.Random(1)
    seller = {"seller_id": 1, "sale_level": "S2", "ts": 20_000 * DAY_MS}
    newest = seller | {"order": "newest", "buyer_id": 0, "amount": 1, "status": "paid"}
    sent = [newest | {"ts": 20_120 * DAY_MS}, *random_versions(dice, 2000)]
    tiermix.write({"t.jsonl": lines(*sent)})
    tiermix(f"run --state st --trades t.jsonl {IDS} {PAID}")
    topics.create(topics.trades, topics.sellers)
    topics.send(topics.sellers, [("1", json.dumps(seller))])

    def follow():
        versions = random_versions(dice, 1000)
        topics.send(topics.trades, [(str(v["order"]), json.dumps(v)) for v in versions])
        sent.extend(versions)
        tiermix(f"run {topics.job} --state st --until-end {IDS} {PAID} {QUICK}")
        latest = {version["order"]: version for version in sent}.values()
        expected = recount([v for v in latest if v["status"] == "paid"], [seller])
        assert topics.table() == expected
        return expected

    follow()
    shutil.rmtree(tiermix.folder / "st")
    expected = follow()
    tiermix("verify --state st")
    replayed = tiermix(f"replay --brokers {topics.brokers} --set name={topics.name} --output -")
    assert parse_rows(replayed.stdout) == expected
