"""A daemon that has caught up: its routes, its cost when idle, and its latency under a trickle."""

import json
import math
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median

from confluent_kafka import Consumer, Producer, TopicPartition

from harness.commit_log import CommitLog
from harness.daemon import Server
from harness.process import cpu_s, written_mib
from harness.trial import Trial

from .jobs import MANY_PARTITIONS, PARTITIONS, Job, Jobs
from .row import COMMAND_SIZES, Row, Timer, Timing

FLUSH_S = 0.1
IDLE_S = 70  # Longer than the time between checkpoints.
SETTLE_S = 5
TRICKLE_TRADES = 100
BATCH_IDS = 1000
ROUTES = (
    "/",
    "/healthz",
    "/readyz",
    "/metrics",
    "/v1/status",
    "/v1/history",
    "/v1/buyers/{buyer}",
    "/v1/buyers/{buyer}?explain=1",
    "/v1/buyers?id={buyer}&id=0",
    "/v1/sellers/{seller}",
)


def _requests(server: Server, path: str, post: str | None) -> Timing:
    """The median of as many as fit in a fifth of a second, each on a new connection."""
    times: list[float] = []
    while sum(times) < 0.2:
        start = time.perf_counter()
        status, body = server.ask(path, post)
        times.append(time.perf_counter() - start)
        if status != 200:
            sys.exit(f"{path} gave {status}: {body!r}")
    return Timing(median(times))


def _route(jobs: Jobs, route: str, post: str | None, trades: int, _: Path) -> Timer:
    with subprocess.Popen(jobs.market(trades).command(), stdout=subprocess.PIPE) as gen:
        assert gen.stdout is not None
        first = json.loads(gen.stdout.readline())
        gen.kill()
    path = route.format(buyer=first["buyer_id"], seller=first["seller_id"])
    return partial(_requests, jobs.loaded(trades).serve(), path, post)


def rows(jobs: Jobs) -> Iterator[Row]:
    for route in ROUTES:
        name = route.format(buyer="ID", seller="ID")
        yield Row(f"GET {name}", partial(_route, jobs, route, None))
    batch = json.dumps({"ids": list(range(1, BATCH_IDS + 1))})
    yield Row(f"POST /v1/buyers, {BATCH_IDS:,} ids", partial(_route, jobs, "/v1/buyers", batch))


def _written(job: Job) -> tuple[float, int]:
    """MiB to disk, and records to its topics."""
    topics = [t for t in job.broker.admin.list_topics().topics if t.startswith(f"{job.name}-")]
    logs = (CommitLog(job.broker.admin, topic, job.broker.partitions(topic)) for topic in topics)
    return written_mib(job.serve().pid), sum(sum(log.written()) for log in logs)


def idle(trial: Trial, jobs: Jobs) -> None:
    trades = trial.scaled(COMMAND_SIZES.usual)
    idlers = {count: jobs.loaded(trades, count) for count in (PARTITIONS, MANY_PARTITIONS)}
    pids = {count: job.serve().pid for count, job in idlers.items()}
    time.sleep(SETTLE_S)
    before = {count: (cpu_s(pids[count]), *_written(job)) for count, job in idlers.items()}
    time.sleep(IDLE_S)
    for count, job in idlers.items():
        after = cpu_s(pids[count]), *_written(job)
        cpu, mib, records = (now - then for now, then in zip(after, before[count], strict=True))
        trial.at_most(f"idle on {count} partitions: % of a core", 100 * cpu / IDLE_S, 2)
        trial.at_most(f"idle on {count} partitions: KiB written to disk", mib * 1024, 0)
        trial.at_most(f"idle on {count} partitions: records written", records, 0)
        job.stop()


def trickle(trial: Trial, jobs: Jobs) -> None:
    """From sending each trade, of a new buyer, to reading its committed row."""
    job = jobs.loaded(trial.scaled(COMMAND_SIZES.usual))
    job.serve()
    client = {"bootstrap.servers": job.broker.address}
    producer = Producer({**client, "linger.ms": 0})
    producer.list_topics(job.trades_topic)
    ends = CommitLog(job.broker.admin, job.rows_topic, job.broker.partitions(job.rows_topic))
    waits = []
    with closing(Consumer({**client, "group.id": "trickle", "fetch.wait.max.ms": 10})) as rows:
        rows.assign([TopicPartition(job.rows_topic, *end) for end in enumerate(ends.written())])
        time.sleep(SETTLE_S)
        for number in range(trial.scaled(TRICKLE_TRADES)):
            sent = time.monotonic()
            trade = {"buyer_id": f"t{number}", "seller_id": 1, "ts": int(time.time() * 1000)}
            producer.produce(job.trades_topic, json.dumps(trade))
            row = rows.poll(60)
            waits.append(time.monotonic() - sent)
            producer.flush()
            if row is None or row.key() != f"t{number}".encode():
                sys.exit(f"The row of buyer t{number} did not come next.")
            # A little over a second, so that the trades meet every phase of the daemon's timers.
            time.sleep(max(1.003 - waits[-1], 0))
    job.stop()
    p99 = sorted(waits)[math.ceil(0.99 * len(waits)) - 1]
    trial.say(f"trickle: median {median(waits):.3f} s, p99 {p99:.3f}, longest {max(waits):.3f}")
    trial.at_most("trickle: p99, in flush intervals", p99 / FLUSH_S, 3)
