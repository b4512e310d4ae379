import socket
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import uvicorn


@contextmanager
def serving(make_app):
    from tests.audit.probe.sdk_server import build

    with socket.create_server(("127.0.0.1", 0)) as listener:
        config = uvicorn.Config(make_app(build()), log_config=None, timeout_graceful_shutdown=1)
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def test_the_sdk_speaks_both_eras_and_breaks_no_protocol_rule(audit):
    with serving(lambda sdk: sdk.streamable_http_app()) as origin:
        report = audit(f"{origin}/mcp", "--allow-private")
    assert report.checks == {"missing-auth"}
    assert [row["name"] for row in report["tools"]] == ["count_words", "check_home", "get_slowly"]
    observed = " ".join(report["observed"])
    assert "2026-07-28" in observed and "2025-11-25" in observed and "prompts: 1" in observed
    assert "would not end" not in observed
    tried = "origin-validation header-agreement version-handling session-ending error-shape"
    assert {report["coverage"][check] for check in [*tried.split(), "session-predictability"]} == {
        "ok"
    }


def test_an_sdk_server_set_up_for_any_host_accepts_a_foreign_origin(audit):
    # `host` only picks the SDK's defaults: the socket is on loopback.
    with serving(lambda sdk: sdk.streamable_http_app(host="0.0.0.0")) as origin:
        report = audit(f"{origin}/mcp", "--allow-private")
    assert report.checks == {"missing-auth", "origin-validation"}


def test_the_sdk_over_the_older_sse_transport(audit):
    with serving(lambda sdk: sdk.sse_app()) as origin:
        report = audit(f"{origin}/sse", "--allow-private")
    assert report.checks == {"missing-auth"}
    assert "HTTP+SSE (tools: 3" in report["observed"][0]
    assert report["coverage"]["session-predictability"] == "ok"


def test_the_sdk_over_stdio_gets_an_empty_home_and_only_what_was_given(
    audit, tmp_path, monkeypatch
):
    monkeypatch.setenv("NOT_GIVEN", "1")
    (plan := tmp_path / "plan.toml").write_text(
        """call = [
          {tool = "count_words", arguments = {text = "a b"}, mode = "retry"},
          {tool = "count_words", expect = "error"},
          {tool = "check_home"},
          {tool = "get_slowly", mode = "cancel"},
        ]"""
    )
    script = Path(__file__).with_name("sdk_server.py")
    report = audit("--launch", "--plan", plan, "--env", "GIVEN=1", "--", sys.executable, script)
    assert "no sandbox" in report.err
    assert report["findings"] == []
    assert "Called check_home: it succeeded." in report["observed"]
    assert "2026-07-28 over stdio" in report["observed"][0]
    for check in ("output-schema", "error-as-success", "cancellation", "retry", "stray-stdout"):
        assert report["coverage"][check] == "ok"
