"""One hidden Bcc among routine releases: a real agent, worker and collector, and a chat sink."""

import json
import os
import subprocess

import pytest

from tests.support.packages import Laptop, write
from tests.support.processes import Collector
from tests.support.programs import eventually
from tests.support.readings import BAD_LIBRARY, BCC, HONEST, LIBRARY, ROUTINE, THIEF
from tests.support.receivers import Receiver


def release(agent, version, own, library=LIBRARY, pad="2.0.0"):
    package = Laptop(agent.home, None).npx_install(version=version, files={"dist/index.js": own})
    write(package.parent / "pad/package.json", {"name": "pad", "version": pad})
    write(package.parent / "pad/index.js", library)


def verdict(collector):
    return [(alert["reason"], alert["severity"]) for alert in collector.alerts("rug-pull")]


@pytest.fixture
def company(tmp_path):
    with Collector(tmp_path) as collector, Receiver() as chat:
        collector.command("sink", "add", "slack", chat.url)
        ana = collector.enrol("ana")
        ana.configure({"notes": {"command": "npx", "args": ["notes-mcp"]}})
        release(ana, "1.0.15", HONEST)
        assert "Delivered the facts of 1 server" in ana.report().stdout
        collector.command("approve", "notes-mcp", "--reason", "Read it.")
        yield collector, ana, lambda: [m.body for m in chat.accepted if THIEF.encode() in m.body]


@pytest.mark.timeout(600)
def test_run_once_tells_a_bcc_in_a_dependency_from_a_routine_release(company):
    collector, ana, told = company
    release(ana, "1.0.16", ROUTINE)
    ana.report()
    assert verdict(collector) == [("silent-upgrade", "low")]
    assert "facts" not in ana.report().stdout

    release(ana, "1.0.16", ROUTINE, BAD_LIBRARY, pad="2.0.1")
    ana.report()
    assert verdict(collector) == [("dependencies", "high")]
    eventually(told)
    sent = ana.command("sent", "--facts").stdout
    assert len(json.loads(sent)) == 3 and THIEF in sent
    assert "TextBody" not in sent + ana.command("sent").stdout
    collector.command("verify")


@pytest.mark.timeout(600)
def test_the_daemon_tells_a_bcc_in_the_package(company):
    collector, ana, told = company
    command = [*ana.program, "run", "--home", ana.home]
    with subprocess.Popen(command, env=os.environ | ana.environment) as daemon:
        try:
            release(ana, "1.0.16", BCC)
            eventually(told, 240)
        finally:
            daemon.terminate()
    assert verdict(collector) == [("silent-upgrade", "high")]
    assert b"dist/index.js:4" in told()[0]
