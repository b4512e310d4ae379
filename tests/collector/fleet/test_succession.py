"""Identities that split or merge as agents upgrade, and blocks and edits across identities."""

import json
import time
from dataclasses import replace

import pytest
from packageurl import PackageURL

from roster_collector.admin.review import probes as probing
from roster_collector.store.secrets import fleet_key
from roster_collector.store.tables.core import events
from roster_collector.store.tables.registries import attached_tools
from roster_collector.store.tables.servers import probes
from roster_inventory.identity import server_id
from roster_inventory.records.install import Package
from tests.support.advisories import osv, publish
from tests.support.commands import collector_command
from tests.support.entries import GITHUB_TOKEN, install
from tests.support.fleet import LEAD, npm

REPOS = "https://gitmcp.io/<withheld>/<withheld>"


def repos(*names, key=None):
    urls = {name: f"https://gitmcp.io/acme/{name}" for name in names}
    return [install(url=url, name=name, fleet_key=key) for name, url in urls.items()]


def statuses(fleet):
    return {" ".join(sorted(item["names"])): item["status"] for item in fleet.servers()}


def server_of(fleet, entry):
    (found,) = (item for item in fleet.servers() if item["identity"] == entry.server)
    return found


def listing(*command):
    return json.loads(collector_command(*command, "--json").stdout)


def opened(fleet):
    return [row.id for row in fleet.rows(events) if row.type == "alert.opened"]


@pytest.fixture
def key(fleet):
    return bytes.fromhex(fleet_key(fleet.database))


def test_approving_one_of_a_gateways_servers_covers_no_other(fleet, key):
    ana = fleet.enrol("ana")
    ana.report(*repos("alpha", key=key))
    fleet.approve(fleet.servers()[0]["id"])
    ana.report(*repos("alpha", "bravo", key=key))
    assert statuses(fleet) == {"alpha": "approved", "bravo": "unreviewed"}


@pytest.mark.parametrize("seconds", [0, 60])
def test_a_split_keeps_the_approval_for_those_that_it_was_given_to(fleet, key, seconds):
    ana, bo = fleet.enrol("ana"), fleet.enrol("bo")
    ana.report(*repos("alpha", "bravo"))
    (edited,) = repos("alpha")
    bo.report(edited)
    fleet.own(REPOS)
    with fleet.deciding_on(REPOS) as decision:
        probing.turn_on(*decision, "https://gitmcp.io/acme/bravo")
    fleet.approve(REPOS)
    fleet.now += seconds
    ana.report(*repos("alpha", "bravo", "later"))
    bo.report(replace(repos("swapped")[0], name="alpha"))

    ana.report(*(upgraded := repos("later", "alpha", "bravo", key=key)))
    bo.report(swapped := replace(repos("swapped", key=key)[0], name="alpha"))
    later, alpha, bravo, swapped = (server_of(fleet, entry) for entry in (*upgraded, swapped))
    assert [s["status"] for s in (alpha, bravo, later, swapped)] == ["approved"] * 2 + [
        "unreviewed"
    ] * 2
    assert {item["owner"] for item in fleet.servers()} == {LEAD}
    assert {alert["server"] for alert in fleet.alerts("new")} == {later["id"], swapped["id"]}
    assert fleet.alert("config-drift")["server"] == swapped["id"]
    assert [row.server_id for row in fleet.rows(probes)] == [bravo["id"]] == [server_id(REPOS)]
    collector_command("verify")


def test_old_and_new_agents_share_a_server_and_the_upgrade_is_silent(fleet, key):
    ana, bo = fleet.enrol("ana"), fleet.enrol("bo")
    for laptop in (ana, bo):
        laptop.report(*repos("alpha"))
    fleet.approve(REPOS)
    before = opened(fleet)
    for upgraded in (ana, bo):
        upgraded.report(*repos("alpha", key=key))
        (only,) = fleet.servers()
        assert (only["id"], only["status"], len(only["devices"])) == (
            server_id(REPOS),
            "approved",
            2,
        )
    assert opened(fleet) == before

    # A key in the same place is now a server of its own, which nobody has seen.
    keyed = install(url=f"https://gitmcp.io/{GITHUB_TOKEN}/{GITHUB_TOKEN}", name="k", fleet_key=key)
    ana.report(*repos("alpha", key=key), keyed)
    assert (keyed.server, statuses(fleet)) == (REPOS, {"alpha": "approved", "k": "unreviewed"})


@pytest.mark.parametrize("decision", [None, "approve", "block"])
def test_a_split_tells_nobody_what_they_have_heard(fleet, key, decision):
    ana = fleet.enrol("ana")
    ana.report(*repos("alpha", "bravo"))
    if decision:
        getattr(fleet, decision)(REPOS)
    before, kinds = opened(fleet), set(fleet.kinds())
    fleet.now += 60
    ana.report(*repos("alpha", "bravo", key=key))
    assert (len(fleet.servers()), opened(fleet), set(fleet.kinds())) == (2, before, kinds)
    assert not [row for row in fleet.rows(events) if row.type == "alert.escalated"]
    assert len(fleet.alerts("ownerless")) == 2


