"""Answer for one tool call: deny it, or say nothing. Whatever happens, the status is 0."""

from __future__ import annotations

import json
import os
import sys
import time
from contextlib import suppress

from roster_agent.enforce import index
from roster_agent.enforce.hook.clients import ALIASES, FAMILIES, denial, readings
from roster_agent.enforce.hook.matching import current
from roster_agent.enforce.window import Window, rate_message
from roster_agent.host.call_log.chain import Chain
from roster_agent.host.call_log.places import CALLS_FOLDER, own_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roster_agent.enforce.index import Json

FAULT = "hook-fault"
_TOOL, _RATE = "unapproved-tool", "rate-limit"
_MAX_NAME = 200


def answer(words: list[str]) -> int:
    """`words` are the client and, from an installed hook, `--policy FOLDER`."""
    client = ALIASES.get(words[0], words[0]) if words else ""
    if client not in FAMILIES:
        _warn(f"name one of {', '.join(FAMILIES)}")
        return 0
    try:
        # All of it, even with nothing to do: a client may take a closed pipe for a crash.
        data = sys.stdin.buffer.read()
        if place := _place(words[1:]):
            _answer(place, client, json.loads(data.decode("utf-8-sig", errors="replace")))
    except (Exception, KeyboardInterrupt) as error:
        # Only the type: a message could quote the call.
        _warn(f"the call was not checked ({type(error).__name__})")
        _log({"client": client, "tool": "", "outcome": "unknown", "violation": FAULT}, [])
    return 0


def _place(options: list[str]) -> str | None:
    """The folder of the policy, if `enforce` is on there."""
    if options[:1] == ["--policy"]:
        places = options[1:2]
    elif chosen := os.environ.get("MCP_ROSTER_STATE_DIR"):
        places = [os.path.expanduser(chosen)]
    else:
        from roster_agent.host.state.folder import published_paths

        places = published_paths("")
    on = (it for it in places if os.path.exists(os.path.join(it, index.FOLDER, index.SETUP_FILE)))
    return next(on, None)


def _answer(place: str, client: str, event: Json) -> None:
    if not (meanings := readings(client, event)):
        return
    call: Json = {"client": client, "outcome": "unknown"}
    if not (entries := current(place, client, event, meanings)):
        server, tool = meanings[0]
        _log(call | {"tool": tool, "server": f"named:{client}/{server[:_MAX_NAME]}"}, [])
        return
    judged = [(entry, *_judge(entry)) for entry in entries]
    entry, violations, reason = next((each for each in judged if each[2]), judged[0])
    # The wrapper counts and logs whatever reaches it.
    if not reason and entry["wrapped"]:
        return
    if not reason and (cap := entry["ruling"]["rate"]):
        window = Window(own_folder(os.path.expanduser("~"), "rates"), entry["ids"][0])
        is_enforced = entry["ruling"]["is_rate_enforced"]
        # As in the wrapper, a cap that is only reported has a window of its own.
        if wait := window.admit(entry["tool"] if is_enforced else f"\0{entry['tool']}", cap):
            reason = rate_message(cap, wait) if is_enforced else ""
            violations.insert(0 if is_enforced else len(violations), _RATE)
    if reason:
        call["outcome"] = "refused"
        os.write(1, json.dumps(denial(client, reason)).encode() + b"\n")
    code = entry["code"] or {}
    call |= {name: code.get(name) for name in ("version", "sha256", "path")}
    call |= {"violation": violations[0], "also": violations[1:]} if violations else {}
    _log(call | {"tool": entry["tool"], "server": entry.get("server", "")}, entry["ids"])


def _judge(entry: Json) -> tuple[list[str], str]:
    """The violations, with the one to refuse for first, and the words to refuse with."""
    ruling = entry["ruling"]
    violations, refusal = list(ruling["violations"]), ruling["refusal"]
    more = ["unverified-code"] if entry.get("is_stale") else []
    if ruling["tools"] and index.loosely(entry["tool"]) not in ruling["tools"]:
        more.append(_TOOL)
    violations += [each for each in more if each not in violations]
    refusal = refusal or next((each for each in more if each in ruling["messages"]), None)
    violations.sort(key=lambda each: each != refusal)
    return violations, ruling["messages"][refusal] if refusal else ""


def _log(call: Json, ids: list[str]) -> None:
    home = os.path.expanduser("~")
    cut = {name: call[name][:_MAX_NAME] for name in ("tool", "version") if call.get(name)}
    try:
        chain = Chain(os.path.join(home, CALLS_FOLDER), os.path.basename(home), tuple(ids))
        chain.append([({"at": int(time.time()), **call, **cut}, None)])
    except Exception as error:
        _warn(f"the call log is incomplete ({type(error).__name__})")


def _warn(text: str) -> None:
    with suppress(OSError):
        os.write(2, f"mcp-roster hook: {text}.\n".encode())
