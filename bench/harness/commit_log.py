"""When rows became readable. Reading them as they come would take CPU from what is measured, so
this notes only how far the topic is committed, and the rows are read afterwards.
"""

import time
from bisect import bisect_right

from confluent_kafka import IsolationLevel, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]

# A new topic is listed a moment before it has a leader.
NO_LEADER_YET = "NOT_LEADER_FOR_PARTITION", "UNKNOWN_LEADER_EPOCH"


class CommitLog:
    def __init__(self, admin: AdminClient, topic: str, partitions: int) -> None:
        self.times: list[float] = []  # Of time.monotonic, for each sample.
        self._admin = admin
        latest = OffsetSpec.latest()  # type: ignore[no-untyped-call]
        self._question = {TopicPartition(topic, n): latest for n in range(partitions)}
        self._ends: list[list[int]] = [[] for _ in range(partitions)]

    def sample(self) -> None:
        """Costs the broker one request."""
        for ends, end in zip(self._ends, self._ask(IsolationLevel.READ_COMMITTED), strict=True):
            ends.append(end)
        self.times.append(time.monotonic())

    def settled(self) -> bool:
        """Whether the last sample has every record written so far."""
        return [ends[-1] for ends in self._ends] == self.written()

    def written(self) -> list[int]:
        """Where each partition ends now, committed or not."""
        return self._ask(IsolationLevel.READ_UNCOMMITTED)

    def first_with(self, partition: int, offset: int) -> int:
        """The number of the first sample in which a record was committed."""
        return bisect_right(self._ends[partition], offset)

    def _ask(self, isolation: IsolationLevel) -> list[int]:
        while True:
            answers = self._admin.list_offsets(self._question, isolation_level=isolation)
            try:
                return [answers[partition].result().offset for partition in self._question]
            except KafkaException as refusal:
                if refusal.args[0].name() not in NO_LEADER_YET:
                    raise
            time.sleep(0.05)