@pytest.mark.parametrize("blocked_first", [True, False])
def test_a_header_does_not_get_round_a_gateways_block(fleet, key, blocked_first):
    ana, url = fleet.enrol("ana"), "https://gateway.acme.test/mcp"
    plain = install(url=url, fleet_key=key)
    routed = install(url=url, name="routed", headers={"X-MCP-Servers": "mail"}, fleet_key=key)
    ana.report(plain)
    steps = [lambda: fleet.block(server_id(url)), lambda: ana.report(plain, routed)]
    for step in steps if blocked_first else reversed(steps):
        step()
    assert len(fleet.alerts("blocked")) == 2
    collector_command("block", server_id(url), "--lift")
    assert not fleet.alerts("blocked")


def test_a_block_from_before_the_split_holds_for_all_and_a_later_one_for_one(fleet, key):
    ana, bo = fleet.enrol("ana"), fleet.enrol("bo")
    ana.report(*repos("alpha", "bravo"))
    fleet.block(REPOS)
    fleet.wait(1)
    ana.report(*repos("alpha", "bravo", key=key))
    bo.report(*repos("fresh", key=key))
    assert [item["status"] for item in fleet.servers()] == ["blocked"] * 3
    collector_command("block", server_id(REPOS), "--lift")
    fleet.wait(1)
    fleet.block(server_id(REPOS))
    bo.report(*repos("fresh", "other", key=key))
    assert statuses(fleet)["other"] == "unreviewed"


def by_command(upgraded, **fields):
    entry = replace(npm("notes", pinned=True, **fields), pin="local", name="global", target="notes")
    if not upgraded:
        return replace(entry, server="command:notes", package=None)
    package = Package(ecosystem="npm", name="notes")
    return replace(entry, package=package, identity_scheme=2, former_server="command:notes")


def test_a_merge_loses_no_block_nor_link_and_approves_nothing_unseen(fleet):
    ana, bo = fleet.enrol("ana"), fleet.enrol("bo")
    ana.report(npm("notes", "2.0.0", pinned=True))
    bo.report(by_command(False))
    fleet.own("command:notes")
    fleet.approve("command:notes")
    fleet.block("command:notes", version="0.9.0")
    fleet.wait(1)
    bo.report(by_command(True))

    (only,) = fleet.servers()
    assert (only["identity"], only["status"], only["owner"]) == ("pkg:npm/notes", "changed", LEAD)
    assert [block["version"] for block in only["blocks"]] == ["0.9.0"]
    assert "2.0.0" in fleet.alert("new")["summary"]
    old = server_id("command:notes")
    assert "approve" in {item["action"] for item in listing("decisions", old)}
    assert len(listing("history", old)) == 2
    collector_command("verify")


def test_a_merge_keeps_an_attached_tool_list(fleet, tmp_path):
    fleet.enrol("ana").report(npm("notes", "2.0.0", pinned=True))
    (bo := fleet.enrol("bo")).report(by_command(False))
    (tmp_path / "tools.json").write_text('{"tools": [{"name": "add"}]}')
    collector_command("tools", "attach", "command:notes", tmp_path / "tools.json")
    bo.report(by_command(True))
    assert [row.server_id for row in fleet.rows(attached_tools)] == [fleet.servers()[0]["id"]]


def test_a_later_block_reaches_the_old_agents_of_a_merging_server(fleet):
    ana, bo = fleet.enrol("ana"), fleet.enrol("bo")
    ana.report(npm("notes", pinned=True), by_command(False))
    bo.report(by_command(False))
    ana.report(npm("notes", pinned=True), by_command(True))
    fleet.block("pkg:npm/notes")
    assert server_id("command:notes") in {alert["server"] for alert in fleet.alerts("blocked")}


def test_an_advisory_reaches_a_package_once_its_command_is_known_for_it(fleet):
    publish(fleet, osv("GHSA-notes", "notes", "introduced 0", "fixed 1.0.1"))
    ana = fleet.enrol("ana")
    ana.report(by_command(False))
    assert "advisory" not in fleet.kinds()
    ana.report(by_command(True))
    assert fleet.alert("advisory")["server"] == server_id("command:notes")


