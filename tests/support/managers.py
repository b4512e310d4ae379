"""The homes that .ci/managers.py fills: one server's version, installed by each real manager."""

from contextlib import closing

from roster_agent.discover.homes import given_home
from roster_agent.host.settings.keys import Settings
from roster_agent.scan import scan_home
from roster_collector.store.database import database_url
from tests.support.fleet import Fleet
from tests.support.packages import warm_home

_NPM = ("npm10", "npm11", "npm12", "pnpm10", "pnpm12", "pnpm10-hoisted", "pnpm12-hoisted")
NATIVE = tuple(f"by-{name}" for name in (*_NPM, "bun", "yarn", "uv", "pipx", "pip"))
VERSIONS = {"2026.8.31", "2026.10.19"}


def scanned(name, cache, platform=None):
    home = given_home(str(warm_home(name)), platform)
    (install,) = scan_home(home, key=b"k" * 32, cache_dir=str(cache), settings=Settings()).installs
    return install


def assert_one_digest_and_no_alert(installs):
    """`installs` has each laptop's one install, by the name of its home."""
    unread = {name: each.gaps for name, each in installs.items() if not each.artifact}
    assert not unread, unread
    code = {name: each.artifact for name, each in installs.items()}
    assert not any(each.modified_files for each in code.values()), code
    builds = {name: (each.version, each.platform_tag, each.sha256) for name, each in code.items()}
    assert sorted(build[0] for build in set(builds.values())) == sorted(VERSIONS), builds

    fleet = Fleet(database_url())
    with closing(fleet.database):
        for name, install in installs.items():
            fleet.enrol(name).report(install)
        # Each waits for its first review, and for nothing else.
        assert fleet.kinds() == {"new", "ownerless"}, fleet.alerts()
        for server in fleet.servers():
            fleet.own(server["id"])
            fleet.approve(server["id"])
        assert not fleet.alerts(), fleet.alerts()
