"""Jobs of several tasks and their spares, on the real broker."""

import json
import shutil
import signal

import pytest
from confluent_kafka.admin import AdminClient, NewTopic

from live_job import GEN, QUICK, LiveJob, finish, now, wait_until
from recount import parse_records, parse_rows, recount
from served import ANY_PORT, Served

FOUR = "--set cluster.tasks=4"


@pytest.fixture
def job(tiermix, topics):
    return LiveJob(tiermix, topics)


def resplit(job, tasks, state="st", more="", status=0):
    line = f"resplit {job.topics.job} --state {state} {QUICK} {more} --tasks {tasks}"
    return job.tiermix(line, status)


def serve(job, more, state="st"):
    return Served(job.tiermix, f"run {job.topics.job} --state {state} {QUICK} {ANY_PORT} {more}")


def held(daemon):
    return [task["task"] for task in daemon.status()["tasks"] if task.get("phase") == "caught_up"]


def test_four_tasks_give_the_rows_of_one_and_each_dead_letter_once(job):
    job.topics.send(job.topics.trades, [(str(key), f"{{bad {key}") for key in range(8)])
    job.topics.send(job.topics.sellers, [("1", "{bad seller")])
    job.run(FOUR)
    assert job.topics.table() == job.rows()
    rows = job.add_input()
    job.run(FOUR)
    assert job.topics.table() == rows
    assert len(job.topics.read(job.topics.dead_letters)) == 9


def test_the_commands_that_read_state_take_in_every_task(job, tiermix):
    job.run(FOUR)
    rows = job.rows()
    assert parse_rows(tiermix("export --state st").stdout) == rows
    buyers = sorted(rows)[:20]
    found = tiermix(f"query --state st {' '.join(buyers)}").stdout
    assert list(parse_rows(found).items()) == [(buyer, rows[buyer]) for buyer in buyers]
    tasks = parse_records(
        tiermix(f"inspect --state st --json --brokers {job.topics.brokers}").stdout
    )
    assert [task["task"] for task in tasks] == [0, 1, 2, 3]
    assert (
        f"{sum(task['trades'] for task in tasks):,} in all" in tiermix("verify --state st").stdout
    )
    tiermix(f"check {job.topics.job} --state st {QUICK} {FOUR}")

    tiermix.write({"more.jsonl": json.dumps(job.new_trade("ann"))})
    assert "split over several tasks" in tiermix("run --state st --trades more.jsonl", 2).stderr
    shutil.rmtree(tiermix.folder / "st/task-2-of-4")
    assert "has 3 of the job's 4 tasks" in tiermix("export --state st", 2).stderr


def test_snapshots_and_replay_cover_every_task(job, tiermix):
    job.run(FOUR)
    then, rows_then = now(), job.rows()
    tiermix("snapshot create --state st --to saved")
    rows = job.add_input()
    job.run(FOUR)

    replay = f"replay --brokers {job.topics.brokers} --set name={job.topics.name} --output -"
    assert parse_rows(tiermix(f"{replay} --until {then}").stdout) == rows_then
    assert parse_rows(tiermix(f"{replay} --from saved").stdout) == rows
    tiermix("snapshot restore --from saved --state restored")
    assert parse_rows(tiermix("export --state restored").stdout) == rows_then
    assert "Rebuilding" not in job.run(FOUR, state="restored").stderr
    assert parse_rows(tiermix("export --state restored").stdout) == rows


def test_a_task_recovers_from_a_shared_snapshot_if_that_is_newest(job, tiermix):
    job.run(FOUR)
    tiermix("snapshot create --state st --set snapshot.dir=shared")
    rows = job.add_input()
    log = job.run(f"{FOUR} snapshot.dir=shared", state="elsewhere").stderr
    assert log.count("Restoring the snapshot") == 4
    assert "Rebuilding" not in log
    assert job.topics.table() == rows
    assert "Restoring" not in job.run(f"{FOUR} snapshot.dir=shared", state="elsewhere").stderr
    assert tiermix("snapshot restore --from shared --state by-hand").stdout.count("restored") == 4


