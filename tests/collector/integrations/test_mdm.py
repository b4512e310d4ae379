import json
import plistlib
import re
from xml.etree import ElementTree

import pytest

from roster_agent.host.settings.keys import KEYS, Settings
from roster_agent.host.settings.sources import POLICY_KEY, PREFERENCE_DOMAIN, load_settings
from roster_collector.integrations.mdm.windows import POLICIES
from tests.support.commands import collector_command

URL = "https://roster.example.com"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "mdm"


def mdm(out, *options, url=URL, check=True):
    return collector_command("mdm", "--url", url, "--out", out, *options, check=check)


def tokens():
    return json.loads(collector_command("token", "list", "--json").stdout)


def payloads(path):
    profile = plistlib.loads(path.read_bytes())
    assert (profile["PayloadType"], profile["PayloadScope"]) == ("Configuration", "System")
    every = [profile, *profile["PayloadContent"]]
    for key in ("PayloadUUID", "PayloadIdentifier"):
        assert len({payload[key] for payload in every}) == len(every)
    return {payload["PayloadType"]: payload for payload in profile["PayloadContent"]}


@pytest.mark.parametrize("name", ["jamf", "kandji", "intune"])
def test_the_agent_reads_a_profile_and_ignores_unfilled_variables(name, out, monkeypatch):
    mdm(out, url=f" {URL}/ ")
    found = payloads(out / f"macos/{name}.mobileconfig")
    (managed := out / "managed.plist").write_bytes(plistlib.dumps(found[PREFERENCE_DOMAIN]))
    monkeypatch.setenv("MCP_ROSTER_SETTINGS", str(managed))
    settings = load_settings()
    assert (settings.collector, settings.email, settings.serial) == (URL, None, None)
    assert settings.token.split("_")[1] == tokens()[0]["id"]
    assert all("did not fill in" in problem for problem in settings.problems)
    assert found["com.apple.servicemanagement"]["Rules"][0]["RuleValue"] == PREFERENCE_DOMAIN


@pytest.mark.parametrize("options", [(), ("--enforce",)])
def test_every_platform_s_settings_say_whether_to_enforce(options, out, monkeypatch):
    mdm(out, *options)
    monkeypatch.setenv("MCP_ROSTER_SETTINGS", str(out / "linux/agent.toml"))
    assert load_settings().enforce is bool(options)
    assert payloads(out / "macos/jamf.mobileconfig")[PREFERENCE_DOMAIN]["enforce"] is bool(options)
    assert ('ENFORCE="true"' in (out / "windows/msi-arguments.txt").read_text()) is bool(options)


def test_full_disk_access_goes_only_to_a_build_that_the_company_signed(out):
    privacy = "com.apple.TCC.configuration-profile-policy"
    assert "--team-id" in mdm(out / "unsigned").stderr
    assert privacy not in payloads(out / "unsigned/macos/jamf.mobileconfig")
    mdm(out / "signed", "--team-id", "abcde12345")
    found = payloads(out / "signed/macos/jamf.mobileconfig")
    [grant] = found[privacy]["Services"]["SystemPolicyAllFiles"]
    assert (grant["Identifier"], grant["Allowed"]) == (PREFERENCE_DOMAIN, True)
    assert grant["CodeRequirement"].endswith('[subject.OU] = "ABCDE12345"')


def test_the_token_is_only_in_private_files_that_need_it(out, monkeypatch):
    done = mdm(out)
    token = (out / "linux/token").read_text().strip()
    files = [path for path in out.rglob("*") if path.is_file()]
    assert {path.stat().st_mode & 0o777 for path in files} == {0o600}
    without = {path.name for path in files if token not in path.read_text()}
    assert without == {"agent.toml", "mcp-roster.admx", "mcp-roster.adml"}
    assert token not in done.stdout + done.stderr
    monkeypatch.setenv("MCP_ROSTER_SETTINGS", str(out / "linux/agent.toml"))
    assert (load_settings().collector, load_settings().problems) == (URL, ())


def test_every_reference_in_the_policy_template_resolves(out):
    mdm(out)
    text = (out / "windows/mcp-roster.admx").read_text()
    admx = ElementTree.fromstring(text)
    adml = ElementTree.parse(out / "windows/en-US/mcp-roster.adml").getroot()
    for kind, name in re.findall(r"\$\((\w+)\.(\w+)\)", text):
        assert adml.find(f".//{{*}}{kind}[@id='{name}']") is not None
    policies = admx.findall(".//{*}policy")
    assert {policy.get("key") for policy in policies} == {POLICY_KEY}
    assert len(policies) == len(POLICIES)
    elements = [item.get("id") for item in admx.findall(".//{*}elements/*")]
    assert elements == [item.get("refId") for item in adml.findall(".//{*}presentation/*")]
    assert adml.findtext(".//{*}defaultValue") == URL


@pytest.mark.parametrize("policy", POLICIES, ids=lambda policy: policy.name)
def test_each_policy_is_a_setting_of_the_agent(policy):
    [key] = [key for key in KEYS if key.name == policy.name]
    assert policy.kind == key.kind.replace("tables", "text")
    if key.kind == "number":
        default = getattr(Settings(), key.name)
        assert (policy.least, policy.most, policy.default) == (key.least, key.most, default)


@pytest.mark.parametrize(
    ("url", "options", "cause"),
    [
        ("roster.example.com", (), "like https://"),
        ("http://roster.example.com", (), "plain http"),
        ("https://ana:secret@roster.example.com", (), "no password"),
        ('https://roster.example.com/" PURGE="1', (), "like https://"),
        ("https://roster.example.com:99999", (), "like https://"),
        ("https://[:::]", (), "like https://"),
        (URL, ("--team-id", '" or true'), "10 letters"),
        (URL, ("--days", "0"), "days"),
    ],
)
def test_bad_input_writes_nothing_and_makes_no_token(url, options, cause, out):
    done = mdm(out, *options, url=url, check=False)
    assert done.returncode == 2
    assert cause in done.stderr
    assert not out.exists()
    assert tokens() == []


def test_earlier_files_are_never_overwritten(out):
    mdm(out)
    token = (out / "linux/token").read_text()
    assert "not empty" in mdm(out, check=False).stderr
    assert (out / "linux/token").read_text() == token
    assert len(tokens()) == 1
