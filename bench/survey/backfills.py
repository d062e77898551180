"""File runs into durable state and a table: each format, and shapes that nothing was tuned to."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import duckdb

from harness import sql
from harness.data import Dataset
from harness.places import scratch
from harness.recount import recount
from harness.spellings import spellings

from .row import SHAPE_SIZES, Prepare, Row, Timer, Timing, bytes_in, marketplace, tiermix

TRADES_A_FILE = 200
LEVELS = 255
UNUSED_FIELDS = 100
HEX_CSV = "run, CSV with 32-character ids to CSV"


@dataclass(frozen=True)
class Backfill:
    data: Dataset
    # The same records as the recount can read them. None if it does not know the rows' columns.
    truth: Dataset | None
    settings: tuple[str, ...] = ()
    output: str = "rows.jsonl"
    unpacked_bytes: int | None = None  # Of the trades, if they are compressed.

    def run(self, folder: Path) -> Timing:
        rows = folder / self.output
        places = f"--state={folder / 'st'}", f"--output={rows}"
        settings = [f"--set={setting}" for setting in self.settings]
        seconds = tiermix("run", *settings, *places, *self.data.arguments()).seconds
        trades = self.unpacked_bytes or bytes_in(*self.data.trades)
        return Timing(seconds, trades + bytes_in(*self.data.sellers, rows))

    def time(self) -> Timing:
        with scratch() as folder:
            return self.run(folder)

    def check(self) -> None:
        if self.truth is not None:
            with scratch() as folder, recount(self.truth) as expected:
                self.run(folder)
                expected.check(folder / self.output)


Shape = Callable[[int, Path], Backfill]


def timed(shape: Shape) -> Prepare:
    def prepare(trades: int, folder: Path) -> Timer:
        backfill = shape(trades, folder)
        if trades <= SHAPE_SIZES.usual:
            backfill.check()
        return backfill.time

    return prepare


def generated(
    trades: int, _: Path, suffix: str = "jsonl", ids: str = "integer", output: str = "rows.jsonl"
) -> Backfill:
    data = marketplace(trades, ids=ids).files(suffix)
    return Backfill(data, data, output=output)


def _rewrite(source: Path, query: str, target: Path) -> tuple[Path]:
    """`query` reads `records`. The target's name picks its format."""
    types = {"seller_id": "BIGINT", "sale_level": "VARCHAR", "ts": "BIGINT"}
    if source.stem == "trades":
        types = dict.fromkeys(("buyer_id", "seller_id", "ts"), "BIGINT") | {"amount": "DOUBLE"}
    records = f"WITH records AS (FROM {sql.scan([source], types)})"
    duckdb.execute(f"COPY ({records} {query}) TO {sql.literal(target)}")
    return (target,)


def _trades_as(name: str, query: str, trades: int, folder: Path) -> Backfill:
    """The main workload, written another way."""
    data = marketplace(trades).files()
    return Backfill(replace(data, trades=_rewrite(data.trades[0], query, folder / name)), data)


def _spelt(name: str, trades: int, _: Path) -> Backfill:
    data = marketplace(trades).files()
    file = spellings(marketplace(trades))[name]()
    spelt = replace(data, trades=(file.path,))
    return Backfill(spelt, data, file.settings, unpacked_bytes=file.unpacked_bytes)


def _compressed(suffix: str, trades: int, folder: Path) -> Backfill:
    backfill = _trades_as(f"trades.jsonl.{suffix}", "FROM records", trades, folder)
    return replace(backfill, unpacked_bytes=bytes_in(*marketplace(trades).files().trades))


def _written(output: str, setting: str, checked: bool, trades: int, _: Path) -> Backfill:
    data = marketplace(trades).files()
    return Backfill(data, data if checked else None, (setting,), output)


def _text_ids(trades: int, folder: Path) -> Backfill:
    data = marketplace(trades).files()
    seller = "'Shop of ' || seller_id AS seller_id"
    buyer = "'buyer.' || buyer_id || '@example.com' AS buyer_id"
    both = f"SELECT * REPLACE ({buyer}, {seller}) FROM records"
    one = f"SELECT * REPLACE ({seller}) FROM records"
    named = Dataset(
        _rewrite(data.trades[0], both, folder / "trades.jsonl"),
        _rewrite(data.sellers[0], one, folder / "sellers.jsonl"),
        data.last_day,
        integer_ids=False,
    )
    return Backfill(named, named)


