"""Has the processes of a job of 4 tasks join, stop, die for good and freeze, in a seeded order,
under load and while sweeps and expiries are under way.

Fails if a committed row ever goes back, if the rows end unlike a recount, or if a bad record is not
among the dead letters exactly once. The seed fixes the events and their order, but not the timing.
"""

import shutil
import signal
import time
from pathlib import Path

from harness.kafka import Broker, private_broker
from harness.places import scratch
from harness.rising import FADING_BUYERS, ExpiringFeed
from harness.soaking import TIMEOUT_S, Soak, Victim, parse_options

TASKS = 4


class ClusterSoak(Soak):
    feed: ExpiringFeed

    def __init__(self, broker: Broker, folder: Path, log: Path, seed: int, events: int) -> None:
        big_sellers = events // 6 + 1
        super().__init__(
            broker, seed, lambda: ExpiringFeed(broker.address, seed, big_sellers, events)
        )
        self._folder = folder
        self._log = log
        self._running: dict[Path, Victim] = {}
        self._stopped: list[Path] = []
        self._machines = 0
        self._start()
        self._start()
        with self.feed.paused():
            expected = self.feed.recount()
            self.running[0].wait_for("the first rows", lambda: self.reader.table == expected)
        self.reader.fading = True

    @property
    def running(self) -> list[Victim]:
        return list(self._running.values())

    def join(self) -> None:
        if len(self._running) > TASKS:  # One spare is enough.
            self.random.choice((self.stop, self.kill_for_good))()
        self._stir("joins")
        self._start()
        self._await_rows()

    def stop(self) -> None:
        state = self._choose("stops")
        self._running.pop(state).stop()
        self._stopped.append(state)
        self._await_rows()

    def kill_for_good(self) -> None:
        state = self._choose("kills")
        self._running.pop(state).kill()
        shutil.rmtree(state, ignore_errors=True)
        self._await_rows()

    def freeze(self) -> None:
        daemon = self._running[self._choose("freezes")]
        daemon.signal(signal.SIGSTOP)
        time.sleep(TIMEOUT_S + 3)
        daemon.signal(signal.SIGCONT)
        self._await_rows()

    def _start(self) -> None:
        """On a machine that has stopped, or on a new one. Some share their snapshots."""
        self._machines += 1
        returns = self._stopped and self.random.random() < 0.5
        state = self._stopped.pop() if returns else self._folder / f"machine-{self._machines}"
        daemon = self._running[state] = Victim(self.arguments(state), self._log)
        shared = [f"snapshot.dir={self._folder / 'shared'}"] * self.random.randrange(2)
        daemon.start("--set", f"cluster.tasks={TASKS}", "window.clock=event", *shared)

    def _choose(self, events: str) -> Path:
        if len(self._running) == 1:
            self.join()
        self._stir(events)
        return self.random.choice(list(self._running))

    def _stir(self, events: str) -> None:
        """Begins a big seller's sweep and a day's expiry."""
        time.sleep(2 * self.random.random())
        expired_before = self.reader.expired
        self.feed.promote_big_seller()
        self.feed.next_day()
        time.sleep(0.1 + 0.3 * self.random.random())
        self.tally[events] += 1
        half_swept = any(map(self.reader.is_half_swept, self.feed.big_sellers))
        self.tally["events with a sweep half published"] += half_swept
        half_expired = 0 < self.reader.expired - expired_before < FADING_BUYERS
        self.tally["events with an expiry half published"] += half_expired

    def _await_rows(self) -> None:
        self.await_rows_after(time.time())


def main() -> None:
    options = parse_options("cluster_soak", __doc__)
    joins, stops, kills, freezes = (4, 1, 2, 1) if options.short else (21, 9, 10, 10)
    with private_broker() as broker, scratch() as folder:
        soak = ClusterSoak(
            broker, folder, options.log, options.seed, joins + stops + kills + freezes
        )
        leavings = [soak.stop] * stops + [soak.kill_for_good] * kills
        soak.endure([soak.join] * joins + leavings + [soak.freeze] * freezes)


if __name__ == "__main__":
    main()
