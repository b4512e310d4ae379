"""Forms that are sent twice, refused or doubtful, and addresses that lead nowhere."""

import re
from argparse import Namespace

import pytest

from roster_collector.commands import own
from roster_collector.integrations.sinks.sinks import sink_documents
from roster_collector.store.tables.access import api_tokens, sent_forms
from roster_collector.store.tables.core import leavers, tokens
from roster_collector.store.tables.sinks import sinks
from roster_collector.web.options import Options
from roster_collector.web.service import Service
from tests.support.api import api_client
from tests.support.console import Visitor
from tests.support.fleet import npm
from tests.support.programs import free_port

sqlite_only = pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)
SINK = {"kind": "slack", "url": "https://hooks.example.com/a", "min_severity": "high"}


def test_a_form_that_is_sent_twice_makes_one_and_shows_its_secret_briefly(fleet):
    admin = Visitor(fleet, "admin")
    settings = admin.open("/settings")
    first, second = (admin.send(settings, "/enrolment/add") for _ in range(2))
    (token,) = set(re.findall(r"--token (\S+?)Copy", first.text + second.text))
    assert token in second.text and "mcp-roster run" in second.text
    assert (len(fleet.rows(tokens)), first.response.request.method) == (2, "GET")
    assert token.encode() not in fleet.rows(sent_forms)[0].sealed
    for _ in range(2):
        admin.send(settings, "/sinks/add", **SINK)
        admin.send(settings, "/api/add", name="siem", role="read")
    assert (len(fleet.rows(sinks)), len(fleet.rows(api_tokens))) == (1, 1)

    address = str(first.response.url)
    assert Visitor(fleet, "admin").open(address).status == 404
    fleet.now += 301
    assert admin.open(address).status == admin.send(settings, "/enrolment/add").status == 404
    admin.send("/settings", "/enrolment/add")
    assert len(fleet.rows(tokens)) == 3


@sqlite_only
@pytest.mark.parametrize("url", [None, "https://roster.example.com"])
def test_the_enrol_command_names_the_port_for_reports(fleet, url):
    port = free_port()
    service = Service(fleet.database, Options(port=0, ingest_port=port, url=url))
    admin = Visitor(fleet, "admin")
    cookie = next(iter(admin.client.cookies.values()))
    name = "__Host-roster-443" if url else f"roster-{service.url.rpartition(':')[2]}"
    admin.client = type(admin.client)(service._listeners[0][0].config.app, base_url=service.url)
    admin.client.cookies.set(f"{name}-session", cookie)
    shown = admin.send("/settings", "/enrolment/add").text
    for _, sock, _ in service._listeners:
        sock.close()
    assert f"--collector {url or 'http://127.0.0.1'}:{port} " in shown


@sqlite_only
def test_a_refused_form_comes_back_filled_in(fleet):
    admin = Visitor(fleet, "admin")
    typed = SINK | {"kind": "splunk", "label": '"><b>Mine'}
    page = admin.send("/settings", "/sinks/add", **typed)
    assert (page.status, "Splunk needs its" in page.text) == (400, True)
    fields = page.form("/sinks/add")[1]
    assert (fields["url"], fields["label"]) == ([typed["url"]], [typed["label"]])
    chosen = [found["value"] for _, found in page.elements if "selected" in found]
    assert {"splunk", "high"} <= set(chosen) and "<b>" not in page.response.text
    assert page.form("/enrolment/add")[1]["label"] == [""]
    assert (
        admin.send(page, "/sinks/add", kind="splunk", min_severity="high", token="t").status == 200
    )

    page = admin.send("/settings", "/registries/add", ecosystem="npm", token="hunter2", mirror=[])
    assert page.status == 400 and "hunter2" not in page.response.text
    assert "mirror" not in page.form("/registries/add")[1]


@sqlite_only
def test_a_second_try_covers_no_later_evidence(fleet):
    fleet.enrol("ana").report(npm("db"))
    admin = Visitor(fleet, "admin")
    page = admin.open("/servers/db")
    fleet.enrol("bo").report(npm("db", "2.0.0"))
    again = admin.send(page, "/approve", reason="Fine", days="0")
    before, after = page.form("/approve")[1], again.form("/approve")[1]
    assert (after["seen"], after["shown"], after["reason"]) == (
        before["seen"],
        before["shown"],
        ["Fine"],
    )


@sqlite_only
def test_a_failed_test_marks_no_sink_as_failing(fleet):
    admin = Visitor(fleet, "admin")
    admin.send("/settings", "/sinks/add", **SINK | {"url": f"http://127.0.0.1:{free_port()}/"})
    assert "did not arrive" in admin.send("/settings", "/sinks/test").text
    with fleet.database.read() as tx:
        assert [sink["state"] for sink in sink_documents(tx)] == ["new"]
    assert "not reaching" not in admin.open("/").text


@sqlite_only
def test_unknown_paths_and_methods_get_the_error_page(fleet):
    for visitor in (Visitor(fleet, "admin"), Visitor(fleet)):
        for path, status in {"/nope": 404, "/settings/sinks/add": 405}.items():
            page = visitor.open(path)
            assert (page.status, page.links) == (status, ["/"])
            assert "content-security-policy" in page.response.headers
    assert page.response.headers["allow"] == "POST"
    assert visitor.client.post("/nope").status_code == 404
    assert visitor.open("/v1/nope").text == "Not Found"


@sqlite_only
def test_an_owner_sees_their_own_server_and_nothing_of_others(fleet):
    fleet.enrol("ana-mac", email="ana@example.com").report(npm("db"))
    fleet.enrol("bo-pc", email="bo@example.com").report(npm("db", "2.0.0"), npm("mail"))
    fleet.own("db", "ana@example.com")
    ids = {server["label"]: server["id"] for server in fleet.servers()}
    ana = Visitor(fleet, "owner", "ana@example.com")
    assert f"/servers/{ids['db']}" in ana.open("/mine").links
    page = ana.open(f"/servers/{ids['db']}")
    assert page.status == 200 and "ana-mac" in page.text
    assert not re.search(r"bo-pc|bo@|2\.0\.0|/alerts|/devices", page.response.text)
    others = [ana.open(f"/servers/{name}") for name in (ids["mail"], "mail", "nope")]
    assert {(page.status, page.text) for page in others} == {(403, others[0].text)}


def test_a_doubtful_owner_is_warned_of_everywhere(fleet, capsys):
    fleet.enrol("ana", email="ana@example.com").report(npm("db"))
    with fleet.database.write() as tx:
        tx.execute(leavers.insert(), {"email": "gone@example.com", "left_at": fleet.now})
    admin, client = Visitor(fleet, "admin"), api_client(fleet)
    for email, words in {
        "gone@example.com": "have left",
        "a@exmaple.com": "mean example.com?",
    }.items():
        assert words in admin.send("/servers/db", "/servers/own", email=email).text
        answer = client.put("/servers/db/owner", json={"email": email})
        assert answer.status_code == 204 and words in answer.headers["warning"]
        answer = client.post("/bulk/own", json={"ids": ["db"], "email": email})
        assert words in answer.json()["warning"]
        own.run(Namespace(server=["db"], email=email))
        assert words in capsys.readouterr().out
    assert "Warning" not in admin.send("/servers/db", "/servers/own", email="Bo@example.com").text
