import csv
import io
import json
from dataclasses import replace

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from packageurl import PackageURL

from roster_collector.admin.history.cyclonedx import inventory_cyclonedx
from roster_collector.admin.history.spans import present_at
from roster_collector.admin.history.spreadsheet import spans_csv
from roster_collector.admin.operations.retention import set_days
from roster_collector.admin.review.devices import assign
from roster_collector.admin.review.subjects import find_device, find_server
from roster_collector.integrations.directory.people_export import import_people
from roster_collector.values import iso
from roster_inventory.records.install import Package
from tests.support.advisories import holding
from tests.support.api import api_client
from tests.support.commands import collector_command
from tests.support.console import Visitor
from tests.support.fleet import DAY, LEAD, npm, remote, script, sha

# 2023-11-14T22:13:20Z. The commands use the real clock, so the story must lie in the past.
THEN = 1_700_000_000


@pytest.fixture
def story(fleet):
    """Ana runs 1.0.15, then 1.0.16 for three days. Ben has 1.0.16 too, and keeps it."""
    fleet.now = THEN
    ana, ben = (fleet.enrol(f"{name}-mac", email=f"{name}@example.com") for name in ("ana", "ben"))
    ana.report(npm("postmark-mcp", "1.0.15"))
    fleet.now += 2 * DAY
    ana.report(holding(npm("postmark-mcp", "1.0.16"), "POSTMARK_TOKEN"))
    ana.report(holding(npm("postmark-mcp", "1.0.16", running=True), "POSTMARK_TOKEN"))
    fleet.now += 3 * DAY
    ana.report()
    ben.report(npm("postmark-mcp", "1.0.16"))
    return fleet


def ask(*arguments):
    return json.loads(collector_command("history", *arguments, "--json").stdout)


def rows(text, **dialect):
    return list(csv.DictReader(io.StringIO(text), **dialect))


def test_who_ran_postmark_1_0_16_and_when(story):
    told = ("person", "started_at", "ended_at", "seen_running", "credentials")
    answer = ask("postmark-mcp", "1.0.16")
    assert [tuple(span[name] for name in told) for span in answer] == [
        (
            "ana@example.com",
            "2023-11-16T22:13:20Z",
            "2023-11-19T22:13:20Z",
            True,
            ["POSTMARK_TOKEN"],
        ),
        ("ben@example.com", "2023-11-19T22:13:20Z", None, False, []),
    ]
    assert ask("Postmark-MCP@1.0.16") == ask("pkg:npm/postmark-mcp", "v1.0.16") == answer
    assert ask("--digest", sha("postmark-mcp", "1.0.16", "")[:12].upper()) == answer
    assert ask("--person", "Ben@Example.com") == ask("--device", "ben-mac") == answer[1:]
    assert ask("--since", "17 Nov 2023", "--until", "2023-11-18") == answer[:1]
    assert ask("postmark-mcp", "9.9.9") == []
    assert "rotate: POSTMARK_TOKEN." in collector_command("history", "postmark-mcp").stdout
    assert len(rows(collector_command("history", "postmark-mcp", "--csv").stdout)) == 3


def test_a_question_that_cannot_be_answered_is_not_answered_with_nobody(story):
    for *arguments, cause in (
        ("history", "postmrak-mcp", "check its spelling"),
        ("history", "--since", "2024-01-02", "--until", "2024-01-01", "swap"),
        ("history", "--digest", "xyz", "not a digest"),
        ("export", "--as-of", "11/12/2023", "could be 2023-11-12 or 2023-12-11"),
    ):
        result = collector_command(*arguments, check=False)
        assert (result.returncode, result.stdout) == (2, "")
        assert cause in result.stderr


def test_the_inventory_as_of_any_date(story):
    def inventory(*arguments):
        found = rows(collector_command("export", *arguments).stdout)
        return [(row["hostname"], row["version"]) for row in found]

    assert inventory("--as-of", "2023-11-13") == []
    assert inventory("--as-of", "Nov 15, 2023") == [("ana-mac", "1.0.15")]
    assert inventory("--as-of", "16.11.2023") == [("ana-mac", "1.0.16")]
    assert inventory("--as-of", "2023-11-16 12:00") == [("ana-mac", "1.0.15")]
    assert inventory() == [("ben-mac", "1.0.16")]
    then = collector_command("export", "--format", "CycloneDX", "--as-of", "2023-11-15").stdout
    assert [item["name"] for item in json.loads(then)["components"]] == ["postmark-mcp", "ana-mac"]


@pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)
def test_no_cell_can_become_a_formula(fleet):
    names = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "\r=1", "a;=1", 'a;"=1', "a\n=1", "＝1"]
    installs = (npm(f"p{n}", name=name) for n, name in enumerate([*names, 'Zoë, "x"']))
    fleet.enrol("=2+2").report(*installs)
    text = "".join(spans_csv(fleet.database, present_at(fleet.now)))
    for delimiter in ",;\t":
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
        assert [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@＝"))] == []
    assert {row["name"] for row in rows(text)} >= {"'=1+1", 'Zoë, "x"'}


@pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)
def test_exports_longer_than_a_page_list_everything_once(fleet):
    fleet.enrol("ana").report(*(npm("one", project=f"/p{n}") for n in range(1001)))
    assert len(rows("".join(spans_csv(fleet.database, present_at(fleet.now))))) == 1001


def test_cyclonedx_is_valid_and_says_which_device_has_what(fleet):
    def export():
        text = "".join(inventory_cyclonedx(fleet.database, fleet.now))
        assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(text) is None
        return json.loads(text)

    assert export()["components"] == []
    bridge = npm("mcp-remote", "0.1.15")
    scoped = replace(npm("@acme/db", "1.0.0+b"), server="pkg:npm/%40acme/db?repository_url=r.test")
    fleet.enrol("ana").report(scoped, remote("a.test"), script('/srv/"x".js'), npm("later", None))
    fleet.enrol("ben").report(remote("a.test", package=bridge.package, artifact=bridge.artifact))
    fleet.enrol("idle").report()

    bom = export()
    listed = [*bom["components"], *bom["services"]]
    names = {item["bom-ref"]: item["name"] for item in listed}
    assert len(names) == len(listed)
    assert {
        names[d["ref"]]: {names[ref] for ref in d["dependsOn"]} for d in bom["dependencies"]
    } == {
        "ana": {"@acme/db", "https://a.test/mcp", 'file:/srv/"x".js', "later"},
        "ben": {"https://a.test/mcp", "mcp-remote"},
    }
    purls = [PackageURL.from_string(item["purl"]) for item in listed if "purl" in item]
    assert {(purl.namespace, purl.name, purl.version) for purl in purls} == {
        ("@acme", "db", "1.0.0+b"),
        (None, "later", None),
        (None, "mcp-remote", "0.1.15"),
    }


def test_a_laptop_that_changes_hands_is_each_persons_for_their_time(fleet):
    fleet.now = THEN
    laptop = fleet.enrol("spare")
    laptop.report(npm("notes"))
    for person in ("ana@example.com", "ben@example.com"):
        fleet.now += DAY
        laptop.heartbeat()
        with fleet.database.write() as tx:
            assign(tx, LEAD, find_device(tx, "spare"), person)
    laptop.report()
    spans = json.loads(collector_command("history", "notes", "--json").stdout)
    assert [(span["person"], span["started_at"][:10], span["ended_at"][:10]) for span in spans] == [
        ("ana@example.com", "2023-11-14", "2023-11-16"),
        ("ben@example.com", "2023-11-16", "2023-11-16"),
    ]
    assert "0 faults" in collector_command("verify").stdout


def test_a_person_is_found_by_name_and_a_mistyped_one_is_an_error(story):
    listed = "email,name,status\nana@example.com,Ana Berg,active\nben@example.com,Ben Berg,active\n"
    import_people(story.database, LEAD, listed.encode())
    for typed in ("ana berg", "Ana", "Ana Berg <ANA@example.com>"):
        assert {span["person"] for span in ask("--person", typed)} == {"ana@example.com"}
    for typed, cause in (("ana@exmaple.com", "spelling"), ("Berg", "could be"), ("Cy", "nobody")):
        assert cause in collector_command("history", "--person", typed, check=False).stderr


