import json

import pytest

from roster_audit.gate.scopes import may_write
from roster_audit.gate.terms import parse_terms, uses_in
from tests.support.mcp_servers import tool
from tests.support.terms import APPROVED, STRAYS, TERMS, capture


@pytest.fixture
def held(audit, tmp_path):
    def run(terms=TERMS, tools=("get_note",), code=0, encoding="utf-8", **files):
        arguments = []
        for name, text in {"terms": terms, **files}.items():
            (tmp_path / name).write_text(text, encoding=encoding)
            arguments += [f"--{name.replace('_', '-')}", tmp_path / name]
        (tmp_path / "tools.json").write_text(listing(*tools))
        return audit(tmp_path / "tools.json", *arguments, code=code)

    return run


def listing(*names):
    return json.dumps({"tools": [tool(name, "") for name in names]})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_telemetry_and_other_strays_are_named_and_block(held, encoding):
    report = held(har=capture(APPROVED | STRAYS), encoding=encoding)
    assert [finding["summary"] for finding in report.of("unapproved-traffic")] == [
        "4 of 34 requests are denied, as telemetry: o1.ingest.sentry.io.",
        "2 of 34 requests are denied, as elsewhere: paste.example.net.",
    ]
    assert "22 of 34 requests are allowed" in report.text and "6 of 34" in report.text
    assert report["outcome"] == "avoid connection" and report.of("hard-gate")
    assert "hunter22" not in report.text


def test_the_gate_passes_and_keeps_a_persons_word_apart_from_evidence(held):
    report = held(har=capture(APPROVED), read_only_tools=listing("get_note"))
    assert report["findings"] == [] and "The hard gate passes." in report["read"]
    assert "Every outbound host is justified: holds (all 28 captured requests)." in report["read"]
    assert "SIEM: attested (by ana@example.com)" in report.text
    assert any("Token audience" in line for line in report["untested"])


@pytest.mark.parametrize(
    ("old", "new", "severity"),
    [
        ("The vendor's API", " ", "critical"),
        ("hosts_are_complete = true", "", "high"),
        ("Support files meeting notes", "", "critical"),
        ("logs_reach_siem = true", "logs_reach_siem = false", "critical"),
        ("logs_name_caller = true", "", "high"),
        ("read_only_token_cannot_write = true", "", "high"),
    ],
)
def test_any_one_condition_that_fails_or_is_unverified_stops_the_gate(held, old, new, severity):
    report = held(TERMS.replace(old, new))
    assert [finding["severity"] for finding in report.of("hard-gate")] == [severity]
    assert "The hard gate does not pass." in report["read"]


def test_a_write_tool_for_a_read_only_token_outranks_the_attestation(held):
    report = held(read_only_tools=listing("get_note", "delete_note"))
    assert "delete_note" in report.of("hard-gate")[0]["summary"]


def test_an_unlisted_tool_is_denied(held):
    assert "send_note" in held(tools=("get_note", "send_note")).of("outside-terms")[0]["summary"]


def test_a_probed_server_is_held_to_its_host_scopes_and_issuer(audit, server, tmp_path):
    server.publish_oauth(scopes=["notes:read", "mail:send"])
    (tmp_path / "terms").write_text(TERMS)
    report = audit(server.url, "--allow-private", "--terms", tmp_path / "terms")
    denied = {finding["evidence"] for finding in report.of("outside-terms")}
    assert denied == {"127.0.0.1", "mail:send", server.origin}


def test_rules_for_hosts_and_paths_cannot_be_slipped_past():
    terms = parse_terms(b'hosts = ["a.example/v1", "*.cdn.example"]\npaths = ["~/work"]')
    allowed = [("A.example.", "/v1"), ("a.example", "/v1/x"), ("x.y.cdn.example", "/")]
    slips = [("a.example", path) for path in ("/v10", "/v1/../x", "/v1/%2e%2e/x", "/v1/..%5cx", "")]
    slips += [(host, "/v1") for host in ("xa.example", "a.example.evil.example", "xcdn.example")]
    assert [one for one in allowed + slips if terms.host_rule(*one)] == allowed
    inside = ["~/work", "/Users/ana/work/a", "C:\\Users\\ana\\work", "${HOME}/work"]
    outside = ["~", "~/work2", "~/work/../.ssh", "/work", "~/../../work"]
    assert [path for path in inside + outside if terms.allows("path", path)] == inside


def test_the_laptops_side_of_a_mount_is_what_counts():
    mounts = ["~:/w", "/:/host:ro", "C:\\a:/w", "type=bind,src=/etc,dst=/w", "data:/w"]
    assert [use.value for use in uses_in(("mount", one) for one in mounts)] == [
        *("~", "/", "C:\\a", "/etc")
    ]


def test_a_scope_writes_unless_its_name_says_otherwise():
    reads = ["openid", "read:org", "Files.Read.All", "https://x.example/auth/drive.readonly"]
    writes = ["repo", "Files.ReadWrite", "read_write", "https://read.example/auth/drive"]
    assert [scope for scope in reads + writes if may_write(scope)] == writes


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"terms": "tool = []"}, "`tool` is not one of"),
        ({"terms": "hosts = ['https://a.example']"}, "no scheme"),
        ({"terms": "hosts = ['*.com']"}, "is not like"),
        ({"terms": "[hosts]\na.example = 'Why'"}, "needs quotes"),
        ({"terms": "[scopes]\ntools = ['a']"}, "scopes.tools"),
        ({"terms": "[attested]\nlogs_reach_siem = true"}, "needs `by`"),
        ({"terms": "version = 2"}, "version = 1"),
        ({"har": "[]"}, "log.entries"),
        ({"har": capture({})}, "no request"),
        ({"har": capture({"/relative": 1})}, "names no host"),
        ({"read_only_tools": '{"tools": [{"name": "a"}], "nextCursor": "b"}'}, "every page"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(held, files, cause):
    assert cause in held(code=2, **files).err
