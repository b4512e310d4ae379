"""The slow way, for when the policy, a config or the code has changed since the agent looked.

It keeps no cache, since a user could write that.
"""

import os
import shlex
from collections.abc import Iterator
from typing import Any

from roster_agent.discover.clients import BY_ID, CLIENTS
from roster_agent.discover.configs import Config, read_entries
from roster_agent.discover.documents import Documents, strings
from roster_agent.discover.entry import Entry
from roster_agent.discover.homes import own_home
from roster_agent.discover.managed import managed_configs
from roster_agent.discover.places import alternatives
from roster_agent.discover.plugins import plugin_configs
from roster_agent.discover.projects import local_configs
from roster_agent.discover.recents import CLAUDE_STATE
from roster_agent.enforce import index
from roster_agent.enforce.hook.choosing import chosen, working_folders
from roster_agent.enforce.hook.clients import can_run, details
from roster_agent.enforce.rulings import Judge, code_of, hook_view
from roster_agent.host.files.reader import Reader
from roster_agent.host.state.fleet_key import fleet_key
from roster_agent.host.state.folder import StateFolder
from roster_agent.launch.describe import describe
from roster_agent.launch.gateways import behind
from roster_agent.launch.identities import may_be_packaged
from roster_agent.launch.plan import Plan
from roster_agent.launch.understand import understand
from roster_inventory.outgoing import Outgoing


def rule_again(place: str, entries: list[dict[str, Any]]) -> None:
    judge = Judge(place)
    for entry in entries:
        entry["ruling"] = judge.ruling(entry)


def look(
    place: str, client: str, event: dict[str, Any], readings: list[tuple[str, str]]
) -> list[dict[str, Any]]:
    documents = Documents(reader := Reader(own_home()))
    listed = [
        {"entry": it, "keys": index.name_keys(it.name), "project": it.project, "scope": it.scope}
        for config in _configs(documents, client, working_folders(event))
        if can_run(client, config.client.id, config.path)
        for it in read_entries(documents, config)
    ]
    found = chosen([each | {"gone": 0} for each in listed], event, readings)
    found = [each for each in found if each["is_near"]]
    if not found and (stated := _stated(client, readings[0][0], event)):
        found = [{"entry": stated, "tool": readings[0][1]}]
    return [_judged(place, reader, each["entry"]) | {"tool": each["tool"]} for each in found]


def _configs(documents: Documents, client: str, folders: list[str]) -> Iterator[Config]:
    """Without the search of the home that a scan makes."""
    owners = [each for each in CLIENTS if can_run(client, each.id, "/.mcp.json")]
    projects = dict.fromkeys(above for folder in folders for above in _upwards(folder))
    for owner in owners:
        for scope, paths, keys in owner.files:
            if scope in ("user", "profile"):
                yield from (Config(owner, path, scope, keys) for path in documents.find(*paths))
            elif scope == "project":
                yield from (
                    Config(owner, path, scope, keys, project=project)
                    for project in projects
                    for template in paths
                    for pattern in alternatives(template)
                    for path in documents.below(project, pattern)
                )
    if BY_ID["claude-code"] in owners:
        yield from local_configs(documents, documents.find(*CLAUDE_STATE))
    yield from plugin_configs(documents)
    yield from managed_configs(documents, owners)


def _upwards(folder: str) -> Iterator[str]:
    while (parent := os.path.dirname(folder)) != folder:
        yield folder
        folder = parent


def _stated(client: str, name: str, event: dict[str, Any]) -> Entry | None:
    """Gemini CLI and Cursor say what they started. Cursor gives it as one line."""
    said = details(event)
    common: dict[str, Any] = {"client": client, "name": name, "scope": "user", "config_path": ""}
    if isinstance(url := said.get("url"), str) and url:
        return Entry(**common, url=url, transport="http")
    if not isinstance(command := said.get("command"), str) or not command.strip():
        return None
    words = [command, *strings(said.get("args"))]
    words = shlex.split(command, posix=os.name != "nt") if client == "cursor" else words
    return Entry(**common, command=words[0], args=tuple(words[1:]), cwd=working_folders(event)[0])


def _judged(place: str, reader: Reader, entry: Entry) -> dict[str, Any]:
    hosts = index.load(os.path.join(place, index.FOLDER, index.SETUP_FILE))["public_hosts"]
    judge, key, release = Judge(place), fleet_key(StateFolder(place)), Outgoing().release

    def viewed(entry: Entry, plan: Plan) -> dict[str, Any]:
        install = describe(entry, plan, reader, b"", tuple(hosts), key)
        view = hook_view(entry, plan, release(install))
        if plan.programs and (may_be_packaged(plan) or judge.ruling(view)["rests_on_code"]):
            from roster_agent.fingerprint.fingerprinter import Fingerprinter
            from roster_agent.fingerprint.packaged import as_packaged

            artifact = Fingerprinter(reader, None).code(entry, plan).artifact
            install = as_packaged(install, plan, artifact, reader, key)
            view = hook_view(entry, plan, release(install)) | {"code": code_of(artifact)}
        return view | {"server": release(install).server}

    view = viewed(entry, plan := understand(entry, reader))
    view["behind"] = [viewed(*member) for member in behind(entry, plan, Documents(reader))]
    return view | {"ruling": judge.ruling(view)}
