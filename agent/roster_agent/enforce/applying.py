"""Turn the policy and the homes' entries into rulings, deny lists and hooks, and say what holds."""

import os
import shutil
import sys
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from typing import Any

from roster_agent.enforce import index
from roster_agent.enforce.managed.files import closed_to_users, has_hook
from roster_agent.enforce.managed.overrides import company_overrides
from roster_agent.enforce.managed.rules import LISTS, choose
from roster_agent.enforce.managed.targets import TARGETS
from roster_agent.enforce.managed.writing import Wishes, ask_root, write_all
from roster_agent.enforce.preparing import Preparer, place_of, published
from roster_agent.enforce.rulings import Judge
from roster_agent.enforce.stops import (
    Hindrances,
    fair_share,
    hooks_loaded,
    is_hooked,
    means_of,
    stop_of,
)
from roster_agent.host.home import Home
from roster_agent.host.settings.keys import Settings
from roster_agent.host.state.enforcement import EnforcementState
from roster_agent.host.state.folder import StateFolder, open_public
from roster_agent.host.state.storage import write_file
from roster_agent.scan import Scan
from roster_cli.errors import CommandError
from roster_inventory.codec import fit, serialize
from roster_inventory.outgoing import Outgoing
from roster_inventory.records.enforcement import Enforcement, Stop

# Another home's scan may be about to name a list of paths.
_UNUSED_SECONDS = 3600


class Enforcer:
    def __init__(self, state: StateFolder, settings: Settings) -> None:
        self._state, self._settings = state, settings
        self._kept = EnforcementState(state)
        self._place = open_public() if state.is_system else state.path
        self.folder = os.path.join(self._place, index.FOLDER)
        self.root = os.path.abspath(settings.managed_root) if settings.managed_root else ""

    def make_folder(self) -> None:
        os.makedirs(self.folder, exist_ok=True)
        os.chmod(self.folder, 0o755)  # noqa: S103 - every user's hook reads it

    def apply(self, news: dict[str, Any] | None = None, *, alone: bool = False) -> Hindrances:
        """`news` are freshly prepared homes. With `alone`, there are no others."""
        with self._state.lock("enforce"):
            if not self._settings.enforce:
                # Half-saved settings must not lift every block.
                if self._settings.complete:
                    self._withdraw()
                return {}
            if (last := self._kept.root()) not in (None, self.root):
                self._write(Wishes(), last or "")
            # Before anything is written there, so that it is removed even after a crash.
            self._kept.note_root(self.root)
            return self._apply(self._kept.updated(news or {}, alone=alone))

    def _apply(self, homes: dict[str, Any]) -> Hindrances:
        judge = Judge(self._place)
        for prepared in homes.values():
            for view in prepared["entries"]:
                view["ruling"] = judge.ruling(view)
        present = [it for home in homes.values() for it in home["entries"] if not it["gone"]]
        hindrances: Hindrances = {
            key: (kind, why) for key, kind, why in company_overrides(self.root)
        }
        rules = {}
        for client in LISTS:
            rules[client], stopped = choose(client, present)
            for view in stopped:
                view["lists"] = [*view.get("lists", ()), client]
        desktop = "claude-desktop list" not in hindrances and any(
            view["client"] == "claude-desktop" and "lists" in view for view in present
        )
        had_hook = {it.client for it in TARGETS if it.hook and has_hook(it.path(self.root))}
        failures = self._write(Wishes(enforce=True, rules=rules, desktop=desktop), self.root)
        for target in TARGETS:
            path = target.path(self.root)
            for kind in filter(None, (target.list_key and "list", target.hook and "hook")):
                if reason := failures.get(path):
                    hindrances[f"{target.client} {kind}"] = ("write-failed", f"{path} {reason}")
                elif closed := closed_to_users(target, path, self.root):
                    hindrances[f"{target.client} {kind}"] = ("unreadable", closed)
        try:
            self._publish(homes, hindrances)
        except OSError as error:
            cause = f"{self.folder} cannot be written ({error.strerror})"
            hindrances |= {f"{target.client} hook": ("write-failed", cause) for target in TARGETS}
        hooked = {it.client for it in TARGETS if it.hook and f"{it.client} hook" not in hindrances}
        since = self._kept.hooked_since(had_hook, hooked)
        users = [home for home in homes.values() if home["home"]]
        # A machine-wide entry is in every user's client.
        stops = (
            _stops(home, hindrances, hooks_loaded(since, [home] if home["home"] else users))
            for home in homes.values()
        )
        record = Enforcement(
            enforce=True,
            policy_digest=judge.policy.get("digest", ""),
            revision=judge.policy.get("revision", 0),
            issued_at=judge.policy.get("issued_at", 0),
            means=tuple(map(Outgoing(self.root).release, means_of(self.root, hindrances))),
            stops=fair_share(stops),
        )
        self._kept.note_record(serialize(fit(record)))
        return hindrances

    def _publish(self, homes: dict[str, Any], hindrances: Hindrances) -> None:
        self.make_folder()
        files = {
            f"{name}.json": {"uid": home["uid"], "entries": [*map(published, home["entries"])]}
            for name, home in homes.items()
        }
        means = list(means_of(self.root, hindrances))
        files[index.SETUP_FILE] = {"public_hosts": self._settings.public_hosts, "means": means}
        for name, content in files.items():
            path, data = os.path.join(self.folder, name), serialize(content)
            with suppress(FileNotFoundError), open(path, "rb") as file:
                if file.read() == data:
                    continue
            write_file(path, data, 0o644)
        used = {f"{view['paths']}.paths" for home in homes.values() for view in home["entries"]}
        for name in set(os.listdir(self.folder)) - used - files.keys():
            with suppress(FileNotFoundError):
                age = time.time() - os.path.getmtime(path := os.path.join(self.folder, name))
                if name.endswith(".json") or age > _UNUSED_SECONDS:
                    os.unlink(path)

    def _withdraw(self) -> None:
        """Only what this agent wrote: another one on the machine may be enforcing."""
        shutil.rmtree(self.folder, ignore_errors=True)
        # If a file could not be cleared, the next scan tries again.
        if (root := self._kept.root()) is not None and not self._write(Wishes(), root):
            self._kept.forget()
        self._kept.note_record(serialize(Enforcement()))

    def _write(self, wishes: Wishes, root: str) -> dict[str, str]:
        if sys.platform == "linux" and self._state.is_system and os.geteuid() and not root:
            return ask_root(wishes, self._place, self._state)
        return write_all(wishes, self._place, root)


