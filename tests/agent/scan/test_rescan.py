"""A scan after a change skips what has not changed, and finds what a full scan does."""

import json
import random
import shutil

import pytest

from roster_agent.discover import last_walk
from roster_agent.discover.homes import given_home
from roster_agent.fingerprint import memory
from roster_agent.host.settings.keys import Settings
from roster_agent.scan import scan_home
from tests.support.packages import Laptop, link


class Day(Laptop):
    def __init__(self, folder, seed=0):
        super().__init__(folder / "home", folder)
        self.chance, self.project = random.Random(seed), self.home / "work/app"
        self.package, self.site = self.npx_install(), self.uvx_install()
        for name in ("npx", "uvx", "node"):
            self.write(f".local/bin/{name}", "#!/bin/sh\n", 0o755)
        for name in ("one", "two"):
            self.write(f"{name}/index.js", "require('./lib.js')")
            self.write(f"{name}/lib.js", name)
        link(self.home / "current", "one")
        self.write("work/app/.mcp.json", {"mcpServers": {"far": {"url": "https://a.example"}}})
        self.configure()

    def configure(self, mode=0):
        lines = ["npx notes-mcp", "uvx notes-mcp"]
        lines += [f"node {self.home}/{name}/index.js" for name in ("one", "two", "current")]
        # Twice, since two entries share the work behind them.
        servers = {
            f"s{n}": {"command": line.split()[0], "args": line.split()[1:]}
            for n, line in enumerate(lines * 2)
        }
        servers["s2"]["env"] = {"MODE": str(mode)}
        self.write(".cursor/mcp.json", {"mcpServers": servers})

    def move_project(self, number):
        self.project = self.project.rename(self.project.with_name(f"app{number}"))

    def change(self, number):
        text, name = f"// {number}\n", self.chance.choice(["one", "two"])
        far = {"mcpServers": {"far": {"url": f"https://a{number}.example"}}}
        self.chance.choice(
            [
                lambda: self.configure(number),
                lambda: self.write(f"{name}/lib.js", text),
                lambda: (self.home / name / "lib.js").unlink(missing_ok=True),
                lambda: self.write(f"{name}/package.json", {"version": f"1.{number}.0"}),
                lambda: link(self.home / "current", name),
                lambda: self.write(".local/bin/node", f"#!/bin/sh\n{text}", 0o755),
                lambda: self.write(self.package / f"dist/{name}/more.js", text),
                lambda: self.write(self.site / "notes_mcp/__init__.py", text),
                lambda: self.npx_install(version=f"1.{number}.0"),
                lambda: shutil.rmtree(self.home / ".npm/_npx", ignore_errors=True),
                lambda: self.uvx_install(f"1.{number}.0", f"env{number}"),
                lambda: self.write(self.project / ".mcp.json", json.dumps(far)),
                lambda: self.move_project(number),
            ]
        )()

    def scan(self, cache, **how):
        home, folder = given_home(str(self.home), "linux"), str(self.cache / cache)
        return scan_home(home, key=b"k", cache_dir=folder, settings=Settings(), **how)


@pytest.fixture(autouse=True)
def quiet_at_once(monkeypatch):
    monkeypatch.setattr(memory, "QUIET_SECONDS", 0.02)


@pytest.mark.parametrize("seed", range(3))
def test_a_rescan_equals_a_full_scan(tmp_path, seed):
    day, skipped = Day(tmp_path, seed), 0
    for number in range(25):
        quick, full = day.scan("quick", sweep=number == 0, remember=True), day.scan("full")
        assert quick.installs == full.installs, number
        assert (quick.problems, quick.gaps) == (full.problems, full.gaps)
        skipped += len(full.seen) - len(quick.seen)
        day.change(number)
    assert skipped


def test_a_change_costs_no_walk_and_no_other_server(tmp_path, monkeypatch):
    day = Day(tmp_path)
    monkeypatch.setattr(memory, "QUIET_SECONDS", -1)
    before = day.scan("cache", remember=True)
    monkeypatch.setattr(last_walk, "walk", None)
    day.write("two/lib.js", "edited")
    after = day.scan("cache", sweep=False, remember=True)
    assert [each.entry.name for each in after.seen] == ["s3", "s8"]
    assert (len(after.installs), after.gaps) == (11, before.gaps)
    assert after.watch == before.watch


def test_what_a_sweep_finds_is_not_forgotten_by_the_next_rescan(tmp_path, monkeypatch):
    day = Day(tmp_path)
    monkeypatch.setattr(memory, "QUIET_SECONDS", -1)
    before = day.scan("cache", remember=True)
    day.write(day.package.parent / "pad/index.js", "edited")
    day.write("work/new/.mcp.json", {"mcpServers": {"new": {"url": "https://b.example"}}})
    swept = day.scan("cache", remember=True)
    assert swept.installs[0] != before.installs[0] and len(swept.installs) == 12
    assert day.scan("cache", sweep=False, remember=True).installs == swept.installs


def test_a_file_planted_in_a_folder_of_folders_is_watched_for_and_found(tmp_path, monkeypatch):
    day = Day(tmp_path)
    monkeypatch.setattr(memory, "QUIET_SECONDS", -1)
    day.write(day.package / "parts/mail/index.js", "honest")
    before = day.scan("cache", remember=True)
    day.write(day.package / "parts/mail.js", "planted")
    after = day.scan("cache", sweep=False, remember=True)
    assert after.installs[0].artifact.sha256 != before.installs[0].artifact.sha256
    assert str(day.package / "parts") in before.watch
