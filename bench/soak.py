"""Kills, freezes and wipes a daemon under load, and restarts its broker, in a seeded order.

Fails if a committed row ever goes back, if the rows end unlike a recount, or if a bad record is not
among the dead letters exactly once. The seed fixes the faults and their order, but not the timing.
"""

import shutil
import signal
import time
from pathlib import Path

from confluent_kafka import OFFSET_END, TopicPartition

from harness.kafka import Broker, private_broker
from harness.places import scratch
from harness.rising import Feed
from harness.soaking import SOURCES, TIMEOUT_S, Soak, Victim, parse_options


class LoneSoak(Soak):
    def __init__(self, broker: Broker, folder: Path, log: Path, seed: int, big: int) -> None:
        super().__init__(broker, seed, lambda: Feed(broker.address, seed, big))
        self._state = folder / "state"
        self.daemon = Victim(self.arguments(self._state), log)
        self.daemon.start()

    @property
    def running(self) -> list[Victim]:
        return [self.daemon]

    def kill(self) -> None:
        self._await_a_moment()
        self._kill()
        self.tally["kills"] += 1
        self.tally["kills after it had published"] += self._has_published()
        self.tally["kills with a sweep half published"] += any(
            map(self.reader.is_half_swept, self.feed.big_sellers)
        )
        self.daemon.start()

    def restart_broker(self) -> None:
        # One that has never reached its broker exits, since the address is probably wrong.
        self.daemon.wait_for_log("Publishing to")
        self._await_a_moment()
        self.broker.control("stop")
        # Every other outage outlasts the session, and then the requests to join again.
        time.sleep(0 if self.tally["broker restarts"] % 2 else TIMEOUT_S + 6)
        self.broker.control("start")
        self.tally["broker restarts"] += 1
        self.await_rows_after(time.time())

    def freeze(self) -> None:
        self._await_a_moment()
        self.daemon.signal(signal.SIGSTOP)
        time.sleep(TIMEOUT_S + 2)
        self.daemon.signal(signal.SIGCONT)
        self.tally["freezes"] += 1
        self.await_rows_after(time.time())

    def delete_disk(self) -> None:
        self._await_a_moment()
        self._kill()
        shutil.rmtree(self._state, ignore_errors=True)
        self.tally["deleted disks"] += 1
        self.daemon.start()
        # The next fault may then come during the rebuild, rather than while it waits for the task.
        time.sleep(TIMEOUT_S)

    def delete_sources_and_disk(self) -> None:
        with self.feed.paused():
            self.await_all_input()
            everything = [TopicPartition(*source, OFFSET_END) for source in SOURCES]
            for deleted in self.broker.admin.delete_records(everything).values():
                deleted.result()
        self.delete_disk()
        self.tally["deleted disks with the sources gone"] += 1

    def _await_a_moment(self) -> None:
        """Some are early in a start, some are in a big seller's sweep, and the rest are neither."""
        kind, delay = self.random.random(), self.random.random()
        if kind < 0.3:
            time.sleep(0.6 * delay)
            return
        self.await_rows_after(self.daemon.started)
        if kind < 0.65:
            self.feed.promote_big_seller()
            time.sleep(0.05 + 0.2 * delay)
        else:
            time.sleep(2 * delay)

    def _kill(self) -> None:
        self.daemon.check_alive()
        self.daemon.kill()
        time.sleep(0.2)  # For the reader to see the last commit.

    def _has_published(self) -> bool:
        return self.reader.last_written > self.daemon.started


def main() -> None:
    options = parse_options("soak", __doc__)
    kills, outages, disks, big_sellers = (12, 1, 1, 2) if options.short else (200, 10, 4, 14)
    with private_broker() as broker, scratch() as folder:
        soak = LoneSoak(broker, folder, options.log, options.seed, big_sellers)
        faults = [soak.kill] * kills + [soak.restart_broker, soak.freeze] * outages
        soak.endure([*faults, *[soak.delete_disk] * disks, soak.delete_sources_and_disk])


if __name__ == "__main__":
    main()
