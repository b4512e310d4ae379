import json
import shutil

import pytest

from roster_cli import __version__
from tests.installers.built import (
    OLDER,
    PATIENT,
    becomes,
    config,
    mdm_files,
    package,
    server_names,
    until,
    versions,
)
from tests.installers.container import Container

pytestmark = PATIENT

# The image has no rpm database, so rpm cannot see that Debian's packages meet its needs.
FORMATS = {
    "deb": ("dpkg --install", "dpkg --remove mcp-roster", "dpkg --purge mcp-roster"),
    "rpm": ("rpm --upgrade --nodeps", "rpm -e mcp-roster", "MCP_ROSTER_PURGE=1 rpm -e mcp-roster"),
}
HIDDEN = "processes are hidden"
# A library that a package lacks would otherwise show only when some command first needs it.
IMPORT_ALL = """
import importlib, pkgutil
for top in pkgutil.iter_modules():
    if top.name.startswith("roster_"):
        for found in pkgutil.walk_packages(__import__(top.name).__path__, top.name + "."):
            if not found.name.endswith(("windows", "macos")):
                print(importlib.import_module(found.name).__name__)
"""


@pytest.fixture(scope="module")
def older_packages(older):
    return older("linux")


@pytest.fixture
def laptop(tmp_path, authority):
    laptop = Container(tmp_path / "root")
    assert laptop.sh("command -v python3", check=False).returncode
    laptop.write("/etc/ssl/certs/ca-certificates.crt", authority.cert_pem.bytes().decode())
    for user, server in (("ana", "notes"), ("ben", "tickets")):
        laptop.sh(f"useradd --create-home --shell /bin/sh {user}; chmod 700 /home/{user}")
        configure(laptop, user, config(server))
    yield laptop
    shutil.rmtree(laptop.root)


def configure(laptop, user, text):
    laptop.sh(f"umask 077; mkdir -p .cursor; echo '{text}' >.cursor/mcp.json", user)


def push_settings(laptop, files):
    laptop.write("/etc/mcp-roster/token", (files / "linux/token").read_text(), 0o600)
    laptop.write("/etc/mcp-roster/agent.toml", (files / "linux/agent.toml").read_text())


def leftovers(laptop):
    # /srv holds the packages.
    return laptop.sh("find / -xdev -name '*mcp-roster*' ! -path '/srv/*'").stdout.split()


@pytest.mark.parametrize("kind", FORMATS)
def test_a_laptop_from_first_install_to_purge(kind, laptop, collector, older_packages):
    install, remove, purge = FORMATS[kind]
    old = laptop.receive(package(f"linux-x86_64.{kind}", older_packages, OLDER))
    new = laptop.receive(package(f"linux-x86_64.{kind}"))
    files = mdm_files(collector)
    with laptop.booted():
        laptop.sh("groupadd --system mcp-roster")
        laptop.sh(f"{install} {old}")
        waiting = until(lambda: laptop.status("ana"), lambda status: status["running"])
        assert not waiting["enrolled"]
        assert waiting["error"]

        push_settings(laptop, files)
        becomes(lambda: server_names(collector), {"notes", "tickets"})
        configure(laptop, "ben", config("tickets", version="2.0.0"))
        until(lambda: collector.alerts("config-drift"))
        device = laptop.status("ana")["device_id"]
        assert laptop.unit("NRestarts") == "0"
        laptop.sh("mcp-roster doctor --fail-on high", "ana")

        # A report that is waiting for the collector outlives the upgrade.
        collector.stop()
        configure(laptop, "ana", config("notes", "passing"))
        until(lambda: "example-passing" in laptop.sh("mcp-roster sent").stdout)
        assert laptop.status()["waiting"]
        laptop.sh("systemctl stop mcp-roster")
        assert "systemctl start mcp-roster" in laptop.sh("mcp-roster status", "ana").stdout
        configure(laptop, "ana", config("notes"))
        laptop.sh(f"{install} {new}")
        collector.start()
        becomes(lambda: versions(collector), [__version__])
        assert [item["id"] for item in collector.listing("devices")] == [device]
        assert ["passing"] in [server["names"] for server in collector.listing("servers")]

        journal = laptop.sh("journalctl --no-pager --unit mcp-roster").stdout
        assert f"mcp-roster {__version__} is starting" in journal
        assert (files / "linux/token").read_text().strip() not in journal

        laptop.sh(remove)
        assert laptop.unit("LoadState") == "not-found"
        assert laptop.sh("grep -l roster_agen[t] /proc/*/cmdline", check=False).stdout == ""
        assert not laptop.path("/opt/mcp-roster").exists()
        laptop.sh(f"{install} {new}")
        assert until(laptop.status, lambda status: status["running"])["device_id"] == device
        laptop.write("/etc/systemd/system/mcp-roster.service.d/override.conf", "[Service]\n")
        laptop.sh(purge)
        assert leftovers(laptop) == []
        assert "mcp-roster" not in laptop.sh("cat /etc/passwd /etc/group").stdout