def _wide(suffix: str, trades: int, folder: Path) -> Backfill:
    """Numbers and words of uneven lengths, on both sides of the fields that count."""
    kinds = "(ts + {0}) % 1009", "'item ' || (buyer_id + {0}) % 103"
    unused = [f"{kinds[n % 2].format(n)} AS field_{n}" for n in range(UNUSED_FIELDS)]
    unused.insert(UNUSED_FIELDS // 2, "*")
    return _trades_as(f"wide.{suffix}", f"SELECT {', '.join(unused)} FROM records", trades, folder)


def _small_files(trades: int, folder: Path) -> Backfill:
    data = marketplace(trades).files()
    with data.trades[0].open("rb") as lines:
        for number, text in enumerate(iter(lambda: b"".join(islice(lines, TRADES_A_FILE)), b"")):
            (folder / f"{number:06}.jsonl").write_bytes(text)
    return Backfill(replace(data, trades=(folder,)), data)


def _many_levels(trades: int, folder: Path) -> Backfill:
    data = marketplace(trades).files()
    query = f"SELECT * REPLACE ('S' || hash(seller_id, ts) % {LEVELS} AS sale_level) FROM records"
    sellers = _rewrite(data.sellers[0], query, folder / "sellers.jsonl")
    levels = ",".join(f"S{level}" for level in range(LEVELS))
    return Backfill(replace(data, sellers=sellers), None, (f"sellers.levels={levels}",))


def _year(trades: int, _: Path) -> Backfill:
    return Backfill(marketplace(trades, "--days=365").files(), None, ("window.days=365",))


def _one_buyer(trades: int, folder: Path) -> Backfill:
    """Every other trade is buyer 1's, each with another seller."""
    data = replace(marketplace(trades), sellers=trades // 2).files()
    query = """
        SELECT if(n % 2 = 0, 1, buyer_id) AS buyer_id,
            if(n % 2 = 0, n // 2, seller_id) AS seller_id, ts, amount
        FROM (SELECT *, row_number() OVER () AS n FROM records)"""
    data = replace(data, trades=_rewrite(data.trades[0], query, folder / "trades.jsonl"))
    return Backfill(data, data)


def _formats() -> Iterator[tuple[str, Shape]]:
    for name in spellings(marketplace(SHAPE_SIZES.tiny)):
        yield f"from {name}", partial(_spelt, name)
    yield "from TSV", partial(_trades_as, "trades.tsv", "FROM records")
    yield "from JSON in gzip", partial(_compressed, "gz")
    yield "from JSON in zstd", partial(_compressed, "zst")
    yield "to CSV", partial(generated, output="rows.csv")
    yield "to Protobuf", partial(_written, "rows.pb", "output.format=protobuf", False)
    yield "to 100 files", partial(_written, "rows", "output.files=100", True)
    yield "to changes", partial(_written, "rows.jsonl", "output.emit=changes", False)


def _shapes() -> Iterator[tuple[str, Shape]]:
    shuffled = "FROM records ORDER BY hash(buyer_id, ts)"
    yield "text ids", _text_ids
    yield "UUID ids", partial(generated, ids="uuid")
    yield f"{UNUSED_FIELDS} unused fields in JSON", partial(_wide, "jsonl")
    yield f"{UNUSED_FIELDS} unused fields in CSV", partial(_wide, "csv")
    yield "shuffled days", partial(_trades_as, "trades.jsonl", shuffled)
    yield f"files of {TRADES_A_FILE} trades", _small_files
    yield f"{LEVELS} levels", _many_levels
    yield "a 365-day window", _year
    yield "one buyer with half the trades, each at another seller", _one_buyer


def rows() -> Iterator[Row]:
    main = timed(generated)
    yield Row("run, JSON to JSON", main)
    hex_csv = partial(generated, suffix="csv", ids="hex", output="rows.csv")
    yield Row(HEX_CSV, timed(hex_csv), beside=main)
    for name, shape in _formats():
        yield Row(f"format: {name}", timed(shape), SHAPE_SIZES)
    for name, shape in _shapes():
        yield Row(f"shape: {name}", timed(shape), SHAPE_SIZES, main)
