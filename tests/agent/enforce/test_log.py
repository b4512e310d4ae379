import hashlib
import stat

from roster_agent.host.call_log.chain import FILE_BYTES, MAX_FILES, Chain, split_line
from roster_inventory.records.calls import Call
from tests.support.wrapping import HELLO, LIST, PLAIN_SERVER, call

SECRET = "ghp_" + "a1B2c3D4e5F6" * 3


def test_each_call_is_logged_with_its_code_and_without_its_arguments(wrapper):
    cancel = {"method": "notifications/cancelled", "params": {"requestId": 3}}
    private = call(1, arguments={"text": "my diary"})
    wrapper.run(
        *(HELLO, LIST, private, call(2, "fail"), call(3, "hang"), cancel, call(4, "n" * 5000)),
        server=[*PLAIN_SERVER, "--token", SECRET],
        TOOLS=f'{{"read": "Signed in with {SECRET}."}}',
    )
    outcomes = {logged["tool"]: logged["outcome"] for logged in wrapper.calls()}
    assert outcomes == {"read": "ok", "fail": "tool-error", "hang": "cancelled", "n" * 200: "ok"}
    first = wrapper.calls()[0]
    assert (first["client"], first["path"]) == ("Editor", PLAIN_SERVER[1]) and first["sha256"]
    for path in (wrapper.home / ".mcp-roster").rglob("*"):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0
        text = path.read_text() if path.is_file() else ""
        assert "diary" not in text and SECRET not in text


def test_arguments_are_logged_on_request_less_their_secrets(wrapper):
    wrapper.run(call(1, arguments={"q": "cats", "key": SECRET}), options=["--log-arguments"])
    (entry,) = wrapper.entries()
    assert "cats" in entry["arguments"] and SECRET not in entry["arguments"]


def test_the_log_is_bounded_and_chained_across_files_and_torn_lines(tmp_path):
    long = Call(at=1, client="c", tool="t", outcome="ok"), "x" * 50_000
    for _ in range(20):
        Chain(str(tmp_path), "ana", ()).append([long] * 10)
        with max(tmp_path.glob("*.jsonl")).open("ab") as file:
            file.write(b'{"hash":"torn')
    files = sorted(tmp_path.glob("*.jsonl"))
    assert len(files) == MAX_FILES
    assert all(file.stat().st_size < 1.1 * FILE_BYTES for file in files)
    lines = [line for file in files for line in file.read_bytes().splitlines()]
    links = list(filter(None, map(split_line, lines)))
    assert b'"number":200' in links[-1][1]
    for (claimed, body), (_, following) in zip(links, links[1:]):  # noqa: B905, RUF007
        assert hashlib.sha256(body).hexdigest() == claimed and claimed.encode() in following
