"""The commands that need no broker."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from harness.places import scratch

from .backfills import generated
from .row import Row, Timing, marketplace, tiermix

STATELESS = "run, with no state"
QUERY = "query"
INSPECT = "inspect"

Arguments = list[str | Path]


class Stored:
    """The main workload's state and a snapshot of it, each made when it is first wanted."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def state(self, trades: int) -> str:
        folder = self._folder / f"stored-{trades}"
        if not folder.exists():
            folder.mkdir()
            generated(trades, folder).run(folder)
            (folder / "rows.jsonl").unlink()
        return f"--state={folder / 'st'}"

    def snapshot(self, trades: int) -> str:
        path = self._folder / f"snapshot-{trades}"
        if not path.exists():
            tiermix("snapshot", "create", self.state(trades), f"--to={path}")
        return f"--from={path}"


def _command(name: str, arguments: Callable[[int, Path], Arguments]) -> Row:
    """`arguments` takes the trades and an empty folder."""

    def time(trades: int) -> Timing:
        with scratch() as folder:
            return tiermix(*arguments(trades, folder))

    return Row(name, lambda trades, _: partial(time, trades))


def _files(trades: int) -> Arguments:
    return marketplace(trades).files().arguments()


def _first_buyer(trades: int) -> str:
    with marketplace(trades).files().trades[0].open() as lines:
        return str(json.loads(next(lines))["buyer_id"])


def _gen(trades: int, folder: Path) -> Arguments:
    streams = "--trades-to", folder / "trades.jsonl", "--sellers-to", folder / "sellers.jsonl"
    return marketplace(trades).command(*streams)[1:]


def _among_snapshots(stored: Stored, action: Arguments, trades: int, folder: Path) -> Arguments:
    place = stored.state(trades), f"--set=snapshot.dir={folder}"
    for _ in range(2):
        tiermix("snapshot", "create", *place)
    return ["snapshot", *action, *place]


def rows(stored: Stored) -> Iterator[Row]:
    state, snapshot = stored.state, stored.snapshot
    commands: dict[str, Callable[[int, Path], Arguments]] = {
        STATELESS: lambda n, to: ["run", f"--output={to / 'rows.jsonl'}", *_files(n)],
        "check": lambda n, _: ["check", *_files(n)],
        "gen": _gen,
        "skew of files": lambda n, _: ["skew", *_files(n)],
        "skew of state": lambda n, _: ["skew", state(n)],
        "export": lambda n, to: ["export", state(n), f"--output={to / 'rows.jsonl'}"],
        QUERY: lambda n, _: ["query", state(n), _first_buyer(n)],
        "query --explain": lambda n, _: ["query", state(n), _first_buyer(n), "--explain"],
        INSPECT: lambda n, _: ["inspect", state(n)],
        "verify": lambda n, _: ["verify", state(n)],
        "snapshot create": lambda n, to: ["snapshot", "create", state(n), f"--to={to / 'saved'}"],
        "snapshot restore": lambda n, to: ["snapshot", "restore", snapshot(n), f"--state={to}/st"],
        "snapshot list": partial(_among_snapshots, stored, ["list"]),
        "snapshot prune": partial(_among_snapshots, stored, ["prune", "--keep=1"]),
    }
    for name, arguments in commands.items():
        yield _command(name, arguments)
    yield Row("demo", lambda *_: partial(tiermix, "demo"), sizes=None)
