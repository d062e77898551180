"""A load under which each row can move only one way, and a reader that holds tiermix to that."""

import json
import random
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from confluent_kafka import OFFSET_BEGINNING, Consumer, Message, Producer, TopicPartition

TRADES, SELLERS, ROWS, DEAD_LETTERS = "trades", "sellers", "rows", "dead-letters"
PARTITIONS = 3
BUCKETS = ("unrated", "s0", "s1", "s2", "s3", "s4", "s5")  # A seller only moves to the right.
COLUMNS = [f"pay_{what}_90day_{bucket}" for what in ("cnt", "amt") for bucket in BUCKETS]

BUYERS = 30_000
SMALL_SELLERS = 2_000
FADING, FADING_BUYERS = "fading", 20_000  # Their trades expire, and they make no new ones.
WITNESSES = 32  # A big seller's buyers who trade with no other, and so show how far its sweep is.
TRADES_A_TICK = 100
TICK_S = 0.05
DAY_MS = 86_400_000

Table = dict[str, list[int]]


class Feed:
    """Sends positive counts, rising levels and a few bad records, and remembers them all."""

    def __init__(self, brokers: str, seed: int, big_sellers: int) -> None:
        self.big_sellers = [f"big{number}" for number in range(big_sellers)]
        self.trades = 0
        self.bad_records: list[str] = []
        self._random = random.Random(seed)
        self._lock = threading.RLock()
        self._counts: Counter[tuple[str, str]] = Counter()
        self._amounts: Counter[tuple[str, str]] = Counter()
        self._buckets: Counter[str] = Counter()
        delivery = {"enable.idempotence": True, "message.timeout.ms": 0}
        self._producer = Producer(client(brokers) | delivery | {"queue.buffering.max.messages": 0})
        for seller in self.big_sellers:
            for buyer in [*map(str, range(BUYERS)), *witnesses(seller)]:
                self._trade(buyer, seller)

    def tick(self) -> None:
        with self._lock:
            for _ in range(TRADES_A_TICK):
                big = self._random.random() < 0.2
                seller = self._random.choice(self.big_sellers) if big else self._small_seller()
                self._trade(str(self._random.randrange(BUYERS)), seller)
            self._promote(self._small_seller())
            if self._random.random() < 0.1:
                self.bad_records.append(f"{{bad {len(self.bad_records)}")
                self._producer.produce(self._random.choice((TRADES, SELLERS)), self.bad_records[-1])
        time.sleep(TICK_S)

    def promote_big_seller(self) -> None:
        with self._lock:
            self._promote(min(self.big_sellers, key=self._buckets.__getitem__))

    @contextmanager
    def paused(self) -> Iterator[None]:
        """With all that was sent on the broker."""
        with self._lock:
            self._producer.flush()
            yield

    def recount(self) -> Table:
        table: Table = defaultdict(lambda: [0] * len(COLUMNS))
        for (buyer, seller), count in self._counts.items():
            table[buyer][self._buckets[seller]] += count
            table[buyer][self._buckets[seller] + len(BUCKETS)] += self._amounts[buyer, seller]
        return {buyer: row for buyer, row in table.items() if any(row)}

    def _small_seller(self) -> str:
        return f"small{self._random.randrange(SMALL_SELLERS)}"

    def _lasting_time(self) -> int:
        """Well inside the window, so that a midnight expires nothing."""
        return time.time_ns() // 10**6 - self._random.randrange(80 * DAY_MS)

    def _trade(self, buyer: str, seller: str, ts: int | None = None) -> tuple[int, int]:
        count, amount = self._random.randint(1, 3), self._random.randint(1, 500)
        ts = ts or self._lasting_time()
        trade = {"buyer_id": buyer, "seller_id": seller, "ts": ts}
        self._producer.produce(TRADES, json.dumps(trade | {"pay_cnt": count, "amount": amount}))
        self._counts[buyer, seller] += count
        self._amounts[buyer, seller] += amount
        self.trades += 1
        return count, amount

    def _promote(self, seller: str) -> None:
        if self._buckets[seller] + 1 < len(BUCKETS):
            self._buckets[seller] += 1
            record = {"seller_id": seller, "sale_level": BUCKETS[self._buckets[seller]]}
            self._producer.produce(SELLERS, json.dumps(record), key=seller)


