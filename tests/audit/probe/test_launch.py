import sys
from pathlib import Path

import psutil
import pytest

from roster_audit.probe.fetch.stdio import launch
from roster_audit.probe.record import Limits

BROKEN = (sys.executable, "-S", Path(__file__).with_name("broken_server.py"))


def test_with_no_plan_nothing_is_called_and_stray_output_loses_its_secret(audit, tmp_path):
    log = tmp_path / "calls"
    report = audit("--launch", "--env", "API_TOKEN=plainsecret", "--", *BROKEN, log)
    assert "Listening with" in report.of("stray-stdout")[0]["evidence"]
    assert "plainsecret" not in report.text
    assert len(report["tools"]) == 6 and not log.exists()
    assert report["coverage"]["output-schema"] == "not_applicable"


def test_only_the_planned_calls_are_made_and_each_fault_is_found(audit, tmp_path, server):
    log, plan = tmp_path / "calls", tmp_path / "plan.toml"
    plan.write_text(
        """call = [{tool = "get_count"}, {tool = "get_missing"}, {tool = "get_far"},
        {tool = "get_next", mode = "retry"}, {tool = "get_slow", mode = "cancel"},
        {tool = "unlisted"}]""",
        encoding="utf-8-sig",
    )
    report = audit("--launch", "--plan", plan, "--env", f"REF={server.url}", "--", *BROKEN, log)
    called = ["get_count", "get_missing", "get_far", "get_next", "get_next", "get_slow"]
    assert log.read_text().split() == called
    assert {
        ("output-schema", "get_count"),
        ("error-as-success", "get_missing"),
        ("retry", "get_next"),
        ("cancellation", "get_slow"),
    } <= {(finding["check"], finding["tool"]) for finding in report["findings"]}
    assert server.requests == []
    assert "get_far" in " ".join(report["untested"]) and "unlisted" in " ".join(report["untested"])


@pytest.mark.parametrize(
    "text", ["", "call = 1", '[[call]]\ntool = "a"\nargs = {}', '[[call]]\ntool = "a"\nmode = "x"']
)
def test_a_bad_plan_starts_nothing(audit, tmp_path, text):
    (plan := tmp_path / "plan.toml").write_text(text)
    failed = audit("--launch", "--plan", plan, "--", *BROKEN, code=2)
    assert "cannot be used" in failed.err and "sandbox" not in failed.err


def test_a_server_that_dies_at_its_start_says_why(audit):
    failed = audit("--launch", "--", sys.executable, "-c", "exit('set NOTES_URL')", code=2)
    assert "set NOTES_URL" in failed.err


def test_a_command_is_not_run_without_consent(audit):
    assert "--launch" in audit("http://127.0.0.1:1/mcp", "extra", code=2).err


@pytest.mark.parametrize("work", ["time.sleep(1)", "print('x' * 999)", "print('x' * 999, end='')"])
def test_a_silent_or_flooding_server_is_ended_though_it_ignores_the_request(tmp_path, work):
    script = (
        "import os, signal, sys, time\nsignal.signal(signal.SIGTERM, signal.SIG_IGN)\n"
        f"open(sys.argv[1], 'w').write(str(os.getpid()))\nwhile True: {work}"
    )
    (pid := tmp_path / "pid").touch()
    limits = Limits(request_seconds=0.3, closing_seconds=0.2, reply_bytes=9999, total_bytes=99_999)
    launched = launch([sys.executable, "-Sc", script, str(pid)], {}, limits=limits)
    assert launched.seen.conversations == [] and launched.seen.replies[-1].failure
    if pid.read_text() and psutil.pid_exists(number := int(pid.read_text())):
        psutil.Process(number).wait(30)
