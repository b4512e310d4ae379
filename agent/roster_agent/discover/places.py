"""Path templates, and the folders that they start from.

A template starts with `~`, a name from FOLDERS, a `$VARIABLE` or `/`. It may hold `{a,b}`, `*`
and `**` for any folders, and a prefix such as `windows:` limits it to one platform.
"""

import os
from functools import cache

from roster_agent.host.home import Home

_LIBRARY = "macos:/Library/Application Support"

# A variable adds a folder and takes none away: the user's other processes may lack it.
FOLDERS = {
    "CONFIG": ("~/.config", "$XDG_CONFIG_HOME"),
    "DATA": ("~/.local/share", "$XDG_DATA_HOME"),
    "APP": (
        "linux:CONFIG",
        "macos:~/Library/Application Support",
        "windows:~/AppData/Roaming",
        "windows:$APPDATA",
    ),
    "LOCAL": ("windows:~/AppData/Local", "windows:$LOCALAPPDATA"),
    "FLATPAK": ("linux:~/.var/app",),
    "DESKTOP": (
        "APP/Claude{,-3p}",
        "LOCAL/Claude-3p",
        "LOCAL/Packages/Claude_*/LocalCache/{Roaming/Claude,Roaming/Claude-3p,Local/Claude-3p}",
    ),
    "VSCODE": (
        "APP/{Code,Code - Insiders,Code - OSS,VSCodium}/User",
        "~/.{vscode-server,vscode-server-insiders,vscode-remote,vscodium-server}/data/User",
        "linux:DATA/code-server/User",
        "FLATPAK/com.{visualstudio,vscodium}.*/config/*/User",
        "$VSCODE_PORTABLE/user-data/User",
    ),
    "VSCODE_REMOTE": (
        "~/.{vscode-server,vscode-server-insiders,vscode-remote,vscodium-server}/data/Machine",
        "linux:DATA/code-server/Machine",
    ),
    "EDITORS": ("VSCODE", "APP/{Cursor,Windsurf,Kiro}/User", "~/.cursor-server/data/User"),
    "JETBRAINS": ("APP/JetBrains", "FLATPAK/com.jetbrains.*/config/JetBrains"),
    "ZED": ("CONFIG/zed", "windows:APP/Zed", "FLATPAK/dev.zed.*/config/zed"),
    "CLAUDE": ("~/.claude", "$CLAUDE_CONFIG_DIR"),
    "CODEX": ("~/.codex", "$CODEX_HOME"),
    "COPILOT": ("~/.copilot", "$COPILOT_HOME"),
    "COPILOT_IDE": (
        "CONFIG/github-copilot",
        "APP/github-copilot",
        "LOCAL/github-copilot",
        "FLATPAK/com.jetbrains.*/config/github-copilot",
    ),
    "GEMINI": ("~/.gemini", "$GEMINI_CLI_HOME/.gemini"),
    "GOOSE": ("CONFIG/goose", "windows:APP/Block/goose/config", "FLATPAK/*.Goose/config/goose"),
    "OPENCODE": ("CONFIG/opencode", "$OPENCODE_CONFIG_DIR"),
    "QWEN": ("~/.qwen", "$QWEN_HOME"),
    "PREFERENCES": ("macos:/Library/Managed Preferences{,/*}",),
    "POLICIES": ("windows:HKLM/SOFTWARE/Policies",),
    "AMP_SYSTEM": ("linux:/etc/ampcode", f"{_LIBRARY}/ampcode", "windows:/ProgramData/ampcode"),
    "CLAUDE_SYSTEM": (
        "linux:/etc/claude-code",
        f"{_LIBRARY}/ClaudeCode",
        "windows:/Program Files/ClaudeCode",
    ),
    "CODEX_SYSTEM": ("linux:/etc/codex", "macos:/etc/codex", "windows:/ProgramData/OpenAI/Codex"),
    "COPILOT_SYSTEM": (
        "linux:/etc/github-copilot",
        f"{_LIBRARY}/GitHubCopilot",
        "windows:/Program Files/GitHubCopilot",
    ),
    "COPILOT_HOOKS": (
        "linux:/etc/github-copilot",
        "macos:/etc/github-copilot",
        "windows:/ProgramData/GitHub/Copilot",
    ),
    "CURSOR_SYSTEM": ("linux:/etc/cursor", f"{_LIBRARY}/Cursor", "windows:/ProgramData/Cursor"),
    "GEMINI_SYSTEM": (
        "linux:/etc/gemini-cli",
        f"{_LIBRARY}/GeminiCli",
        "windows:/ProgramData/gemini-cli",
    ),
    "OPENCODE_SYSTEM": (
        "linux:/etc/opencode",
        f"{_LIBRARY}/opencode",
        "windows:/ProgramData/opencode",
    ),
    "QWEN_SYSTEM": (
        "linux:/etc/qwen-code",
        f"{_LIBRARY}/QwenCode",
        "windows:/ProgramData/qwen-code",
    ),
}


@cache
def alternatives(template: str) -> tuple[str, ...]:
    before, _, rest = template.partition("{")
    choices, closed, after = rest.partition("}")
    if not closed:
        return (template,)
    tails = alternatives(after)
    return tuple(before + choice + tail for choice in choices.split(",") for tail in tails)


def expand(template: str, home: Home) -> list[tuple[str, str]]:
    """The template's meanings, each as a real folder and a pattern below it."""
    platform, _, rest = template.partition(":")
    if platform in ("linux", "macos", "windows"):
        return expand(rest, home) if platform == home.platform else []
    found = []
    for choice in alternatives(template):
        start, _, below = choice.partition("/")
        if start in FOLDERS:
            found += [
                (folder, f"{pattern}/{below}".strip("/"))
                for inner in FOLDERS[start]
                for folder, pattern in expand(inner, home)
            ]
        elif folder := _folder(start, home):
            found.append((folder, below))
    return list(dict.fromkeys(found))


def inside(path: str, folder: str) -> bool:
    path, folder = os.path.normcase(path), os.path.normcase(folder)
    return path == folder or path.startswith(os.path.join(folder, ""))


def _folder(start: str, home: Home) -> str | None:
    if start == "~":
        return home.path
    if home.confined:
        return None
    if start.startswith("$"):
        value = home.environ.get(start[1:], "")
        return os.path.normpath(value) if os.path.isabs(value) else None
    return start + os.sep if start else home.managed_root or home.system_root