def test_a_laptop_is_its_persons_until_the_moment_that_it_is_assigned_to_another(story):
    then = iso(story.now + DAY)
    story.now += 2 * DAY
    with story.database.write() as tx:
        assign(tx, LEAD, find_device(tx, "ben-mac"), "cy@example.com")
    exported = rows(collector_command("export", "--as-of", then).stdout)
    assert [row["person"] for row in exported] == ["ben@example.com"]
    assert len(ask("--person", "ben@example.com", "--since", then)) == 1
    assert [span["started_at"] for span in ask("--person", "cy@example.com")] == [iso(story.now)]


def test_an_answer_comes_as_cyclonedx_too(story):
    text = collector_command("history", "postmark-mcp", "1.0.15", "--cyclonedx").stdout
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(text) is None
    listed = [(one["name"], one.get("version")) for one in json.loads(text)["components"]]
    assert listed == [("postmark-mcp", "1.0.15"), ("ana-mac", None)]


def test_what_is_not_one_version_or_one_person_is_not_answered_with_nobody(story):
    story.enrol("dee-mac", email="dee@example.com").report(npm("postmark-mcp", name="outbound"))
    listed = "email,name,status\nana@example.com,Sandeep Rao,active\n"
    import_people(story.database, LEAD, f"{listed}ben@example.com,Ana Berg,active\n".encode())
    lead = Visitor(story, "admin")

    def answer(**asked):
        return lead.open("/history", params=asked).text

    for version in ("1.0.x", "1.*", "1.0.15,1.0.16", "1.0.16."):
        assert "not one exact version" in answer(server=f"postmark-mcp {version}"), version
    for version in (">=1.0.16", "^1.0.0", "latest"):
        assert "not one exact version" in answer(server="postmark-mcp", version=version), version
    assert "did you mean postmark-mcp?" in answer(server="outbound 1.0.16")
    assert "dee-mac" in answer(person="Dee") and "ana-mac" not in answer(person="Dee")
    assert "could be ana@example.com, ben@example.com" in answer(person="ana")
    assert "Nobody is called" in answer(person="deep")
    assert "taken to be ben@example.com" in answer(person="Berg", server="postmark-mcp 1.0.15")


def test_an_answer_says_what_it_leaves_out(story):
    lead = Visitor(story, "admin")

    def answer(**asked):
        return lead.open("/history", params=asked).text

    assert "callout" not in lead.open("/history?server=postmark-mcp+1.0.16").response.text
    assert "reported it as 1.0.16, 1.0.15." in answer(server="postmark-mcp 1.0")
    assert "History begins on 2023-11-14" in answer(server="postmark-mcp", until="2023-01-01")
    assert "archive's checksum" in answer(digest="0" * 64)
    story.enrol("cy-mac").report(npm("postmark-mcp", None, running=True))
    assert "1 device had it with no known version" in answer(server="postmark-mcp 1.0.16")
    told = api_client(story).get("/history", params={"server": "postmark-mcp 1.0.17"}).json()
    assert told["items"] == [] and any("no known version" in each for each in told["limits"])
    assert "no known version" not in answer(server="postmark-mcp 1.0.16", device="ana-mac")
    with story.database.write() as tx:
        set_days(tx, LEAD, {"history": 2})
    assert "What ended before 2023-11-17 is not kept" in answer(server="postmark-mcp")
    assert "is not kept" not in answer(server="postmark-mcp", since="2023-11-19")
    done = collector_command("history", "postmark-mcp", "1.0.17", "--json")
    assert json.loads(done.stdout) == [] and "no known version" in done.stderr


def test_every_command_takes_a_python_package_as_it_is_spelt_in_an_entry(fleet):
    package = Package(ecosystem="pypi", name="mcp-server-time")
    entry = replace(npm("time"), package=package, server="pkg:pypi/mcp-server-time")
    fleet.enrol("ana").report(entry, npm("a-b"))
    with fleet.database.read() as tx:
        assert find_server(tx, "Mcp_Server_Time").identity == entry.server
    assert Visitor(fleet, "admin").open("/servers/a_b").status == 404
