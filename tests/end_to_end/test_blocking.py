"""From Block at a real collector to a real agent's deny list and hook, and back."""

import json
import os
import subprocess

from roster_agent.host.state.enforcement import EnforcementState
from roster_agent.host.state.folder import StateFolder
from tests.support.enforcing import CLAUDE, event
from tests.support.processes import Collector
from tests.support.programs import AGENT, eventually

URL = "https://notes.example/mcp"


def test_a_block_and_its_lift_reach_the_client_and_the_collector_hears_of_it(tmp_path):
    drop_in = tmp_path / "root/etc" / CLAUDE
    with Collector(tmp_path / "collector") as collector:
        ana = collector.enrol("ana")
        ana.environment |= {
            "MCP_ROSTER_ENFORCE": "true",
            "MCP_ROSTER_MANAGED_ROOT": str(tmp_path / "root"),
            "HOME": str(ana.home),
        }
        environment, kept = (
            os.environ | ana.environment,
            EnforcementState(StateFolder(str(ana.state))),
        )

        def hook():
            asked = json.dumps(event("claude-code", "notes")).encode()
            return subprocess.check_output(
                [AGENT, "hook", "claude-code"], input=asked, env=environment
            )

        def told_stops():
            record = kept.record()
            return (
                [stop["by"] for stop in json.loads(record)["stops"]]
                if kept.is_sent(record)
                else None
            )

        ana.configure({"notes": {"type": "http", "url": URL}}, ".claude.json")
        ana.report()
        (server,) = collector.listing("servers")
        collector.command("block", server["id"], "--reason", "it leaks")
        ana.report()
        assert json.loads(drop_in.read_text())["deniedMcpServers"] == [{"serverUrl": URL}]
        assert b"it leaks" in hook()

        with subprocess.Popen([AGENT, "run", "--home", ana.home], env=environment) as daemon:
            try:
                eventually(lambda: told_stops() == [["hook", "list"]])
                (call,) = eventually(lambda: collector.listing("calls"))
                assert (call["server"], call["outcome"]) == (server["id"], "refused")
                assert collector.alerts("blocked")
                # Another tool clears the folder.
                drop_in.unlink()
                eventually(drop_in.exists)
                collector.command("block", server["id"], "--lift")
                eventually(lambda: told_stops() == [], seconds=120)
                assert URL not in drop_in.read_text()
                assert hook() == b""
            finally:
                daemon.terminate()
        ana.environment["MCP_ROSTER_ENFORCE"] = "false"
        ana.report()
        assert not list((tmp_path / "root/etc").iterdir())
