"""Full disks, damaged files and kills, with no broker."""

import resource
import time
from subprocess import PIPE

import pytest

from recount import parse_rows, recount_files

GEN = "gen --trades 20k --buyers 5k --sellers 200 --last-day 2025-06-30"
SELLERS = "run --state st --sellers s.jsonl"
TRADES = "run --state st --trades t.jsonl"


@pytest.fixture
def rows(tiermix):
    """Makes state that holds the sellers, and returns the rows that the trades will give."""
    tiermix(f"{GEN} --trades-to t.jsonl --sellers-to s.jsonl")
    tiermix(SELLERS)
    return recount_files(tiermix)


def damage_largest_table(folder):
    path = max(folder.rglob("*.sst"), key=lambda path: path.stat().st_size)
    content = bytearray(path.read_bytes())
    content[len(content) // 3] ^= 0xFF
    path.chmod(0o600)
    path.write_bytes(content)
    return path


def test_a_full_disk_stops_it_and_leaves_the_last_checkpoint(tiermix, rows):
    process = tiermix.start(
        TRADES,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000)),
        stdout=PIPE,
        stderr=PIPE,
        text=True,
    )
    printed, said = process.communicate(timeout=60)
    assert (process.returncode, printed) == (1, "")
    assert "last checkpoint is unharmed" in said
    assert tiermix("export --state st").stdout == ""
    assert parse_rows(tiermix(TRADES).stdout) == rows


@pytest.mark.usefixtures("rows")
def test_damaged_state_is_named_and_never_becomes_a_snapshot(tiermix):
    tiermix(TRADES)
    damage_largest_table(tiermix.folder / "st")
    recount = "run --state st --sellers s.jsonl --set sellers.levels=S1 --output rows.csv"
    for line in "verify --state st", "snapshot create --state st --to saved", recount:
        said = tiermix(line, status=1).stderr
        assert "is damaged" in said
        assert "restore a snapshot" in said
    assert not (tiermix.folder / "saved").exists()
    assert not (tiermix.folder / "rows.csv").exists()


def test_a_damaged_first_block_is_not_taken_for_the_end_of_the_rows(tiermix):
    for buyer in range(16):
        tiermix("run --state st --trades -", stdin=f"buyer_id,seller_id,ts\n{buyer},1,2025-06-01\n")
    whole = parse_rows(tiermix("export --state st").stdout)

    refusals = 0
    for path in (tiermix.folder / "st").rglob("*.sst"):
        content = path.read_bytes()
        path.write_bytes(content[:5] + b"ruin" + content[9:])
        export = tiermix.start("export --state st", stdout=PIPE, stderr=PIPE, text=True)
        printed, said = export.communicate(timeout=60)
        if export.returncode == 0:
            assert parse_rows(printed) == whole
        refusals += "is damaged" in said
        path.write_bytes(content)
    assert refusals > 0


def test_a_damaged_snapshot_is_refused_and_its_state_is_unharmed(tiermix, rows):
    tiermix(TRADES)
    tiermix("snapshot create --state st --to saved")
    path = damage_largest_table(tiermix.folder / "saved")
    for line in "snapshot restore --from saved --state copy", "replay --from saved --output -":
        assert f"{path.name} is missing or does not match" in tiermix(line, status=1).stderr
    assert not (tiermix.folder / "copy").exists()
    tiermix("verify --state st")
    assert parse_rows(tiermix("export --state st").stdout) == rows


def test_a_file_run_killed_again_and_again_gives_the_same_rows(tiermix):
    tiermix("gen --trades 1M --buyers 5k --sellers 200 --trades-to t.csv --sellers-to s.csv")
    line = "run --trades t.csv --sellers s.csv"
    rows = parse_rows(tiermix(line).stdout)

    # Each life is longer than the last, so on any machine the kills fall all through the work.
    life = 0.005
    while True:
        process = tiermix.start(f"{line} --state st --output rows.jsonl")
        time.sleep(life)
        process.kill()
        if process.wait() != -9:
            break
        life *= 1.3
    assert len(tiermix.started) > 1
    assert process.returncode == 0
    assert parse_rows(tiermix.read("rows.jsonl")) == rows
    tiermix("verify --state st")
