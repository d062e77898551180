"""The short forms of bench/soak and bench/cluster_soak, each with a broker of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

BENCH = Path(__file__).parents[2] / "bench"


@pytest.mark.usefixtures("topics")  # Skipped wherever the other tests of Kafka are.
@pytest.mark.parametrize("soak", ["soak.py", "cluster_soak.py"])
def test_no_row_goes_back_under_every_kind_of_fault(tiermix, soak):
    log = tiermix.folder / "tiermix.log"
    done = subprocess.run(
        [sys.executable, "-B", BENCH / soak, "--short", "--log", log],
        env=os.environ | {"TIERMIX_BINARY": str(tiermix.binary)},
        check=False,
    )
    assert done.returncode == 0, log.read_text(encoding="utf-8")
