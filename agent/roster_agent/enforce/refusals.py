"""The words of a refusal: why, whom to ask, and how."""

import shlex

from roster_agent.enforce.policy import ServerPolicy
from roster_inventory.records.code import Artifact
from roster_inventory.records.policy import VIOLATIONS


def contact_of(policy: ServerPolicy) -> str:
    return policy.contact or "your security team"


def refusal_message(
    violation: str, policy: ServerPolicy, name: str, artifact: Artifact | None = None
) -> str:
    why = VIOLATIONS[violation]
    if violation == "blocked" and policy.rule and (blocks := policy.rule.block_reasons):
        versions = (None, artifact and artifact.version)
        digests = (None, artifact.sha256, artifact.former_sha256) if artifact else (None,)
        fitting = [block for block in blocks if block[0] in versions and block[1] in digests]
        why += f" ({(fitting or blocks)[-1][2]})"
    return (
        f"Refused by mcp-roster policy: {why}. Ask {contact_of(policy)}. "
        f"To request it, run: mcp-roster request {shlex.quote(name)} --reason TEXT"
    )


def of_member(name: str, message: str) -> str:
    return f"This gateway starts {name}, and works again once its file leaves that out. {message}"
