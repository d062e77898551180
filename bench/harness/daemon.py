"""A tiermix that runs beside the benchmark."""

import json
import re
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from .places import TIERMIX

PATIENCE_S = 300


@dataclass
class Server:
    pid: int
    address: str

    def get(self, path: str) -> bytes:
        return self.ask(path)[1]

    def ask(self, path: str, post: str | None = None) -> tuple[int, bytes]:
        """The answer's status and body."""
        connection = HTTPConnection(self.address)
        connection.request("GET" if post is None else "POST", path, post)
        with connection.getresponse() as response:
            return response.status, response.read()

    def status(self) -> Any:
        return json.loads(self.get("/v1/status"))


class Daemon:
    """Each start adds to the one log."""

    def __init__(self, arguments: Sequence[str | Path], log: Path) -> None:
        self._arguments = arguments
        self._log = log
        self._log_start = 0
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def pid(self) -> int:
        assert self._process is not None
        return self._process.pid

    def start(self, *more: str) -> None:
        with self._log.open("ab") as log:
            self._log_start = log.tell()
            self._process = subprocess.Popen([TIERMIX, "run", *self._arguments, *more], stderr=log)

    def serve(self) -> Server:
        """Starts it on a free port, and waits until its rows are fresh."""
        self.start("--set", "http.listen=127.0.0.1:0")
        self.wait_for_log("Serving")
        server = Server(self.pid, re.findall(r"http://(\S+)", self._log.read_text())[-1])
        self.wait_for("fresh rows", lambda: server.status()["fresh"])
        return server

    def terminate(self) -> None:
        assert self._process is not None
        self._process.terminate()

    def stop(self) -> None:
        assert self._process is not None
        self.terminate()
        if self._process.wait(PATIENCE_S) != 0:
            sys.exit(f"tiermix exited {self._process.returncode}. See {self._log}.")

    def kill(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.wait()

    def wait_for(self, what: str, happened: Callable[[], bool]) -> None:
        assert self._process is not None
        deadline = time.monotonic() + PATIENCE_S
        while not happened():
            if self._process.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"Waited in vain for {what}. See {self._log}.")
            time.sleep(0.05)

    def wait_for_log(self, words: str) -> None:
        """Since the last start."""
        self.wait_for(
            f'"{words}" in the log',
            lambda: words.encode() in self._log.read_bytes()[self._log_start :],
        )
