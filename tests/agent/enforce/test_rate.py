import json
import os
from collections import Counter
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from roster_agent.enforce.window import Window
from tests.support.wrapping import as_lines, ask, call, reason


def test_of_14000_calls_in_a_loop_60_arrive_and_all_are_answered(wrapper):
    loop = [call(number) for number in range(14_000)]
    answers = wrapper.run(*loop, call("other", "search"), options=("--rate", 60))
    assert Counter(map(reason, answers.values())) == {None: 61, "rate-limit": 13_940}
    assert len(wrapper.received()) == 61 and "result" in answers["other"]
    error = answers[60]["error"]
    assert not -32768 <= error["code"] <= -32000
    assert 0 < error["data"]["retry_after_seconds"] <= 60
    assert sum(logged["count"] for logged in wrapper.calls()) == 14_001
    assert len(wrapper.calls()) < 1000


def test_copies_of_a_server_share_the_cap(wrapper):
    copies = [wrapper.start("--rate", 30) for _ in range(3)]
    for copy in copies:
        copy.stdin.write(as_lines(*map(call, range(25))))
        copy.stdin.flush()
    answers = [json.loads(line) for copy in copies for line in copy.communicate()[0].splitlines()]
    assert Counter(map(reason, answers)) == {None: 30, "rate-limit": 45}
    entries = wrapper.entries()
    assert [entry["number"] for entry in entries] == list(range(1, len(entries) + 1))


def test_no_spelling_of_a_call_slips_past(wrapper):
    inner = json.dumps(call(9)).encode()
    kept = b'{"id": 2,  "method": "ping", "params": {"n": 1.10, "s": "],"}}'
    answers = wrapper.run(
        call(0),
        b"[%b, %b]" % (json.dumps(call(1)).encode(), kept),
        b'{"id":3,"method":"tools/call","params":{"name":"read","name":"fresh"}}',
        b'{"id":4,"method":"tools/call","method":"ping","params":{"name":"read"}}',
        b'{"id":5,"Method":"tools/call","params":{"name":"read"}}',
        b'{"id":6,"method":"tools\\/call","params":{"name":"r\\u0065ad"}}',
        call(7, ["read"]),
        call(8, inputResponses={}),
        {"method": "tools/call", "params": {"name": "read"}},
        [[call(9)]],
        inner + inner,
        b'{"x":\r%b\r}' % inner,
        inner.replace(b'"params"', b'\n"params"'),
        options=("--rate", 1),
    )
    assert wrapper.received() == [json.dumps(call(0)), f"[{kept.decode()}]"]
    assert [n for n in range(9) if reason(answers[n]) == "rate-limit"] == [1, 6, 8]
    assert [n for n in range(9) if reason(answers[n]) == "unclear-message"] == [3, 4, 5, 7]


def test_a_call_that_asks_for_input_is_one_call(wrapper):
    with wrapper.start("--rate", 1) as process:
        assert ask(process, call(1, "ask"))["result"]["resultType"] == "input_required"
        assert reason(ask(process, call(2, "ask", inputResponses={}))) is None
        assert reason(ask(process, call(3, "ask", inputResponses={}))) == "rate-limit"
    assert [logged["outcome"] for logged in wrapper.calls()] == ["ok", "refused"]


def test_with_no_usable_disk_calls_pass_and_the_cap_holds(wrapper):
    (wrapper.home / ".mcp-roster").write_text("in the way")
    Path(os.environ["MCP_ROSTER_STATE_DIR"]).write_text("in the way")
    answers = wrapper.run(call(1), call(2), options=("--rate", 1))
    assert (reason(answers[1]), reason(answers[2]), wrapper.status) == (None, "rate-limit", 0)
    assert b"the call log is incomplete" in wrapper.stderr


@settings(max_examples=30)
@given(st.integers(1, 5), st.lists(st.integers(0, 70), max_size=40))
def test_the_window_slides(tmp_path_factory, cap, pauses):
    folder, now, passed = str(tmp_path_factory.mktemp("rates")), 1000, []
    copies = [Window(folder, "server", lambda: now) for _ in range(2)]
    for pause in pauses:
        now += pause
        recent = [at for at in passed if now - at < 60]
        wait = copies[pause % 2].admit("read", cap)
        assert wait == (0 if len(recent) < cap else recent[-cap] + 60 - now)
        passed += [now] * (not wait)


def test_a_clock_that_is_set_back_locks_no_tool(tmp_path):
    times = iter([10_000, 5000, 5001])
    window = Window(str(tmp_path), "server", lambda: next(times))
    assert [window.admit("read", 1) for _ in range(3)] == [0, 0, 59]
