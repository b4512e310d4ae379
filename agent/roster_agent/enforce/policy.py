"""The policy that the agent verified and published, as far as it concerns one server."""

import json
import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from roster_agent.host.call_log.places import POLICY_FILE
from roster_agent.host.state.folder import published_paths
from roster_agent.host.state.storage import FORMAT_VERSION
from roster_inventory.identity import kin_of, server_id
from roster_inventory.records.policy import ServerRule, enforced_by


@dataclass(frozen=True, kw_only=True)
class ServerPolicy:
    enforced: frozenset[str] = frozenset()
    rate: int | None = None
    contact: str = ""
    # None when there is no policy.
    rule: ServerRule | None = None

    @property
    def enforcing(self) -> bool:
        return bool(self.enforced)

    def refuses(self, violations: Iterable[str]) -> str | None:
        """The first of these that is enforced."""
        return next((name for name in violations if name in self.enforced), None)


def policy_paths() -> list[str]:
    return published_paths(POLICY_FILE)


class PolicyFile:
    def __init__(
        self,
        paths: list[str],
        server_ids: tuple[str, ...],
        kin: tuple[str, ...] = (),
        chosen: tuple[str, ...] = (),
    ) -> None:
        """`kin` are the ids of wider servers, whose blocks hold for one that nobody has judged."""
        self._paths, self._server_ids, self._kin = paths, server_ids, kin
        self._chosen = chosen
        self._stamp: object = None
        self._current = ServerPolicy()

    def current(self) -> ServerPolicy:
        """Follows the file while the server runs. One that is lost or damaged changes nothing."""
        for path in self._paths:
            try:
                status = os.stat(path)
            except OSError:
                continue
            if (stamp := (status.st_ino, status.st_mtime_ns, status.st_size)) != self._stamp:
                self._stamp = stamp
                try:
                    policy = read_policy(path)
                    is_chosen = policy and _rules(policy, self._chosen)
                    ids = self._chosen if is_chosen else self._server_ids
                    self._current = policy_from(policy, ids, self._kin)
                except (OSError, ValueError, KeyError, TypeError, AttributeError):
                    print(f"mcp-roster: the policy in {path} cannot be read.", file=sys.stderr)
            break
        return self._current


def read_policy(path: str) -> dict[str, Any]:
    with open(path, "rb") as file:
        policy: dict[str, Any] = json.load(file)
    if policy["version"] > FORMAT_VERSION:
        raise ValueError("written by a newer agent")
    return policy


def policy_from(policy: dict[str, Any], ids: tuple[str, ...], kin: tuple[str, ...]) -> ServerPolicy:
    if not policy:
        return ServerPolicy()
    rules = _rules(policy, ids)
    # Of the servers that this one may be, take the one with the latest approval.
    rule = max(rules, key=lambda rule: rule.approved_until, default=ServerRule())
    if not rule.approved_until:
        others = (*rules, *_rules(policy, kin))
        rule = replace(
            rule,
            blocks=tuple(block for each in others for block in each.blocks),
            block_reasons=tuple(block for each in others for block in each.block_reasons),
        )
    return ServerPolicy(
        enforced=frozenset(enforced_by(policy["mode"], policy.get("enforced", ()))),
        rate=policy["rate"],
        contact=policy["contact"],
        rule=rule,
    )


def policy_for(identity: str) -> ServerPolicy:
    kin = tuple(map(server_id, kin_of(identity)))
    return PolicyFile(policy_paths(), (server_id(identity),), kin).current()


def _rules(policy: dict[str, Any], ids: tuple[str, ...]) -> list[ServerRule]:
    aliases = policy.get("aliases", {})
    found = (policy["servers"].get(aliases.get(each, each)) for each in ids)
    return [
        ServerRule(**{k: v for k, v in rule.items() if k in ServerRule.__annotations__})
        for rule in filter(None, found)
    ]
