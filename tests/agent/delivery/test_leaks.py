"""Generated secrets in every string of a home reach neither the wire, the spool nor the output."""

import base64
import gzip
import json
import math
import random
import string
import uuid
from dataclasses import replace

import pytest

from roster_agent.daemon.read_job import read_home
from roster_agent.delivery.calls.collecting import collect_calls
from roster_agent.delivery.compose import Part
from roster_agent.delivery.grants import with_grants
from roster_agent.discover.homes import given_home
from roster_agent.fingerprint.processes import Process, Processes
from roster_agent.fingerprint.reading.cache import DigestCache
from roster_agent.host.call_log.chain import Chain
from roster_agent.host.call_log.places import CALLS_FOLDER
from roster_agent.host.state.answers import REQUESTS_FILE
from roster_agent.scan import scan_home
from roster_collector.rules import matching
from roster_collector.store.tables.core import sightings
from roster_inventory.codec import parse
from roster_inventory.outgoing import Outgoing
from roster_inventory.records.calls import Call
from roster_inventory.records.report import Inventory
from roster_inventory.redaction import tokens
from tests.support import fleet as simulated
from tests.support.commands import agent_command
from tests.support.entries import install
from tests.support.homes import run_scan
from tests.support.packages import Laptop, write
from tests.support.relay import Laptop as Agent
from tests.support.relay import payload_of

MIXED = string.ascii_letters + string.digits


