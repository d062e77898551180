"""query --explain and skew."""

import json

import pytest

from cases import SELLERS, trades

SOURCES = "--trades t.csv --sellers s.csv"


def test_explain_lists_the_sellers_days_and_levels_behind_a_row(tiermix):
    lines = ("b1,bakery,2025-05-02", "b1,bakery,2025-05-02", "b1,kiosk,2025-05-30")
    others = ("b1,garage,2024-01-01", "b2,garage,2025-05-30")
    tiermix.write({"s.csv": SELLERS, "t.csv": trades(*lines, *others)})
    tiermix(f"run --state st {SOURCES}")
    row = json.loads(tiermix("query --state st b1 --explain").stdout)
    fields = ("seller_id", "sale_level", "bucket", "day", "pay_cnt")
    assert sorted(tuple(part[field] for field in fields) for part in row.pop("trades")) == [
        ("bakery", "S0", "s0", "2025-05-02", 2),
        ("kiosk", None, "unrated", "2025-05-30", 1),
    ]
    assert row == json.loads(tiermix("query --state st b1").stdout)


def test_a_table_shows_people_why_a_row_is_so(tiermix):
    b1 = ["bakery,2025-05-02,1,2.5", "bakery,2025-05-09,2,5", "garage,2025-05-30,5,100"]
    unrated = ["b1,kiosk,2025-05-30,1,0", "b1,,2025-05-03,2,1", "b2,kiosk,2025-05-30,1,0"]
    rows = trades(*(f"b1,{line}" for line in b1), *unrated, more=",pay_cnt,amount")
    tiermix.write({"s.csv": SELLERS, "t.csv": rows})
    tiermix(f"run --state st {SOURCES}")
    assert tiermix("query --state st b1 --explain --table").stdout.splitlines() == [
        "buyer b1            count   ratio  amount  days",
        "S0                      3   37.5%     7.5",
        "  bakery                3   37.5%     7.5  2025-05-02 to 2025-05-09",
        "S5                      5   62.5%     100",
        "  garage                5   62.5%     100  2025-05-30",
        "total                   8  100.0%   107.5",
        "unrated                 3       -       1",
        "  (no seller)           2       -       1  2025-05-03",
        "  kiosk (no level)      1       -       0  2025-05-30",
    ]
    assert tiermix("query --state st b2 --table").stdout.splitlines() == [
        "buyer b2  count  ratio  amount",
        "total         0      -       0",
        "unrated       1      -       0",
    ]


@pytest.mark.parametrize("subject", [SOURCES, "--state st"])
def test_skew_finds_the_big_seller_and_what_splitting_it_gains(tiermix, subject):
    big = [f"b{number},garage,2025-05-02" for number in range(900)]
    small = [f"b1,stall{number},2025-05-02" for number in range(100)]
    tiermix.write({"s.csv": SELLERS, "t.csv": trades(*big, *small)})
    tiermix(f"run --state st {SOURCES}")
    line = f"skew {subject} --threads 4 --set join.hot_buyers=100"
    assert '"garage"' in tiermix(line).stdout

    report = json.loads(tiermix(f"{line} --json").stdout)
    top = report["top_sellers"][0]
    assert (top["seller_id"], top["trades"], top["share"]) == ("garage", 900, 0.9)
    assert [band["sellers"] for band in report["histogram"]] == [100, 0, 1]
    assert report["busiest_worker_share"]["shuffle"] >= 0.9
    assert report["busiest_worker_share"]["split"] < 0.5
