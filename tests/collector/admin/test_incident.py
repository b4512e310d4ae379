"""The incident says that a server is stopped only where its agent has said so."""

from dataclasses import replace

import pytest
import sqlalchemy as sa

from roster_collector.admin.queries.incident import incident
from roster_collector.admin.review.subjects import find_server
from roster_collector.ingest.enforcement import receive_enforcement
from roster_collector.ingest.refusals import RefusedError
from roster_collector.store.tables.core import decisions
from roster_inventory.codec import serialize
from roster_inventory.records.enforcement import ENFORCEMENT_TYPE, Enforcement, Stop
from roster_signing.dsse import sign
from tests.support.api import api_client
from tests.support.commands import collector_command
from tests.support.console import Visitor
from tests.support.fleet import launch, npm
from tests.support.processes import Agent
from tests.support.relay import relay  # noqa: F401

# ruff: noqa: F811
BAD = replace(
    npm("mail", "1.0.16", pinned=True, running=False), launch=launch(credentials=("MAIL_TOKEN",))
)


def says(laptop, *stops, key=None, **fields):
    record = Enforcement(**{"enforce": True, "revision": 1000, "stops": stops} | fields)
    body = sign(ENFORCEMENT_TYPE, serialize(record), key or laptop.key, keyid=laptop.id).to_json()
    receive_enforcement(laptop.fleet.database, body)


def stop(install=BAD, **fields):
    names = ("user", "client", "name", "config_path", "project", "server")
    return Stop(**{name: getattr(install, name) for name in names}, **fields)


def asked(fleet):
    with fleet.database.read() as tx:
        return incident(tx, find_server(tx, "mail"))


def outbreak(fleet):
    running, second = replace(BAD, running=True), replace(BAD, client="zed")
    has = {
        **dict.fromkeys(("asleep", "off", "overridden", "old", "behind", "gone", "mute"), (BAD,)),
        "hooked": [running],
        "running": [running],
        "denied": [replace(BAD, enabled=False)],
        "half": [BAD, second],
        "floating": [npm("mail", "1.0.15")],
        "safe": [npm("mail", "1.0.15", pinned=True)],
    }
    laptops = {name: fleet.enrol(name) for name in has}
    for name, installs in has.items():
        laptops[name].report(*installs)
    says(laptops["asleep"], revision=0)
    fleet.now += 3600
    laptops["gone"].report()
    fleet.block("mail", version="1.0.16")
    fleet.now += 600
    laptops["old"].heartbeat(), laptops["behind"].heartbeat()
    says(laptops["behind"], revision=0)
    says(laptops["mute"])
    says(laptops["off"], enforce=False)
    says(laptops["overridden"], stop(obstacle="overridden", detail="<b>managed.json</b>"))
    says(laptops["hooked"], stop(by=("list", "hook"), is_hook_loaded=True))
    says(laptops["running"], stop(by=("list",)))
    says(laptops["denied"], stop(by=("list",)))
    says(laptops["half"], stop(by=("hook",)), stop(second, obstacle="no-means"))
    return laptops


def test_each_laptop_is_stopped_or_says_why_not(fleet):
    laptops = outbreak(fleet)
    found = asked(fleet)
    assert api_client(fleet, "read").get("/servers/mail/incident").json() == found
    assert {each["hostname"]: [e["why"] for e in each["entries"]] for each in found["laptops"]} == {
        "asleep": ["asleep"],
        "behind": ["pending"],
        "denied": [None],
        "floating": ["asleep"],
        "half": [None, "no-means"],
        "hooked": [None],
        "mute": ["unlisted"],
        "off": ["enforce-off"],
        "old": ["old-agent"],
        "overridden": ["overridden"],
        "running": ["running"],
    }
    assert (found["stopped"], found["total"]) == (2, 11)
    exposed = {each["hostname"]: each for each in found["exposed"]}
    assert exposed.keys() == laptops.keys() - {"floating", "safe"}
    assert {name for name, each in exposed.items() if each["running"]} == {"hooked", "running"}
    assert [name for name, each in exposed.items() if each["until"]] == ["gone"]
    assert found["credentials"] == [{"name": "MAIL_TOKEN", "users": 11}]

    with pytest.raises(RefusedError):
        says(laptops["off"], stop(by=("hook",)), key=laptops["old"].key)
    says(laptops["hooked"], stop(obstacle="write-failed"))
    assert asked(fleet)["stopped"] == 1


def whys(fleet):
    return [entry["why"] for each in asked(fleet)["laptops"] for entry in each["entries"]]


def test_a_stop_from_before_the_newest_block_does_not_count(fleet):
    (ana := fleet.enrol("ana")).report(BAD)
    fleet.block("mail", version="1.0.16")
    with fleet.database.read() as tx:
        first = tx.execute(sa.select(sa.func.max(decisions.c.id))).scalar()
    says(ana, stop(by=("hook",)), revision=first)
    assert whys(fleet) == [None]
    fleet.now += 60
    fleet.block("mail")
    assert (whys(fleet), asked(fleet)["stopped"]) == (["asleep"], 0)
    fleet.now += 60
    ana.heartbeat()
    assert whys(fleet) == ["pending"]
    says(ana, stop(by=("hook",)), revision=first + 1)
    assert whys(fleet) == [None]


@pytest.mark.parametrize(
    ("by", "loaded", "running", "why"),
    [
        (("hook",), True, True, None),
        (("hook", "list"), False, False, "restart"),
        (("hook", "list"), None, True, "restart"),
        (("hook",), None, False, None),
        (("hook", "wrapper"), False, True, None),
    ],
)
def test_a_client_that_may_lack_the_hook_needs_a_restart(fleet, by, loaded, running, why):
    (ana := fleet.enrol("ana")).report(replace(BAD, running=running))
    fleet.block("mail")
    says(ana, stop(by=by, is_hook_loaded=loaded))
    assert (whys(fleet), asked(fleet)["stopped"]) == ([why], int(not why))


def test_a_real_agent_is_counted_once_it_has_written(tmp_path, relay):
    ana = Agent(tmp_path / "ana")
    ana.environment |= {"MCP_ROSTER_MANAGED_ROOT": str(tmp_path / "root")}
    ana.configure({"mail": {"command": "npx", "args": ["mail@1.0.16"]}}, ".claude.json")
    ana.command("enroll", "--collector", relay.url, "--token", relay.token)
    ana.report()
    assert "only reports" in collector_command("block", "mail", "--reason", "Bad.").stdout
    ana.report()
    said = collector_command("incident", "mail").stdout
    assert "stopped on 0 of 1 laptop" in said and "`enforce` is off" in said
    ana.environment["MCP_ROSTER_ENFORCE"] = "true"
    ana.report()
    assert "stopped on 1 of 1 laptop" in collector_command("incident", "mail").stdout


def test_blocking_says_what_it_will_do_and_leads_to_the_incident(fleet):
    ana, lead = fleet.enrol("ana"), Visitor(fleet, "admin")
    ana.report(BAD)
    path = f"/servers/{fleet.servers()[0]['id']}"
    assert "This only reports." in lead.open(path).text
    assert "This only reports." in lead.open("/servers").text
    says(ana, revision=0)
    assert "is on for 1 of 1 laptop" in (page := lead.open(path)).text
    assert "Stopped on 0 of 1 laptop." in lead.send(page, "/servers/block", reason="Bad.").text
    says(ana, stop(by=("hook",)))
    page = lead.open(f"{path}/incident")
    assert "Stopped on 1 of 1 laptop." in page.text and "MAIL_TOKEN" in page.text
