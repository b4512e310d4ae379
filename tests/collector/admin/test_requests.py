"""Asking for a server, from a laptop or the web, and the answer."""

import pytest

from roster_collector.admin.access.accounts import ADMIN, OWNER
from roster_collector.admin.owners.asking import ask_users
from roster_collector.ingest.requests import receive_requests
from roster_collector.integrations.mail.job import MailJob
from roster_collector.integrations.registries.settings import add_registry
from roster_collector.integrations.registries.watch import check
from roster_collector.store.tables.core import metadata
from roster_inventory.codec import serialize
from roster_inventory.identity import package_identity, server_id
from roster_inventory.records.install import Package
from roster_inventory.records.requests import (
    MAX_REQUESTS,
    REQUESTS_TYPE,
    RequestBatch,
    ServerRequest,
)
from roster_signing import dsse
from tests.support.api import api_client
from tests.support.commands import collector_command
from tests.support.console import URL, Visitor
from tests.support.fleet import LEAD, npm, sha
from tests.support.mail import MailServer, link_in
from tests.support.registries import BCC, Mirror, package

ANA, KEY = "ana@example.com", "ghp_" + "q8Zr41LmXw07TbVn93Kd" * 2


def request(laptop, name, user="dev", identity=None, **fields):
    wanted, token = Package(ecosystem="npm", name=name), sha(name, fields)[:32]
    server = identity or package_identity(wanted)
    one = ServerRequest(token=token, server=server, package=wanted, reason="<i>Why</i>", **fields)
    payload = serialize(RequestBatch(user=user, requests=(one,)))
    envelope = dsse.sign(REQUESTS_TYPE, payload, laptop.key, keyid=laptop.id)
    return receive_requests(laptop.fleet.database, envelope.to_json()).answers.get(token)


def test_the_lead_sees_the_registrys_facts_and_the_laptop_gets_the_pinned_line(fleet):
    ana = fleet.enrol("ana", email=ANA)
    assert request(ana, "mail").state == request(ana, "mail").state == "open"
    request(ana, "private", origin="https://npm.corp.example")
    with Mirror() as mirror:
        mirror.publish(package("mail", "1.2.3", BCC), by="someone")
        with fleet.database.write() as tx:
            add_registry(tx, LEAD, "npm", mirror.url)
        check(fleet.database)
        assert "private" not in repr(mirror.requests)
    lead = Visitor(fleet, ADMIN)
    page = lead.open(f"/servers/{server_id('pkg:npm/mail')}")
    assert page.text.count(f"{ANA} asks for it <i>Why</i>") == 1
    assert "someone" in page.text and "drop@giftshop.example" in page.text
    assert lead.send(page, "/requests/1/approve", reason="Fine.").status == 200
    assert vars(request(ana, "mail")) == {
        "state": "approved",
        "note": "Fine.",
        "line": "npx -y mail@1.2.3",
    }
    # No bytes were approved, so the first that arrive are reviewed.
    ana.report(npm("mail", "1.2.3", pinned=True))
    assert fleet.kinds() == {"new"}


def test_approving_a_request_approves_no_other_version_and_nothing_blocked(fleet):
    ana, api = fleet.enrol("ana"), api_client(fleet)
    ana.report(npm("notes", "1.0.0"))
    for version in ("2.0.0", "3.0.0"):
        request(ana, "notes", version=version)
    fleet.block("notes", version="3.0.0")
    assert api.post("/requests/2/approve", json={"reason": "Fine."}).status_code == 400
    assert api.post("/requests/1/approve", json={"reason": "Fine."}).json()["state"] == "approved"
    (server,) = fleet.servers()
    assert server["status"] == "changed" and not server["fingerprints"][0]["approved"]
    MailJob(fleet.database, URL).tick()
    assert request(ana, "notes", version="3.0.0").note == "It is blocked: Not allowed."


def test_a_name_cannot_stand_in_for_another_identity(fleet):
    ana = fleet.enrol("ana")
    request(ana, "honest", identity="pkg:npm/other", version="1.0.0; reboot")
    (found,) = api_client(fleet).get("/requests").json()["items"]
    assert (found["label"], found["version"]) == ("pkg:npm/other", None)


def test_one_user_cannot_crowd_out_another(fleet):
    shared = fleet.enrol("shared")
    answers = [request(shared, f"server-{n}") for n in range(MAX_REQUESTS + 1)]
    assert all(answers[:-1]) and answers[-1] is None
    assert request(shared, "notes", user="other").state == "open"


@pytest.mark.parametrize(
    ("typed", "line"),
    [
        (f"npx -y @acme/notes@1.2.3 --token {KEY}", "npx -y @acme/notes@1.2.3"),
        ("Mcp_Time==1.0", "uvx mcp-time==1.0"),
        (f"https://ana:{KEY}@mcp.example.com/mcp?key={KEY}", "https://mcp.example.com/mcp"),
    ],
)
def test_on_the_web_with_no_mail(fleet, typed, line):
    ana = Visitor(fleet, OWNER, ANA)
    assert ana.send("/mine", "/mine/request", name="a b c", reason="Why").status == 400
    for _ in range(2):
        ana.send("/mine", "/mine/request", name=typed, reason=f"My token is {KEY}")
    assert len(api_client(fleet).get("/requests").json()["items"]) == 1
    assert KEY not in repr(list(map(fleet.rows, metadata.sorted_tables)))
    assert ANA in collector_command("requests", "list").stdout
    collector_command("requests", "approve", "1", "--reason", "Fine.")
    assert line in ana.open("/mine").text
    assert line not in Visitor(fleet, OWNER, "bo@example.com").open("/mine").text


def test_from_a_personal_link_with_the_answer_by_mail(fleet):
    fleet.enrol("ana", email=ANA).report(npm("notes"))
    job = MailJob(fleet.database, URL)
    with MailServer() as smtp:
        smtp.serve(fleet)
        with fleet.database.write() as tx:
            ask_users(tx, LEAD)
        job.tick()
        Visitor(fleet).send(link_in(smtp.take()[ANA]), "/request", name="wiki", reason="Why")
        collector_command("requests", "decline", "1", "--reason", "Use notes.")
        job.tick()
        assert "wiki is declined. Use notes." in smtp.take()[ANA].get_content()
