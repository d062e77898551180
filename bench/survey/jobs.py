"""Jobs from Kafka to Kafka, on a broker that starts when it is first wanted."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cached_property, partial
from itertools import count
from pathlib import Path

from harness.daemon import Daemon, Server
from harness.data import Marketplace
from harness.kafka import Broker, private_broker
from harness.places import scratch
from harness.recount import recount
from harness.trial import Trial

from .commands import Stored
from .row import SHAPE_SIZES, Row, Timer, Timing, marketplace, tiermix

PARTITIONS = 8
MANY_PARTITIONS = 200


class Job:
    """Its state and topics are new. Its sources are shared with the jobs of the same size."""

    def __init__(self, name: str, broker: Broker, sources: str, folder: Path, log: Path) -> None:
        self.name = name
        self.broker = broker
        self.folder = folder
        self.trades_topic = f"{sources}-trades"
        self.rows_topic = f"{name}-rows"
        self.identity = f"--brokers={broker.address}", f"--set=name={name}"
        self.arguments = (
            *self.identity,
            f"--trades=kafka:{self.trades_topic}",
            f"--sellers=kafka:{sources}-sellers",
            f"--output=kafka:{self.rows_topic}",
            f"--state={folder / 'st'}",
        )
        self._daemon = Daemon(self.arguments, log)
        self._server: Server | None = None

    def serve(self) -> Server:
        self._server = self._server or self._daemon.serve()
        return self._server

    def stop(self) -> None:
        if self._server is not None:
            self._server = None
            self._daemon.stop()

    def kill(self) -> None:
        self._daemon.kill()

    def delete(self) -> None:
        self.stop()
        self.broker.delete_topics(f"{self.name}-")
        shutil.rmtree(self.folder)


class Jobs:
    """Keeps the last job of each size, for the rows that need one."""

    def __init__(self, trial: Trial, folder: Path, cleanup: ExitStack) -> None:
        self._trial = trial
        self._folder = folder
        self._cleanup = cleanup
        self._last_day = datetime.now(UTC).date() - timedelta(1)
        self._names = (f"job{number}" for number in count())
        self._sources: set[str] = set()
        self._kept: dict[tuple[int, int], Job] = {}

    @cached_property
    def broker(self) -> Broker:
        return self._cleanup.enter_context(private_broker())

    def market(self, trades: int, partitions: int = PARTITIONS) -> Marketplace:
        """A daemon's window ends today, so all of these are in it, even past a midnight."""
        market = marketplace(trades, "--days=88", f"--partitions={partitions}")
        return replace(market, last_day=self._last_day)

    def load(self, trades: int, partitions: int = PARTITIONS) -> Timing:
        """Has a new job read the backlog."""
        sources = f"in{trades}x{partitions}"
        if sources not in self._sources:
            topics = f"{sources}-trades", f"{sources}-sellers"
            self.market(trades, partitions).produce(self.broker.address, *topics)
            self._sources.add(sources)
        self.discard(trades, partitions)
        name = next(self._names)
        (folder := self._folder / name).mkdir()
        job = Job(name, self.broker, sources, folder, self._trial.log(name))
        self._cleanup.callback(job.kill)
        self._kept[trades, partitions] = job
        return tiermix("run", *job.arguments, "--until-end")

    def loaded(self, trades: int, partitions: int = PARTITIONS) -> Job:
        if (trades, partitions) not in self._kept:
            self.load(trades, partitions)
        return self._kept[trades, partitions]

    def discard(self, trades: int, partitions: int = PARTITIONS) -> None:
        if job := self._kept.pop((trades, partitions), None):
            job.delete()


def _backlog(jobs: Jobs, partitions: int, trades: int, folder: Path) -> Timer:
    if trades <= SHAPE_SIZES.usual:
        jobs.broker.read_table(jobs.loaded(trades, partitions).rows_topic, folder / "rows.jsonl")
        with recount(jobs.market(trades).files(under=folder)) as expected:
            expected.check(folder / "rows.jsonl")
    return partial(jobs.load, trades, partitions)


def _export(jobs: Jobs, stored: Stored, topics: Iterator[str], trades: int) -> Timing:
    topic = next(topics)
    target = f"--brokers={jobs.broker.address}", f"--output=kafka:{topic}"
    timing = tiermix("export", stored.state(trades), *target)
    jobs.broker.delete_topics(topic)
    return timing


def _replay(jobs: Jobs, trades: int) -> Timing:
    with scratch() as folder:
        return tiermix("replay", *jobs.loaded(trades).identity, f"--output={folder / 'rows.jsonl'}")


def _resplit(jobs: Jobs, trades: int) -> Timing:
    job = jobs.loaded(trades)
    job.stop()
    timing = tiermix("resplit", *job.arguments, "--tasks=2")
    jobs.discard(trades)
    return timing


def rows(jobs: Jobs, stored: Stored) -> Iterator[Row]:
    main = partial(_backlog, jobs, PARTITIONS)
    many = partial(_backlog, jobs, MANY_PARTITIONS)
    topics = (f"export{number}-rows" for number in count())
    yield Row(f"shape: {MANY_PARTITIONS} partitions", many, SHAPE_SIZES, main)
    yield Row("export to Kafka", lambda n, _: partial(_export, jobs, stored, topics, n))
    yield Row("run, Kafka to Kafka", main)
    yield Row("replay", lambda n, _: partial(_replay, jobs, n))


def resplit(jobs: Jobs) -> Row:
    """It uses up the jobs, so it is best done last."""
    return Row("resplit", lambda n, _: partial(_resplit, jobs, n))
