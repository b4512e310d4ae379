"""Who is asked what, and with which token. Every host here is the test's own, on loopback."""

import ssl
from dataclasses import replace

import pytest
import trustme

from roster_collector.integrations.registries.watch import check
from roster_collector.store.tables.core import decisions, events
from roster_collector.store.tables.registries import confirmations
from roster_inventory.identity import package_identity
from tests.support.api import api_client
from tests.support.commands import collector_command
from tests.support.console import Visitor
from tests.support.programs import free_port
from tests.support.registries import Mirror, installed, installed_wheel, package, wheel

pytestmark = pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)
TOKEN = "tulip-maple-41"


def from_registry(files, url):
    entry = installed(files)
    named = replace(entry.package, registry=url)
    return replace(entry, package=named, server=package_identity(named))


def test_a_registry_is_never_asked_about_a_package_from_another(fleet):
    with Mirror() as public, Mirror() as private:
        collector_command("registry", "add", "npm", public.url)
        collector_command("registry", "add", "npm", f"{private.url}/", "--no-mirror")
        by_variable = installed(package("@acme/payroll", "1.0.0"))
        launch = replace(by_variable.launch, registry="https://npm.acme.example")
        fleet.enrol("ana").report(
            installed(package("missing-mcp", "1.0.0")),
            from_registry(private.publish(package("@acme/notes", "1.0.0")), private.url),
            from_registry(package("@acme/secret", "1.0.0"), "https://npm.acme.example"),
            replace(by_variable, launch=launch),
        )
        check(fleet.database)
        assert [path for path, _ in public.requests] == ["/missing-mcp"]
        assert [path for path, _ in private.requests] == [
            "/@acme/notes",
            "/@acme/notes/-/1.0.0.tgz",
        ]


@pytest.mark.parametrize(
    ("settings", "installers", "asked"),
    [
        ("{} (.npmrc)", "", True),
        ("{} (.npmrc), https://npm.acme.example (.npmrc)", "", False),
        ("unknown (.npmrc cannot be read)", "", False),
        (None, "", False),
        ("", "https://npm.acme.example (.npmrc)", False),
    ],
)
def test_nor_about_one_that_settings_may_take_from_another(
    fleet, mirror, settings, installers, asked
):
    entry = installed(package("@acme/payroll", "1.0.0"))
    launch = replace(entry.launch, configured_registry=settings and settings.format(mirror.url))
    fleet.enrol("ana").report(replace(entry, launch=launch, installers_registry=installers))
    check(fleet.database)
    assert bool(mirror.requests) == asked


def test_an_index_that_points_elsewhere_is_not_followed(fleet, mirror):
    with Mirror() as other:
        mirror.pages["/simple/notes/"] = (303, {"Location": f"{other.url}/simple/notes/"})
        fleet.enrol("ana").report(installed_wheel("notes", "1.0", wheel("notes", "1.0")[1]))
        check(fleet.database)
        assert other.requests == []
    assert "does not have it" in fleet.alert("coverage-gap")["summary"]


def test_the_token_goes_to_no_other_host_and_is_never_shown(fleet):
    with Mirror() as registry, Mirror() as files:
        added = collector_command(
            "registry", "add", "npm", registry.url, "--token", TOKEN, "--json"
        )
        path = "/notes/-/1.0.0.tgz"
        fleet.enrol("ana").report(installed(registry.publish(package("notes", "1.0.0"))))
        files.pages[path], registry.pages[path] = (
            registry.pages[path],
            (302, {"Location": files.url + path}),
        )
        check(fleet.database)
        assert {token for _, token in registry.requests} == {f"Bearer {TOKEN}"}
        assert files.requests == [(path, None)]
    assert [row.state for row in fleet.rows(confirmations)] == ["confirmed"]
    proxy = f"http://me:{TOKEN}@127.0.0.1:{free_port()}"
    collector_command("registry", "add", "npm", registry.url, "--token", TOKEN, "--proxy", proxy)
    shown = [
        added.stdout,
        collector_command("registry", "check").stdout,
        collector_command("registry", "list").stdout,
        api_client(fleet).get("/registries").text,
        Visitor(fleet, "admin").open("/settings").response.text,
    ]
    assert all(registry.url in text for text in shown)
    assert TOKEN not in repr([shown, fleet.rows(decisions), fleet.rows(events)])


def test_a_token_that_opens_nothing_is_said_at_once(fleet, mirror):
    fleet.enrol("ana").report(installed(package("notes", "1.0.0")))
    mirror.status = (401, {})
    assert "is its token right?" in collector_command("registry", "check").stdout


def test_a_proxy_carries_the_requests(fleet):
    with Mirror() as proxy:
        url = f"http://127.0.0.1:{free_port()}"
        files = proxy.publish(
            package("notes", "1.0.0"), dist={"tarball": f"{url}/notes/-/1.0.0.tgz"}
        )
        collector_command("registry", "add", "npm", url, "--proxy", proxy.url)
        fleet.enrol("ana").report(installed(files))
        check(fleet.database)
    assert [row.state for row in fleet.rows(confirmations)] == ["confirmed"]


def test_a_private_ca_is_trusted_once_it_is_given(fleet, tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    pem = tmp_path / "ca.pem"
    pem.write_text("Our CA\n" + authority.cert_pem.bytes().decode(), "utf-16", newline="\r\n")
    with Mirror(tls) as registry:
        fleet.enrol("ana").report(installed(registry.publish(package("notes", "1.0.0"))))
        collector_command("registry", "add", "npm", registry.url)
        assert "give its CA" in collector_command("registry", "check").stdout
        collector_command("registry", "add", "npm", registry.url, "--ca", pem)
        check(fleet.database)
    assert "coverage-gap" not in fleet.kinds()
    assert [row.state for row in fleet.rows(confirmations)] == ["confirmed"]


@pytest.mark.parametrize(
    "page",
    [
        b"<html>",
        b"[" * 100_000,
        {"versions": 1},
        {"versions": {"1.0.0": [], "x": 1}, "time": 2},
        (200, {"Content-Length": 2**30}),
    ],
    ids=range(5),
)
def test_a_senseless_answer_is_a_gap(fleet, mirror, page):
    mirror.pages["/notes"] = mirror.pages["/simple/notes/"] = page
    python = replace(installed_wheel("notes", "1.0", wheel("notes", "1.0")[1]), name="other")
    fleet.enrol("ana").report(installed(package("notes", "1.0.0")), python)
    check(fleet.database)
    assert len(fleet.alerts("coverage-gap")) == 2


@pytest.mark.parametrize(
    "url", ["http://npm.example.com", f"https://me:{TOKEN}@npm.example.com", "npm"]
)
def test_an_unsafe_address_is_refused(fleet, url):
    told = collector_command("registry", "add", "npm", url, check=False).stderr
    assert "https://" in told
    assert TOKEN not in told