class ExpiringFeed(Feed):
    """For an event clock. Each fading buyer has one trade on each of the window's first `days`."""

    def __init__(self, brokers: str, seed: int, big_sellers: int, days: int) -> None:
        self._today = time.time_ns() // 10**6 // DAY_MS - days
        super().__init__(brokers, seed, big_sellers)
        self._fading: list[list[tuple[str, str, int, int]]] = []
        for day in range(self._today - 89, self._today - 89 + days):
            self._fading.append([])
            for buyer in (f"{FADING}{number}" for number in range(FADING_BUYERS)):
                seller = self._random.choice((*self.big_sellers, self._small_seller()))
                self._fading[-1].append((buyer, seller, *self._trade(buyer, seller, day * DAY_MS)))

    def next_day(self) -> None:
        with self._lock:
            if not self._fading:
                return
            self._today += 1
            self._trade("0", self.big_sellers[0])
            for buyer, seller, count, amount in self._fading.pop(0):
                self._counts[buyer, seller] -= count
                self._amounts[buyer, seller] -= amount

    def _lasting_time(self) -> int:
        return self._today * DAY_MS


@dataclass(frozen=True)
class Height:
    """Counting a trade raises `count`, and a seller's promotion raises `weight`."""

    count: int
    weight: int

    @classmethod
    def of(cls, row: list[int]) -> "Height":
        counts = row[: len(BUCKETS)]
        return cls(sum(counts), sum(bucket * count for bucket, count in enumerate(counts)))


class Reader:
    """Follows the rows and the dead letters as a read_committed consumer."""

    def __init__(self, brokers: str) -> None:
        self.table: Table = {}
        self.rows = 0
        self.last_written = 0.0  # When tiermix wrote the newest row seen, in epoch seconds.
        self.dead_letters: list[str] = []
        self.fading = False  # Set it once the fading buyers' rows are whole.
        self.expired = 0  # Times that one of those has fallen.
        reading = {"isolation.level": "read_committed", "fetch.wait.max.ms": 20}
        alone = {"group.id": "unused", "enable.auto.commit": False, "fetch.queue.backoff.ms": 20}
        self._consumer = Consumer(client(brokers) | reading | alone)
        self._partitions = [
            TopicPartition(topic, partition, OFFSET_BEGINNING)
            for topic in (ROWS, DEAD_LETTERS)
            for partition in range(PARTITIONS)
        ]
        self._consumer.assign(self._partitions)

    def poll(self) -> bool:
        """Returns whether there was anything to read."""
        messages = self._consumer.consume(1000, 0.02)
        for message in messages:
            if message.error():  # The broker is away, and the client reconnects.
                continue
            if message.topic() == ROWS:
                self._check(message)
            else:
                self.dead_letters.append(json.loads(message.value() or b"")["bytes"])
        return bool(messages)

    def drain(self) -> None:
        """Reads until the topics have been silent for a while."""
        while any(self.poll() for _ in range(100)):
            pass
        self._consumer.close()

    def is_half_swept(self, seller: str) -> bool:
        rows = [self.table[buyer] for buyer in witnesses(seller) if buyer in self.table]
        return len({height.weight // height.count for height in map(Height.of, rows)}) > 1

    def _check(self, message: Message) -> None:
        buyer = (message.key() or b"").decode()
        value = message.value()
        fields = json.loads(value) if value else defaultdict(int)
        row = [fields[column] for column in COLUMNS]
        earlier = self.table.pop(buyer, [0] * len(COLUMNS))
        before, after = Height.of(earlier), Height.of(row)
        if self.fading and buyer.startswith(FADING):
            self.expired += after.count < before.count
            went_back = after.count > before.count
        else:
            went_back = after.count < before.count or after.weight < before.weight
        if went_back:
            raise RuntimeError(f"the row of buyer {buyer} went back from {earlier} to {row}")
        if value:
            self.table[buyer] = row
        self.rows += 1
        self.last_written = max(self.last_written, message.timestamp()[1] / 1000)


class Repeater:
    """Calls `step` over and over on a thread, and hands its error to whoever checks."""

    def __init__(self, step: Callable[[], object]) -> None:
        self._stopping = False
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._repeat, args=[step], daemon=True)
        self._thread.start()

    def check(self) -> None:
        if self._error:
            raise self._error

    def stop(self) -> None:
        self._stopping = True
        self._thread.join()
        self.check()

    def _repeat(self, step: Callable[[], object]) -> None:
        try:
            while not self._stopping:
                step()
        except Exception as error:
            self._error = error


def witnesses(seller: str) -> list[str]:
    return [f"{seller}-witness{number}" for number in range(WITNESSES)]


def client(brokers: str) -> dict[str, str | int | float | bool]:
    return {"bootstrap.servers": brokers, "log_level": 0, "reconnect.backoff.max.ms": 500}
