"""Run the real wrapper on a scratch home, and talk to it."""

import json
import os
import subprocess
import sys
from pathlib import Path

from roster_agent.host.call_log.places import CALLS_FOLDER
from tests.support.programs import AGENT

# Outside the virtual environment, all of which the fingerprint would read.
PLAIN_SERVER = [os.path.realpath(sys.executable), str(Path(__file__).with_name("plain_server.py"))]
HELLO = {"id": "hello", "method": "initialize", "params": {"clientInfo": {"name": "Editor"}}}
LIST = {"id": "list", "method": "tools/list"}


def call(number, tool="read", **params):
    return {
        "jsonrpc": "2.0",
        "id": number,
        "method": "tools/call",
        "params": {"name": tool, **params},
    }


def as_lines(*messages):
    texts = (m if isinstance(m, bytes) else json.dumps(m).encode() for m in messages)
    return b"".join(text + b"\n" for text in texts)


class Wrapper:
    def __init__(self, home, **environment):
        self.home, self.received_file = Path(home), Path(home, "received")
        self.home.mkdir(parents=True, exist_ok=True)
        self.environment = {"HOME": str(home), "RECEIVED": str(self.received_file), **environment}

    def start(self, *options, server=PLAIN_SERVER, **environment):
        return subprocess.Popen(
            [AGENT, "wrap", *map(str, options), "--", *server],
            env=os.environ | self.environment | environment,
            cwd=self.home,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def run(self, *messages, options=(), **how):
        """Send all at once, and return the finished process's answers by id."""
        process = self.start(*options, **how)
        self.stdout, self.stderr = process.communicate(as_lines(*messages))
        self.status = process.returncode
        values = map(json.loads, self.stdout.splitlines())
        return {a["id"]: a for v in values for a in (v if isinstance(v, list) else [v])}

    def received(self):
        return self.received_file.read_text().splitlines()

    def log_files(self):
        return sorted((self.home / CALLS_FOLDER).glob("*.jsonl"))

    def entries(self):
        lines = (line for path in self.log_files() for line in path.read_text().splitlines())
        return [json.loads(line)["entry"] for line in lines]

    def calls(self):
        return [entry["call"] for entry in self.entries()]


def ask(process, message):
    process.stdin.write(as_lines(message))
    process.stdin.flush()
    return json.loads(process.stdout.readline())


def reason(answer):
    return answer["error"]["data"]["reason"] if "error" in answer else None
