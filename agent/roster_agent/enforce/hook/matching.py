"""Which entries a call may be for, with rulings that hold for the files as they are now."""

from __future__ import annotations

import os
import sys
import time

from roster_agent.enforce import index
from roster_agent.enforce.hook.choosing import chosen
from roster_agent.enforce.hook.clients import MOVED_BY, can_run
from roster_agent.enforce.stamps import stamp
from roster_agent.host.call_log.places import POLICY_FILE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roster_agent.enforce.index import Json


def current(place: str, client: str, event: Json, readings: list[tuple[str, str]]) -> list[Json]:
    """Each entry comes with the `tool` that the call names, if it is that entry's."""
    folder = os.path.join(place, index.FOLDER)
    entries, is_at_home = _entries(folder)
    known = [it for it in entries if can_run(client, it["client"], it["config_path"])]
    found = chosen(known, event, readings)
    issue = stamp(os.path.join(place, POLICY_FILE))
    outdated = [
        entry
        for entry in found
        if entry["ruling"]["policy"] != issue or entry["ruling"]["until"] <= time.time()
    ]
    if outdated:
        from roster_agent.enforce.hook.afresh import rule_again

        rule_again(place, outdated)
    # Whatever the user's files say now, and even if they cannot be read: a running client may
    # still be connected to what an edited entry used to start.
    blocked = (entry for entry in found if entry["ruling"]["refusal"] == "blocked")
    if standing := [entry for entry in blocked if entry["is_near"] and not entry["gone"]]:
        return standing
    is_usual = is_at_home and not _is_moved(client)
    if found and is_usual and all(_holds(folder, entry) for entry in found):
        return found
    from roster_agent.enforce.hook.afresh import look

    if fresh := look(place, client, event, readings):
        return fresh
    return [entry | {"is_stale": not _is_code_known(folder, entry)} for entry in found]


def _entries(folder: str) -> tuple[list[Json], bool]:
    """This account's and those that an admin gave every user, and whether HOME led to them."""
    own = index.load(os.path.join(folder, f"{index.index_name(os.path.expanduser('~'))}.json"))
    homes, is_at_home = [own], True
    if sys.platform != "win32" and own.get("uid") != os.geteuid():
        # A client's settings can give its hooks any HOME, so go by the account.
        names = (name for name in os.listdir(folder) if name.endswith(".json"))
        every = (index.load(os.path.join(folder, name)) for name in names)
        homes, is_at_home = [home for home in every if home.get("uid") == os.geteuid()], False
    homes.append(index.load(os.path.join(folder, f"{index.index_name(None)}.json")))
    return [entry for home in homes for entry in home.get("entries", ())], is_at_home


def _is_moved(client: str) -> bool:
    return bool(os.environ.get(MOVED_BY.get(client, "")))


def _holds(folder: str, entry: Json) -> bool:
    as_scanned = all(
        each["config"] and each["config"] == index.config_stamp(each["config_path"])
        for each in (entry, *entry.get("behind", ()))
    )
    is_current = as_scanned and entry["is_near"] and not entry["gone"]
    return bool(is_current) and _is_code_known(folder, entry)


def _is_code_known(folder: str, entry: Json) -> bool:
    return not entry["ruling"]["rests_on_code"] or all(
        each["paths"] is None or index.is_code_unchanged(folder, each["paths"])
        for each in (entry, *entry.get("behind", ()))
    )