class ScanEnforcer:
    """Make it before the scan."""

    def __init__(self, home: Home | None, state: StateFolder, settings: Settings) -> None:
        self._home, self._state, self._settings = home, state, settings
        self._preparer = Preparer(home, state, settings)

    def applied(self, scan: Scan) -> tuple[Scan, list[str]]:
        """The scan with its hooked installs marked, and the servers that the hook knows."""
        home, kept = self._home, EnforcementState(self._state)
        name = index.index_name(home.path if home else None)
        try:
            enforcer = Enforcer(self._state, self._settings)
            enforcer.make_folder()
            prepared = self._preparer.prepared(scan, kept.homes().get(name, {}), enforcer.folder)
            hindrances = enforcer.apply({name: prepared}, alone=bool(home and home.confined))
        except (OSError, ValueError, KeyError, CommandError):
            # A full disk or a damaged policy must not cost the report. The `enforce` job tells.
            return scan, []
        hindrances |= _own(prepared)
        marked = (
            replace(it, hooked=is_hooked(it.client, it.scope, hindrances)) for it in scan.installs
        )
        # So that we notice when another tool overwrites one.
        watch = (*scan.watch, *(target.path(enforcer.root) for target in TARGETS))
        servers = [view["server"] for each in kept.homes().values() for view in each["entries"]]
        return replace(scan, installs=tuple(marked), watch=watch), servers


def _stops(home: dict[str, Any], hindrances: Hindrances, loaded: dict[str, bool]) -> list[Stop]:
    outgoing, its = Outgoing(home["home"] or ""), hindrances | _own(home)
    denied = [it for it in home["entries"] if it["ruling"]["is_denied"] and not it["gone"]]
    gateways = defaultdict(list)
    for view in denied:
        for member in view.get("behind", ()):
            gateways[place_of(member)].append(view)
    stops = []
    for view in denied:
        # A gateway's server is stopped only if every gateway that starts it is.
        tried = (stop_of(view, each, its, loaded) for each in gateways[place_of(view)] or [view])
        stops.append(outgoing.release(fit(min(tried, key=lambda stop: len(stop.by)))))
    return stops


def _own(prepared: dict[str, Any]) -> Hindrances:
    return {key: (kind, why) for key, kind, why in prepared["overrides"]}
