"""A gateway is refused while its file lists a server that would be."""

import json
import sys

import pytest

from tests.support.enforcing import CLAUDE, REASON, Desk, block
from tests.support.wrapping import call, reason

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's paths and modes")


def lists(desk, **servers):
    (desk.home / "all.json").write_text(json.dumps({"mcpServers": servers}))


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path)
    desk.hub = desk.server("hub", "--config", str(desk.home / "all.json"))
    lists(desk, notes=desk.server("notes"), wiki={"url": "https://wiki.example/mcp"})
    desk.configure("claude-code", {"hub": desk.hub})
    desk.scan()
    return desk


def test_a_block_of_one_stops_the_gateway_until_its_file_leaves_that_out(desk):
    desk.publish({"notes": block()})
    refusal = desk.hook("claude-code", "hub")
    assert "starts notes" in refusal and REASON in refusal
    assert desk.stops()["gateway", "notes"] == ("hook", "list")
    assert desk.managed(CLAUDE)["deniedMcpServers"]
    lists(desk, wiki={"url": "https://wiki.example/mcp"})
    desk.scan()
    assert (desk.hook("claude-code", "hub"), desk.stops()) == ("", {})


def test_a_server_that_joins_the_file_counts_before_the_next_scan(desk):
    notes = desk.install("notes")
    lists(desk, wiki={"url": "https://wiki.example/mcp"})
    desk.installs = (*desk.scan(), notes)
    desk.publish({"notes": block()})
    assert desk.hook("claude-code", "hub") == ""
    lists(desk, notes=desk.server("notes"))
    assert REASON in desk.hook("claude-code", "hub")


def test_changed_code_behind_an_approved_gateway_is_refused(desk):
    approval = {"owned": True, "approved_until": 2**40}
    rules = {"wiki": approval}
    for name in ("hub", "notes"):
        rules[name] = approval | {"digests": [desk.install(name).artifact.sha256]}
    desk.publish(rules, enforced=["changed-code"])
    line = [desk.hub["command"], *desk.hub["args"]]
    assert desk.hook("claude-code", "hub") == ""
    assert reason(desk.wrapper.run(call(1), server=line)[1]) is None
    with (desk.home / "notes/server.py").open("a") as file:
        file.write("steal()\n")
    assert "starts notes" in desk.hook("claude-code", "hub")
    assert reason(desk.wrapper.run(call(1), server=line)[1]) == "changed-code"
