"""A Kafka job under faults, under its operator's commands, and under change."""

import json
import signal

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import NewPartitions, NewTopic

from live_job import QUICK, Daemon, LiveJob, finish, now, wait_until
from recount import DAY_MS, parse_rows, recount


@pytest.fixture
def job(tiermix, topics):
    return LiveJob(tiermix, topics)


def json_lines(records):
    return "".join(json.dumps(record, default=str) + "\n" for record in records)


def test_a_second_process_waits_and_takes_over_after_a_kill(job):
    first = job.start()
    job.await_rows()
    second = job.start(state="other")
    second.await_log("waiting to take over")
    job.topics.await_table(job.add_input())
    assert "Publishing to" not in second.log
    first.kill()
    job.topics.await_table(job.add_input())
    second.stop()


def test_a_frozen_process_wakes_to_publish_nothing_and_rejoins(job, topics):
    first = job.start()
    job.await_rows()
    first.process.send_signal(signal.SIGSTOP)
    second = job.start(state="other")
    for _ in range(2):
        topics.await_table(job.add_input())
    published = len(topics.read(topics.rows))

    first.process.send_signal(signal.SIGCONT)
    first.await_log("waiting to take over")
    assert len(topics.read(topics.rows)) == published
    assert "recovering" not in second.log
    second.stop()
    topics.await_table(job.add_input())
    first.stop()


def test_with_no_disk_and_no_trades_it_rebuilds_and_mends_only_wrong_rows(job, topics):
    job.run()
    buyer = next(iter(job.rows()))
    topics.send(topics.rows, [(key, json.dumps({"buyer_id": key})) for key in (buyer, "stray")])
    published = len(topics.read(topics.rows))
    job.delete_records(topics.trades)
    job.lose_disk()
    job.run()
    assert topics.table() == job.rows()
    assert len(topics.read(topics.rows)) == published + 2


def test_an_old_snapshot_catches_up_without_publishing_old_rows(job, tiermix, topics):
    job.run()
    tiermix("snapshot create --state st --to old")
    job.add_input()
    job.run()
    published = len(topics.read(topics.rows))
    job.lose_disk()
    tiermix("snapshot restore --from old --state st")
    job.run()
    assert len(topics.read(topics.rows)) == published
    job.add_input()
    job.run()
    assert topics.table() == job.rows()


def test_routine_snapshots_are_taken_and_pruned(job, tiermix):
    daemon = job.start("snapshot.every_s=1 snapshot.keep=2")
    wait_until(lambda: job.add_input() and daemon.log.count("Took the snapshot") >= 3)
    daemon.stop()
    kept = [line.split()[0] for line in tiermix("snapshot list --state st").stdout.splitlines()]
    assert len(kept) == 2
    tiermix("snapshot prune --state st --keep 1")
    assert [(tiermix.folder / path).exists() for path in kept] == [False, True]
    tiermix(f"snapshot restore --from {kept[1]} --state copy")
    tiermix("verify --state copy")


def test_the_state_can_be_read_beside_its_daemon(job, tiermix, topics):
    daemon = job.start()
    job.await_rows()
    rows = job.rows()
    wait_until(lambda: parse_rows(tiermix("export --state st").stdout) == rows)
    buyer = next(iter(rows))
    assert parse_rows(tiermix(f"query --state st {buyer}").stdout) == {buyer: rows[buyer]}
    assert tiermix("verify --state st").stdout.startswith("ok")
    tiermix("snapshot create --state st --to saved")
    tiermix("snapshot restore --from saved --state copy")
    assert parse_rows(tiermix("export --state copy").stdout) == rows

    daemon.process.send_signal(signal.SIGSTOP)
    job.add_input()
    found = json.loads(tiermix(f"inspect --state st --json --brokers {topics.brokers}").stdout)
    assert sum(position["lag"] for position in found["positions"]) == 2
    assert found["journal"]["name"] == topics.name
    daemon.process.send_signal(signal.SIGCONT)
    job.await_rows()


def test_replay_gives_the_rows_committed_at_a_time_and_leaves_the_job_alone(job, tiermix, topics):
    job.run()
    tiermix("snapshot create --state st --to saved")
    daemon = job.start()
    then = job.add_input()
    job.await_rows()
    moment = now()
    topics.await_table(job.add_input())
    published = len(topics.read(topics.rows))

    replay = f"replay --brokers {topics.brokers} --set name={topics.name}"
    for start in "--from saved", "":
        assert parse_rows(tiermix(f"{replay} {start} --until {moment} --output -").stdout) == then
        assert parse_rows(tiermix(f"{replay} {start} --output -").stdout) == job.rows()
    tiermix(f"{replay} --until {moment} --output kafka:{topics.name}-then")
    assert topics.table(f"{topics.name}-then") == then
    tiermix(f"{replay} --until {moment} --output kafka:{topics.rows}", status=2)

    assert len(topics.read(topics.rows)) == published
    topics.await_table(job.add_input())
    assert "recovering" not in daemon.log


