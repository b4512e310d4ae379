"""For each client, whether a block would stop a server."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from roster_agent.commands.doctor.result import Result
from roster_agent.discover.documents import Documents
from roster_agent.discover.homes import own_home
from roster_agent.enforce import index
from roster_agent.enforce.managed.overrides import company_overrides, user_overrides
from roster_agent.host.files.reader import Reader
from roster_agent.host.settings.keys import Settings
from roster_agent.host.state.folder import published_paths
from roster_inventory.records.enforcement import OBSTACLES, Means

_KINDS = {"list": "deny list", "hook": "hook"}


def check_enforcement(settings: Settings) -> Iterator[Result]:
    if not (means := _published()):
        if settings.enforce:
            yield Result(
                "enforce", "low", "It is on, but not applied; run `mcp-roster run --once`."
            )
        else:
            yield Result("enforce", "info", "It is off, so a block is only reported.")
        return
    root = settings.managed_root
    found = [*user_overrides(Documents(Reader(own_home())), root), *company_overrides(root)]
    overrides = {key: (obstacle, detail) for key, obstacle, detail in found}
    for client in sorted({each.client for each in means}):
        works, faults = [], []
        for each in (each for each in means if each.client == client):
            if now := overrides.get(f"{client} {each.kind}"):
                each = replace(each, obstacle=now[0], detail=now[1])
            if each.obstacle:
                fault = f"{OBSTACLES[each.obstacle]} ({each.detail})"
            else:
                fault = _fault_in_file(each, trial=bool(root))
            faults += [f"Its {_KINDS[each.kind]} does not work: {fault}."] if fault else []
            works += [] if fault else [_KINDS[each.kind]]
        stopped = f"Blocks hold by its {' and '.join(works)}." if works else "Blocks only report."
        summary = " ".join([f"{client}:", stopped, *faults])
        yield Result("enforce", "low" if faults else None, summary)


def _published() -> list[Means]:
    for path in published_paths(os.path.join(index.FOLDER, index.SETUP_FILE)):
        with suppress(OSError, ValueError, KeyError, TypeError):
            return [Means(**each) for each in index.load(path)["means"]]
    return []


def _fault_in_file(means: Means, *, trial: bool) -> str:
    """What has happened to it since the agent looked."""
    try:
        with open(means.path, "rb") as file:
            has_hook, status = b"roster_agent" in file.read(), os.fstat(file.fileno())
    except OSError as error:
        # With nothing blocked, there may be no list.
        is_fine = means.kind == "list" and isinstance(error, FileNotFoundError)
        return "" if is_fine else f"{means.path} cannot be read ({error.strerror})"
    if means.kind == "hook" and not has_hook:
        return f"it was taken out of {means.path}; start the agent to put it back"
    if sys.platform != "win32" and not trial and (status.st_uid or status.st_mode & 0o022):
        return f"clients distrust {means.path} unless root alone can write it"
    return ""
