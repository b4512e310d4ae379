"""From an entry and its plan to the record that leaves the laptop."""

from collections.abc import Callable
from dataclasses import replace

from roster_agent.discover.entry import Entry
from roster_agent.host.files.reader import Reader
from roster_agent.launch import findings
from roster_agent.launch.identities import identities, runs_a_package
from roster_agent.launch.local import program_path, working_folder
from roster_agent.launch.paths import file_mode, is_path, within
from roster_agent.launch.plan import Plan
from roster_agent.launch.redact import Redaction, shown_spec
from roster_agent.launch.registries import configured_registry
from roster_inventory.identity import SCHEME, remote_host
from roster_inventory.records.install import Install
from roster_inventory.redaction.names import in_identity
from roster_inventory.redaction.scrubbing import Scrubber
from roster_inventory.redaction.withholding import Redactor


def describe(
    entry: Entry,
    plan: Plan,
    reader: Reader,
    key: bytes,
    public_hosts: tuple[str, ...] = (),
    fleet_key: bytes | None = None,
    found: set[str] | None = None,
) -> Install:
    """Everything about an install that its config says. Its secrets are added to `found`."""
    redaction = Redaction(entry, plan, Redactor(key, _existence(entry, plan, reader), public_hosts))
    launch = redaction.launch(key)
    if found is not None:
        found.update(redaction.secrets)
    # A short password may well be the server's name too, and hiding the name would give it away.
    pasted = [value for value in redaction.literals if len(value) >= 12 and value in entry.name]
    named = f"named:{entry.client}/{Scrubber(pasted).scrub(entry.name)}"
    both = identities(entry, plan, reader, public_hosts, fleet_key) or (named, named)
    server, former = map(in_identity, both)
    return Install(
        user=reader.home.user,
        client=entry.client,
        name=redaction.name(entry.name, key),
        scope=entry.scope,
        config_path=entry.config_path,
        project=entry.project,
        opened=entry.opened,
        enabled=entry.enabled,
        transport=entry.transport,
        url_host=remote_host(plan.url) if plan.url else None,
        pin=plan.pin,
        package=plan.packages[0] if plan.packages else None,
        server=server,
        identity_scheme=SCHEME if fleet_key else 1,
        former_server="" if former == server else former,
        target=_target(entry, plan, reader, key),
        launch=replace(launch, configured_registry=configured_registry(entry, plan, reader, key)),
        findings=(
            *findings.unpinned(plan),
            *findings.inline_secret(entry.client, redaction.literals, bool(entry.url)),
        ),
    )


def _target(entry: Entry, plan: Plan, reader: Reader, key: bytes) -> str:
    words = list(map(shown_spec, plan.specs, plan.packages))
    if plan.programs and not runs_a_package(plan):
        words += map(Redactor(key).path, filter(None, program_path(entry, plan, reader.home.path)))
    return " ".join(words)


def _existence(entry: Entry, plan: Plan, reader: Reader) -> Callable[[str], bool]:
    folder = working_folder(entry, plan)

    def exists(word: str) -> bool:
        is_candidate = is_path(word) or "/" in word or "." in word
        return is_candidate and file_mode(within(folder, word), reader) != 0

    return exists