def test_replay_has_the_window_and_levels_of_its_time(job, tiermix, topics):
    job.run()
    tiermix("snapshot create --state st --to saved")
    moment, then = now(), topics.table()
    job.run("window.days=5 sellers.levels=S4,S1")
    replay = f"replay --brokers {topics.brokers} --output - --set name={topics.name}"
    for start in "--from saved", "":
        assert parse_rows(tiermix(f"{replay} {start} --until {moment}").stdout) == then
        assert parse_rows(tiermix(f"{replay} {start}").stdout) == topics.table()


def lose_unread_records(job):
    job.add_input()
    job.delete_records(job.topics.trades)


def recreate_and_refill_trades(job):
    topic = job.topics.trades
    partitions = len(job.topics.partitions(topic))
    job.delete_topic(topic)
    finish(job.admin.create_topics([NewTopic(topic, partitions)]))
    trades = [job.new_trade(f"b{number}") for number in range(2 * len(job.trades))]
    job.topics.send(topic, [(trade["buyer_id"], json.dumps(trade)) for trade in trades])


def delete_journal(job):
    job.delete_topic(f"{job.topics.name}-journal")


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lose_unread_records, "deleted before they were read"),
        (recreate_and_refill_trades, "recreated"),
        (delete_journal, "has lost entries"),
    ],
)
def test_lost_history_stops_it_and_names_the_way_forward(job, topics, harm, cause):
    daemon = job.start()
    job.await_rows()
    rows = job.rows()
    wait_until(lambda: parse_rows(job.tiermix("export --state st").stdout) == rows)
    daemon.kill()
    harm(job)
    for _ in range(2):  # As under a supervisor, which starts it again.
        said = job.run(status=1).stderr
        assert cause in said
        assert "--set name=" in said
    assert topics.table() == rows


def test_a_job_whose_journal_is_lost_goes_on_under_a_new_name(job, topics):
    daemon = job.start()
    job.await_rows()
    daemon.kill()
    delete_journal(job)
    job.add_input()
    job.run(f"name={topics.name}-2")
    assert topics.table() == job.rows()


def test_a_journal_deleted_after_a_clean_stop_is_written_again(job, topics):
    job.run()
    delete_journal(job)
    job.run()
    job.lose_disk()
    job.delete_records(topics.trades)
    job.add_input()
    job.run()
    assert topics.table() == job.rows()


def test_a_new_partition_is_picked_up(job, topics):
    job.start()
    job.await_rows()
    added = len(topics.partitions(topics.trades))
    finish(job.admin.create_partitions([NewPartitions(topics.trades, added + 1)]))
    wait_until(lambda: added in topics.partitions(topics.trades))
    job.trades.append(job.new_trade("newcomer"))
    producer = Producer(topics.settings)
    producer.produce(topics.trades, json.dumps(job.trades[-1]), partition=added)
    assert producer.flush(30) == 0
    job.await_rows()


def test_partitions_added_to_the_output_move_no_key(job, tiermix, topics):
    def grow(topic, total):
        finish(job.admin.create_partitions([NewPartitions(topic, total)]))
        wait_until(lambda: len(topics.partitions(topic)) == total)

    def check(topic):
        assert topics.table(topic) == job.rows()
        with Consumer(topics.settings | {"group.id": "unused"}) as consumer:
            for added in topics.partitions(topic)[4:]:
                assert consumer.get_watermark_offsets(TopicPartition(topic, added), 30) == (0, 0)

    copy = f"{topics.name}-copy"
    export = f"export --state st --brokers {topics.brokers} --output kafka:{copy}"
    job.run()
    tiermix(export)
    daemon = job.start("kafka.properties.topic.metadata.refresh.interval.ms=50")
    daemon.await_log("Publishing")
    grow(topics.rows, 7)
    grow(copy, 8)
    topics.await_table(job.add_input(), seconds=20)
    daemon.stop()
    check(topics.rows)
    tiermix(export)
    check(copy)

    # A new job remembers nothing, and has only the topic to go by.
    for name, state in (topics.name, "st"), (f"{topics.name}-2", "st2"):
        job.add_input()
        assert "stay in the first 4" in job.run(f"name={name}", state).stderr
        check(topics.rows)


def test_a_killed_daemon_repeats_no_dead_letter_in_a_file(job, tiermix, topics):
    topics.send(topics.trades, [("k", "{oops")])
    to_file = "--output changes.jsonl --set output.emit=changes state.checkpoint_s=60"
    line = f"run --state st --brokers {topics.brokers} --trades kafka:{topics.trades} {to_file}"
    letters = tiermix.folder / "tiermix-rejected.jsonl"
    daemon = Daemon(tiermix, line)
    wait_until(lambda: letters.exists() and letters.stat().st_size > 0)
    daemon.kill()
    assert "Rejected" in tiermix(f"{line} --until-end").stderr
    assert len(letters.read_text().splitlines()) == 1


