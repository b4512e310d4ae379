"""Which deny rule stops an entry. Every user can read the lists, so a rule shows no secret."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

from roster_agent.discover.entry import Entry
from roster_agent.enforce.hook.clients import can_run
from roster_inventory.records.install import Install

LISTS = ("claude-code", "copilot-cli", "gemini-cli")
# A client matches after it has expanded variables, with values that we do not know.
_VARIABLE = re.compile(r"\$[{\w]")

View = dict[str, Any]


def possible_rules(entry: Entry, install: Install) -> list[dict[str, Any]]:
    """The most exact first. They hold only what the install's report shows too."""
    launch, rules = install.launch, list[dict[str, Any]]()
    words = [entry.command or "", *entry.args]
    if [launch.command, *launch.args] == words and not _VARIABLE.search(" ".join(words)):
        rules.append({"serverCommand": words})
    url = entry.url or ""
    if url and url == launch.url and "*" not in url and not _VARIABLE.search(url):
        rules.append({"serverUrl": url})
    if install.name == entry.name and "$" not in entry.name:
        rules.append({"serverName": entry.name})
    if pattern := _without_query(url, launch.url or ""):
        rules.append({"serverUrl": pattern})
    return rules


def choose(client: str, views: Sequence[View]) -> tuple[list[Any], list[View]]:
    """The client's deny list, and the entries that it stops. It stops no other."""
    views = [view for view in views if _obeys(view, client)]
    spared = {
        repr(rule)
        for view in views
        if view["is_in_use"] and not view["ruling"]["is_denied"]
        for rule in view["rules"]
    }
    rules, stopped = {}, []
    for view in (view for view in views if view["ruling"]["is_denied"]):
        usable = [
            rule
            for rule in view["rules"]
            if repr(rule) not in spared and (client != "gemini-cli" or "serverName" in rule)
        ]
        # The same line, in another folder, can start other code. Then the name may tell them apart.
        if usable:
            rules[repr(usable[0])] = usable[0]
            stopped.append(view)
    listed = [rules[key] for key in sorted(rules)]
    return [rule["serverName"] for rule in listed] if client == "gemini-cli" else listed, stopped


def _obeys(view: View, client: str) -> bool:
    return view["scope"] != "process" and can_run(client, view["client"], view["config_path"])


def _without_query(url: str, shown: str) -> str | None:
    """A pattern for a URL whose secrets are all in its query."""
    address, mark, _ = url.partition("?")
    is_plain = mark and shown.startswith(f"{address}?") and not re.search(r"[*$]", address)
    return f"{address}?*" if is_plain and urlsplit(address).path else None
