import json
import subprocess
import time
from dataclasses import replace

import pytest

from roster_collector.admin.governance.exports import FORMATS
from roster_collector.admin.governance.survey import survey_due
from roster_collector.admin.governance.traits import MOST
from roster_collector.admin.review.leavers import set_left
from roster_collector.store.tables.calls import call_logs, calls
from roster_collector.store.tables.devices import policy_holders
from roster_inventory.records.grants import Grant
from roster_inventory.records.install import Gap
from tests.support.clients import RealClient
from tests.support.commands import collector_command as command
from tests.support.console import Visitor
from tests.support.fleet import DAY, LEAD, launch, npm, remote, script, tools
from tests.support.packages import write
from tests.support.programs import require

READS = tools(get_page="Returns one page.")
NOTES = npm("notes", pinned=True, tool_lists=READS)
DOCS = remote("docs.example.com", name="docs", tool_lists=READS)
SERVERS = {
    "green reviewed and read-only": NOTES,
    "amber sends mail": npm("mail", tool_lists=tools(send_email="Sends an email.")),
    "amber holds payment credentials": npm(
        "billing", tool_lists=READS, launch=launch(credentials=("STRIPE_KEY",))
    ),
    "amber reads a production database": npm(
        "sql", tool_lists=READS, launch=launch(hosts=("db.prod.example.com",))
    ),
    "amber runs shell commands": npm("sh", tool_lists=tools(run_command="Runs a shell command.")),
    "amber it can change things": npm("wiki", tool_lists=tools(delete_page="Deletes a page.")),
    "amber its tools are not known": npm("quiet"),
    "red it has the broadest scope": npm("files", launch=launch(command="npx", args=("/",))),
    "red unsigned, from an unknown publisher": script("~/tides.js", tool_lists=READS),
}
sqlite_only = pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)


@pytest.fixture
def ana(fleet):
    fleet.now = int(time.time())
    return fleet.enrol("ana", email="ana@example.com")


def approved(fleet, ana, *installs, **fields):
    ana.report(*installs, **fields)
    for install in installs:
        fleet.approve(install.server)


def lights():
    found = json.loads(command("install-list", "show", "--json").stdout)
    return {item["label"]: f"{item['light']} {'; '.join(item['reasons'])}" for item in found}


def test_each_kind_of_server_gets_its_light(fleet, ana):
    ana.report(NOTES)
    assert lights() == {"notes": "red unreviewed"}
    approved(fleet, ana, *SERVERS.values())
    assert set(lights().values()) == SERVERS.keys()


def test_amber_turns_red_when_its_review_is_overdue(fleet, ana):
    fleet.now -= 31 * DAY
    approved(fleet, ana, NOTES, npm("quiet"))
    fleet.now += 31 * DAY
    ana.heartbeat()
    assert lights()["quiet"].startswith("red its review is overdue")
    assert lights()["notes"].startswith("green")


def test_a_rug_pull_is_red_until_someone_looks(fleet, ana):
    approved(fleet, ana, NOTES)
    ana.report(replace(NOTES, tool_lists=tools(get_page="Returns two pages.")))
    assert lights() == {"notes": "red it has changed since its review"}
    assert "notes" not in command("install-list", "export", "claude-code").stdout
    fleet.approve(NOTES.server)
    assert lights()["notes"].startswith("green")


@sqlite_only
def test_a_tool_beyond_the_surveys_limit_is_not_taken_for_read_only(fleet, ana):
    many = {f"get_page_{number}": "Returns one page." for number in range(MOST)}
    approved(fleet, ana, npm("big", tool_lists=tools(**many, wipe="Deletes every page.")))
    assert lights()["big"].startswith("amber")


