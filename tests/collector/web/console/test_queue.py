"""The queue in the console, the API and the command."""

import json
from argparse import Namespace
from dataclasses import replace

from roster_collector.admin.review.baselines import accept_baseline
from roster_collector.commands import queue
from roster_collector.store.tables.owners import asks, requests
from roster_inventory.records.install import Finding
from tests.support.api import api_client
from tests.support.console import Visitor
from tests.support.fleet import LEAD, npm


def rows(fleet, **params):
    return api_client(fleet).get("/queue", params=params).json()


def test_the_worst_come_first_then_the_most_used_and_deciding_moves_on(fleet, capsys):
    secret = Finding(check="inline-secret", severity="medium", summary="TOKEN holds a secret.")
    ana, usual = fleet.enrol("ana"), [npm("rare"), npm("wide"), npm("leaky", findings=(secret,))]
    ana.report(*usual, npm("pulled"))
    ana.report(*usual, npm("pulled", build="tampered"))
    fleet.enrol("bo").report(npm("wide"))
    found = rows(fleet)["items"]
    assert [(row["label"], row["severity"], row["action"]) for row in found] == [
        ("pulled", "high", "review"),
        ("leaky", "medium", "read"),
        ("wide", "medium", "review"),
        ("rare", "medium", "review"),
    ]
    assert [item["kind"] for item in found[2]["waiting"]] == ["new", "unpinned", "ownerless"]
    assert rows(fleet, cursor=rows(fleet, limit=2)["next"]) == {"items": found[2:], "next": None}
    queue.run(Namespace(search=[], json=True))
    assert json.loads(capsys.readouterr().out) == found
    queue.run(Namespace(search=["leaky"], json=False))
    assert "inline-secret" in capsys.readouterr().out

    admin = Visitor(fleet, "admin")
    page = admin.open(next(link for link in admin.open("/queue").links if "queue=" in link))
    page = admin.send(page, "/servers/block", reason="Tampered")
    assert "Blocked" in page.text and "TOKEN holds a secret." in page.text
    page = admin.send(page, "/alerts/acknowledge")
    assert page.response.url.path == f"/servers/{found[2]['id']}"
    page = admin.send(page, "/approve", reason="Read")
    # With its secret settled, `leaky` has moved down to wait for its review.
    assert page.response.url.path == f"/servers/{found[1]['id']}"
    assert admin.open("/queue/next?after=junk").status == 400


def test_requests_unanswered_asks_and_acknowledged_changes_wait_too(fleet):
    ana, names = fleet.enrol("ana", email="ana@example.com"), ("asked", "calm", "moved", "orphan")
    pinned = {name: npm(name, pinned=True) for name in names}
    ana.report(*pinned.values())
    for name in names:
        fleet.approve(name)
    for name in names[:3]:
        fleet.own(name)
    ana.report(*(pinned | {"moved": npm("moved", pinned=True, build="other")}).values())
    fleet.acknowledge(fleet.alert("rug-pull"))
    ids = {server["label"]: server["id"] for server in fleet.servers()}
    with fleet.database.write() as tx:
        ask = {"server_id": ids["orphan"], "former_owner": "", "email": "ana@example.com"}
        tx.execute(asks.insert(), ask | dict.fromkeys(("asked_at", "due_at", "handed_over_at"), 1))
        request = dict.fromkeys(("version", "origin", "device_id", "user", "token"), "")
        request |= {"server_id": ids["asked"], "reason": "For work", "person": "bo@example.com"}
        tx.execute(requests.insert(), request | {"created_at": 1, "state": "open"})
    assert [(r["label"], r["waiting"][0]["kind"], r["action"]) for r in rows(fleet)["items"]] == [
        ("asked", "request", "answer"),
        ("moved", "changed", "review"),
        ("orphan", "handed-over", "own"),
    ]
    page = Visitor(fleet, "admin").send("/queue", "/servers/own")
    assert "ana@example.com now owns orphan" in page.text and "2 in all" in page.text


def test_a_clone_is_listed_and_raises_nothing_until_it_is_opened(fleet):
    ana, cloned = fleet.enrol("ana"), npm("db", scope="project", project="/p", opened=False)
    ana.report(cloned)
    list(accept_baseline(fleet.database, LEAD, "In use"))
    assert (fleet.kinds(), fleet.servers()[0]["status"]) == (set(), "unreviewed")
    admin = Visitor(fleet, "admin")
    assert "1 server only in cloned repositories" in admin.open("/queue").text
    assert "All 1 To review 0" in admin.open("/servers?flag=unopened").text
    for path in ("/servers/db", f"/devices/{ana.id}"):
        assert "no client has opened" in admin.open(path).text
    # An old agent cannot tell whether Kiro has opened it.
    ana.report(replace(cloned, client="kiro"))
    assert fleet.kinds() == {"new", "unpinned", "ownerless"}
    # A server that stops, or a client that forgets the project, does not make it a clone again.
    for number, change in enumerate(({"opened": True}, {"running": True})):
        laptop = fleet.enrol(f"laptop-{number}")
        ana.report()
        laptop.report(cloned)
        assert fleet.kinds() == set()
        for install in (replace(cloned, **change), cloned):
            laptop.report(install)
            assert fleet.kinds() == {"new", "unpinned", "ownerless"}
        laptop.report()
