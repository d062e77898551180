"""Runs that add up on --state, and the commands that look after it."""

import time
from subprocess import PIPE

from cases import Case, each, sellers, trades
from recount import parse_rows

FIRST = "run --state st --trades may.csv --sellers s.csv"
JUNE = "run --state st --trades june.csv"
SNAPSHOT = "snapshot create --state st --to saved"
MAY = ("b1,bakery,2025-05-02", "b1,garage,2025-05-28", "b2,kiosk,2025-05-30")
FILES = {"may.csv": trades(*MAY), "june.csv": trades("b3,florist,2025-06-03")}
MAY_ROWS = {"b1": {"s0": 1, "s5": 1}, "b2": {"unrated": 1}}
ALL_ROWS = MAY_ROWS | {"b3": {"s2": 1}}
LONG = [f"b{number},bakery,2025-05-02" for number in range(150)]

ADDING_UP = [
    Case("either source may be left out", FILES, ALL_ROWS, run=(FIRST, JUNE)),
    Case(
        "later seller records move stored trades",
        FILES | {"news.csv": sellers("kiosk,S3", "garage,S0")},
        {"b1": {"s0": 2}, "b2": {"s3": 1}},
        run=(FIRST, "run --state st --sellers news.csv"),
    ),
    Case(
        "a later trade pushes stored ones out, from the level that they moved to",
        FILES | {"news.csv": sellers("garage,S1"), "august.csv": trades("b2,bakery,2025-08-26")},
        {"b2": {"s0": 1, "unrated": 1}},
        run=(FIRST, "run --state st --sellers news.csv", "run --state st --trades august.csv"),
    ),
    Case(
        "a dump in replace mode deletes the sellers that it lacks",
        FILES | {"dump.csv": sellers("garage,S4")},
        {"b1": {"s4": 1, "unrated": 1}, "b2": {"unrated": 1}},
        run=(FIRST, "run --state st --sellers dump.csv --set sellers.mode=replace"),
    ),
]

READING_AGAIN = [
    Case(
        "a renamed file counts once",
        FILES | {"renamed.csv": trades(*MAY)},
        MAY_ROWS,
        run=(FIRST, "run --state st --trades renamed.csv"),
    ),
    Case(
        "a longer file adds its tail, even one that repeats a record",
        FILES | {"longer.csv": trades(*MAY, MAY[-1])},
        MAY_ROWS | {"b2": {"unrated": 2}},
        run=(FIRST, "run --state st --trades longer.csv"),
    ),
    Case(
        "an edited file is refused",
        {"may.csv": trades(*LONG), "edited.csv": trades(*LONG[:120], *MAY, *LONG[121:])},
        run=(FIRST, "run --state st --trades edited.csv"),
        status=2,
        says=("edited.csv",),
    ),
    Case(
        "what a cut left out is added when the cut is lifted",
        FILES,
        MAY_ROWS,
        run=(f"{FIRST} --set trades.until=2025-05-28", FIRST),
    ),
    Case(
        "until and from share out two sources' overlap",
        FILES | {"feed.csv": trades("b3,florist,2025-06-03", *reversed(MAY))},
        ALL_ROWS,
        run=(
            f"{FIRST} --set trades.until=2025-05-28",
            "run --state st --trades feed.csv --set trades.from=2025-05-28",
        ),
    ),
]

SETTINGS = [
    Case(
        "settings that are not repeated are kept",
        FILES,
        {"b1": {"s5": 1}, "b2": {"unrated": 1}, "b3": {"s2": 1}},
        run=(f"{FIRST} --set window.days=30 sellers.levels=S2,S5 window.timezone=Asia/Tokyo", JUNE),
        shape={"days": 30, "levels": ("s2", "s5")},
    ),
    Case(
        "other levels and fewer days are applied by a recount",
        FILES | {"s.csv": sellers("bakery,S0", "garage,S5", "kiosk,gold", "florist,S2")},
        {"b1": {"unrated": 1}, "b2": {"gold": 1}, "b3": {"s2": 1}},
        run=(FIRST, f"{JUNE} --set window.days=10 sellers.levels=gold,S2"),
        shape={"days": 10, "levels": ("gold", "s2")},
    ),
    Case(
        "stored days cannot move to another zone",
        FILES,
        run=(FIRST, f"{JUNE} --set window.timezone=America/Lima"),
        status=2,
        says=("window.timezone",),
    ),
]

COMMANDS = [
    Case("export prints the table", FILES, ALL_ROWS, run=(FIRST, JUNE, "export --state st")),
    Case(
        "query prints those asked for", FILES, MAY_ROWS, run=(FIRST, JUNE, "query --state st b2 b1")
    ),
    Case(
        "a restored snapshot lacks what came after it",
        FILES,
        MAY_ROWS,
        run=(
            FIRST,
            SNAPSHOT,
            JUNE,
            "snapshot restore --from saved --state copy",
            "verify --state copy",
            "export --state copy",
        ),
    ),
    Case(
        "of a folder of snapshots, the newest is restored",
        FILES,
        ALL_ROWS,
        run=(
            FIRST,
            "snapshot create --state st",
            JUNE,
            "snapshot create --state st",
            "snapshot restore --from st-snapshots --state copy",
            "export --state copy",
        ),
    ),
    Case(
        "a restore refuses a folder that holds state",
        FILES,
        run=(FIRST, SNAPSHOT, "snapshot restore --from saved --state st"),
        status=2,
    ),
    Case(
        "replay adds files to a snapshot",
        FILES,
        ALL_ROWS,
        run=(FIRST, SNAPSHOT, "replay --from saved --trades june.csv --output -"),
    ),
]


@each(ADDING_UP + READING_AGAIN + SETTINGS + COMMANDS)
def test_state(tiermix, case):
    case.check(tiermix)


def test_nothing_stays_of_an_edited_copy_that_comes_through_a_pipe(tiermix):
    tiermix.write({"may.csv": trades(*LONG)})
    before = tiermix("run --state st --trades may.csv").stdout
    line = "run --state st --trades - --set state.checkpoint_s=1"
    process = tiermix.start(line, stdin=PIPE, stderr=PIPE, text=True)
    for text in trades("new,bakery,2025-05-03", *LONG[:20]), "\n".join([*LONG[20:-1], ""]):
        process.stdin.write(text)
        process.stdin.flush()
        time.sleep(1.5)  # For a checkpoint to fall due.
    assert "edited copy" in process.communicate(LONG[-1] + "\n", timeout=60)[1]
    assert process.returncode == 2
    assert parse_rows(tiermix("export --state st").stdout) == parse_rows(before)


def test_one_pipe_after_another_is_no_namesake(tiermix):
    tiermix("run --state st --trades -", stdin=FILES["may.csv"])
    done = tiermix("run --state st --trades -", stdin=FILES["june.csv"])
    assert set(parse_rows(done.stdout)) == set(ALL_ROWS)
    assert "twice" not in done.stderr