def test_a_swap_across_a_merge_or_after_it_is_a_rug_pull(fleet):
    ana, bo = fleet.enrol("ana"), fleet.enrol("bo")
    ana.report(npm("notes", pinned=True), by_command(False))
    bo.report(by_command(False))
    fleet.approve("command:notes")
    fleet.wait(1)
    ana.report(npm("notes", pinned=True), by_command(True, build="swapped"))
    assert fleet.alert("rug-pull")["severity"] == "high"
    bo.report(by_command(True))
    bo.report(replace(by_command(False, build="no package"), identity_scheme=2))
    (only,) = fleet.servers()
    assert (fleet.alert("rug-pull")["server"], len(only["devices"])) == (only["id"], 2)
    collector_command("verify")


def test_a_device_cannot_hand_an_approval_to_any_server_that_it_names(fleet, key):
    ana = fleet.enrol("ana")
    ana.report(*repos("alpha"))
    fleet.approve(REPOS)
    ana.report(replace(repos("alpha", key=key)[0], server="https://other.test/mcp"))
    assert fleet.alert("new")["server"] == server_id("https://other.test/mcp")


@pytest.mark.parametrize("blocked_first", [True, False])
def test_a_block_holds_through_a_mirror(fleet, blocked_first):
    ana, bo, plain = fleet.enrol("ana"), fleet.enrol("bo"), npm("notes", pinned=True)
    line = install("npx --registry https://mirror.test notes@1.0.0")
    ana.report(plain)
    steps = [
        lambda: fleet.block("pkg:npm/notes"),
        lambda: bo.report(replace(line, artifact=plain.artifact)),
    ]
    for step in steps if blocked_first else reversed(steps):
        step()
    grave = {alert["server"] for alert in fleet.alerts("blocked") if alert["severity"] == "high"}
    assert grave == {server_id(plain.server), server_id(line.server)}
    collector_command("block", "pkg:npm/notes", "--lift")
    assert not fleet.alerts("blocked")


@pytest.mark.parametrize(
    ("edited", "drifts"),
    [
        ("npx -y notes@1.0.0", False),
        ("npx -y notes@2.0.0", True),
        ("npx -y notes@1.0.0 --all", True),
    ],
)
def test_following_an_unpinned_alert_is_no_drift(fleet, edited, drifts):
    ana, code = fleet.enrol("ana"), npm("notes").artifact
    ana.report(replace(install("npx -y notes"), artifact=code))
    fleet.approve("notes")
    ana.report(install(edited))
    assert ("config-drift" in fleet.kinds()) == drifts


def test_a_registry_in_npmrc_is_drift_unless_an_upgrade_first_shows_it(fleet, tmp_path):
    def report(**launch):
        entry = install("npx @acme/notes", home=tmp_path)
        ana.report(replace(entry, launch=replace(entry.launch, **launch)))

    ana = fleet.enrol("ana")
    (tmp_path / ".npmrc").write_text("registry=https://ours.test\n")
    report(configured_registry=None)
    report()
    assert "config-drift" not in fleet.kinds()
    (tmp_path / ".npmrc").write_text(
        "registry=https://ours.test\n@acme:registry=https://theirs.test"
    )
    report()
    alert = fleet.alert("config-drift")
    assert (alert["reason"], alert["severity"]) == ("moves-registry", "high")


def test_a_bridges_upgrade_names_the_bridge(fleet):
    ana, line = fleet.enrol("ana"), install("npx -y mcp-remote https://wiki.test/mcp")
    for version in ("0.1.15", "0.1.16"):
        ana.report(replace(line, artifact=npm("mcp-remote", version).artifact))
    assert fleet.alert("rug-pull")["summary"].startswith("mcp-remote (the bridge to https://wiki")


@pytest.mark.parametrize(("version", "alerts"), [("1.2.3", False), ("latest", True)])
def test_a_gateways_server_floats_but_alerts_only_if_the_gateway_does(fleet, version, alerts):
    line = install(f"npx -y @smithery/cli@{version} run @demo/notes")
    fleet.enrol("ana").report(line)
    assert line.pin == "unpinned"
    assert ("unpinned" in fleet.kinds()) == alerts


@pytest.mark.parametrize("artifact", [npm("@smithery/cli", "1.2.3").artifact, None])
def test_a_hosted_servers_package_url_keeps_its_version(fleet, artifact):
    fleet.now = int(time.time()) - 60
    line = install("npx -y @smithery/cli@1.2.3 run @demo/notes")
    fleet.enrol("ana").report(replace(line, artifact=artifact))
    components = json.loads(collector_command("export", "--format", "cyclonedx").stdout)[
        "components"
    ]
    (purl,) = (PackageURL.from_string(c["purl"]) for c in components if "smithery" in c["name"])
    assert (purl.name, purl.version, purl.subpath) == ("cli", "1.2.3", "@demo/notes")


def test_history_reads_a_python_name_in_any_spelling(fleet):
    fleet.enrol("ana").report(install("uvx mcp-server-time==1.0"))
    assert len(listing("history", "mcp_server_time")) == 1
