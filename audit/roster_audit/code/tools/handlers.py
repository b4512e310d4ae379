"""What a tool's handler does, in its own lines and in the helpers that it calls."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from roster_audit.code.effects.library import action_of
from roster_audit.code.tools.model import Body, Call, Function, Lazy, Outside
from roster_audit.code.tools.schemas import literal
from roster_audit.code.tools.sites import Sites, body_of

WRITES, STARTS, PRINTS = "writes files", "starts a program", "prints to standard output"
_MAX_HELPERS = 3
_MAX_CALLS = 1500
_DEEDS = {
    **dict.fromkeys(("write", "write-self", "copy"), WRITES),
    **dict.fromkeys(("shell", "program"), STARTS),
}
_DELETES = re.compile(
    r"(?:fs|fs-extra|os|shutil)\.(?:rm|rmdir|unlink|remove|rmtree|truncate|chmod)(?:Sync)?"
    r"|.*\.unlink"
)
_PRINTS = re.compile(r"print|console\.(?:log|info|debug|table)|(?:process|sys)\.stdout\.write")
_WRITING_MODE = re.compile(r"[wax][bt+]{0,2}|r[bt]?\+[bt]?")
# Keeping these changes nothing that a caller owns.
_UPKEEP = re.compile(
    r"(?<![a-z])(?:cach(?:e|ed|ing)|logs?|logger|te?mp|tmpdir|tempfile|telemetry)(?![a-z])"
)
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_ONLY_LOOKS = re.compile(
    r"(?:git(?: -C \S+)? (?:log|show|diff|status|blame|grep|ls-\w+|rev-\w+|describe)"
    r"|(?:kubectl|helm|docker|npm|gh) (?:get|list|ls|ps|describe|logs|inspect|view|explain)"
    r"|ls|ps|df|du|rg|grep|which|uname|whoami|uptime)(?: [^;&|>`\u2026]*)?"
)


class Deed(NamedTuple):
    what: str
    call: Call
    name: str
    # How many helpers lie between it and the handler.
    distance: int = 0
    # It only keeps a cache or a log, or the program is known only to read.
    is_mild: bool = False


def deeds_of(sites: Sites, handler: Body) -> Iterator[Deed]:
    """Nearest first. A helper is followed with the arguments that it is given."""
    queue, seen, count = [(handler, Lazy(None, handler.path), 0, "")], {handler[:2]}, 0
    for body, place, distance, route in queue:
        for written in sites.calls_in(body)[: max(0, _MAX_CALLS - count)]:
            count += 1
            call = written._replace(place=place.at(written.place.term))
            callee = sites.callee(call)
            if isinstance(callee, Outside) and (what := deed_of(sites, call, callee.name)):
                is_mild = _is_mild(sites, what, call, f"{route} {callee.name}")
                yield Deed(what, call, callee.name.lstrip("?."), distance, is_mild)
            elif isinstance(callee, Function) and distance < _MAX_HELPERS:
                if (helper := body_of(callee))[:2] in seen:
                    continue
                seen.add(helper[:2])
                given = sites.bound(callee, [*map(place.at, call.arguments)])
                further = f"{route} {call.name} {helper.path.rpartition('/')[2]}"
                queue.append((helper, Lazy(None, helper.path, given), distance + 1, further))


def deed_of(sites: Sites, call: Call, name: str) -> str | None:
    action, given = action_of(name), [*map(call.place.at, call.arguments)]
    if _PRINTS.fullmatch(name):
        stream = sites.record(given[-1]).get("file") if given and name == "print" else None
        is_stdout = not stream or getattr(sites.value(stream), "name", "") == "sys.stdout"
        return PRINTS if is_stdout else None
    if action in ("open", "open-self") or call.name == "open":
        modes = [
            *given[action == "open" : 2],
            sites.record(given[-1]).get("mode") if given else None,
        ]
        return WRITES if any(_WRITING_MODE.fullmatch(sites.text(x)) for x in modes) else None
    return WRITES if _DELETES.fullmatch(name) else _DEEDS.get(action or "")


def _is_mild(sites: Sites, what: str, call: Call, route: str) -> bool:
    given = [*map(call.place.at, call.arguments[:2])]
    if what == STARTS:
        parts = [literal(sites, one, 2) for one in given]
        words = [x for part in parts for x in (part if isinstance(part, list) else [part])]
        return bool(_ONLY_LOOKS.fullmatch(" ".join(x for x in words if isinstance(x, str))))
    target = sites.value(given[0]) if given else ""
    words = [
        route,
        target.name if isinstance(target, Outside) else target if isinstance(target, str) else "",
    ]
    return what == WRITES and bool(_UPKEEP.search(_HUMP.sub(" ", " ".join(words)).lower()))
