"""A real collector process, and real agents on scratch homes.

with Collector(tmp_path / "collector") as collector:
    ana = collector.enrol("ana")
    ana.configure({"notes": {"command": "npx", "args": ["example-notes-mcp"]}})
    ana.report()
    assert collector.kinds() == {"new", "unpinned", "ownerless"}
"""

import json
import os
import re
import subprocess
from pathlib import Path

import httpx

from tests.support.programs import AGENT, COLLECTOR, eventually, free_port


def _run(command, environment, check):
    done = subprocess.run(
        list(map(str, command)), env=os.environ | environment, capture_output=True, text=True
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


class Collector:
    program = (COLLECTOR,)

    def __init__(self, folder, *serve_options, scheme="http", verify=True, environment=None):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"{scheme}://127.0.0.1:{self.port}"
        self.environment = {"MCP_ROSTER_DATA_DIR": str(self.folder / "data")} | (environment or {})
        self.log = self.folder / "serve.log"
        self.process = None
        self._options, self._verify, self._token = serve_options, verify, None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        command = [*self.program, "serve", "--port", str(self.port), *map(str, self._options)]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                command, env=os.environ | self.environment, stdout=log, stderr=log
            )
        with httpx.Client(verify=self._verify, trust_env=False) as client:
            eventually(lambda: self._ready(client))

    def stop(self):
        self.process.terminate()
        return self.process.wait()

    def command(self, *arguments, check=True):
        return _run([*self.program, *arguments], self.environment, check)

    def listing(self, name):
        return json.loads(self.command(name, "--json").stdout)

    def alerts(self, kind=None):
        return [alert for alert in self.listing("alerts") if kind in (None, alert["kind"])]

    def kinds(self):
        return {alert["kind"] for alert in self.alerts()}

    @property
    def token(self):
        self._token = self._token or self.command("token", "create").stdout.strip()
        return self._token

    def enrol(self, name, *options):
        agent = Agent(self.folder / name)
        agent.command("enroll", "--collector", self.url, "--token", self.token, *options)
        return agent

    def _ready(self, client):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return client.get(f"{self.url}/healthz").status_code == 200
        except httpx.TransportError:
            return False


class Agent:
    program = (AGENT,)

    def __init__(self, folder):
        self.home, self.state = Path(folder) / "home", Path(folder) / "state"
        self.home.mkdir(parents=True, exist_ok=True)
        self.environment = {"MCP_ROSTER_STATE_DIR": str(self.state)}

    def command(self, *arguments, check=True):
        return _run([*self.program, *arguments], self.environment, check)

    def write(self, relative, text):
        path = self.home / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def configure(self, servers, relative=".cursor/mcp.json"):
        return self.write(relative, json.dumps({"mcpServers": servers}))

    def report(self, check=True):
        once = ("run", "--once", "--home", self.home)
        # It gives up after some seconds, which a busy machine can use up.
        for _ in range(4 if check else 0):
            done = self.command(*once, check=False)
            if not re.search("did not (finish|answer)", done.stderr):
                assert done.returncode == 0, done.stdout + done.stderr
                return done
        return self.command(*once, check=check)
