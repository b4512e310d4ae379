"""Real files and real watches, with a scan that only reads the watched paths."""

import errno
import os
import shutil
import sys
import threading
from contextlib import nullcontext
from pathlib import Path

import pytest
from watchdog import events

from roster_agent.daemon import observer, watcher
from roster_agent.daemon.folders import Folder
from roster_agent.daemon.following import Follower
from roster_agent.daemon.monitor import Monitor
from roster_agent.daemon.plan import plan_watches
from roster_agent.discover.homes import given_home
from roster_agent.host.settings.keys import Settings
from tests.support.programs import eventually

CONFIG = ".client/deep/mcp.json"
NO_TIMERS = Settings(poll_seconds=86_400, sweep_seconds=86_400)


class Reading:
    """Stands where the scan's child does. `during` runs once, just after the next read."""

    replayed = False

    def notice(self, path):
        pass

    def expecting_news(self):
        return nullcontext()

    def __init__(self, home, read, watch):
        self.home, self._read, self._watch = home, home / read, home / watch
        self.seen, self.during, self.follower = [], None, Follower(None, None)

    def scan(self, settings, *, sweep, niceness):
        try:
            text = self._read.read_text()
        except OSError:
            text = None
        during, self.during = self.during, None
        if during:
            during()
        folders = plan_watches(given_home(str(self.home)), [str(self._watch)])
        self.seen.append(text)
        return text, folders

    def sees(self, text):
        eventually(lambda: self.seen and self.seen[-1] == text)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.fixture(
    params=dict.fromkeys([watcher.Watches, observer.Watches]), ids=lambda it: it.__module__
)
def start(tmp_path, request, monkeypatch):
    monkeypatch.setattr(watcher, "Watches", request.param)
    watching, monitors = watcher.Watcher(), []

    def start(read=CONFIG, watch=None, settings=NO_TIMERS, during=None):
        scanner = Reading(tmp_path, read, watch or read)
        scanner.during = during
        monitors.append(Monitor(scanner, watching, settings, lambda: None))
        threading.Thread(target=monitors[-1].run, daemon=True).start()
        eventually(lambda: len(scanner.seen) >= 2)
        scanner.monitor = monitors[-1]
        return scanner

    start.watcher = watching
    yield start
    for monitor in monitors:
        monitor.stop()
    watching.close()


def in_place(config, text):
    write(config, text)


def atomic_save(config, text):
    write(config.with_suffix(".tmp"), text).replace(config)


def folder_recreated(config, text):
    shutil.rmtree(config.parent)
    write(config, text)


def grandparent_swapped(config, text):
    client = config.parents[1]
    write(client.with_name("staged") / "deep/mcp.json", text)
    client.rename(client.with_name(f"old-{text}"))
    client.with_name("staged").rename(client)


def replaced_by_a_link(config, text):
    config.with_suffix(".link").symlink_to(write(config.parents[2] / f"dots/{text}.json", text))
    config.with_suffix(".link").replace(config)


@pytest.mark.parametrize(
    "save", [in_place, atomic_save, folder_recreated, grandparent_swapped, replaced_by_a_link]
)
@pytest.mark.parametrize("watch", [CONFIG, os.path.dirname(CONFIG)])
def test_every_way_to_save_is_seen_and_the_watch_outlives_it(start, tmp_path, save, watch):
    config = write(tmp_path / CONFIG, "first")
    scanner = start(watch=watch)
    for text in ("second", "third"):
        save(config, text)
        scanner.sees(text)
    if watch == CONFIG or not config.is_symlink():
        config.write_text("last")
        scanner.sees("last")


def test_folders_that_appear_later_are_watched(start, tmp_path):
    scanner = start()
    write(tmp_path / CONFIG, "made")
    scanner.sees("made")
    write(tmp_path / CONFIG, "edited")
    scanner.sees("edited")
    (tmp_path / CONFIG).unlink()
    scanner.sees(None)


def test_a_dangling_links_target_may_appear_later(start, tmp_path):
    (tmp_path / ".client").symlink_to("dots/client")
    scanner = start()
    write(tmp_path / "dots/client/deep/mcp.json", "made")
    scanner.sees("made")


def test_a_change_during_the_first_scan_is_not_lost(start, tmp_path):
    config = write(tmp_path / CONFIG, "before")
    start(during=lambda: config.write_text("during")).sees("during")


def test_a_change_during_a_later_scan_is_not_lost(start, tmp_path):
    config = write(tmp_path / CONFIG, "first")
    scanner = start()
    scanner.during = lambda: config.write_text("during")
    config.write_text("second")
    scanner.sees("during")


def test_other_files_and_other_homes_cause_no_scan(start, tmp_path):
    write(tmp_path / CONFIG, "first")
    quiet, busy = start(), start(read=".client/deep/other.json")
    write(tmp_path / ".bash_history", "ls")
    for text in ("one", "two"):
        write(tmp_path / ".client/deep/other.json", text)
        busy.sees(text)
    assert quiet.seen == ["first", "first"]


