import os
import shlex
import subprocess
import uuid
from pathlib import Path

import pytest

from market import Market
from stand_in_registry import StandInRegistry
from topics import Topics

BINARY = Path(os.environ.get("TIERMIX_BINARY", Path(__file__).parents[2] / "build/tiermix"))


class Tiermix:
    """Runs the built binary in a test's own folder."""

    def __init__(self, folder):
        self.binary = BINARY.resolve()
        self.folder = folder
        self.started = []

    def __call__(self, line, status=0, stdin="", timeout=60):
        """Runs a command line to its end, and checks its exit status."""
        done = subprocess.run(
            [self.binary, *shlex.split(line)],
            cwd=self.folder,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=timeout,
            check=False,
        )
        assert done.returncode == status, f"tiermix {line}\n{done.stderr}"
        return done

    def start(self, line, **options):
        """Starts a command line, which is killed after the test. Its stderr goes to the test's."""
        process = subprocess.Popen([self.binary, *shlex.split(line)], cwd=self.folder, **options)
        self.started.append(process)
        return process

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text, encoding="utf-8")

    def read(self, name):
        return (self.folder / name).read_text(encoding="utf-8")


@pytest.fixture
def tiermix(tmp_path):
    runner = Tiermix(tmp_path)
    yield runner
    for process in runner.started:
        with process:
            process.kill()


@pytest.fixture
def topics():
    brokers = os.environ.get("TIERMIX_TEST_BROKERS")
    if not brokers:
        pytest.skip("needs a broker in TIERMIX_TEST_BROKERS; tools/test.sh starts one")
    return Topics(brokers, f"cli-{uuid.uuid4().hex[:12]}")


@pytest.fixture
def market(tiermix, topics):
    registry = StandInRegistry()
    yield Market(tiermix, topics, registry)
    registry.close()
