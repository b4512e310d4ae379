"""What to call a logged call that names no tool."""

_OF_A_CALL = (None, "unclear-message", "unapproved-tool", "rate-limit")


def asked_for(tool: str, violation: str | None) -> str:
    """A server that the policy refuses to start is logged as a call without a tool."""
    return tool or ("(no tool)" if violation in _OF_A_CALL else "(server start)")
