import pytest

from roster_collector.fleet.inventory.releases import releases_of
from roster_collector.integrations.registries.settings import check_soon
from roster_collector.integrations.registries.watch import check, watch_when_due
from roster_collector.rules.releases import Dossier
from roster_collector.store import settings
from roster_collector.store.tables.registries import confirmations, registry_rounds
from roster_inventory.digests import npm_digests
from tests.support.commands import collector_command
from tests.support.registries import (
    BCC,
    TIDIED,
    installed,
    installed_wheel,
    package,
    report,
    wheel,
)

NAME = "mail-mcp"
on_sqlite = pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)


def standings(fleet):
    return sorted(row.state for row in fleet.rows(confirmations))


def dossier(fleet, version):
    with fleet.database.read() as tx:
        return releases_of(tx, fleet.servers()[0]["id"])[version].dossier


@pytest.fixture
def ana(fleet, mirror):
    """She has the approved 1.0.0, unpinned."""
    laptop = fleet.enrol("ana-laptop")
    report(laptop, mirror.publish(package(NAME, "1.0.0"), by="maker"))
    fleet.approve(NAME)
    return laptop


def test_a_bad_release_is_told_before_a_laptop_has_it(fleet, mirror, ana):
    report(fleet.enrol("bo-laptop"), package(NAME, "1.0.0"), pinned=True)
    mirror.publish(package(NAME, "1.0.1", TIDIED), by="maker")
    check(fleet.database)
    assert fleet.alert("release")["severity"] == "low"

    bad = mirror.publish(package(NAME, "1.0.2", BCC), by="maker")
    check(fleet.database)
    alert = fleet.alert("release")
    assert alert["severity"] == "high"
    assert "drop@giftshop.example (index.js:5)" in alert["summary"]
    assert alert["summary"].endswith("fetched next by ana-laptop.")

    # An agent that reads no code still gets the verdict, from the publisher's bytes.
    ana.report(installed(bad))
    check(fleet.database)
    assert fleet.alert("release")["severity"] == "low"
    assert "drop@giftshop.example" in fleet.alert("rug-pull")["summary"]
    assert fleet.alert("rug-pull")["severity"] == "high"


@on_sqlite
def test_a_block_ends_a_release_alert_and_an_outage_does_not(fleet, mirror, ana):
    mirror.publish(package(NAME, "1.0.1", BCC))
    check(fleet.database)
    for mirror.status in ((503, {}), (403, {})):
        check(fleet.database)
        assert mirror.url in fleet.alert("coverage-gap")["summary"]
        assert (fleet.alert("release")["severity"], standings(fleet)) == ("high", ["confirmed"])
    mirror.status = None
    fleet.block(NAME, version="1.0.1")
    watch_when_due(fleet.database)
    assert not fleet.kinds() & {"release", "coverage-gap"}


@on_sqlite
@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"by": "stranger"}, "new publisher, stranger (was maker)"),
        ({"dependencies": {"left-pad": "1"}}, "adds a dependency"),
        ({"dist": {"integrity": "sha512-AAAA"}}, "fails its integrity hash"),
        ({"dist": {"integrity": ""}}, "lists no hash"),
    ],
)
def test_what_is_unread_or_from_a_stranger_is_not_routine(fleet, mirror, ana, change, told):
    needs = {key: change[key] for key in change.keys() & {"dependencies"}}
    mirror.publish(package(NAME, "1.0.1", TIDIED, **needs), **change)
    check(fleet.database)
    assert fleet.alert("release")["severity"] == "medium"
    assert told in fleet.alert("release")["summary"]


def test_other_bytes_than_the_publishers_are_high_on_first_sight(fleet, mirror):
    mirror.publish(package(NAME, "1.0.0"))
    report(fleet.enrol("ana"), package(NAME, "1.0.0", TIDIED))
    check(fleet.database)
    alert = fleet.alert("rug-pull")
    assert (alert["severity"], standings(fleet)) == ("high", ["differs"])
    assert fleet.approve(NAME).expires_at is None

    fleet.acknowledge(alert)
    check(fleet.database)
    assert not fleet.alerts("rug-pull")
    bo = fleet.enrol("bo")
    report(bo, package(NAME, "1.0.0", TIDIED))
    watch_when_due(fleet.database)
    assert fleet.alert("rug-pull")["devices"] == [bo.id]


@on_sqlite
def test_an_old_agents_digest_is_confirmed(fleet, mirror):
    code = "fs.readFileSync(path.join(__dirname, 'data.json'))"
    files = mirror.publish(package(NAME, "1.0.0", code, {"data.json": "{}"}))
    current, former = npm_digests(files)
    assert current != former
    fleet.enrol("old").report(installed(files, artifact={"sha256": former}))
    check(fleet.database)
    assert standings(fleet) == ["confirmed"]