def test_a_deleted_output_topic_is_filled_by_every_task(job):
    job.run(FOUR)
    job.delete_topic(job.topics.rows)
    job.run(FOUR)
    assert job.topics.table() == job.rows()


def test_a_new_job_passes_over_the_parcels_of_its_namesake(job):
    job.run(FOUR)
    job.delete_topic(job.topics.rows)
    job.delete_topic(f"{job.topics.name}-journal")
    assert "lacks entries" in job.run(FOUR, status=1).stderr
    job.run(FOUR, state="new")
    assert job.topics.table() == job.rows()


@pytest.mark.parametrize("first_run", ["alone", "through the job", "with the topics"])
def test_backfill_then_follow(job, tiermix, first_run):
    seam = "2025-06-01"
    tiermix(f"{GEN} --trades-to old.jsonl --sellers-to sellers.jsonl")
    files = f"--trades old.jsonl --sellers sellers.jsonl {FOUR} trades.until={seam}"
    if first_run == "alone":
        tiermix(f"run --state st {files} --output rows.csv")
    elif first_run == "through the job":
        names = f"--brokers {job.topics.brokers} --set name={job.topics.name}"
        tiermix(f"run --state st {files} {names} --output kafka:{job.topics.rows}")
        assert "trades.from" in job.run(FOUR, status=2).stderr
    job.run(f"{files if first_run == 'with the topics' else FOUR} trades.from={seam}")
    assert job.topics.table() == job.rows()


def test_a_task_with_no_partition_goes_on_after_files_are_added(tiermix, topics):
    trades = [{"buyer_id": n, "seller_id": 1, "ts": 1751241600000, "amount": n} for n in range(20)]
    topics.create(topics.trades, topics.sellers)
    topics.send(topics.trades, [(None, json.dumps(trade)) for trade in trades[:10]])
    tiermix.write({"more.jsonl": "\n".join(map(json.dumps, trades[10:]))})
    job = f"--state st --until-end {QUICK} {FOUR} name={topics.name}"
    tiermix(f"run {topics.job} {job}")
    tiermix(
        f"run --trades more.jsonl --brokers {topics.brokers} --output kafka:{topics.rows} {job}"
    )
    tiermix(f"run {topics.job} {job}")
    assert topics.table() == recount(trades, [])


def test_a_backfill_that_was_killed_as_it_was_split_is_taken_over(job, tiermix):
    tiermix(f"{GEN} --trades-to old.jsonl")
    tiermix("run --state st --trades old.jsonl --output rows.csv --set trades.until=2025-06-01")
    following = f"{FOUR} trades.from=2025-06-01"
    daemon = job.start(following)
    wait_until((tiermix.folder / "st/.tiermix-resplit").exists, pause=0.001)
    shutil.copytree(tiermix.folder / "st/rocksdb", tiermix.folder / "killed/rocksdb")
    shutil.copy(tiermix.folder / "st/FORMAT", tiermix.folder / "killed")
    job.await_rows()
    daemon.stop()
    assert "from before the job was re-split" in job.run(following, state="killed").stderr
    assert parse_rows(tiermix("export --state killed").stdout) == job.rows()


