"""From an entry and its plan to the record that leaves the laptop."""

from collections.abc import Callable

from roster_agent.discover.entry import Entry
from roster_agent.host.files.reader import Reader
from roster_agent.launch import findings
from roster_agent.launch.local import local_identity, program_path, working_folder
from roster_agent.launch.paths import file_mode, is_path, program_name, within
from roster_agent.launch.plan import Plan
from roster_agent.launch.redact import Redaction, shown_spec
from roster_inventory.identity import package_identity, remote_host, remote_identity
from roster_inventory.records.install import Install
from roster_inventory.redaction.scrubbing import Scrubber
from roster_inventory.redaction.withholding import Redactor


def describe(
    entry: Entry, plan: Plan, reader: Reader, key: bytes, public_hosts: tuple[str, ...] = ()
) -> Install:
    """Everything about an install that its config says. Nothing here is secret."""
    redaction = Redaction(entry, plan, Redactor(key, _existence(entry, plan, reader), public_hosts))
    launch = redaction.launch(key)
    # A short password may well be the server's name too, and hiding the name would give it away.
    in_name = [value for value in redaction.literals if len(value) >= 12 and value in entry.name]
    name = Scrubber(in_name).scrub(entry.name)
    return Install(
        user=reader.home.user,
        client=entry.client,
        name=name,
        scope=entry.scope,
        config_path=entry.config_path,
        project=entry.project,
        opened=entry.opened,
        enabled=entry.enabled,
        transport=entry.transport,
        url_host=remote_host(plan.url) if plan.url else None,
        pin=plan.pin,
        package=plan.packages[0] if plan.packages else None,
        server=_identity(entry, plan, reader, public_hosts) or f"named:{entry.client}/{name}",
        target=_target(entry, plan, reader, key),
        launch=launch,
        findings=(
            *findings.unpinned(plan),
            *findings.inline_secret(entry.client, redaction.literals, bool(entry.url)),
        ),
    )


def _identity(
    entry: Entry, plan: Plan, reader: Reader, public_hosts: tuple[str, ...]
) -> str | None:
    """None for an entry that is only a name, such as an account connector."""
    show = Redactor()
    if plan.url:
        return remote_identity(plan.url, public_hosts)
    if not entry.command:
        return None
    if _runs_a_package(plan):
        hosted = f"#{show.path(plan.hosted)}" if plan.hosted else ""
        return package_identity(plan.packages[0]) + hosted
    if not plan.programs or _is_opaque(plan):
        # Only its outline tells one unreadable line from another.
        program = program_name(show.path(plan.programs[-1])) if plan.programs else ""
        outline = Redaction(entry, plan, show).inner_arguments()
        return " ".join([f"line:{program}", *outline])
    path, name = program_path(entry, plan, reader.home.path)
    if path is None:
        name = show.path(name or "")
        return f"module:{name}" if plan.module else f"command:{program_name(name)}"
    identity = local_identity(path, reader, on_this_machine=plan.elsewhere is None)
    return f"{identity} {show.path(name)}" if name else identity


def _runs_a_package(plan: Plan) -> bool:
    """False when the packages only support local code, as in `npx tsx server.ts`."""
    if not plan.packages or plan.script:
        return False
    in_project = plan.cwd or "--directory" in plan.flags or "--project" in plan.flags
    return plan.runner != "uv-run" or not in_project or plan.executable == plan.packages[0].name


def _is_opaque(plan: Plan) -> bool:
    started = plan.script or plan.module or plan.executable
    return not started and (plan.pin == "unknown" or plan.runner is not None)


def _target(entry: Entry, plan: Plan, reader: Reader, key: bytes) -> str:
    words = list(map(shown_spec, plan.specs, plan.packages))
    if plan.programs and not _runs_a_package(plan):
        words += map(Redactor(key).path, filter(None, program_path(entry, plan, reader.home.path)))
    return " ".join(words)


def _existence(entry: Entry, plan: Plan, reader: Reader) -> Callable[[str], bool]:
    folder = working_folder(entry, plan)

    def exists(word: str) -> bool:
        is_candidate = is_path(word) or "/" in word or "." in word
        return is_candidate and file_mode(within(folder, word), reader) != 0

    return exists