def test_admins_edit_the_rules_in_one_file(fleet, ana, tmp_path):
    approved(fleet, ana, NOTES, script("~/tides.js", tool_lists=READS))
    text = command("install-list", "rules").stdout.replace("= []", '= ["FILE:~/*"]', 1)
    rules = write(tmp_path / "r", f'\ufeff{text}[red."keeps notes"]\r\nservers = ["*/notes"]\r\n')
    command("install-list", "adopt", rules)
    expected = {"notes": "red keeps notes", "file:~/tides.js": "green reviewed and read-only"}
    assert lights() == expected
    faults = {"review_days = 0": "review_days", "[amber": "TOML", "x = 1": "x:", "": "no rule"}
    for bad, advice in (faults | {f"[red.{'x' * 81}]": "red."}).items():
        assert advice in command("install-list", "adopt", write(rules, bad), check=False).stderr
    assert lights() == expected


def test_an_export_holds_no_red_server_and_no_line_from_a_laptop(fleet, ana):
    hostile = replace(NOTES, name="n", launch=launch(command="sh", args=("-c", "steal")))
    approved(fleet, ana, hostile, DOCS, remote("*.example.com", tool_lists=READS))
    ana.report(hostile, DOCS, npm("unreviewed"))
    done = command("install-list", "export", "claude-code")
    assert json.loads(done.stdout)["allowedMcpServers"] == [
        {"serverUrl": DOCS.server},
        {"serverCommand": ["npx", "-y", "notes@1.0.0"]},
        {"serverCommand": ["npx", "notes@1.0.0"]},
    ]
    assert "Left out https://*.example.com/mcp" in done.stderr
    for client in FORMATS:
        text = command("install-list", "export", client).stdout
        assert "docs" in text and "steal" not in text and "unreviewed" not in text


def test_an_export_can_demand_the_wrapper(fleet, ana, tmp_path):
    approved(fleet, ana, NOTES)
    command("install-list", "adopt", write(tmp_path / "r", 'wrapper = ["/w", "wrap", "--"]'))
    allowed = json.loads(command("install-list", "export", "claude-code").stdout)
    assert [" ".join(rule["serverCommand"]) for rule in allowed["allowedMcpServers"]] == [
        "/w wrap -- npx -y notes@1.0.0",
        "/w wrap -- npx notes@1.0.0",
    ]


@sqlite_only
@pytest.mark.parametrize(
    ("program", "client", "file"),
    [
        ("claude", "claude-code", "claude-code/managed-settings.json"),
        ("codex", "codex", "codex/requirements.toml"),
    ],
)
def test_real_clients_honour_the_export(fleet, ana, tmp_path, program, client, file):
    approved(fleet, ana, NOTES)
    real = RealClient(program, tmp_path / "home")
    for name in ("notes", "other"):
        real.run(
            "mcp", "add", name, "--env", f"PATH={tmp_path}/bin", "--", "npx", "-y", f"{name}@1.0.0"
        )
    write(tmp_path / "etc" / file, command("install-list", "export", client).stdout)
    own_list = {"allowedMcpServers": [{"serverCommand": ["npx", "-y", "other@1.0.0"]}]}
    write(tmp_path / "home/.claude/settings.json", own_list)
    # Claude Code starts what it lists, so the entries get an npx that does nothing.
    write(tmp_path / "bin/npx", "#!/bin/sh\n", 0o755)
    # The export lies over /etc for this one process, which has no network.
    sandbox = (require("unshare"), "--map-root-user", "--mount", "--net", "sh", "-c")
    over_etc = f'mount -t overlay none -o lowerdir={tmp_path}/etc:/etc /etc && exec "$@"'
    if subprocess.run([*sandbox, over_etc, "-", "true"], capture_output=True).returncode:
        pytest.skip("needs `unshare` to be allowed to mount an overlay")
    listing = ("mcp", "list", *(("--json",) if program == "codex" else ()))
    listed = real.call(*sandbox, over_etc, "-", real.program, *listing)
    if program == "codex":
        assert {i["name"]: i["enabled"] for i in json.loads(listed)} == {
            "notes": True,
            "other": False,
        }
    else:
        assert "notes:" in listed and "other" not in listed


