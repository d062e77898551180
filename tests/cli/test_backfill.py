"""Where a topic takes over from files, no trade counts twice and none is lost."""

import json
import tarfile
from pathlib import Path

import pytest

from cases import trades
from live_job import QUICK
from recount import make_table, parse_rows

TIMES = ["2025-03-01T08:00:00Z", "2025-03-01T18:00:00Z", "2025-03-01T19:00:00Z", "2025-03-03"]
ALL = make_table({"ann": {"unrated": len(TIMES)}})


def export(*times):
    return trades(*(f"ann,shop,{time}" for time in times))


@pytest.fixture
def follow(tiermix, topics):
    """Reads a topic that has a trade at each of TIMES."""
    topics.create(topics.trades)
    sales = ({"id": ts, "buyer_id": "ann", "seller_id": "shop", "ts": ts} for ts in TIMES)
    topics.send(topics.trades, [(None, json.dumps(sale)) for sale in sales])
    source = f"--brokers {topics.brokers} --trades kafka:{topics.trades}"

    def run(more, status=0, command="run --until-end --output -"):
        return tiermix(f"{command} {source} --state st {QUICK} name={topics.name} {more}", status)

    return run


def backfill(tiermix, times, more=""):
    tiermix.write({"old.csv": export(*times)})
    tiermix(f"run --state st --trades old.csv {more}")


@pytest.mark.parametrize("ids", ["", "trades.fields.id=id"], ids=["without ids", "with ids"])
def test_a_start_within_the_files_is_refused_with_the_time_to_use(tiermix, follow, ids):
    backfill(tiermix, TIMES[:2])
    for start in "2025-03-01", TIMES[1], "2025-02-01":
        refusal = follow(f"trades.from={start} {ids}", 2).stderr
        assert "Set trades.from to 2025-03-01T18:00:01+00:00" in refusal
    assert "count twice" in follow(f"trades.from=2025-03-01 {ids}", 2, "check").stderr
    assert parse_rows(follow(f"trades.from=2025-03-01T18:00:01+00:00 {ids}").stdout) == ALL


@pytest.mark.parametrize("date", ["2025-03-01", "20250301"])
def test_a_file_of_dates_holds_its_whole_last_day(tiermix, follow, date):
    backfill(tiermix, [date] * 3)
    refusal = follow("trades.from=2025-03-01T01:00:00", 2).stderr
    assert "Set trades.from to 2025-03-02T00:00:00+00:00" in refusal
    assert parse_rows(follow("trades.from=2025-03-02").stdout) == ALL


def test_a_start_past_the_cut_of_the_files_is_refused(tiermix, follow):
    backfill(tiermix, TIMES, "--set trades.until=2025-03-01T12:00:00")
    refusal = follow("trades.from=2025-03-02", 2).stderr
    assert "Set trades.from to 2025-03-01T12:00:00+00:00" in refusal
    assert parse_rows(follow("trades.from=2025-03-01T12:00:00").stdout) == ALL


def test_a_cut_that_later_files_have_passed_leaves_no_gap(tiermix, follow):
    backfill(tiermix, TIMES[:3], "--set trades.until=2025-03-01T12:00:00")
    backfill(tiermix, TIMES[:3])
    assert parse_rows(follow("trades.from=2025-03-02").stdout) == ALL


def test_a_gap_closes_when_the_same_files_are_read_to_a_later_cut(tiermix, follow):
    backfill(tiermix, TIMES[:3], "--set trades.until=2025-03-01T23:59:59.9")
    assert "read the files again" in follow("trades.from=2025-03-02", 2).stderr
    backfill(tiermix, TIMES[:3], "--set trades.until=2025-03-02")
    assert parse_rows(follow("trades.from=2025-03-02").stdout) == ALL


def test_days_after_uncut_files_are_named(tiermix, follow):
    backfill(tiermix, TIMES[:3])
    assert "no trade after 2025-03-01" in follow("trades.from=2025-03-03").stderr


def test_the_seam_cannot_move_back_into_the_files(tiermix, follow):
    backfill(tiermix, TIMES[:3])
    follow("trades.from=2025-03-02")
    assert "leave it out" in follow("trades.from=2025-03-01", 2).stderr
    assert parse_rows(follow("trades.from=2025-03-02").stdout) == ALL


def test_files_beside_a_topic_must_meet_it(tiermix, follow):
    tiermix.write({"old.csv": export(*TIMES)})
    both = "trades.from=2025-03-02 {} --trades old.csv".format
    for command in "check", "run --until-end --output -":
        assert "count twice" in follow(both("trades.until=2025-03-04"), 2, command).stderr
        assert "from neither" in follow(both("trades.until=2025-03-01"), 2, command).stderr
    assert parse_rows(follow(both("trades.until=2025-03-02")).stdout) == ALL
    assert "count twice" in follow("trades.from=2025-03-04 --trades old.csv", 2).stderr


def test_state_from_an_older_release_is_judged_by_its_newest_day(tiermix, follow):
    with tarfile.open(Path(__file__).parent / "format-1/stored.tar.gz") as archive:
        archive.extractall(tiermix.folder)
    (tiermix.folder / "state").rename(tiermix.folder / "st")
    refusal = follow("trades.from=2025-02-01 trades.fields.id=id", 2).stderr
    assert "if they hold all of that day" in refusal
