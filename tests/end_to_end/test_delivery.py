"""Real agent and collector processes, stopped and killed."""

import json
import os
import random
import socket
import subprocess
import time
from contextlib import suppress

import psutil

from roster_agent.daemon import once
from roster_agent.discover.homes import given_home
from roster_agent.host.settings.keys import Settings
from roster_agent.host.state.folder import StateFolder, open_state
from roster_agent.host.state.spool import Spool
from tests.support.homes import SERVER
from tests.support.processes import Collector
from tests.support.programs import AGENT, eventually


def test_nothing_is_lost_to_an_outage_or_to_agents_killed_at_any_moment(tmp_path):
    with Collector(tmp_path) as collector:
        ana = collector.enrol("ana")
        collector.stop()
        ana.configure({"passing": {"url": "https://passing.example.com/mcp"}})
        failed = ana.report(check=False)
        assert failed.returncode == 2
        status = json.loads(ana.command("status", "--json").stdout)
        assert status["waiting"] == 1
        assert "cannot be reached" in status["error"]

        collector.start()
        chance, spool = random.Random(7), Spool(StateFolder(str(ana.state)))
        for number in range(3):
            ana.configure({f"server-{number}": SERVER})
            before = spool.positions()[-1]
            command = [AGENT, "run", "--home", ana.home]
            daemon = psutil.Popen(
                command, env=os.environ | ana.environment, stderr=subprocess.DEVNULL
            )
            eventually(lambda before=before: spool.positions(after=before))
            time.sleep(chance.uniform(0, 0.6))
            for process in [*daemon.children(), daemon]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            daemon.wait()
        ana.report()

        names = {name for server in collector.listing("servers") for name in server["names"]}
        assert {"passing", "server-2"} <= names
        status = json.loads(ana.command("status", "--json").stdout)
        assert (status["waiting"], status["dropped"], status["running"]) == (0, 0, False)
        assert "device-cloned" not in collector.kinds()


def test_one_round_gives_up_on_a_collector_that_never_answers(tmp_path, monkeypatch):
    monkeypatch.setattr(once, "ROUND_SECONDS", 0)
    monkeypatch.setattr(once, "MIN_DELIVERY_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        settings = Settings(collector=f"http://127.0.0.1:{silent.getsockname()[1]}", token="any")
        outcome = once.run_once(open_state(), settings, given_home(str(tmp_path)))
    assert "check the network" in outcome.error
    assert Spool(open_state()).positions() == [1]