def test_trade_ids_follow_updates_and_changed_keys_across_tasks(tiermix, topics):
    def change(kind, number, old=None, **data):
        event = {"database": "shop", "table": "t", "type": kind, "data": {"id": number} | data}
        return None, json.dumps(event | ({"old": old} if old else {}))

    def trade(buyer, amount):
        return {"buyer_id": buyer, "seller_id": 1, "ts": "2025-06-30", "amount": amount}

    topics.create(topics.trades, topics.sellers)
    numbers = range(40)
    topics.send(topics.trades, [change("insert", n, **trade(n, 5)) for n in [*numbers, *numbers]])
    line = (
        f"run {topics.job} --state st --until-end {QUICK} trades.format=maxwell trades.fields.id=id"
        " trades.table=t"
    )
    tiermix(f"{line} cluster.tasks=3")
    later = [change("update", n + 100, {"id": n}) for n in numbers]
    later += [change("update", n + 100, {"buyer_id": n}, buyer_id=n + 1000) for n in numbers]
    later += [change("delete", n + 100) for n in numbers[30:]]
    topics.send(topics.trades, [*later, change("update", 999, {"amount": 1}, amount=2)])
    tiermix(f"{line} cluster.tasks=3")

    def expected(count):
        return recount([trade(n + 1000, 5) | {"ts": 1751241600000} for n in range(count)], [])

    assert topics.table() == expected(30)
    assert len(topics.read(topics.dead_letters)) == 1

    tiermix(line.replace("run", "resplit", 1) + " --tasks 1")
    topics.send(topics.trades, [change("delete", n + 100) for n in numbers[20:]])
    tiermix(line)
    assert topics.table() == expected(20)


def test_an_event_with_rows_for_several_tasks_is_one_dead_letter(tiermix, topics):
    def update(*rows):
        return None, json.dumps({"table": "t", "type": "UPDATE", "isDdl": False, "data": rows})

    unheld = [{"id": str(number), "amount": "1"} for number in range(20)]
    bad = {"id": "99", "buyer_id": "ann", "seller_id": "1", "ts": "soon"}
    topics.create(topics.trades, topics.sellers)
    job = f"{topics.job} --state st --until-end {QUICK} {FOUR} trades.format=canal trades.table=t"
    for run in range(2):
        topics.send(topics.trades, [update(*unheld), update(*unheld, bad), update(unheld[run])])
        tiermix(f"run {job} trades.fields.id=id")
    letters = [json.loads(letter) for _, letter in topics.read(topics.dead_letters)]
    found = sorted((letter["position"][-1], letter["reason"]) for letter in letters)
    assert found == list(
        zip("012345", ["nothing_held", "bad_time", "nothing_held"] * 2, strict=True)
    )


def test_tasks_do_not_each_choose_a_table(tiermix, topics):
    def insert(table, number):
        row = {"id": number, "buyer_id": table, "seller_id": 1, "ts": "2025-06-30"}
        return json.dumps({"database": "shop", "table": table, "type": "insert", "data": row})

    topics.create(topics.sellers)
    admin = AdminClient(topics.settings)
    finish(admin.create_topics([NewTopic(topics.trades, 2)]))
    keys = {"orders": "a", "carts": "d"}  # One for each partition.
    topics.send(topics.trades, [(key, insert(table, key)) for table, key in keys.items()])
    job = f"{topics.job} --state st {QUICK} cluster.tasks=2 trades.format=maxwell"
    job += " trades.fields.id=id"
    refusal = tiermix(f"run --until-end {job}", 2).stderr
    assert "Set trades.table" in refusal
    assert "Set trades.table" in tiermix(f"check {job}", 2).stderr
    assert topics.table() == {}
    tiermix(f"run --until-end {job} trades.table=shop.orders")
    assert list(topics.table()) == ["orders"]


def test_a_job_resplit_from_one_task_to_four_and_then_three_goes_on(job, tiermix):
    job.run()
    shutil.copytree(tiermix.folder / "st", tiermix.folder / "stale")
    assert "tiermix resplit --tasks 4" in job.run(FOUR, status=2).stderr
    for tasks in (4, 3):
        job.delete_records(job.topics.trades)

        published = job.topics.read(job.topics.rows)
        resplit(job, tasks)
        assert parse_rows(tiermix("export --state st").stdout) == job.rows()
        job.run(f"--set cluster.tasks={tasks}")
        assert len(job.topics.read(job.topics.rows)) == len(published)

        for _ in range(10):
            rows = job.add_input()
        job.run(f"--set cluster.tasks={tasks}")
        assert job.topics.table() == rows

    assert "but the job" in job.run(FOUR, status=2).stderr
    rows = job.add_input()
    job.run("--set cluster.tasks=3", state="stale")
    assert job.topics.table() == parse_rows(tiermix("export --state stale").stdout) == rows


