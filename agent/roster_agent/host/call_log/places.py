"""Where the wrapper keeps its files. The agent looks for the first two in every home."""

import os

_FOLDER = os.path.join(".mcp-roster", "wrap")
CALLS_FOLDER = os.path.join(_FOLDER, "calls")
TOOLS_FOLDER = os.path.join(_FOLDER, "tools")
POLICY_FILE = "policy.json"


def own_folder(home: str, name: str) -> str:
    """For what only wrappers read."""
    if state := os.environ.get("MCP_ROSTER_STATE_DIR"):
        return os.path.join(os.path.expanduser(state), "wrap", name)
    return os.path.join(home, _FOLDER, name)


def make_private(folder: str) -> None:
    """Unlike `os.makedirs`, this keeps the folders on the way private too."""
    if not os.path.isdir(folder):
        make_private(os.path.dirname(os.path.abspath(folder)))
        os.makedirs(folder, mode=0o700, exist_ok=True)
