"""The released agent and collector, taken from the repository's history and really run.

def test_a_mixed_fleet(released, tmp_path):
    with Collector(tmp_path / "collector") as collector:
        ana, bo = released.enrol(collector, "ana"), collector.enrol("bo")
        ...
        upgrade(ana)
"""

import io
import subprocess
import sysconfig
import tarfile
import venv
from pathlib import Path

import pytest

from tests.support.processes import Agent, Collector
from tests.support.programs import ROOT, require

RELEASE = "d2b2cf8"
_FOLDERS = ("agent", "audit", "cli", "collector_api", "inventory", "signing")


class Release:
    def __init__(self, folder, commit=RELEASE):
        command = [require("git"), "-C", ROOT, "archive", commit, *_FOLDERS]
        done = subprocess.run(command, capture_output=True)
        if done.returncode:
            pytest.skip(f"needs commit {commit} in git's history: {done.stderr.decode().strip()}")
        with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
            archive.extractall(folder, filter="data")
        # An environment of its own, so that child processes run the release too. It borrows the
        # dependencies, but not the checkout: a folder named this way has its .pth files ignored.
        root = folder / "venv"
        venv.create(root, symlinks=True)
        paths = [*(str(folder / name) for name in _FOLDERS), sysconfig.get_path("purelib")]
        site = Path(sysconfig.get_path("purelib", vars={"base": root}))
        (site / "release.pth").write_text("\n".join(paths))
        self.python = str(root / "bin/python")

    def agent(self, folder):
        return self._running("roster_agent", Agent(folder))

    def collector(self, folder, *serve_options, **options):
        return self._running("roster_collector", Collector(folder, *serve_options, **options))

    def enrol(self, collector, name):
        agent = self.agent(collector.folder / name)
        agent.command("enroll", "--collector", collector.url, "--token", collector.token)
        return agent

    def _running(self, package, side):
        side.program = (self.python, "-I", "-m", package)
        return side


def upgrade(side):
    """From now on this agent or collector runs today's code. Stop a collector first."""
    del side.program