def test_a_resplit_takes_in_the_parcels_that_a_killed_job_left_unread(job):
    job.topics.create(job.topics.rows)
    job.kill_at_first_rows(FOUR)
    resplit(job, 2, state="elsewhere")
    job.run("--set cluster.tasks=2", state="elsewhere")
    assert job.topics.table() == job.rows()


def test_other_settings_and_a_resplit_are_refused_while_the_job_runs(job):
    daemon = job.start(FOUR)
    job.await_rows()
    other = f"{FOUR} window.days=30 trades.from=2025-06-01"
    refusal = job.run(other, state="other", status=2).stderr
    assert '--until-end is "on" here and "off" there' in refusal
    assert 'trades.from is "2025-06-01" here and "" there' in refusal
    assert 'window.days is "30" here and "90" there' in refusal
    assert '"resplit" here and "run" there' in resplit(job, 2, state="other", status=2).stderr
    assert "other settings than these" in resplit(job, 2, "other", "output.format=csv", 2).stderr
    job.add_input()
    job.await_rows()
    daemon.stop()
    assert "Nothing is lost" not in daemon.log


def test_processes_share_the_tasks_and_say_who_has_which(job):
    first = serve(job, FOUR)
    wait_until(lambda: held(first) == [0, 1, 2, 3])
    second = serve(job, FOUR, state="second")
    wait_until(lambda: (held(first), held(second)) == ([0, 2], [1, 3]))
    first.await_status(
        lambda s: [task["url"] for task in s["tasks"]] == [first.url, second.url] * 2
    )
    job.await_rows()

    rows = job.rows()
    buyers = sorted(rows)[:40]
    answer = first.get("/v1/buyers?" + "&".join(f"id={buyer}" for buyer in buyers))
    assert {other["url"] for other in answer["elsewhere"]} == {second.url}
    assert len(answer["rows"]) + len(answer["elsewhere"]) == len(buyers)
    buyer = answer["elsewhere"][0]["buyer_id"]
    wrong = first.ask(f"/v1/buyers/{buyer}")
    assert (wrong.code, wrong.json["url"]) == (421, second.url)
    assert parse_rows(second.ask(f"/v1/buyers/{buyer}").text) == {buyer: rows[buyer]}
    assert (
        "which the state in st does not have" in job.tiermix(f"query --state st {buyer}", 2).stderr
    )

    second.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: held(first) == [0, 1, 2, 3])
    job.add_input()
    job.await_rows()
    second.process.send_signal(signal.SIGCONT)
    wait_until(lambda: (held(first), held(second)) == ([0, 2], [1, 3]))
    first.stop()
    job.add_input()
    job.await_rows()


def test_several_processes_reach_the_end_together(job):
    daemons = [job.start(f"{FOUR} --until-end", state=f"st{number}") for number in range(3)]
    assert [daemon.process.wait(60) for daemon in daemons] == [0, 0, 0]
    assert job.topics.table() == job.rows()


@pytest.mark.parametrize("tasks", [1, 2])
def test_a_spare_follows_the_journals_and_takes_over_warm(job, tasks):
    setting = f"--set cluster.tasks={tasks}"
    holders = []
    for task in range(tasks):
        holders.append(serve(job, setting, state=f"st{task}"))
        wait_until(lambda: held(holders[-1]))
    spare = serve(job, setting, state="spare")
    job.add_input()
    job.await_rows()
    trades = len(job.trades)
    spare.await_status(lambda s: s["phase"] == "standby" and s["window"]["trades"] == trades)

    seen = len(spare.log)
    holders[0].kill()
    job.add_input()
    job.await_rows()
    wait_until(lambda: held(spare) == [0])
    assert "Rebuilding" not in spare.log[seen:]
    assert "Comparing" not in spare.log[seen:]
