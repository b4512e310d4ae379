"""Servers that split and merge, from the released agent to today's, with the wrappers of both."""

import os
import subprocess

from tests.support.packages import link, npm_package
from tests.support.processes import Collector
from tests.support.released import upgrade


def furnish(laptop):
    package = npm_package(laptop.home / "lib")
    link(laptop.home / "bin/notes-mcp", package / "dist/index.js")
    servers = {
        "alpha": {"url": "https://gitmcp.io/acme/alpha"},
        "bravo": {"url": "https://gitmcp.io/acme/bravo"},
        "by-name": {"url": "http://localhost:8123/mcp"},
        "by-number": {"url": "http://127.0.0.1:8123/mcp"},
        "command": {"command": str(laptop.home / "bin/notes-mcp")},
        "file": {"command": "node", "args": [str(package / "dist/index.js")]},
    }
    laptop.configure(servers)
    laptop.report()
    return servers


def refusal(laptop):
    """What its wrapper says to the command, which is never started."""
    command = [*laptop.program, "wrap", "--", laptop.home / "bin/notes-mcp"]
    environment = os.environ | laptop.environment | {"HOME": str(laptop.home)}
    return subprocess.run(command, input="", env=environment, capture_output=True, text=True).stderr


def test_decisions_carry_over_in_a_mixed_fleet(released, tmp_path):
    with Collector(tmp_path / "collector") as collector:
        ana, bo = released.enrol(collector, "ana"), released.enrol(collector, "bo")
        servers, _ = furnish(ana), furnish(bo)
        old = [server["id"] for server in collector.listing("servers")]
        collector.command("own", *old, "lead@example.com")
        collector.command("approve", *old, "--reason", "Read the source.")
        ana.configure(servers | {"later": {"url": "https://gitmcp.io/acme/later"}})
        ana.report()
        assert not collector.alerts()

        upgrade(ana)
        ana.report()
        now = {server["id"]: server for server in collector.listing("servers")}
        assert [(a["kind"], now[a["server"]]["names"]) for a in collector.alerts()] == [
            ("new", ["later"])
        ]

        collector.command("block", "notes-mcp", "--reason", "No longer wanted.")
        collector.command("policy", "enforce", "--contact", "#security")
        for laptop in (ana, bo):
            laptop.report()
            assert "is blocked" in refusal(laptop)
        green = ana.command("check", servers["bravo"]["url"]).stdout
        assert (
            "unreviewed" not in green
            and "unreviewed" in ana.command("check", "https://gitmcp.io/acme/later").stdout
        )

        upgrade(bo)
        bo.report()
        statuses = sorted(server["status"] for server in collector.listing("servers"))
        assert statuses == ["approved", "approved", "approved", "blocked", "unreviewed"]
        collector.command("own", *old, "next@example.com")
        collector.command("verify")
