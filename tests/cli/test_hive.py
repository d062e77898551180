"""A Hive table's folder, as `hdfs dfs -get` leaves it."""

import json
import zlib

import pytest

from cases import SELLERS, Case, each
from recount import make_table, parse_rows

COLUMNS = "--set trades.columns=buyer_id,seller_id,ts"
RUN = f"run --trades t --sellers s.csv {COLUMNS}"
KEPT = f"{RUN} --state st"
ANN = "ann\1bakery\n"

CASES = [
    Case(
        "Hive text is told by its separator",
        {"t/000000_0": "ann\1bakery\0012026-03-01\n"},
        {"ann": {"s0": 1}},
        run=(RUN,),
    ),
    Case(
        "with no columns listed, the first row is shown",
        {"t/000000_0": ANN},
        run=("run --trades t",),
        status=2,
        says=("is Hive text", "trades.columns", '"ann", "bakery"'),
    ),
    Case(
        "a CSV cell may hold Hive's separator",
        {"t/part": "ann,bakery,2026-03-01,a\1b\n"},
        {"ann": {"s0": 1}},
        run=(f"{RUN},note",),
    ),
    Case(
        "a partition's folder gives the time",
        {"t/ts=20260301/0": f"{ANN}\r\n\nbob\1garage\r\nann\1florist", "t/ts=20250301/0": ANN},
        {"ann": {"s0": 1, "s2": 1}, "bob": {"s5": 1}},
        run=(RUN,),
        says=("1 of them too_old",),
    ),
    Case(
        "partitions nest, and their names are escaped",
        {
            "t/Seller_ID=bakery/ts=2026-03-01 20%3A00%3A00/0": "ann\0012\n",
            "t/Seller_ID=__HIVE_DEFAULT_PARTITION__/ts=2026-03-01/0": "ann\0013\n",
        },
        {"ann": {"s0": 2, "unrated": 3}},
        run=(f"{RUN} trades.columns=buyer_id,pay_cnt,seller_id,ts",),
    ),
    Case(
        "a column that the rows have is not taken from the folder",
        {"t/ts=2020-01-01/0": "ann\1bakery\0012026-03-01\n", "t/ts=2026-03-02/0": "bob\1garage\n"},
        {"ann": {"s0": 1}, "bob": {"s5": 1}},
        run=(RUN,),
    ),
    Case(
        "partitions with the same rows each count, and only once",
        {f"t/ts=2026-03-0{day}/0": ANN * 5000 for day in (1, 2)},
        {"ann": {"s0": 10_000}},
        run=(KEPT, KEPT),
    ),
    Case(
        "a column that neither the rows nor the folders have is missed",
        {"t/dt=2026-03-01/0": ANN},
        run=(RUN,),
        status=3,
        says=("2 cells for 3 columns",),
    ),
]


@each(CASES)
def test_hive(tiermix, case):
    case.check(tiermix)


def test_a_short_row_of_a_partition_is_rejected_alone(tiermix):
    tiermix.write({"s.csv": SELLERS, "t/ts=2026-03-01/0": f"{ANN}bob\n{ANN}"})
    assert parse_rows(tiermix(RUN, 3).stdout) == make_table({"ann": {"s0": 2}})
    letter = json.loads(tiermix.read("tiermix-rejected.jsonl"))
    assert (letter["position"], letter["bytes"]) == ("t/ts=2026-03-01/0:2", "2026-03-01\1bob")


def test_hadoops_default_codec_is_read(tiermix):
    tiermix.write({"s.csv": SELLERS, "t/ts=2026-03-01/_SUCCESS": ""})
    packed = zlib.compress(ANN.encode() * 50_000)
    (tiermix.folder / "t/ts=2026-03-01/000000_0.deflate").write_bytes(packed)
    assert parse_rows(tiermix(RUN).stdout) == make_table({"ann": {"s0": 50_000}})


@pytest.mark.parametrize(
    ("name", "start", "kind"),
    [
        ("000000_0", "PAR1\x15\x04", "a Parquet file"),
        ("000000_0", "ORC\x11\0\0\n\x06", "an ORC file"),
        ("000000_0", 'SEQ\x06"org.apache.hadoop.io.BytesWritable', "a SequenceFile"),
        ("000000_0.snappy", "\0\0\0\x0b\0\0\0\x0d\x0b(ann\1bakery\n", "Snappy"),
    ],
)
def test_other_storage_is_named_and_gives_no_table(tiermix, name, start, kind):
    tiermix.write({"s.csv": SELLERS, f"t/{name}": start})
    error = tiermix(f"{RUN} --output rows.csv", 2).stderr
    assert kind in error
    assert "INSERT OVERWRITE" in error
    assert not (tiermix.folder / "rows.csv").exists()
