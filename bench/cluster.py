"""Measures what a job of several tasks costs, how evenly it spreads a giant seller, and how soon a
spare publishes. All settings are the defaults, but for cluster.tasks and the HTTP port.
"""

import json
import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from statistics import mean, median
from typing import Any
from urllib.request import urlopen

from confluent_kafka import OFFSET_END, Consumer, Producer, TopicPartition

from harness.daemon import Daemon
from harness.data import Marketplace
from harness.kafka import Broker, private_broker
from harness.places import TIERMIX, scratch
from harness.recount import recount
from harness.rising import client
from harness.timing import measure
from harness.trial import Trial

YESTERDAY = datetime.now(UTC).date() - timedelta(days=1)
LIVE_RATE = 5_000
PROBES = 64  # Buyers, who between them are in every task.
NAMES = (f"job{number}" for number in count())


@dataclass
class Job:
    broker: Broker
    sources: str  # The start of the topics' names.
    tasks: int

    def __post_init__(self) -> None:
        self.name = next(NAMES)
        self.rows = f"{self.name}-rows"

    def arguments(self, state: Path) -> list[str | Path]:
        sources = f"--trades=kafka:{self.sources}-t", f"--sellers=kafka:{self.sources}-s"
        places = (
            f"--brokers={self.broker.address}",
            f"--output=kafka:{self.rows}",
            f"--state={state}",
        )
        return [*sources, *places, "--set", f"name={self.name}", f"cluster.tasks={self.tasks}"]

    def topic_bytes(self, suffix: str) -> int:
        """On the broker's disk."""
        segments = self.broker.folder.rglob(f"{self.name}-{suffix}-*/*.log")
        return sum(segment.stat().st_size for segment in segments)


