"""The folder that an IT admin is handed."""

import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from roster_audit.net import is_loopback
from roster_cli.errors import CommandError
from roster_collector.integrations.mdm import macos, windows

# Nothing here needs quoting in TOML, XML or an installer's command line.
_URL = re.compile(r"https?://(\[[0-9a-f:]+\]|[\w.-]+)(:\d{1,5})?(/[\w./~-]*)?", re.I | re.ASCII)
_MAX_URL = 1000
_LINUX_SETTINGS = """\
# Install as /etc/mcp-roster/agent.toml, mode 644. The agent reads it again within seconds.
collector = "{url}"
# Install `token` here, mode 600, so that users cannot read it.
token_file = "/etc/mcp-roster/token"
# Whether a block stops the server, or is only reported.
enforce = {enforce}
"""


def checked_url(text: str) -> str:
    text = text.strip().rstrip("/")
    try:
        url = urlsplit(text)
        usable = len(text) <= _MAX_URL and _URL.fullmatch(text) and url.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise CommandError("give --url like https://roster.example.com, with no password or query.")
    if url.scheme == "http" and not is_loopback(url.hostname or ""):
        raise CommandError("laptops refuse plain http; give the collector's https address.")
    return url.geturl()


def checked_team_id(text: str) -> str:
    if not re.fullmatch(r"[A-Z0-9]{10}", team_id := text.strip().upper()):
        raise CommandError("a team id is 10 letters and digits; `codesign -dv` shows it.")
    return team_id


def files(url: str, token: str, team_id: str | None, *, enforce: bool) -> dict[str, bytes]:
    # Not `false`, which an install would write over a policy that says otherwise.
    switch = ' ENFORCE="true"' if enforce else ""
    profiles = {
        f"macos/{mdm}.mobileconfig": macos.profile(mdm, url, token, team_id, enforce=enforce)
        for mdm in macos.VARIABLES
    }
    texts = {
        "windows/mcp-roster.admx": windows.template("mcp-roster.admx", url),
        "windows/en-US/mcp-roster.adml": windows.template("mcp-roster.adml", url),
        "windows/msi-arguments.txt": f'COLLECTOR="{url}" TOKEN="{token}"{switch}\n',
        "linux/agent.toml": _LINUX_SETTINGS.format(url=url, enforce=str(enforce).lower()),
        "linux/token": f"{token}\n",
    }
    return profiles | {name: text.encode() for name, text in texts.items()}


def write(folder: Path, contents: Mapping[str, bytes]) -> list[Path]:
    if folder.exists() and any(folder.iterdir()):
        raise CommandError(f"{folder} is not empty; name a new folder with --out.")
    for name, data in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch(mode=0o600, exist_ok=False)
        (folder / name).write_bytes(data)
    return [folder / name for name in contents]
