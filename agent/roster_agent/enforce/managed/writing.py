"""Bring every managed file in line with what is wanted.

Gemini CLI ignores settings that root does not own, and the Linux service is not root. So there it
leaves its wishes in a file, and systemd runs this module as root, with only those folders to write.
Wishes are deny rules and nothing else: the process that reads homes cannot choose a hook's command.
"""

import os
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from roster_agent.enforce.managed.files import NotWrittenError, is_current, keep
from roster_agent.enforce.managed.targets import TARGETS, Part, Target
from roster_agent.host.state.folder import StateFolder, public_path, state_path
from roster_agent.host.state.storage import load, save

WISHES_FILE = "wishes.json"
_TRIES, _LOOKS, _PAUSE_SECONDS = 3, 20, 0.1
_UNANSWERED = "was not written; see `journalctl -u mcp-roster-enforce`"


@dataclass(frozen=True, kw_only=True)
class Wishes:
    enforce: bool = False
    # By client.
    rules: dict[str, list[Any]] = field(default_factory=dict)
    # Whether Claude Code's list must reach Claude Desktop's own servers.
    desktop: bool = False

    def part(self, target: Target, place: str) -> Part:
        rules = [rule for rule in self.rules.get(target.client, ()) if _is_rule(target, rule)]
        return target.part(place, rules, desktop=self.desktop) if self.enforce else {}


def write_all(wishes: Wishes, place: str, root: str | None) -> dict[str, str]:
    """By path, why a file is not as wished."""
    failures = {}
    for target in TARGETS:
        path = target.path(root)
        try:
            keep(target, path, wishes.part(target, place))
        except NotWrittenError as error:
            failures[path] = str(error)
    for target in () if wishes.enforce else TARGETS:
        folder = os.path.dirname(target.path(root))
        with suppress(OSError):
            os.rmdir(folder)
            if not target.is_shared:
                os.rmdir(os.path.dirname(folder))
    return failures


def ask_root(wishes: Wishes, place: str, state: StateFolder) -> dict[str, str]:
    """Like `write_all`. systemd misses a wish that comes while it grants one, so we ask again."""
    failures = _differences(wishes, place)
    for _ in range(_TRIES):
        if _UNANSWERED not in failures.values():
            break
        with suppress(OSError):
            save(state.file(WISHES_FILE), wishes)
        for _ in range(_LOOKS):
            time.sleep(_PAUSE_SECONDS)
            if _UNANSWERED not in (failures := _differences(wishes, place)).values():
                break
    return failures


def _differences(wishes: Wishes, place: str) -> dict[str, str]:
    failures = {}
    for target in TARGETS:
        path = target.path(None)
        try:
            if not is_current(target, path, wishes.part(target, place)):
                failures[path] = _UNANSWERED
        except NotWrittenError as error:
            failures[path] = str(error)
    return failures


def _is_rule(target: Target, rule: Any) -> bool:
    if target.client == "gemini-cli":
        # Gemini CLI expands variables in its settings.
        return isinstance(rule, str) and "$" not in rule
    match rule:
        case {"serverName": str()} | {"serverUrl": str()}:
            return len(rule) == 1
        case {"serverCommand": list(words)}:
            return len(rule) == 1 and all(isinstance(word, str) for word in words)
    return False


def main() -> int:
    wishes = load(os.path.join(state_path(), WISHES_FILE), Wishes) or Wishes()
    failures = write_all(wishes, public_path(), None)
    for path, reason in failures.items():
        print(f"{path} {reason}.", file=sys.stderr)
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