@on_sqlite
def test_a_dropped_version_is_a_gap_and_a_republished_one_is_high(fleet, mirror, ana):
    check(fleet.database)
    del mirror.pages[f"/{NAME}"]["versions"]["1.0.0"]
    check(fleet.database)
    assert "no longer has that version" in fleet.alert("coverage-gap")["summary"]

    swapped = mirror.publish(package(NAME, "1.0.0", BCC))
    fleet.enrol("bo").report(installed(swapped))
    check(fleet.database)
    assert (fleet.alert("release")["reason"], standings(fleet)) == (
        "republished",
        ["confirmed", "differs"],
    )


@on_sqlite
def test_each_platform_is_compared_with_its_own_wheel(fleet, mirror):
    linux, mac = (
        "cp311-abi3-manylinux2014_x86_64.manylinux_2_17_x86_64",
        "cp311-abi3-macosx_11_0_arm64",
    )
    held = {
        tag: mirror.upload(NAME, *wheel(NAME, "1.0", tag=tag, files={"mail_mcp/a.so": tag}))
        for tag in (linux, mac)
    }
    mirror.upload(NAME, "mail_mcp-1.0.tar.gz", {})
    for tag, files in held.items():
        fleet.enrol(tag).report(installed_wheel(NAME, "1.0", files, tag))
    built = held[mac] | {"mail_mcp/a.so": b"built here"}
    fleet.enrol("bsd").report(installed_wheel(NAME, "1.0", built, "cp311-cp311-freebsd_14"))
    check(fleet.database)
    assert standings(fleet) == ["confirmed", "confirmed", "unchecked"]
    assert not fleet.alerts("rug-pull")

    fleet.enrol("edited").report(installed_wheel(NAME, "1.0", built, mac))
    check(fleet.database)
    assert standings(fleet).count("differs") == 1


@on_sqlite
def test_npms_dossier(fleet, mirror):
    attested = {"attestations": {"provenance": {"predicateType": "https://slsa.dev/provenance/v1"}}}
    source = {"type": "git", "url": "git+https://github.com/Acme/mail.git"}
    user = {"name": "GitHub Actions", "trustedPublisher": {"id": "github"}}
    old = package(NAME, "1.0.0", repository=source, license="MIT")
    report(fleet.enrol("ana"), mirror.publish(old, dist=attested, _npmUser=user))
    fleet.approve(NAME)
    mirror.publish(package(NAME, "1.0.1"), at="never", deprecated="Use another.")
    check(fleet.database)
    assert dossier(fleet, "1.0.0") == Dossier(
        publisher="GitHub Actions (trusted publisher)",
        published_at=1798761600,
        created_at=1798761600,
        provenance=True,
        repository="github.com/acme/mail",
        licence="MIT",
        deprecated="",
    )
    assert dossier(fleet, "1.0.1") == Dossier(
        created_at=1798761600, provenance=False, deprecated="Use another."
    )
    assert "has no provenance, which it had before" in fleet.alert("release")["summary"]


@on_sqlite
def test_pypis_dossier(fleet, mirror):
    headers = "License-Expression: MIT\nProject-URL: Source, https://github.com/acme/mail\n"
    listed = {
        "upload-time": "2027-01-01T00:00:00.5Z",
        "provenance": f"{mirror.url}/p",
        "yanked": "Broken",
    }
    files = mirror.upload(NAME, *wheel(NAME, "1.0", headers=headers), **listed)
    mirror.pages["/p"] = {
        "attestation_bundles": [{"publisher": {"kind": "GitHub", "repository": "acme/mail"}}]
    }
    fleet.enrol("ana").report(installed_wheel(NAME, "1.0.0", files))
    check(fleet.database)
    assert dossier(fleet, "1.0.0") == Dossier(
        publisher="acme/mail on GitHub (trusted publisher)",
        published_at=1798761600,
        created_at=1798761600,
        provenance=True,
        repository="github.com/acme/mail",
        licence="MIT",
        deprecated="Yanked: Broken",
    )


def test_a_round_runs_when_due_and_on_one_replica(fleet, mirror, ana):
    def asks():
        mirror.requests.clear()
        watch_when_due(fleet.database)
        return [path for path, _ in mirror.requests]

    with fleet.database.write() as tx:
        check_soon(tx)
    assert asks() == [f"/{NAME}", f"/{NAME}/-/1.0.0.tgz"]
    assert asks() == []
    fleet.wait(1)
    with fleet.database.write() as tx:
        settings.change(tx, registry_rounds, busy_until=tx.now + 60)
    assert asks() == []
    fleet.wait(1)
    assert asks() == [f"/{NAME}"]


@on_sqlite
def test_removing_the_last_registry_ends_the_watch(fleet, mirror, ana):
    mirror.publish(package(NAME, "1.0.1", TIDIED))
    collector_command("registry", "check")
    assert "release" in fleet.kinds()
    collector_command("registry", "remove", mirror.url)
    assert "release" not in fleet.kinds()
    assert "no registry is named" in collector_command("registry", "check", check=False).stderr