def test_an_image_holds_no_key_and_its_laptop_reports_from_first_boot(laptop, collector):
    push_settings(laptop, mdm_files(collector))
    laptop.sh(f"dpkg --install {laptop.receive(package('linux-x86_64.deb'))}")
    assert list(laptop.path("/var/lib/mcp-roster").iterdir()) == []
    with laptop.booted():
        becomes(lambda: server_names(collector), {"notes", "tickets"})
        laptop.sh("systemd-analyze verify mcp-roster.service")
        laptop.sh("systemd-analyze security --threshold=30 mcp-roster.service")
        pid = laptop.unit("MainPID")
        about = laptop.sh(f"cat /proc/{pid}/status").stdout
        assert "Uid:\t0\t" not in about
        assert "CapEff:\t0000000000000004" in about
        assert laptop.sh(f"cut -d' ' -f19 /proc/{pid}/stat").stdout == "10\n"

        # What an employee can do, and what they cannot.
        scan = json.loads(laptop.sh("mcp-roster scan --json", "ana").stdout)
        assert [server["name"] for server in scan["servers"]] == ["notes"]
        assert "notes" in laptop.sh("mcp-roster scan", "ana").stdout
        assert "example-notes" in laptop.sh("mcp-roster sent", "ana").stdout
        assert until(lambda: laptop.status("ana")["last_delivery"])
        ours = "/opt/mcp-roster /etc/mcp-roster /var/lib/mcp-roster* /usr/bin/mcp-roster"
        assert laptop.sh(f"find {ours} -writable", "ana", check=False).stdout == ""
        assert laptop.sh("ls /var/lib/mcp-roster", "ana", check=False).returncode
        assert laptop.sh("cat /etc/mcp-roster/token", "ana", check=False).returncode
        laptop.sh("mcp-roster doctor --fail-on high")

        # The sandbox does not hide code that runs from /tmp.
        laptop.sh("echo 'exit 0' >/tmp/server.sh; chmod +x /tmp/server.sh", "ana")
        configure(laptop, "ana", json.dumps({"mcpServers": {"own": {"command": "/tmp/server.sh"}}}))
        digest = laptop.sh("sha256sum /tmp/server.sh").stdout.split()[0]
        until(lambda: digest in laptop.sh("mcp-roster sent").stdout)

        # Hidden processes are a gap, not a laptop on which nothing runs.
        for user in ("root", "ana", "ben"):
            laptop.sh(f"systemd-run --uid={user} sleep 600")
        laptop.sh("systemctl restart mcp-roster")
        until(lambda: HIDDEN not in laptop.sh("mcp-roster sent").stdout)
        drop_in = "/etc/systemd/system/mcp-roster.service.d/hide.conf"
        laptop.write(drop_in, "[Service]\nProtectProc=invisible\n")
        laptop.sh("systemctl daemon-reload; systemctl restart mcp-roster")
        until(lambda: HIDDEN in laptop.sh("mcp-roster sent").stdout)

        laptop.sh(f"kill -KILL {laptop.unit('MainPID')}")
        becomes(lambda: laptop.unit("SubState"), "auto-restart")


