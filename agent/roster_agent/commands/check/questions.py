"""What someone typed or pasted, as the installs that it could mean."""

import os
import re
import sys
from dataclasses import replace
from typing import Any, NamedTuple

from roster_agent.discover.clients import WHOLE_ENTRY, WHOLE_MAP, Client
from roster_agent.discover.configs import Config, read_entries
from roster_agent.discover.custom import with_custom
from roster_agent.discover.documents import Documents
from roster_agent.discover.entry import Entry
from roster_agent.discover.homes import own_home
from roster_agent.discover.search import home_entries
from roster_agent.discover.syntax import parse
from roster_agent.fingerprint.fingerprinter import Fingerprinter
from roster_agent.fingerprint.packaged import as_packaged
from roster_agent.host.files.reader import Reader, UnreadableError
from roster_agent.host.home import Home
from roster_agent.host.settings.sources import load_settings
from roster_agent.host.state.fleet_key import fleet_key
from roster_agent.launch.describe import describe
from roster_agent.launch.identities import may_be_packaged
from roster_agent.launch.understand import understand
from roster_agent.scan import read_config
from roster_cli.errors import CommandError
from roster_inventory.records.install import Install
from roster_inventory.text import decode

MAX_PASTED = 2**20

_KEYS = (
    *("mcpServers", "servers", "mcp_servers", "context_servers", "mcp.servers", "mcp"),
    *("extensions", "amp.mcpServers"),
)
# A bare name does not say which registry it is from.
_RUNNERS = (("npx",), ("uvx",), ("docker", "run"))
# READMEs give `claude mcp add NAME -- COMMAND`, or the same with a URL.
_ADDING = re.compile(r"\S+ mcp add (?:.*? )??(?:-- (.+)|(https?://\S+))")
_SHELL_OPERATOR = re.compile(r"[;&|`\n]|\$\(")


class Meaning(NamedTuple):
    install: Install
    # Another package, or a shell's other commands.
    runs_more: bool


def questions(what: str, own: Home | None = None) -> list[list[Meaning]]:
    """The name of an entry in the home `own` means that entry, and no package of that name."""
    reader, hosts, key = Reader(own or own_home()), load_settings().public_hosts, fleet_key()
    if what == "-" and sys.stdin.isatty():
        print("Paste the config, then press Ctrl-D (on Windows, Ctrl-Z).", file=sys.stderr)
    text = sys.stdin.buffer.read(MAX_PASTED + 1) if what == "-" else os.fsencode(what)
    if len(text) > MAX_PASTED:
        raise CommandError("that is over 1 MB; paste one server's entry, or name its file.")

    def meaning(entry: Entry) -> Meaning:
        plan = understand(entry, reader)
        more = len(plan.packages) > 1 or any(map(_SHELL_OPERATOR.search, plan.lines))
        install = describe(entry, plan, reader, os.urandom(32), hosts, key)
        if may_be_packaged(plan):
            artifact = Fingerprinter(reader, None, sweep=False).code(entry, plan).artifact
            install = replace(as_packaged(install, plan, artifact, reader, key), artifact=artifact)
        return Meaning(install, more)

    clients = with_custom(load_settings().clients)[0]
    found = home_entries(Documents(reader), clients, ()) if own else ()
    groups = [[entry] for entry in found if entry.name == what] or _entries(what, text, reader)
    return [list(map(meaning, group)) for group in groups]


def _entries(what: str, text: bytes, reader: Reader) -> list[list[Entry]]:
    # Web pages indent with no-break spaces.
    line = decode(text, "replace").replace("\xa0", " ").strip()
    # Markdown's fences, and a shell's continued lines.
    line = re.sub(r"\A```\w*|```\Z|\\\r?\n", "", line).strip()
    if os.path.isfile(what):
        entries, problems = read_config(what, reader)
    elif "{" in line.replace("${", "") or "\n" in line:
        documents = Documents(reader)
        keys = (*_KEYS, WHOLE_ENTRY, WHOLE_MAP)
        config = Config(Client("unknown", ()), "pasted", "user", keys, document=_parsed(line))
        entries, problems = list(read_entries(documents, config)), list(documents.problems.values())
    elif line:
        return [_spellings(line)]
    else:
        entries, problems = [], []
    if problems or not entries:
        reason = problems[0].reason if problems else "it names no server"
        raise CommandError(f"that cannot be checked: {reason}; give a package name or a config.")
    return [[entry] for entry in entries]


def _parsed(text: str) -> Any:
    """People copy a whole file, or just `"name": {...}` out of one."""
    attempts = (("jsonc", text), ("jsonc", f"{{{text}\n}}"), ("toml", text), ("yaml", text))
    for syntax, attempt in attempts:
        try:
            return parse(syntax, attempt.encode())
        except UnreadableError:
            continue
    raise CommandError("that is not whole JSON, TOML or YAML; copy it again, brackets included.")


def _spellings(line: str) -> list[Entry]:
    place: dict[str, Any] = {"client": "unknown", "name": "", "scope": "user", "config_path": ""}
    if adding := _ADDING.match(line):
        line = adding[1] or adding[2]
    if line.lower().startswith(("https://", "http://")):
        return [Entry(**place, transport="http", url=line)]
    if " " in line:
        return [Entry(**place, command=line)]
    return [Entry(**place, command=command, args=(*args, line)) for command, *args in _RUNNERS]