class Process(Daemon):
    def __init__(self, job: Job, state: Path, log: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._address = f"127.0.0.1:{free.getsockname()[1]}"
        super().__init__([*job.arguments(state), f"http.listen={self._address}"], log)

    def status(self) -> Any:
        with urlopen(f"http://{self._address}/v1/status") as response:
            return json.load(response)

    def tasks(self) -> list[Any]:
        return [task for task in self.status()["tasks"] if task["here"]]

    def settle(self) -> None:
        """Until it publishes fresh rows or, as a spare, has caught up."""
        self.wait_for_log("Serving")

        def settled() -> bool:
            status = self.status()
            if status["phase"] == "standby":
                return bool(status["checkpoint"]["time"])
            return bool(status["fresh"] and not status["sweeps"])

        self.wait_for("it to settle", settled)


def produce(broker: Broker, market: Marketplace) -> str:
    sources = next(NAMES)
    market.produce(broker.address, f"{sources}-t", f"{sources}-s")
    return sources


def drain(job: Job, processes: int, folder: Path, log: Path) -> float:
    """Returns the seconds of CPU that all the processes took."""
    with log.open("a") as errors:
        started = [
            subprocess.Popen(
                [TIERMIX, "run", "--until-end", *job.arguments(folder / str(n))], stderr=errors
            )
            for n in range(processes)
        ]
    ends = [os.wait4(process.pid, 0) for process in started]
    if any(status for _, status, _ in ends):
        raise SystemExit(f"tiermix failed. See {log}.")
    return sum(usage.ru_utime + usage.ru_stime for _, _, usage in ends)


def cost(trial: Trial, broker: Broker, turns: int) -> None:
    trades, people = trial.scaled(5_000_000), trial.scaled(1_000_000)
    changes = f"--level-changes={people // 20}", "--days=89"
    market = Marketplace(trades, people, people, changes, last_day=YESTERDAY)
    sources = produce(broker, market)
    layouts = {"1 task": (1, 1), "4 tasks in 1 process": (4, 1), "4 tasks in 4 processes": (4, 4)}
    cpu_s: dict[str, list[float]] = {layout: [] for layout in layouts}
    with recount(market.files()) as expected:
        for turn in range(turns + 1):  # The first warms the broker up, and checks the rows.
            for layout, (tasks, processes) in layouts.items():
                job = Job(broker, sources, tasks)
                with scratch() as folder:
                    cpu_s[layout].append(drain(job, processes, folder, trial.log("cost")))
                    trial.say(f"{layout}: {cpu_s[layout][-1]:.2f} s of CPU")
                    if turn == 0 and tasks > 1:
                        broker.read_table(job.rows, folder / "rows.jsonl")
                        expected.check(folder / "rows.jsonl")
                sizes = {topic: job.topic_bytes(topic) / trades for topic in ("shuffle", "journal")}
                broker.delete_topics(f"{job.name}-")

    each_us = {layout: median(times[1:]) / trades * 1e6 for layout, times in cpu_s.items()}
    for layout, microseconds in each_us.items():
        print(f"{layout}: {microseconds:.2f} µs of CPU a trade")
        if layout != "1 task":
            trial.at_most(f"CPU of {layout}, over 1 task's", microseconds / each_us["1 task"], 1.6)
    print(f"4 tasks' journals: {sizes['journal']:.1f} bytes a trade")
    trial.at_most("bytes a trade on the shuffle topic", sizes["shuffle"], 25)


def balance(trial: Trial, broker: Broker) -> None:
    trades, people = trial.scaled(5_000_000), trial.scaled(1_000_000)
    market = Marketplace(
        trades, people, people, ("--giant-share=0.5", "--days=89"), last_day=YESTERDAY
    )
    with scratch() as folder, ExitStack() as stack:
        process = Process(Job(broker, produce(broker, market), 8), folder, trial.log("balance"))
        stack.callback(process.kill)
        process.start()
        process.settle()
        process.wait_for("every trade", lambda: process.status()["window"]["trades"] == trades)
        work = [task["trades_joined"] for task in process.tasks()]
    print(f"Trades joined by each of 8 tasks: {work}")
    trial.at_most("busiest of 8 tasks, over the mean", max(work) / mean(work), 1.15)


@contextmanager
def live_load(job: Job, market: Marketplace) -> Iterator[None]:
    stream = f"--brokers={job.broker.address}", f"--trades-to=kafka:{job.sources}-t"
    sizes = f"--buyers={market.buyers}", f"--sellers={market.sellers}", f"--rate={LIVE_RATE}"
    with subprocess.Popen([TIERMIX, "gen", *stream, *sizes]) as gen:
        try:
            yield
        finally:
            gen.kill()


def time_outage(job: Job, begin: Callable[[], None]) -> float:
    """From calling `begin` until every task has published a trade that was sent after it."""
    reading = {"isolation.level": "read_committed", "group.id": "unused", "fetch.wait.max.ms": 20}
    consumer = Consumer(client(job.broker.address) | reading)
    ends = range(job.broker.partitions(job.rows))
    consumer.assign([TopicPartition(job.rows, partition, OFFSET_END) for partition in ends])
    if not consumer.poll(60):
        raise SystemExit("No rows are coming.")
    producer = Producer(client(job.broker.address))
    waiting = {f"probe-{time.time_ns()}-{number}".encode() for number in range(PROBES)}

    began = time.monotonic()
    begin()
    time.sleep(0.5)  # A process that is stopping has then read its last.
    for buyer in waiting:
        trade = {"buyer_id": buyer.decode(), "seller_id": 1, "ts": time.time()}
        producer.produce(f"{job.sources}-t", json.dumps(trade), key=buyer)
    producer.flush()
    while waiting:
        waiting.difference_update(row.key() for row in consumer.consume(1000, 0.02))
        if time.monotonic() > began + 300:
            raise SystemExit("No process took over.")
    took = time.monotonic() - began
    consumer.close()
    return took


def take_over(trial: Trial, job: Job, market: Marketplace, folder: Path) -> None:
    """Of a process for each task and a spare, one is killed and then one is stopped."""
    processes = [
        Process(job, folder / str(number), trial.log(f"failover-{job.tasks}-{number}"))
        for number in range(job.tasks + 1)
    ]

    def holders() -> dict[int, Process]:
        for process in processes:
            process.settle()
        return {task["task"]: process for process in processes for task in process.tasks()}

    with ExitStack() as stack:
        for process in processes:
            stack.callback(process.kill)
            process.start()
            process.settle()
        stack.enter_context(live_load(job, market))
        for event, target_s in ("kill", 15), ("clean stop", 5):
            time.sleep(10)
            before = holders()
            leaver = before[0]
            took = time_outage(job, leaver.kill if event == "kill" else leaver.terminate)
            leaver.kill()
            leaver.start()
            moved = sum(process is not before[task] for task, process in holders().items())
            print(
                f"{job.tasks} task(s), {event}: every task published in {took:.1f} s; {moved} moved"
            )
            if job.tasks == 1:
                trial.at_most(f"seconds until the spare publishes, after a {event}", took, target_s)


def failover(trial: Trial, broker: Broker) -> None:
    trades, people = trial.scaled(20_000_000), trial.scaled(4_000_000)
    market = Marketplace(trades, people, people // 4, ("--days=89",), last_day=YESTERDAY)
    job = Job(broker, produce(broker, market), 1)
    with scratch() as folder:
        measure([TIERMIX, "run", "--until-end", *job.arguments(folder / "0")])
        take_over(trial, job, market, folder)
        usage = measure([TIERMIX, "resplit", "--tasks=4", *job.arguments(folder / "0")])
        print(f"Re-split from 1 task to 4: {usage.wall_s:.1f} s, after waiting out a killed holder")
        job.tasks = 4
        take_over(trial, job, market, folder)


def main() -> None:
    parts = ["cost", "balance", "failover"]
    trial = Trial("cluster", __doc__)
    trial.parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    trial.parser.add_argument("--turns", type=int, default=3, help="of the cost's medians (3)")
    args = trial.begin()
    with private_broker() as broker:
        if "cost" in args.parts:
            cost(trial, broker, args.turns)
        if "balance" in args.parts:
            balance(trial, broker)
        if "failover" in args.parts:
            failover(trial, broker)
    trial.end()


if __name__ == "__main__":
    main()
