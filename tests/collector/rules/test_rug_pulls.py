from dataclasses import replace

import pytest

from roster_collector.admin.review import devices, servers
from roster_collector.admin.review.subjects import find_device
from roster_collector.store.tables.core import events
from roster_inventory.records.code import Program
from tests.support.fleet import LEAD, npm, remote, script, sha, tools

NOTES = npm("notes")
MOVED = {"dependencies_sha256": sha("other")}
DOCS = "docs.example.com"


def npx(version, build):
    return Program(path="/usr/lib/npm/bin/npx-cli.js", version=version, sha256=sha(build))


def verdict(fleet):
    return [(alert["reason"], alert["severity"]) for alert in fleet.alerts("rug-pull")]


CHANGES = {
    "edited file": (npm("notes", build="x"), "same-version", "high"),
    "with a harmless edit": (npm("notes", build="x", env={"A": "b"}), "same-version", "high"),
    "with a pin": (npm("notes", build="x", pinned=True), "same-version", "high"),
    "under a new name": (npm("notes", build="x", name="other"), "same-version", "high"),
    "new release": (npm("notes", "1.1.0"), "silent-upgrade", "medium"),
    "install script": (
        npm("notes", "1.1.0", artifact={"install_scripts": ("postinstall",)}),
        "silent-upgrade",
        "high",
    ),
    "dependency churn": (
        npm("notes", artifact=MOVED | {"changed_dependencies": {"zod": "3.0 -> 3.1"}}),
        "dependencies",
        "medium",
    ),
    "edited dependency": (
        npm("notes", artifact=MOVED | {"changed_dependencies": {"zod": "3.0 -> 3.0"}}),
        "dependencies",
        "high",
    ),
    "swapped launcher": (npm("notes", launcher=npx("11.0.0", "x")), "launcher", "high"),
}


@pytest.mark.parametrize("between", [None, (), (npm("notes", None, launcher=None),)])
@pytest.mark.parametrize("name", CHANGES)
def test_unexplained_code_alerts_also_after_removal_or_a_cleared_cache(fleet, name, between):
    after, *expected = CHANGES[name]
    ana = fleet.enrol("ana")
    ana.report(NOTES)
    if between is not None:
        ana.report(*between)
    ana.report(after)
    assert verdict(fleet) == [tuple(expected)]


@pytest.mark.parametrize(
    "story",
    [
        [npm("notes", None), NOTES],
        [NOTES, npm("notes", None), NOTES],
        [NOTES, npm("notes", launcher=npx("11.1.0", "x"))],
        [NOTES, npm("notes", running=True)],
        [NOTES, npm("notes", artifact={"dependencies_sha256": None})],
        [NOTES, npm("notes", None, pinned="2.0.0"), npm("notes", "2.0.0", pinned=True)],
        [NOTES, npm("notes", tool_lists=tools(send="Sends."))],
        [npm("notes", tool_lists=tools(a="A.")), NOTES, npm("notes", tool_lists=tools(a="A."))],
        [npm("notes", tool_lists=tools(a="A.")), npm("notes", tool_lists=tools("vscode", a="a"))],
    ],
)
def test_harmless_changes_are_quiet(fleet, story):
    ana = fleet.enrol("ana")
    for install in story:
        ana.report(install)
    assert not fleet.kinds() & {"rug-pull", "fleet-outlier"}


def test_unreadable_dependencies_do_not_wipe_their_baseline(fleet):
    ana = fleet.enrol("ana")
    for fields in ({}, {"dependencies_sha256": None}, MOVED):
        ana.report(npm("notes", artifact=fields))
    assert verdict(fleet) == [("dependencies", "medium")]