def test_an_employee_uses_every_command_under_the_published_policy(laptop, collector):
    collector.command("policy", "enforce", "--contact", "the security desk")
    push_settings(laptop, mdm_files(collector))
    laptop.sh(f"dpkg --install {laptop.receive(package('linux-x86_64.deb'))}")
    with laptop.booted():
        python = "/opt/mcp-roster/python/bin/python3.13"
        assert "roster_audit." in laptop.sh(f"{python} -IBc '{IMPORT_ALL}'", "ana").stdout
        assert (
            "example-notes" in laptop.sh("mcp-roster audit .cursor/mcp.json --json", "ana").stdout
        )
        assert "0 grants" in laptop.sh("mcp-roster grants", "ana").stdout
        assert laptop.sh("mcp-roster check example-notes", "ana").stdout.startswith("RED")
        laptop.sh("mcp-roster fix --wrap --yes", "ana")
        assert '"/usr/bin/mcp-roster"' in laptop.path("/home/ana/.cursor/mcp.json").read_text()

        until(laptop.path("/var/lib/mcp-roster-public/policy.json").exists)
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "jot"}}
        line = f"echo '{json.dumps(call)}' | mcp-roster wrap -- cat"
        refused = laptop.sh(line, "ana", check=False)
        assert "the security desk" in refused.stdout + refused.stderr


def test_a_block_stops_a_server_until_enforce_is_off_or_the_agent_is_removed(laptop, collector):
    push_settings(laptop, mdm_files(collector))
    settings = laptop.path("/etc/mcp-roster/agent.toml")
    off = settings.read_text()
    on = off.replace("enforce = false", "enforce = true")
    company = '{"general": {"vimMode": true}}'
    laptop.write("/etc/gemini-cli/settings.json", company)
    gemini, hooks = map(laptop.path, ("/etc/gemini-cli/settings.json", "/etc/cursor/hooks.json"))
    laptop.sh(f"mkdir .gemini; echo '{config('notes')}' >.gemini/settings.json", "ana")
    settings.write_text(on)
    laptop.sh(f"dpkg --install {laptop.receive(package('linux-x86_64.deb'))}")
    with laptop.booted():
        becomes(lambda: server_names(collector), {"notes", "tickets"})
        notes = next(it["id"] for it in collector.listing("servers") if "notes" in it["names"])
        collector.command("block", notes, "--reason", "it leaks")
        until(lambda: '"excluded"' in gemini.read_text())
        assert {(it.stat().st_uid, it.stat().st_mode & 0o777) for it in (gemini, hooks)} == {
            (0, 0o644)
        }
        (hook,) = json.loads(hooks.read_text())["hooks"]["beforeMCPExecution"]
        asked = json.dumps({"tool_name": "jot", "mcp_server_name": "notes"})
        assert "it leaks" in laptop.sh(f"echo '{asked}' | {hook['command']}", "ana").stdout
        until(lambda: laptop.sh("mcp-roster doctor", "ana").stdout.count("ok    enforce") == 7)
        laptop.sh("systemd-analyze verify mcp-roster-enforce.service")

        settings.write_text(off)
        until(lambda: not hooks.exists())
        assert gemini.read_text() == company
        settings.write_text(on)
        until(lambda: '"excluded"' in gemini.read_text())
        laptop.sh("dpkg --purge mcp-roster")
        assert (gemini.read_text(), hooks.parent.exists()) == (company, False)
        # The hook's log of calls is the user's own, and no package writes in a home.
        assert leftovers(laptop) == ["/home/ana/.mcp-roster"]


def test_wrong_settings_neither_fail_the_install_nor_stop_the_service(laptop, collector):
    token = collector.command("token", "create").stdout.strip()
    collector.command("token", "revoke", token.split("_")[1])
    laptop.write("/etc/mcp-roster/agent.toml", f"token = {token}\n")
    with laptop.booted():
        laptop.sh(f"dpkg --install {laptop.receive(package('linux-x86_64.deb'))}")
        broken = until(lambda: laptop.status("ana"), lambda status: status["running"])
        assert "not valid TOML" in broken["problems"][0]

        settings = f'collector = "{collector.url}"\ntoken = "{token}"\nemail = "$EMAIL"\n'
        laptop.write("/etc/mcp-roster/agent.toml", settings)
        refused = until(lambda: laptop.status("ana"), lambda status: "revoked" in status["error"])
        assert "did not fill in" in refused["problems"][0]
        assert (laptop.unit("SubState"), laptop.unit("NRestarts")) == ("running", "0")
        # An admin's commands read what the service reads, however private it is.
        laptop.sh("chmod 600 /etc/mcp-roster/agent.toml")
        assert laptop.status()["collector"] == collector.url
        assert token not in laptop.sh("journalctl --no-pager").stdout + collector.log.read_text()
