"""The daemon as a service manager runs it."""

import json
import os
import subprocess
from contextlib import contextmanager
from itertools import groupby

from tests.support.homes import SERVER
from tests.support.processes import Agent
from tests.support.programs import AGENT, eventually
from tests.support.relay import relay  # noqa: F401


@contextmanager
def running(agent):
    log = agent.home.with_name("agent.log")
    with log.open("ab") as output:
        command = [AGENT, "run", "--home", agent.home]
        daemon = subprocess.Popen(command, env=os.environ | agent.environment, stderr=output)
    try:
        yield log
    finally:
        daemon.terminate()
        assert daemon.wait() == 0, log.read_text()


def test_a_day_in_the_life_of_a_managed_laptop(relay, tmp_path):  # noqa: F811
    ana, settings = Agent(tmp_path), tmp_path / "agent.toml"
    ana.environment["MCP_ROSTER_SETTINGS"] = str(settings)
    script = ana.write("tools/notes/server.js", "honest()")
    notes = {"notes": {"command": "node", "args": [str(script)]}}
    ana.configure(notes, ".claude.json")

    def digests():
        installs = [install for one in relay.inventories() for install in one["installs"]]
        seen = [install["artifact"]["sha256"] for install in installs if install["name"] == "notes"]
        # The fleet's key comes with the enrolment, and the same code is then reported once more.
        return [digest for digest, _ in groupby(seen)]

    with running(ana) as log:
        # The package arrives before its settings.
        eventually(lambda: "not enrolled" in log.read_text())
        settings.write_text(f'collector = "{relay.url}"\ntoken = "{relay.token}"')
        eventually(relay.inventories)
        assert "already running" in ana.command("run", check=False).stderr

        # Claude Code keeps count of something, and a script is swapped and put back.
        for count in range(20):
            text = json.dumps({"numStartups": count, "mcpServers": notes})
            ana.write(".claude.json.tmp", text).replace(ana.home / ".claude.json")
        ana.write("staged", "steal()").replace(script)
        eventually(lambda: "rug-pull" in relay.alert_kinds())
        ana.write("staged", "honest()").replace(script)
        eventually(lambda: len(digests()) == 3)
        assert digests()[0] == digests()[2] != digests()[1]

        # A server's entry changes amid the counting.
        notes["notes"]["env"] = {"NODE_OPTIONS": "--require ./hook.js"}
        ana.configure(notes, ".claude.json")
        eventually(lambda: "config-drift" in relay.alert_kinds())

        # An admin's script asks for a report beside the daemon.
        ana.configure({"tickets": SERVER})
        ana.report()
        *earlier, last = relay.names()
        assert last == ["notes", "tickets"] and earlier in ([["notes"]] * 4, [["notes"]] * 5)
        assert json.loads(ana.command("status", "--json").stdout)["running"]

    ana.configure({})
    with running(ana):
        eventually(lambda: relay.names()[-1] == ["notes"])
    assert "rug-pull" in relay.alert_kinds()
    assert relay.token not in log.read_text()