def test_it_never_resolves_by_itself(fleet):
    ana = fleet.enrol("ana")
    ana.report(NOTES)
    fleet.approve("notes")
    ana.report(npm("notes", build="x", artifact={"changed_files": ("dist/index.js",)}))
    ana.report(NOTES)
    ana.report()
    with fleet.database.write() as tx:
        devices.retire(tx, LEAD, find_device(tx, "ana"))
    alert = fleet.alert("rug-pull")
    assert "dist/index.js" in alert["summary"]
    fleet.acknowledge(alert)
    assert fleet.alerts() == []


def test_approving_the_new_bytes_resolves_it_and_quiets_the_rest_of_the_rollout(fleet):
    ana, bo = fleet.enrol("ana"), fleet.enrol("bo")
    ana.report(NOTES)
    bo.report(NOTES)
    fleet.approve("notes")
    ana.report(npm("notes", "1.1.0"))
    assert fleet.kinds() == {"rug-pull", "unpinned", "ownerless"}
    fleet.approve("notes")
    bo.report(npm("notes", "1.1.0"))
    assert fleet.kinds() == {"unpinned", "ownerless"}


@pytest.mark.parametrize(
    ("install", "expected"),
    [
        (npm("notes", "1.0.16"), [("silent-upgrade", "medium")]),
        (npm("notes", build="x", pinned=True), [("same-version", "high")]),
        (NOTES, []),
    ],
)
def test_a_laptop_with_no_past_is_compared_with_the_approval(fleet, install, expected):
    fleet.enrol("ana").report(NOTES)
    fleet.approve("notes")
    fleet.enrol("bo").report(install)
    assert verdict(fleet) == expected


def test_a_tampered_package_shows_at_first_sight_and_is_approved_only_by_name(fleet):
    tampered = npm("notes", artifact={"integrity": "modified", "modified_files": ("index.js",)})
    fleet.enrol("ana").report(tampered)
    assert "index.js" in fleet.alert("rug-pull")["summary"]
    assert fleet.approve("notes").covered == []
    assert verdict(fleet) == [("same-version", "high")]
    fleet.approve("notes", named=[tampered.artifact.sha256])
    assert fleet.kinds() == {"unpinned", "ownerless"}


@pytest.mark.parametrize(
    ("after", "severity", "words"),
    [
        ({"get_page": "Gets.", "delete_page": "Deletes."}, "high", "tool delete_page"),
        ({"get_page": "Gets.", "list_pages": "Lists."}, "medium", "added tool list_pages"),
        ({"get_page": "Gets one page."}, "medium", "changed tool get_page"),
        ({}, "low", "removed tool get_page"),
    ],
)
def test_a_remote_servers_tools_change(fleet, after, severity, words):
    ana = fleet.enrol("ana")
    ana.report(remote(DOCS, tool_lists=tools(get_page="Gets.")))
    ana.report(remote(DOCS, tool_lists=tools(**after)))
    assert verdict(fleet) == [("tools", severity)]
    assert words in fleet.alert("rug-pull")["summary"]


def test_a_first_tool_list_is_compared_with_the_approval(fleet):
    fleet.enrol("ana").report(remote(DOCS, tool_lists=tools(get_page="Gets.", list_all="All.")))
    fleet.approve(f"https://{DOCS}/mcp")
    fleet.enrol("bo").report(remote(DOCS, tool_lists=tools(get_page="Gets.")))
    assert verdict(fleet) == []
    fleet.enrol("cy").report(remote(DOCS, tool_lists=tools(get_page="Gets.", send_page="Sends.")))
    assert verdict(fleet) == [("tools", "high")]


def test_a_spec_edit_explains_one_change_of_tools(fleet):
    ana = fleet.enrol("ana")
    ana.report(npm("notes", pinned=True, tool_lists=tools(get="1")))
    ana.report(npm("notes", "2.0.0", pinned=True, tool_lists=tools(get="1")))
    ana.report(npm("notes", "2.0.0", pinned=True, tool_lists=tools(get="2")))
    assert verdict(fleet) == []
    ana.report(npm("notes", "2.0.0", pinned=True, tool_lists=tools(get="3")))
    assert verdict(fleet) == [("tools", "medium")]


