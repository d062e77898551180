"""Commands that are easy to give, and that must not harm a job or its rows."""

import json
import signal
import subprocess

import pytest

from live_job import QUICK, LiveJob
from recount import make_table, parse_records, parse_rows

FILES = {
    "t.csv": "buyer_id,seller_id,ts\nann,shop,2025-05-01\nbob,stall,2025-05-01\n",
    "less.csv": "buyer_id,seller_id,ts\nann,shop,2025-05-01\n",
    "s.csv": "seller_id,sale_level\nshop,S1\nstall,S2\n",
}
ROWS = {"ann": {"s1": 1}, "bob": {"s2": 1}}


@pytest.fixture
def job(tiermix, topics):
    return LiveJob(tiermix, topics)


@pytest.fixture
def loaded(tiermix):
    tiermix.write(FILES)
    tiermix("run --state st --trades t.csv --sellers s.csv")
    return tiermix


def test_file_runs_with_no_state_replace_a_topics_rows(tiermix, topics):
    tiermix.write(FILES)
    to_topic = f"--brokers {topics.brokers} --output kafka:{topics.rows} --set name={topics.name}"
    for _ in range(2):
        tiermix(f"run --trades t.csv --sellers s.csv {to_topic}")
        assert topics.table() == make_table(ROWS)
    tiermix(f"run --trades less.csv --sellers s.csv {to_topic}")
    assert topics.table() == make_table({"ann": {"s1": 1}})


@pytest.mark.parametrize("options", ["", "--until-end"])
def test_a_mistyped_topic_leaves_nothing_on_the_broker(tiermix, topics, options):
    tiermix(f"gen --trades 9 {topics.gen}")
    line = f"run {topics.job} --trades kafka:{topics.trades}x {options}"
    assert f'no topic "{topics.trades}x"' in tiermix(line, status=2).stderr
    for topic in (topics.rows, topics.dead_letters, f"{topics.name}-journal"):
        assert not topics.partitions(topic)


def test_nothing_else_writes_to_a_live_jobs_topics(job, tiermix, topics):
    job.run()
    tiermix.write(FILES)
    named = f"--brokers {topics.brokers} --output kafka:{topics.rows} --set name={topics.name}"
    for line in (
        f"run --trades t.csv {named}",
        f"replay --trades t.csv {named}",
        f"export --state st --brokers {topics.brokers} --output kafka:{topics.name}-journal",
    ):
        assert "live job" in tiermix(line, status=2).stderr
    assert topics.table() == job.rows()


def test_a_new_job_does_not_inherit_the_trades_of_another_with_its_name(job, tiermix, topics):
    job.run()
    tiermix(f"gen --trades 9 --brokers {topics.brokers} --trades-to kafka:{topics.trades}2")
    for other in (f"output.target=kafka:{topics.rows}2", f"trades.source=kafka:{topics.trades}2"):
        assert "name of its own" in job.run(other, state="new", status=2).stderr


def test_a_deleted_output_topic_is_filled_again(job, topics):
    job.run()
    job.delete_topic(topics.rows)
    job.run()
    assert topics.table() == job.rows()


