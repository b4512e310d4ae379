"""A repeat scan passes over the folders that held nothing, and must miss nothing by it."""

import os

import pytest

from roster_agent.discover import walk
from roster_agent.host.files.reader import Reader
from roster_agent.host.settings.keys import Settings
from roster_agent.scan import scan_home
from tests.support.homes import ScratchHome, servers


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setattr(walk, "SETTLING_SECONDS", 0)
    home = ScratchHome(tmp_path / "home")
    home.write("code/shop/src/tool.json", servers("custom"))
    assert names(home) == []
    return home


def names(home, **settings):
    cache = str(home.path.parent / "cache")
    scan = scan_home(home.home, key=b"k", cache_dir=cache, settings=Settings(**settings))
    return [install.name for install in scan.installs]


def test_an_unchanged_dead_end_is_not_listed_again(home, monkeypatch):
    listed, list_names = [], Reader.list_names
    monkeypatch.setattr(
        Reader, "list_names", lambda self, path: listed.append(path) or list_names(self, path)
    )
    names(home)
    names(home)
    assert str(home.path / "code/shop") in listed
    assert str(home.path / "code/shop/src") not in listed


@pytest.mark.parametrize("path", [".mcp.json", ".cursor/mcp.json", "deeper/.mcp.json"])
def test_a_new_config_is_found_though_the_folders_time_is_set_back(home, path):
    folder = home.path / "code/shop/src"
    before = folder.stat()
    home.write(folder / path, servers("new"))
    while folder.stat().st_ctime_ns == before.st_ctime_ns:  # what SETTLING_SECONDS waits out
        folder.touch()
    os.utime(folder, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert names(home) == names(home) == ["new"]


def test_a_client_that_an_admin_adds_is_looked_for_everywhere(home):
    assert names(home, clients=({"id": "tool", "project": "tool.json"},)) == ["custom"]
