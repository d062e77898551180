"""Types docs/tutorial.md into a shell, and compares what comes out with the page."""

import os
import re
import signal
import socket
import subprocess
import time
from contextlib import suppress

import pytest

import manual

STEP_SECONDS = 120


class Shell:
    """One bash, so that a step has the folder and the background job that the last one left."""

    def __init__(self, folder, environment):
        self._output = folder / ".output"
        self._status = folder / ".status"
        self._bash = subprocess.Popen(
            ["bash", "-o", "pipefail"],
            stdin=subprocess.PIPE,
            cwd=folder,
            env=environment,
            encoding="utf-8",
            start_new_session=True,
        )

    def run(self, commands):
        """Returns whether all of them succeeded, and their stdout and stderr together."""
        self._status.write_text("")
        self._bash.stdin.write(
            "failed=0; trap failed=1 ERR\n"
            f"{{ {commands}\n}} </dev/null >'{self._output}' 2>&1\n"
            f"echo $(($? || failed)) >'{self._status}'\n"
        )
        self._bash.stdin.flush()
        deadline = time.monotonic() + STEP_SECONDS
        while not (status := self._status.read_text()):
            assert time.monotonic() < deadline, f"did not end: {commands}"
            time.sleep(0.02)
        return int(status) == 0, self._output.read_text(encoding="utf-8")

    def close(self):
        with self._bash, suppress(ProcessLookupError):
            os.killpg(self._bash.pid, signal.SIGKILL)


@pytest.fixture
def shell(tiermix, topics):
    """As the page's first block leaves it, but with the tests' binary and broker."""
    path = f"{tiermix.binary.parent}:{manual.ROOT / 'tools'}:{os.environ['PATH']}"
    port = topics.brokers.rpartition(":")[2]
    bash = Shell(tiermix.folder, os.environ | {"PATH": path, "TIERMIX_KAFKA_PORT": port})
    yield bash
    bash.close()


def free_ports():
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        return a.getsockname()[1], b.getsockname()[1]


def shows(shown, output):
    """A line of … stands for any lines, and … within a line for any text."""
    pattern = "".join(
        "(?:.*\n)*" if line == "…" else ".*".join(map(re.escape, line.split("…"))) + "\n"
        for line in shown.splitlines()
    )
    return re.fullmatch(pattern, output) is not None


def test_the_tutorial_goes_as_it_says(shell, topics):
    old, new = free_ports()
    page = (
        manual.read("docs/tutorial.md")
        .replace("market", topics.name)
        .replace("localhost:9092", topics.brokers)
        .replace("localhost:9480", f"127.0.0.1:{old}")
        .replace("localhost:9481", f"127.0.0.1:{new}")
    )
    (_, setup), *blocks = manual.blocks(page)
    assert "kafka.sh start" in setup
    assert {language for language, _ in blocks} == {"sh", "console"}

    for language, block in blocks:
        for command, shown in manual.session(block) if language == "console" else [(block, "")]:
            # A person is slower than the daemon, and would ask it again if not.
            deadline = time.monotonic() + (STEP_SECONDS / 2 if command.startswith("curl ") else 0)
            while True:
                succeeded, output = shell.run(command)
                if succeeded and shows(shown, output):
                    break
                assert time.monotonic() < deadline, f"$ {command}\n{output}\nThe page has:\n{shown}"
                time.sleep(0.2)
