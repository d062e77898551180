"""One thing to time on three sizes of input, and what all such things share."""

import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from harness.data import Marketplace
from harness.places import TIERMIX
from harness.timing import measure


class Sizes(NamedTuple):
    """In trades."""

    tiny: int
    usual: int
    tenfold: int


COMMAND_SIZES = Sizes(10, 2_000_000, 20_000_000)
# Smaller, since some formats and shapes take over 1,000 bytes a trade.
SHAPE_SIZES = Sizes(10, 200_000, 2_000_000)


class Timing(NamedTuple):
    seconds: float
    moved_bytes: int = 0  # The input and the rows, where a row is judged by them.


Timer = Callable[[], Timing]
# Makes the input for so many trades, in a folder that lasts as long as the timer.
Prepare = Callable[[int, Path], Timer]


@dataclass(frozen=True)
class Row:
    name: str
    prepare: Prepare
    sizes: Sizes | None = COMMAND_SIZES  # None if it takes no input.
    # The main workload, to be timed in turns with this on the largest input.
    beside: Prepare | None = None


def marketplace(trades: int, *more: str, ids: str = "integer") -> Marketplace:
    """The main workload's proportions."""
    people = max(trades // 5, 1)
    return Marketplace(trades, people, people, (f"--level-changes={trades // 100}", *more), ids)


def tiermix(*arguments: str | Path) -> Timing:
    """Reads the files that it names first, or only the small inputs might be in the page cache."""
    named = (Path(str(argument).rpartition("=")[2]) for argument in arguments)
    for file in _files_in(*filter(Path.is_absolute, named)):
        with file.open("rb", buffering=0) as opened:
            while opened.read(1 << 20):
                pass
    return Timing(measure([TIERMIX, *arguments], stdout=subprocess.DEVNULL).wall_s)


def bytes_in(*paths: Path) -> int:
    return sum(file.stat().st_size for file in _files_in(*paths))


def _files_in(*paths: Path) -> list[Path]:
    return [file for path in paths for file in (path, *path.rglob("*")) if file.is_file()]