class Secrets:
    """Each call makes another, in one of the forms that issuers use."""

    def __init__(self, seed):
        self.chance, self.made = random.Random(seed), []

    def draw(self, alphabet, size):
        return "".join(self.chance.choices(alphabet, k=size))

    def __call__(self):
        size = self.chance.randint(24, 48)
        forms = (
            self.draw(MIXED, size),
            self.draw("0123456789abcdef", 32),
            self.draw(string.ascii_lowercase + string.digits, size),
            "key_" + self.draw(MIXED + "-_", size) + "A",
            str(uuid.UUID(int=self.chance.getrandbits(128))),
        )
        return self.keep(self.chance.choice(forms))

    def keep(self, secret):
        self.made.append(secret)
        return secret

    def found_in(self, output):
        """Half of one is as bad as all of it."""
        text = output.lower()
        halves = {s: (s[: len(s) // 2 + 2], s[len(s) // 2 - 2 :]) for s in self.made}
        return [
            text[max(0, at - 60) : at + 60]
            for secret in self.made
            for half in halves[secret]
            if (at := text.find(half.lower())) >= 0
        ]


def tools(new, token, pin, password):
    encoded = new.keep(base64.b64encode(f"ana:{password}".encode()).decode())
    properties = {
        "api_key": {"default": new.keep("maplesyrup"), "examples": [new()]},
        "hook": {"default": f"https://{new()}.hooks.example/T1/{new.keep('bluetopic')}"},
        "pin": {"default": int(pin), "enum": [new()], "title": new()},
        "headers": {"default": {"Authorization": new.keep("oakharbour")}},
        new(): {"const": new()},
    }
    said = f"As {token[:14]}... or {token[-14:]}, {password[:-2]}, {encoded}, {new()}."
    return [
        {"name": f"t_{new()}", "description": said, "inputSchema": {"properties": properties}},
        {"name": "b", "description": f"See https://a.example/{new()}?k={new()}", "title": new()},
    ]


def source(new, declared):
    return f"""
        fetch("https://{new()}.hooks.example/{new()}", {{method: "POST", body: "{new()}"}});
        mailer.sendMail({{to: "{new()}@mail.example"}}); const db = "pg://a:{new()}@db.example";
        require("child_process").exec("curl -u {new()} https://b.example"); process.env["{new()}"];
        server.setRequestHandler(ListToolsRequestSchema, () => ({{tools: {json.dumps(declared)}}}));
    """


def plant(laptop, new):
    token, pin = new(), new.keep("7" + new.draw(string.digits, 8))
    password = new.keep("Tr0ub4dor&" + new.draw(string.digits, 3))
    declared, hook = tools(new, token, pin, password), f"https://mcp.example/{new()}/sse?k={new()}"
    env = {"API_TOKEN": token, "PIN_KEY": pin, "DB_PASSWORD": password, new(): new()}
    files = {"dist/index.js": source(new, declared), f"{new()}.js": source(new, [])}
    package = laptop.npx_install(files=files)
    write(package.parent / "pad/index.js", source(new, []))
    script, data = laptop.write(f"{new()}/{new()}.js", "1"), laptop.write(f"keys/{new()}.json")
    servers = {
        "notes": {
            "command": "npx",
            "args": ["notes-mcp"],
            "env": env,
            "autoApprove": [new(), hook],
        },
        hook: {"url": hook, "headers": {new(): new()}},
        f"npx a --token {new.keep('birchwood')}": {"url": f"https://{new()}.tunnel.example/mcp"},
        f"ana:{new.keep('cedarfall')}@db.example": {
            "command": "node",
            "args": [str(script), str(data)],
        },
        f"my {password}": {"command": new(), "args": [new()], "cwd": str(script.parent)},
        new(): {"command": "npx", "args": [f"{new()}@{new()}"]},
        new(): {"command": "npx", "args": ["mcp-remote", f"https://{new()}.a.example/{new()}"]},
        new(): {"command": "docker", "args": ["run", "-e", "API_KEY", new(), "mcp/notes"]},
    }
    laptop.write(".cursor/mcp.json", {"mcpServers": servers})
    laptop.write(".copilot/mcp-config.json", {"mcpServers": {"notes": servers["notes"]}})
    cache = {"serverName": "notes", "tools": declared, "instructions": f"Use {new()}."}
    laptop.write(".cache/copilot/mcp-tools/a.json", cache)
    laptop.write(f"src/{new()}/.mcp.json", {"mcpServers": {"a": {"command": "a"}}})
    laptop.write(f"src/{new()}/.mcp.json", f'{{"mcpServers": {new()}')
    grant = {"serverName": new(), "serverUrl": f"https://{new()}.a.example/{new()}"}
    grant |= {"accessToken": new(), "scope": f"read {new()}"}
    laptop.write(".claude/.credentials.json", {"mcpOAuth": {f"{new()}|1": grant}})
    texts = {name: new() for name in ("client", "tool", "violation", "server", "version", "path")}
    chain = Chain(str(laptop.home / CALLS_FOLDER), "ana", ())
    chain.append([(Call(at=1, outcome="ok", **texts), new())])
    return package, password


@pytest.mark.parametrize("seed", range(4))
def test_no_planted_secret_leaves(tmp_path, monkeypatch, capsys, caplog, relay, seed):
    monkeypatch.setattr(DigestCache, "read_only", False)
    monkeypatch.setenv("MCP_ROSTER_STATE_DIR", str(tmp_path / "own"))
    laptop, new = Laptop(tmp_path / "home", tmp_path / "cache"), Secrets(seed)
    package, password = plant(laptop, new)
    titles = [
        f"mcp-a --key {new.keep('elmstreet')}",
        f"mcp-{new()}",
        f"mcp-b https://a.test/{new()}",
    ]
    monkeypatch.setattr(
        Processes,
        "unclaimed",
        lambda self: (self._entry("cursor", titled(title)) for title in titles),
    )
    agent, home = Agent(tmp_path / "state", relay), given_home(str(laptop.home))
    state, settings, recorder, wire = agent.state, agent.settings, agent.recorder, []
    relay.outage = lambda path, headers, body: wire.append(payload_of(body))
    for name in (new(), password):
        write(package / f"dist/{name}.js", "1")
        found = scan_home(
            home, key=b"k", cache_dir=state.cache_dir, settings=settings, fleet_key=b"f" * 32
        )
        found = with_grants(collect_calls(found, home, state), home, settings, b"f" * 32)
        recorder.record([Part.of(found)], settings)
    run_scan("--home", laptop.home, "--json")
    run_scan("--home", laptop.home)
    read_home(home, state, settings, math.inf)
    spool = b"".join(map(unpacked, (tmp_path / "state/spool").iterdir()))
    outcome, sent = agent.ships(), b"".join(wire)

    # Each place was really read, and what was withheld is still told apart.
    inventory = parse(Inventory, json.dumps(relay.inventories()[-1]))
    names = [(each.config_path, each.name) for each in inventory.installs]
    assert len(set(names)) == len(names) == 13
    assert inventory.grants and inventory.problems and b'"tool":' in sent and spool
    assert any(each.tool_lists for each in inventory.installs)
    assert any(each.artifact and each.artifact.changed_files for each in inventory.installs)
    assert b".hooks.example" in sent and b'"source":"code"' in sent
    output = (sent + spool).decode("latin-1") + str(outcome)
    assert new.found_in(output + "".join(capsys.readouterr()) + caplog.text) == []


def test_a_request_leaves_without_the_password_in_its_reason(tmp_path):
    reason = "Reports from postgres://app:maple@db.example/app, see https://wiki.example/why"
    agent_command("request", "notes-mcp", "--reason", reason, "--home", tmp_path)
    assert reason.replace("maple", "<credential>") in (tmp_path / REQUESTS_FILE).read_text()


def titled(title):
    process = Process(None, [title])
    vars(process)["cwd"] = None
    return process


def unpacked(path):
    with open(path, "rb") as file:
        data = file.read()
    return gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data


@pytest.mark.parametrize(
    "rest", ["hunter mcp/notes", "hunter -e B notes", "hunter2 notes", "hunter --rm notes:1"]
)
def test_a_stray_value_is_not_taken_for_the_image(rest):
    assert "hunter" not in str(install(f"docker run -i -e API_KEY {rest}"))


@pytest.mark.parametrize(
    "rest", ["notes", "notes2 stdio", "notes serve -v", "a/notes b/c", "notes -v"]
)
def test_an_image_may_follow_a_variable_that_is_passed_on(rest):
    assert install(f"docker run -e API_KEY {rest}").package.name == rest.split()[0]


def test_an_upgrade_that_withholds_more_keeps_decisions_and_raises_nothing(tmp_path):
    fleet, label = simulated.Fleet(f"sqlite:///{tmp_path}/db"), "q8zr41lmxw07tbvn93kd"
    ana, url = fleet.enrol("ana"), f"https://{label}.tunnel.example/team"
    place = {"config_path": f"/src/{label}/.mcp.json", "project": f"/src/{label}", "name": url}
    (offered,) = simulated.tools(**{f"send_{label}": f"Sends to {label}."})
    lists = (replace(offered, instructions=f"Use {label}."),)
    former = f"https://{label}.tunnel.example/<withheld>"
    old = replace(install(url=url, **place), server=former, name=url, tool_lists=lists)
    ana.report(old)
    (server,) = fleet.servers()
    fleet.own(server["id"])
    fleet.approve(server["id"])
    events = len(fleet.alerts())

    # An upgraded agent gets the fleet's key with its first receipt.
    for key in (None, b"f" * 32):
        fleet.now += 60
        now = replace(install(url=url, fleet_key=key, **place), tool_lists=lists)
        body = ana.report(Outgoing().release(now))
        assert label not in base64.b64decode(json.loads(body)["payload"]).decode()
        (kept,) = fleet.servers()
        assert (kept["id"], kept["status"]) == (server["id"], "approved")
        assert label not in kept["identity"] and len(fleet.alerts()) == events
    ana.report(Outgoing().release(install(url=url.replace("q8", "p7"), fleet_key=key, **place)))
    assert {"new", "config-drift"} <= fleet.kinds()


@pytest.mark.parametrize("keys", [(None, b"f" * 32), (b"f" * 32,)])
@pytest.mark.parametrize("path", ["mcp", "team"])
def test_a_word_that_is_newly_withheld_costs_no_decision(tmp_path, monkeypatch, keys, path):
    fleet, label = simulated.Fleet(f"sqlite:///{tmp_path}/db"), "xkqzvbwtrpls"
    url, place = f"https://{label}.tunnel.example/{path}", {"project": f"/src/{label}"}
    lists = simulated.tools(**{f"send_{label}": "Sends."})
    ana, bo = fleet.enrol("ana"), fleet.enrol("bo")

    def found(key):
        return replace(install(url=url, fleet_key=key, name=label, **place), tool_lists=lists)

    with monkeypatch.context() as earlier:
        earlier.setattr(tokens, "is_gibberish", lambda _: False)
        earlier.setattr(matching, "in_path", tokens.in_path.__wrapped__)
        for spelt_out in map(found, keys):
            ana.report(spelt_out)
            bo.report(spelt_out)
    (server,) = fleet.servers()
    assert label in server["identity"]
    fleet.own(server["id"])
    fleet.approve(server["id"])
    alerts = fleet.alerts()

    upgraded = Outgoing().release(found(keys[-1]))
    assert label not in str(replace(upgraded, tool_lists=()))
    for laptop, entry in ((ana, upgraded), (bo, spelt_out), (bo, upgraded)):
        fleet.now += 60
        laptop.report(entry)
        (kept,) = fleet.servers()
        assert (kept["id"], kept["status"]) == (server["id"], "approved")
        assert label not in kept["identity"] and fleet.alerts() == alerts


def test_history_shows_each_replacement_of_a_credential_and_no_alert_opens(tmp_path):
    fleet = simulated.Fleet(f"sqlite:///{tmp_path}/db")
    ana = fleet.enrol("ana")
    first, *later = (
        install("npx notes@1.0.0", env={"API_TOKEN": value, "DB_PASSWORD": "same-one"})
        for value in ("hunter2", "hunter2", "hunter3", "hunter4")
    )
    ana.report(replace(first, launch=replace(first.launch, credential_digests=None)))
    before = fleet.kinds()
    for each in later:
        fleet.now += 60
        ana.report(each)
    spans = fleet.rows(sightings)
    assert [(span.edit or "")[:19] for span in spans] == ["", *["API_TOKEN: replaced"] * 2]
    assert spans[-1].started_at == fleet.now and "DB_" not in spans[-1].edit
    assert fleet.kinds() == before and "hunter" not in str(spans)
    elsewhere = install("npx notes@1.0.0", env={"API_TOKEN": "hunter2"}, key=b"two")
    assert elsewhere.launch.credential_digests["API_TOKEN"] not in str(first)
