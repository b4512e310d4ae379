"""Whether a server may start, a tool may be offered, and a call may pass."""

import math
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from roster_agent.enforce.first_tools import FirstTools
from roster_agent.enforce.measuring import Measurement
from roster_agent.enforce.members import Member
from roster_agent.enforce.policy import PolicyFile, ServerPolicy
from roster_agent.enforce.refusals import contact_of, of_member, refusal_message
from roster_agent.enforce.subject import Subject
from roster_agent.enforce.verdict import is_approved_tool, server_violations
from roster_agent.enforce.window import Window, rate_message
from roster_inventory.digests import Digests
from roster_inventory.records.code import Artifact
from roster_inventory.records.policy import RATE

# JSON-RPC reserves -32768 to -32000.
UNCLEAR, FORBIDDEN, RATE_LIMITED = 4400, 4403, 4429


@dataclass(frozen=True)
class Objection:
    violation: str
    # The JSON-RPC error to answer with. Without one, the call passes and is only reported.
    error: dict[str, Any] | None = None
    also: tuple[str, ...] = ()


UNCLEAR_MESSAGE = Objection(
    "unclear-message",
    {
        "code": UNCLEAR,
        "message": "mcp-roster refused a message that can be read in more than one way. "
        "Send one JSON value a line, with each key once.",
        "data": {"reason": "unclear-message"},
    },
)


class Gate:
    def __init__(
        self,
        command: Sequence[str],
        subject: Subject,
        policy: PolicyFile,
        window: Window,
        rate: int | None,
        first_tools: FirstTools,
        members: Iterable[Member],
    ) -> None:
        self._command, self._subject, self._policy = command, subject, policy
        self._window, self._rate, self.first_tools = window, rate, first_tools
        self.code = Measurement(command)
        self._has_spoken = False
        # Only an enforcing policy is worth the wait for their fingerprints.
        self._members = cache(lambda: list(members))

    @property
    def is_enforcing(self) -> bool:
        return self._policy.current().enforcing

    @property
    def is_guarding(self) -> bool:
        return self._rate is not None or self.is_enforcing

    def hear_server(self) -> None:
        """By now a launcher has fetched the code, so a look that found none came too early."""
        if not self._has_spoken:
            self._has_spoken = True
            if self.code.is_begun and not self.code.artifact:
                self.code = Measurement(self._command)
            self.code.begin()

    def judge_start(self) -> Objection | None:
        policy = self._policy.current()
        if not (policy.enforcing and policy.rule):
            return None
        artifact = self.code.result()
        if artifact is None:
            self.code = Measurement(self._command)
        found = server_violations(policy.rule, self._subject, artifact, time.time(), started=False)
        return _forbidden(found, policy, artifact) or self._judge_members()

    def hear_tools(self, offered: Mapping[str, Collection[Digests]]) -> None:
        if rule := self._policy.current().rule:
            self.first_tools.keep(rule, offered)

    def offers(self, tool: str, digests: Collection[Digests]) -> bool:
        policy = self._policy.current()
        if not (policy.rule and "unapproved-tool" in policy.enforced):
            return True
        return is_approved_tool(self.first_tools.completing(policy.rule), tool, digests)

    def judge_call(
        self, tool: str, digests: Collection[Digests], *, counts: bool
    ) -> Objection | None:
        policy = self._policy.current()
        found = self._violations(policy, tool, digests)
        if refusal := _forbidden(found, policy, self.code.artifact) or self._judge_members():
            return refusal
        caps = filter(None, (self._rate, policy.rate if RATE in policy.enforced else None))
        cap = min(caps, default=0)
        if counts and cap and (wait := self._window.admit(tool, cap)):
            return replace(_limited(tool, cap, wait), also=tuple(found))
        # A cap that is only reported has a window of its own, so that `--rate` does not hide it.
        reported = policy.rate if counts and RATE not in policy.enforced else None
        if reported and self._window.admit(f"\0{tool}", reported):
            found.append(RATE)
        return Objection(found[0], also=tuple(found[1:])) if found else None

    def _judge_members(self) -> Objection | None:
        for name, subject, artifact, file in self._members() if self.is_enforcing else ():
            if rule := (policy := file.current()).rule:
                found = server_violations(rule, subject, artifact, time.time(), started=False)
                if objection := _forbidden(found, policy, artifact, name):
                    return objection
        return None

    def _violations(
        self, policy: ServerPolicy, tool: str, digests: Collection[Digests]
    ) -> list[str]:
        if (rule := policy.rule) is None:
            return []
        # Only an enforcing policy makes a call wait for the fingerprint.
        artifact = self.code.result() if policy.enforcing else self.code.artifact
        started = self.code.is_done
        found = server_violations(rule, self._subject, artifact, time.time(), started=started)
        if not is_approved_tool(self.first_tools.completing(rule), tool, digests):
            found.append("unapproved-tool")
        return found


def _forbidden(
    found: list[str], policy: ServerPolicy, artifact: Artifact | None, member: str = ""
) -> Objection | None:
    if not (violation := policy.refuses(found)):
        return None
    message = refusal_message(violation, policy, "NAME", artifact)
    message = of_member(member, message) if member else message
    data = {"reason": violation, "contact": contact_of(policy)}
    error = {"code": FORBIDDEN, "message": message, "data": data}
    return Objection(violation, error, tuple(name for name in found if name != violation))


def _limited(tool: str, cap: int, wait: float) -> Objection:
    seconds = math.ceil(wait)
    message = rate_message(cap, wait)
    data = {"reason": RATE, "tool": tool, "limit": cap, "retry_after_seconds": seconds}
    return Objection(RATE, {"code": RATE_LIMITED, "message": message, "data": data})