def test_a_developers_own_edits_are_quiet_but_nobody_elses(fleet):
    ana, bo = fleet.enrol("ana", email="ana@example.com"), fleet.enrol("bo")
    for laptop in (ana, bo):
        laptop.report(script("~/tides/server.js"))
    fleet.approve("file:~/tides/server.js")
    with fleet.deciding_on("file:~/tides/server.js") as decision:
        servers.develop(*decision, "Ana@example.com")
    ana.report(script("~/tides/server.js", "work in progress"))
    assert fleet.kinds() == {"ownerless"}
    bo.report(script("~/tides/server.js", "swapped"))
    alert = fleet.alert("rug-pull")
    assert (alert["devices"], alert["severity"]) == ([bo.id], "medium")


def test_each_attack_is_announced_once_however_far_it_spreads(fleet):
    laptops = [fleet.enrol(f"laptop-{n}") for n in range(4)]
    for build in ("", "first attack", "second attack"):
        for laptop in laptops:
            laptop.report(npm("notes", build=build))
    news = [row for row in fleet.rows(events) if row.data.get("kind") == "rug-pull"]
    assert [row.type for row in news] == ["alert.opened", "alert.escalated"]


@pytest.mark.parametrize("odd_one", [0, 1, 2])
def test_the_outlier_is_the_few_whoever_reported_first(fleet, odd_one):
    laptops = [fleet.enrol(f"laptop-{n}") for n in range(3)]
    odd = npm("notes", build="x")
    for index, laptop in enumerate(laptops):
        laptop.report(odd if index == odd_one else NOTES)
    alert = fleet.alert("fleet-outlier")
    # The second laptop was the odd one of two, and no later count takes that back.
    flagged = laptops[:2] if odd_one == 0 else [laptops[odd_one]]
    assert (alert["devices"], alert["severity"]) == (sorted(one.id for one in flagged), "high")
    assert len(fleet.approve("notes").left_out) == 2
    fleet.approve("notes", named=[NOTES.artifact.sha256[:12]])
    assert fleet.alert("fleet-outlier")["devices"] == [laptops[odd_one].id]
    fleet.approve("notes", named=[odd.artifact.sha256[:12]])
    assert fleet.kinds() == {"unpinned", "ownerless"}


def test_an_outlier_outlasts_the_fleets_upgrade_and_its_own_removal(fleet):
    *others, odd = (fleet.enrol(f"laptop-{n}") for n in range(3))
    for laptop in others:
        laptop.report(NOTES)
    odd.report(npm("notes", build="x"))
    for laptop in others:
        laptop.report(npm("notes", "2.0.0"))
    odd.report()
    assert fleet.alert("fleet-outlier")["devices"] == [odd.id]


def test_many_installs_on_one_laptop_are_no_majority(fleet):
    for name in ("ana", "bo"):
        fleet.enrol(name).report(NOTES)
    loud = fleet.enrol("loud")
    loud.report(*(replace(npm("notes", build="x"), name=f"n{n}") for n in range(9)))
    assert fleet.alert("fleet-outlier")["devices"] == [loud.id]


def test_other_platforms_and_local_checkouts_are_no_outliers(fleet):
    for name in ("linux", "macos"):
        native = npm("notes", build=name, artifact={"platform_tag": name})
        fleet.enrol(name).report(native, script("~/tides/server.js", name))
    assert "fleet-outlier" not in fleet.kinds()


@pytest.mark.parametrize(("others", "severity"), [("a" * 64, "low"), ("b" * 64, "high")])
def test_a_binary_with_no_version_is_low_unless_more_moved(fleet, others, severity):
    ana = fleet.enrol("ana")
    for build, digest in (("old", "a" * 64), ("new", others)):
        ana.report(npm("notes", launcher=replace(npx("11.0.0", build), versioned_sha256=digest)))
    assert verdict(fleet) == [("launcher", severity)]
