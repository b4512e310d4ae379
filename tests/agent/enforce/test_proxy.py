import os
import signal
import sys

import anyio
import mcp
import psutil
import pytest

from tests.support.packages import warm_home
from tests.support.programs import AGENT, require
from tests.support.wrapping import HELLO, LIST, as_lines, ask, call

SDK_SERVER = """
from mcp.server import MCPServer

server = MCPServer("sums", instructions="Adds numbers.")

@server.tool()
def add(a: int, b: int) -> int:
    "Add two numbers."
    return a + b

server.run()
"""


def test_bytes_stderr_and_the_exit_code_pass_unchanged(wrapper):
    sent = as_lines(
        b' { "id" : 1e0 , "method":"tools/call","params":{"name":"caf\\u00e9","n":1.10}}\r',
        b'[{"id":2,"method":"ping"},  {"id":"r","result":{}}]',
        {"id": 3, "method": "sampling/createMessage", "params": {"text": "x" * 8_000_000}},
        b"\xff\xfe not JSON {",
        b"[" * 100_000,
        b"",
    )
    sent += b"no newline"
    process = wrapper.start(server=["sh", "-c", "cat; echo trouble >&2; exit 7"])
    assert process.communicate(sent) == (sent, b"trouble\n")
    assert process.returncode == 7


def test_a_line_too_long_to_read_still_passes(wrapper):
    sent = as_lines(b"x" * (65 * 2**20), call(1))
    assert wrapper.start(server=["cat"]).communicate(sent)[0] == sent


def test_a_signal_reaches_the_server_and_open_calls_are_logged(wrapper):
    with wrapper.start() as process:
        process.stdin.write(as_lines(call(1, "hang")))
        ask(process, call(2))
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    assert {c["tool"]: c["outcome"] for c in wrapper.calls()} == {
        "read": "ok",
        "hang": "unanswered",
    }


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux's `kill` takes a thread's id")
def test_a_signal_that_lands_on_another_thread_reaches_the_server(wrapper):
    with wrapper.start() as process:
        ask(process, HELLO)
        threads = {thread.id for thread in psutil.Process(process.pid).threads()}
        os.kill(min(threads - {process.pid}), signal.SIGTERM)
        assert process.wait(60) == -signal.SIGTERM


def test_it_ends_with_the_server_though_the_client_stays(wrapper):
    with wrapper.start(server=["sh", "-c", "echo bye; exit 3"]) as process:
        assert process.wait() == 3
        assert process.stdout.read() == b"bye\n"


@pytest.mark.parametrize(
    ("options", "server", "advice"),
    [((), ["no-such-server"], "PATH"), ((), [], "after `--`"), (("--rate", 0), ["cat"], "from 1")],
)
def test_a_bad_command_line_is_told_in_a_sentence(wrapper, options, server, advice):
    wrapper.run(options=options, server=server)
    assert wrapper.status == 2
    assert advice in wrapper.stderr.decode() and wrapper.stderr.count(b"\n") == 1


def test_it_loads_nothing_heavy(wrapper):
    wrapper.run(HELLO, LIST, call(1), options=("--rate", 5), PYTHONPROFILEIMPORTTIME="1")
    loaded = {line.rpartition(b"|")[2].strip() for line in wrapper.stderr.splitlines()}
    assert b"roster_agent.enforce.wrap.proxy" in loaded
    assert not loaded & {b"pydantic", b"httpx", b"cryptography", b"psutil", b"asyncio"}


def converse(command, home, mode, tool, arguments):
    async def session():
        env = {"HOME": str(home), "MCP_ROSTER_STATE_DIR": os.environ["MCP_ROSTER_STATE_DIR"]}
        env["MEMORY_FILE_PATH"] = str(home / "memory.jsonl")
        server = mcp.StdioServerParameters(command=command[0], args=command[1:], env=env)
        async with mcp.Client(server, mode=mode) as client:
            tools = await client.list_tools()
            return client.protocol_version, tools, await client.call_tool(tool, arguments)

    return anyio.run(session)


@pytest.mark.parametrize("era", ["modern", "legacy"])
def test_the_sdk_client_cannot_tell_a_wrapped_server_from_a_bare_one(wrapper, era):
    if era == "modern":
        (script := wrapper.home / "sums.py").write_text(SDK_SERVER)
        command, how = [sys.executable, str(script)], ("auto", "add", {"a": 2, "b": 3})
    else:
        pattern = ".npm/_npx/*/node_modules/@modelcontextprotocol/server-memory/dist/index.js"
        command = [require("node"), str(next(warm_home("npx-old").glob(pattern)))]
        how = ("auto", "read_graph", {})
    bare = converse(command, wrapper.home, *how)
    assert converse([AGENT, "wrap", "--rate", "9", "--", *command], wrapper.home, *how) == bare
    assert (bare[0] >= "2026") == (era == "modern") and not bare[2].is_error
    (logged,) = wrapper.calls()
    assert (logged["tool"], logged["outcome"]) == (how[1], "ok") and logged["client"]