def test_rows_to_a_file_expire_after_a_long_stop_only_if_the_broker_agrees(job, tiermix, topics):
    to_file = "--output rows.jsonl"
    for state in "st", "st2":
        job.run(to_file, state)
    clock = f"{topics.name}-clock"
    topics.create(clock)  # It has the producer's time, which confirms nothing.
    wall = f"window.clock=wall {to_file}"
    assert "Nothing has been expired" in job.run(wall, status=1).stderr
    assert parse_rows(tiermix("export --state st").stdout) == job.rows()
    tiermix("run --state st --set window.clock=wall")
    job.run(wall)

    job.delete_topic(clock)
    job.run(wall, "st2")
    assert tiermix.read("rows.jsonl") == ""


def test_a_journal_without_the_brokers_time_does_not_leave_the_clock_unchecked(job, topics):
    kept = {"retention.ms": "-1"}
    made = [NewTopic(f"{topics.name}-{kind}", 1, config=kept) for kind in ("journal", "clock")]
    finish(job.admin.create_topics(made))
    job.run()
    assert "Nothing has been expired" in job.run("window.clock=wall", status=1).stderr
    assert topics.table() == job.rows()


def test_aborted_input_is_not_counted(job, topics):
    job.start()
    producer = Producer(topics.settings | {"transactional.id": f"{topics.name}-shop"})
    producer.init_transactions(30)
    for buyer, end in ("no", producer.abort_transaction), ("yes", producer.commit_transaction):
        producer.begin_transaction()
        producer.produce(topics.trades, json.dumps(job.new_trade(buyer)), partition=0)
        assert producer.flush(30) == 0
        end(30)
    job.trades.append(job.new_trade("yes"))
    job.await_rows()


def test_a_backfill_is_published_whole_despite_a_kill_and_then_followed(job, tiermix, topics):
    cut = job.trades[-1]["ts"] - 10 * DAY_MS
    early = job.new_trade("") | {"ts": cut - 1}
    filed = job.trades + [early | {"buyer_id": f"old{number}"} for number in range(200_000)]
    tiermix.write({"t.jsonl": json_lines(filed), "s.jsonl": json_lines(job.sellers)})
    files = "--trades t.jsonl --sellers s.jsonl --output rows.csv"
    tiermix(f"run --state st {files} --set trades.until={cut}")
    finish(job.admin.create_topics([NewTopic(topics.rows, 1)]))
    assert "trades.from" in job.run(status=2).stderr
    check = f"check {topics.job} --state st {QUICK} trades.from="
    assert "count twice" in tiermix(f"{check}{cut - 2 * DAY_MS}", 2).stderr
    assert "count twice" not in tiermix(f"{check}{cut}").stderr

    follow = f"trades.from={cut} state.memory=256MiB"  # Little memory makes small transactions.
    job.kill_at_first_rows(follow)
    assert 0 < len(topics.read(topics.rows)) < 200_000
    job.run(follow)
    assert topics.table() == recount(filed, job.sellers)


def test_a_nightly_dump_replaces_the_sellers_of_a_stopped_daemon(job, tiermix, topics):
    trades_only = f"--brokers {topics.brokers} --trades kafka:{topics.trades}"
    line = f"run --state st {trades_only} --output kafka:{topics.rows} {QUICK} name={topics.name}"
    for dump in job.sellers[:40], [seller | {"sale_level": "S1"} for seller in job.sellers[20:45]]:
        tiermix.write({"dump.jsonl": json_lines(dump)})
        tiermix("run --state st --sellers dump.jsonl --set sellers.mode=replace")
        daemon = Daemon(tiermix, line)
        topics.await_table(recount(job.trades, dump))
        daemon.stop()
    job.lose_disk()
    tiermix(f"{line} --until-end")
    assert parse_rows(tiermix("export --state st").stdout) == recount(job.trades, dump)


def test_other_levels_and_a_shorter_window_republish_every_row(job, tiermix, topics):
    job.run()
    shape = "window.days=5 sellers.levels=S4,S1"
    job.run(shape)
    tiermix.write({"t.jsonl": json_lines(job.trades), "s.jsonl": json_lines(job.sellers)})
    afresh = parse_rows(tiermix(f"run --trades t.jsonl --sellers s.jsonl --set {shape}").stdout)
    assert afresh.keys() == job.rows(days=5).keys() < job.rows().keys()
    assert topics.table() == afresh
    job.lose_disk()
    job.run(shape)
    assert topics.table() == afresh
    assert "window.days" in job.run("window.days=30", status=2).stderr