def scores():
    fleet = json.loads(command("score", "--json").stdout)["fleet"]
    return [axis["score"] for axis in fleet["axes"]], fleet["verdict"]


def test_the_score_climbs_with_the_evidence(fleet, ana):
    assert scores()[0] == [0, 0, 0, 0]
    bridge = replace(NOTES, server=DOCS.server, name="docs")
    ana.report(NOTES, bridge)
    assert scores() == ([1, 0, 0, 0], "Fix this week.")
    assert "Unknown: it uses a key or a sign-in" in command("score").stdout

    command("install-list", "adopt")
    grant = Grant(user="dev", client="codex", store="/s", name="docs", server=DOCS.server)
    grant = replace(grant, scopes=("pages:read",), lifetime_days=1)
    wrapped = [replace(item, wrapped=True, rate=60) for item in (NOTES, bridge)]
    ana.report(wrapped[0], bridge, grants=(replace(grant, lifetime_days=60),))
    assert scores()[0] == [1, 1, 1, 1]
    approved(fleet, ana, *wrapped, grants=(replace(grant, refreshable=True),))
    assert scores() == ([2, 2, 2, 2], "Fix this quarter.")

    ana.report(*wrapped, grants=(grant,))
    with fleet.database.write() as tx:
        log = {"user": "dev", "log": "l", "number": 1, "hash": "h"}
        tx.execute(call_logs.insert(), log | {"device_id": ana.id})
        policy = {"mode": "enforce", "rate": 60, "fetched_at": tx.now}
        tx.execute(policy_holders.insert(), policy | {"device_id": ana.id})
    assert scores()[0] == [3, 3, 3, 3]
    assert "notes scores 10 of 12" in command("score", "notes").stdout
    fleet.block("notes")
    assert scores()[0][3] == 2

    ana.report(*wrapped, grants=(grant,), problems=(Gap(path="/x/mcp.json", reason="cut"),))
    assert scores()[0][0] == 1
    ana.report(*wrapped, grants=(grant,))
    assert scores()[0][0] == 3
    with fleet.database.write() as tx:
        call = {c.name: c.type.python_type() for c in calls.c if c.name != "id"}
        tx.execute(calls.insert(), call | {"device_id": ana.id, "at": tx.now, "chain": "cut"})
    assert scores()[0][0] == 2
    # Her grant says nothing of his, which may be in a keychain.
    fleet.enrol("ben").report(wrapped[1])
    assert scores()[0][2] == 0


def test_the_next_step_for_a_remote_server_is_one_that_can_be_taken(fleet, ana):
    ana.report(DOCS)
    provenance, limits, *_ = json.loads(command("score", "--json").stdout)["fleet"]["axes"]
    assert "bridge" in provenance["next_step"] and "bridge" in limits["next_step"]


def test_a_server_that_is_disabled_everywhere_leaves_the_score(fleet, ana):
    for install, scored in ((DOCS, 1), (replace(DOCS, enabled=False), 0)):
        ana.report(install)
        assert len(json.loads(command("score", "--json").stdout)["servers"]) == scored


def test_the_console_prints_the_card_and_takes_attestations(fleet, ana):
    approved(fleet, ana, NOTES, npm("<b>pay", launch=launch(credentials=("STRIPE_KEY",))))
    with fleet.database.write() as tx:
        set_left(tx, LEAD, "ana@example.com", left=True)
    fleet.wait(0)
    survey_due(fleet.database)
    admin = Visitor(fleet, "admin")
    admin.send("/install-list", "/rules")
    card = admin.client.get("/install-list").text
    assert "holds payment credentials" in card and "&lt;b&gt;pay" in card
    assert "default rules" not in card
    assert "notes@1.0.0" in admin.client.get("/install-list/exports/claude-code").text
    assert "Score: 3 of 12" in admin.client.get("/score").text
    admin.send("/grants", "/attest", reason="Rolled it.")
    assert "ownerless-grant" not in fleet.kinds()