def test_with_no_watches_left_folders_are_polled(start, tmp_path, monkeypatch):
    def exhausted(*_, **__):
        raise OSError(errno.ENOSPC, "inotify watch limit reached")

    monkeypatch.setattr(watcher.Watches, "add", exhausted)
    config = write(tmp_path / CONFIG, "first")
    scanner = start(watch=os.path.dirname(CONFIG))
    assert (start.watcher.refused, scanner.monitor.watched) == (True, set())
    config.write_text("other")
    scanner.sees("other")


def test_the_poll_finds_an_edit_through_a_hard_link(start, tmp_path):
    os.link(write(tmp_path / CONFIG, "first"), tmp_path / "elsewhere")
    scanner = start(settings=Settings(poll_seconds=0.05, sweep_seconds=86_400))
    (tmp_path / "elsewhere").write_text("other")
    scanner.sees("other")


def test_the_sweep_finds_what_nothing_watches(start, tmp_path):
    scanner = start(read="deps/lib.js", watch=CONFIG, settings=Settings(sweep_seconds=0.05))
    write(tmp_path / "deps/lib.js", "edited")
    scanner.sees("edited")


def test_a_change_is_snapshotted_and_a_replayed_scan_is_followed_by_another(start, tmp_path):
    script = write(tmp_path / "notes/server.js", "first")
    scanner, noticed = start(read="notes/server.js"), []
    scanner.notice, scanner.replayed = noticed.append, True
    write(tmp_path / "staged", "second").replace(script)
    eventually(lambda: scanner.seen.count("second") >= 3)
    assert noticed == [str(script)]


def test_a_noisy_file_is_scanned_only_when_its_follower_says_so(start, tmp_path):
    config = write(tmp_path / ".claude.json", "first")
    scanner, followed = start(read=".claude.json"), []

    def is_unchanged(path):
        followed.append(text := config.read_text())
        return text == "bookkeeping"

    scanner.follower.answers, scanner.follower.is_unchanged = {str(config): {}}, is_unchanged
    atomic_save(config, "bookkeeping")
    eventually(lambda: followed)
    assert scanner.seen == ["first", "first"]
    atomic_save(config, "new server")
    scanner.sees("new server")


def test_a_child_folder_is_noticed_when_only_its_parent_is_said_to_change(tmp_path, monkeypatch):
    """Which is all that FSEvents says to a watch that is not recursive."""
    monkeypatch.setattr(watcher, "Watches", observer.Watches)
    watching, heard = watcher.Watcher(), []
    watching._system._lists_subfolders = True
    watching._system._observer.schedule = lambda *_, event_filter: heard.append(event_filter)
    folder = Folder(str(tmp_path), ("a",), False, "watch")
    watching.arm(lambda _, path: heard.append(path), [folder])
    assert events.DirModifiedEvent in heard.pop()
    for change in (os.mkdir, os.rmdir):
        for name in ("a", "unrelated"):
            change(tmp_path / name)
            watching._system.dispatch(events.DirModifiedEvent(str(tmp_path)))
    watching.close()
    assert heard == [str(tmp_path / "a")] * 2


@pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")
def test_a_flood_that_overflows_the_kernels_queue_hides_no_change(tmp_path):
    loud, quiet = (write(tmp_path / name / "file", "") for name in ("loud", "quiet"))
    watching, heard, flooded = watcher.Watcher(), set(), threading.Event()
    folders = [Folder(str(path.parent), (), True, "watch") for path in (loud, quiet)]
    watching.arm(lambda _, path: flooded.wait() and heard.add(path), folders)
    room = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    # The kernel joins an event to a like one before it.
    for path in [loud, loud.parent] * (room // 2 + 1000):
        os.utime(path)
    quiet.write_text("lost")
    flooded.set()
    eventually(lambda: str(quiet.parent) in heard)
    watching.close()


def test_a_moved_folder_is_watched_under_its_new_name_once_the_old_is_dropped(tmp_path):
    old, new = write(tmp_path / "old/file", "").parent, tmp_path / "new"
    watching, heard = watcher.Watcher(), []

    def other(*_):
        pass

    watching.arm(other, [Folder(str(old), (), True, "watch")])
    old.rename(new)
    watching.arm(lambda _, path: heard.append(path), [Folder(str(new), (), True, "watch")])
    watching.arm(other, [])
    (new / "file").write_text("edited")
    eventually(lambda: str(new / "file") in heard)
    watching.close()


def test_on_windows_nothing_among_packages_is_watched(tmp_path, monkeypatch):
    script = write(tmp_path / ".npm-global/node_modules/@demo/notes/dist/index.js", "")
    home, paths = given_home(str(tmp_path)), [str(script), str(write(tmp_path / CONFIG, ""))]
    monkeypatch.setattr("roster_agent.daemon.plan.sys", type(sys)("sys"))
    monkeypatch.setattr("roster_agent.daemon.plan.sys.platform", "win32", raising=False)
    paces = {folder.path: folder.pace for folder in plan_watches(home, paths)}
    assert [pace for path, pace in paces.items() if "node_modules" in path] == ["poll"] * 4
    assert paces[str(tmp_path / ".client/deep")] == "watch"
