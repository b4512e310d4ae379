"""Whether a server may start, a tool may be offered, and a call may pass."""

import math
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from roster_agent.enforce.measuring import Measurement
from roster_agent.enforce.policy import PolicyFile, ServerPolicy
from roster_agent.enforce.subject import Subject
from roster_agent.enforce.verdict import EXPLANATIONS, is_approved_tool, server_violation
from roster_agent.enforce.window import Window
from roster_inventory.digests import Digests

# JSON-RPC reserves -32768 to -32000.
UNCLEAR, FORBIDDEN, RATE_LIMITED = 4400, 4403, 4429
RATE = "rate-limit"


@dataclass(frozen=True)
class Objection:
    violation: str
    # The JSON-RPC error to answer with. Without one, the call passes and is only reported.
    error: dict[str, Any] | None = None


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
    ) -> None:
        self._command, self._subject, self._policy = command, subject, policy
        self._window, self._rate = window, rate
        self.code = Measurement(command)
        self._has_spoken = False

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
        found = server_violation(policy.rule, self._subject, artifact, time.time(), started=False)
        return _forbidden(found, policy) if found else None

    def offers(self, tool: str, digests: Collection[Digests]) -> bool:
        policy = self._policy.current()
        return not (policy.enforcing and policy.rule) or is_approved_tool(
            policy.rule, tool, digests
        )

    def judge_call(
        self, tool: str, digests: Collection[Digests], *, counts: bool
    ) -> Objection | None:
        policy = self._policy.current()
        violation = self._violation(policy, tool, digests)
        if violation and policy.enforcing:
            return _forbidden(violation, policy)
        caps = filter(None, (self._rate, policy.rate if policy.enforcing else None))
        if counts and (cap := min(caps, default=0)):
            if wait := self._window.admit(tool, cap):
                return _limited(tool, cap, wait)
        elif counts and policy.rate and self._window.admit(tool, policy.rate):
            violation = violation or RATE
        return Objection(violation) if violation else None

    def _violation(
        self, policy: ServerPolicy, tool: str, digests: Collection[Digests]
    ) -> str | None:
        if (rule := policy.rule) is None:
            return None
        # Only an enforcing policy makes a call wait for the fingerprint.
        artifact = self.code.result() if policy.enforcing else self.code.artifact
        started = self.code.is_done
        found = server_violation(rule, self._subject, artifact, time.time(), started=started)
        return found or (None if is_approved_tool(rule, tool, digests) else "unapproved-tool")


def _forbidden(violation: str, policy: ServerPolicy) -> Objection:
    contact = policy.contact or "your security team"
    message = f"Refused by mcp-roster policy: {EXPLANATIONS[violation]}. Ask {contact}."
    data = {"reason": violation, "contact": contact}
    return Objection(violation, {"code": FORBIDDEN, "message": message, "data": data})


def _limited(tool: str, cap: int, wait: float) -> Objection:
    seconds = math.ceil(wait)
    message = f"Rate limit: this tool may be called {cap} times a minute. Retry in {seconds} s."
    data = {"reason": RATE, "tool": tool, "limit": cap, "retry_after_seconds": seconds}
    return Objection(RATE, {"code": RATE_LIMITED, "message": message, "data": data})