def test_recovery_does_not_go_on_without_what_a_pipe_gave(tiermix, topics):
    trade = json.dumps({"buyer_id": "ann", "seller_id": "shop", "ts": "2025-05-01"}) + "\n"
    to_topic = f"--brokers {topics.brokers} --output kafka:{topics.rows} --set name={topics.name}"
    line = f"run --trades - --state st {to_topic} {QUICK}"
    process = tiermix.start(line, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    process.stdin.write(trade)
    process.stdin.flush()
    topics.await_table(make_table({"ann": {"unrated": 1}}))
    process.send_signal(signal.SIGSTOP)
    tiermix(f"run --state other {to_topic} {QUICK}")  # Takes the task over, and leaves.
    process.send_signal(signal.SIGCONT)
    assert "pipe" in process.communicate(trade, timeout=60)[1]
    assert process.returncode == 1


@pytest.mark.parametrize(("rows", "status"), [("", 2), ("shop,S1,soon\n", 3)])
def test_a_dump_that_was_not_read_whole_deletes_no_seller(loaded, rows, status):
    loaded.write({"dump.csv": "seller_id,sale_level,ts\n" + rows})
    loaded("run --state st --sellers dump.csv --set sellers.mode=replace", status)
    assert parse_rows(loaded("export --state st").stdout) == make_table(ROWS)


def test_other_levels_are_a_change_to_every_row(loaded):
    done = loaded("run --state st --set output.emit=changes sellers.levels=S1")
    assert parse_rows(done.stdout) == make_table(ROWS | {"bob": {"unrated": 1}}, levels=["s1"])


def test_a_state_folder_that_is_the_users_own_keeps_their_files(job, tiermix):
    own = {f"{folder}/notes.txt": "mine" for folder in ("resplit", "task-0-of-2")}
    tiermix.write(own)
    job.run(state=".")
    assert {name: tiermix.read(name) for name in own} == own


@pytest.mark.parametrize("folder", ["rocksdb", "rocksdb.new", "rocksdb.deleted"])
def test_a_folder_of_the_users_with_a_name_that_the_state_needs_is_refused(tiermix, folder):
    tiermix.write(FILES | {f"{folder}/notes.txt": "mine"})
    assert "in the way" in tiermix("run --state . --trades t.csv --sellers s.csv", 2).stderr
    assert tiermix.read(f"{folder}/notes.txt") == "mine"


@pytest.mark.parametrize("fails_first", [False, True])
@pytest.mark.parametrize("shape", ["sellers.levels=S0", "window.days=5"])
def test_changes_delete_the_rows_that_another_shape_takes_away(tiermix, shape, fails_first):
    trades = "ann,shop,2025-05-01,1\nann,stall,2025-05-01,-1\nbob,shop,2025-06-01,1\n"
    tiermix.write(FILES | {"t.csv": "buyer_id,seller_id,ts,pay_cnt\n" + trades})
    tiermix("run --state st --trades t.csv --sellers s.csv")
    line = f"run --state st --set output.emit=changes {shape}"
    if fails_first:
        tiermix(f"{line} --output /dev/full", 1)
    last = {row["buyer_id"]: row for row in parse_records(tiermix(line).stdout)}
    assert {buyer: "deleted" in row for buyer, row in last.items()} == {"ann": True, "bob": False}
    assert tiermix(line).stdout == ""


@pytest.mark.parametrize("state", ["", "--state st"])
def test_a_run_that_failed_leaves_no_dead_letter_to_be_repeated(tiermix, state):
    def run(name, more="", status=3):
        tiermix(f"run {state} --trades {name} --sellers s.csv {more}", status)
        own, *letters = tiermix.read("tiermix-rejected.jsonl").splitlines()
        assert own == "my own line"
        return [json.loads(letter)["position"] for letter in letters]

    bad = {"t.csv": FILES["t.csv"] + "cy,shop,never\n", "u.csv": FILES["less.csv"] + "x,y,z\n"}
    tiermix.write(FILES | bad | {"tiermix-rejected.jsonl": "my own line\n"})
    for _ in range(2):
        failing = "--output /dev/full --set output.emit=changes"
        assert run("t.csv", failing, 1) == ["t.csv:4"]
    assert run("u.csv") == ["t.csv:4", "u.csv:3"]
    assert run("t.csv") == ["t.csv:4", "u.csv:3"]
    assert not list(tiermix.folder.glob(".*"))

    # Another day's file has a record of its own there, however alike.
    tiermix.write({"t.csv": bad["t.csv"].replace("05-01", "05-02")})
    assert run("t.csv") == ["t.csv:4", "u.csv:3", "t.csv:4"]
