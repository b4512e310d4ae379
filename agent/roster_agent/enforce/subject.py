"""Which server a command line starts, by the rules that the inventory uses."""

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from roster_agent.discover.entry import Entry
from roster_agent.enforce.measuring import Measurement
from roster_agent.host.files.reader import Reader
from roster_agent.host.home import Home
from roster_agent.host.state.fleet_key import fleet_key
from roster_agent.launch.describe import describe
from roster_agent.launch.given import is_projects_command, runs_tasks
from roster_agent.launch.identities import may_be_packaged
from roster_agent.launch.redact import line_digest, secrets
from roster_agent.launch.selectors import chooses
from roster_agent.launch.understand import understand
from roster_inventory.identity import kin_of, server_id
from roster_inventory.records.install import Pin
from roster_inventory.redaction.credentials import is_credential, looks_generated
from roster_inventory.variables import moves_registry

_MAX_CHOICES = 8


@dataclass(frozen=True, kw_only=True, repr=False)
class Subject:
    """Holds secrets, so it has no repr and is never stored."""

    identity: str
    # The wrapper cannot tell what the entry set from what the client passed on, nor which hosts an
    # admin calls public. These are the server's ids under each reading.
    ids: tuple[str, ...]
    # Those of them in which a variable chooses the server. If the policy knows one, it is that.
    chosen: tuple[str, ...] = ()
    # Of the servers whose blocks hold for this one too.
    kin: tuple[str, ...] = ()
    line: str
    pin: Pin
    pinned_version: str | None
    credentials: Collection[str]
    withheld: Collection[str]


def entry_for(command: Sequence[str], env: Mapping[str, str]) -> Entry:
    folder = None
    with suppress(FileNotFoundError):
        folder = os.getcwd()
    return Entry(
        client="wrap",
        name="",
        scope="process",
        config_path="",
        project=folder,
        command=command[0],
        args=tuple(command[1:]),
        env=env,
    )


def identify(command: Sequence[str], home: Home) -> Subject:
    reader, variables = Reader(home), home.environ.items()
    secret = {k: v for k, v in variables if is_credential(k) or looks_generated(v)}
    registries = {name: value for name, value in variables if moves_registry(name)}
    entry = entry_for(command, {})
    plan = understand(entry, reader)
    key = fleet_key()
    install = describe(entry, plan, reader, b"", (), key)
    written = install
    choices = [{k: v} for k, v in variables if chooses(k, v)][:_MAX_CHOICES]
    if choices[1:]:
        choices.insert(0, {name: value for one in choices for name, value in one.items()})
    plans = [understand(replace(entry, env=env), reader) for env in choices]
    parts = [describe(entry, each, reader, b"", (), key) for each in plans]
    if key and may_be_packaged(plan):
        from roster_agent.fingerprint.packaged import as_packaged

        code = Measurement(command).result()
        install = as_packaged(install, plan, code, reader, key)
        parts = [as_packaged(*pair, code, reader, key) for pair in zip(parts, plans, strict=True)]
    chosen = tuple(server_id(part.server) for part in parts if part.server != install.server)
    places = [(None, entry.project), (entry.project, entry.project)]
    if install.server.startswith("line:") or runs_tasks(plan) or is_projects_command(plan):
        places.append((None, None))
    others = [
        describe(other, understand(other, reader), reader, b"", (install.url_host or "",), key)
        for other in (
            replace(entry, env=env, cwd=cwd, project=project)
            for env in ({}, registries)
            for cwd, project in places
        )
    ]
    if install.server != written.server and plan.packages:
        others = [other for other in others if other.server != written.server]
    credentials, withheld = secrets(replace(entry, env=secret), plan)
    package = install.package if install.pin == "pinned" else None
    return Subject(
        identity=install.server,
        ids=tuple(dict.fromkeys([*chosen, *(server_id(it.server) for it in (install, *others))])),
        chosen=chosen,
        kin=tuple(map(server_id, kin_of(install.server))),
        line=line_digest(plan),
        pin=install.pin,
        pinned_version=package.requested if package else None,
        credentials=credentials,
        withheld=withheld,
    )
