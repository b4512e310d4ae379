"""Where a user's requests wait, and where the agent publishes their answers.

A user cannot read the agent's keys, and the agent never writes in a home. So each has one file that
the other reads. An answer names no user, and is found by its request's random token.
"""

import json
import os
from contextlib import suppress
from typing import Any

from roster_agent.host.state.folder import published_paths

REQUESTS_FILE = os.path.join(".mcp-roster", "requests.json")
ANSWERS_FILE = "answers.json"
MAX_REQUESTS_BYTES = 2**19


def published_answers(*paths: str) -> dict[str, dict[str, Any]]:
    """By token. With no paths, from this laptop's agent."""
    for path in paths or published_paths(ANSWERS_FILE):
        with suppress(OSError, ValueError), open(path, "rb") as file:
            return dict(json.load(file))
    return {}
