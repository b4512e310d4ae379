"""The wrapper's verdicts on a config entry, as plain data that the hook can act on."""

import os
import time
from typing import Any

from roster_agent.discover.entry import Entry
from roster_agent.enforce.index import loosely, name_keys
from roster_agent.enforce.policy import policy_from, read_policy
from roster_agent.enforce.refusals import of_member, refusal_message
from roster_agent.enforce.stamps import stamp
from roster_agent.enforce.subject import Subject
from roster_agent.enforce.verdict import server_violations
from roster_agent.fingerprint.npm.ranges import fits
from roster_agent.host.call_log.places import POLICY_FILE
from roster_agent.launch.paths import program_name
from roster_agent.launch.plan import Plan
from roster_inventory.identity import kin_of, server_id
from roster_inventory.records.calls import MAX_PATH
from roster_inventory.records.code import Artifact
from roster_inventory.records.install import Install
from roster_inventory.records.policy import RATE, ServerRule

_FOREVER = 2**53
_CODE = ("kind", "version", "sha256", "former_sha256", "former_dependencies_sha256", "integrity")
_BY_CODE = frozenset({"changed-code", "unverified-code"})
# The hook finds these out for itself.
_PER_CALL = ("unverified-code", "unapproved-tool")


def hook_view(entry: Entry, plan: Plan, install: Install) -> dict[str, Any]:
    """What a ruling needs to know of an entry. None of it is secret."""
    return {
        "client": install.client,
        "name": install.name,
        "keys": name_keys(entry.name),
        "scope": install.scope,
        "config_path": install.config_path,
        "project": install.project,
        "ids": [server_id(install.server)],
        "kin": list(map(server_id, kin_of(install.server))),
        "pin": install.pin,
        "ecosystem": install.package and install.package.ecosystem,
        "requested": install.package and install.package.requested,
        "is_local": bool(plan.programs),
        "wrapped": "mcp-roster" in map(program_name, plan.programs[:-1]),
        "code": code_of(install.artifact),
    }


def code_of(artifact: Artifact | None) -> dict[str, Any] | None:
    if artifact is None:
        return None
    return {name: getattr(artifact, name) for name in _CODE} | {
        "path": artifact.path[:MAX_PATH],
        "dependencies_sha256": artifact.unkeyed_dependencies_sha256 or artifact.dependencies_sha256,
    }


class Judge:
    """Reads the policy once. Raises ValueError if it is damaged."""

    def __init__(self, place: str) -> None:
        path = os.path.join(place, POLICY_FILE)
        # Before it is read, so that a newer one shows.
        self._stamp = stamp(path)
        self.policy = read_policy(path) if os.path.exists(path) else {}

    def ruling(self, view: dict[str, Any]) -> dict[str, Any]:
        """No call says which of a gateway's servers it is for, so each of them must pass."""
        own = self._alone(view)
        for member in view.get("behind", ()):
            its = self._alone(member | {"wrapped": view["wrapped"]})
            for name in ("is_denied", "is_wrapper_refusing", "rests_on_code"):
                own[name] = own[name] or its[name]
            own["until"] = min(own["until"], its["until"])
            own["violations"] = [*dict.fromkeys(own["violations"] + its["violations"])]
            refusal = its["refusal"]
            if refusal and (not own["refusal"] or refusal == "blocked" != own["refusal"]):
                own["refusal"] = refusal
                own["messages"][refusal] = of_member(member["name"], its["messages"][refusal])
        return own

    def _alone(self, view: dict[str, Any]) -> dict[str, Any]:
        ids, now = tuple(view["ids"]), time.time()
        policy = policy_from(self.policy, ids, tuple(view["kin"]))
        rule = policy.rule or ServerRule()
        artifact = Artifact(**view["code"]) if view["code"] else None
        subject = Subject(
            identity="",
            ids=ids,
            line="",
            pin=view["pin"],
            pinned_version=view["requested"] if view["pin"] == "pinned" else None,
            credentials=(),
            withheld=(),
        )
        found = server_violations(rule, subject, artifact, now, started=view["is_local"])
        found = found if policy.rule else []
        may_fetch = _may_fetch(view, rule)
        if may_fetch and not artifact and "blocked" not in found:
            found.insert(0, "blocked")
        # With `enforce` on, a block holds whatever else the policy enforces.
        refusal = "blocked" if "blocked" in found else policy.refuses(found)
        worded = {*filter(None, [refusal]), *policy.enforced.intersection(_PER_CALL)}
        blocks = {tuple(block) for block in rule.blocks}
        by_code = bool(blocks) or not _BY_CODE.isdisjoint(policy.enforced)
        return {
            "policy": self._stamp,
            "until": rule.approved_until if rule.approved_until > now else _FOREVER,
            "violations": found,
            "refusal": refusal,
            "messages": {it: refusal_message(it, policy, view["name"], artifact) for it in worded},
            "is_denied": may_fetch or refusal == "blocked",
            "is_wrapper_refusing": view["wrapped"] and bool(policy.refuses(found)),
            "rests_on_code": view["is_local"] and by_code and (None, None) not in blocks,
            "tools": sorted(set(map(loosely, rule.tools))),
            "rate": policy.rate,
            "is_rate_enforced": RATE in policy.enforced,
        }


def _may_fetch(view: dict[str, Any], rule: ServerRule) -> bool:
    """Whether its next start could download a build that is blocked."""
    if view["pin"] != "unpinned":
        return False
    wanted = view["requested"] if view["ecosystem"] == "npm" else None
    return any(not version or fits(version, wanted) for version, _ in rule.blocks)
