"""Which server an entry is, by its line alone."""

import os
import posixpath
import shutil
from collections.abc import Sequence

from roster_agent.discover.entry import Entry
from roster_agent.host.files.reader import Reader
from roster_agent.launch import selectors
from roster_agent.launch.given import given_code, is_inline, is_projects_command, mounted_script
from roster_agent.launch.listings import is_compose
from roster_agent.launch.local import local_identity, program_path, working_folder
from roster_agent.launch.paths import expand_home, program_name, within
from roster_agent.launch.plan import Plan
from roster_agent.launch.redact import Redaction
from roster_inventory.identity import package_identity, remote_identity, selecting
from roster_inventory.records.install import Package
from roster_inventory.redaction.withholding import Redactor


def identities(
    entry: Entry, plan: Plan, reader: Reader, public_hosts: tuple[str, ...], fleet_key: bytes | None
) -> tuple[str, str] | None:
    """By today's scheme and by the first. None for an entry that is only a name."""
    if (former := _former(entry, plan, reader, public_hosts)) is None:
        return None
    if fleet_key is None:
        return former, former
    if plan.url:
        identity = remote_identity(plan.url, public_hosts, fleet_key)
        return _refined(identity, [], [selectors.beside_url(plan, fleet_key)], fleet_key), former
    if runs_a_package(plan):
        command = selectors.asked_command(plan)
        own = command is None or selectors.is_namesake(command, plan.packages[0].name)
        command, given = None if own else command, _given(entry, plan, reader)
        return in_package(plan.packages[0], command, plan, fleet_key, given), former
    if former.startswith("line:") or (plan.runner and _is_opaque(plan)):
        words = selectors.every_word if is_inline(plan) else selectors.outline
        chosen = words(plan.args) + selectors.behind_variables(plan)
        if is_compose(plan):
            chosen += _compose_project(entry, plan)
    else:
        chosen = selectors.chosen_by_arguments(plan) + _given(entry, plan, reader)
    around = selectors.chosen_by_surroundings(plan, fleet_key)
    return _refined(former, [], [chosen, around], fleet_key), former


def in_package(
    package: Package, command: str | None, plan: Plan, fleet_key: bytes, given: Sequence[str] = ()
) -> str:
    """`command` is what the line starts, unless that is what the package starts by itself."""
    parts = selectors.parts_of_package(plan, command) if plan.specs else [command]
    shown = [Redactor().path(part) for part in (*parts, plan.hosted) if part]
    chosen = [] if plan.hosted else [*selectors.chosen_by_arguments(plan), *given]
    around = selectors.chosen_by_surroundings(plan, fleet_key)
    return _refined(package_identity(package), shown, [chosen, around], fleet_key)


def _given(entry: Entry, plan: Plan, reader: Reader) -> list[str]:
    folder, script = working_folder(entry, plan), mounted_script(plan)
    path = within(folder, script) if script else given_code(plan, folder)
    if not (path := path or (folder if is_projects_command(plan) else None)):
        return []
    path = posixpath.normpath(expand_home(path, reader.home.path))
    return [local_identity(path, reader, on_this_machine=plan.elsewhere is None)]


def _refined(identity: str, shown: list[str], withheld: list[list[str]], fleet_key: bytes) -> str:
    """Each group has its own digest, so that an added variable does not shed a block."""
    words = [*shown, *(selecting("\0".join(group), fleet_key) for group in withheld if group)]
    return f"{identity}#{' '.join(words)}" if words else identity


def _compose_project(entry: Entry, plan: Plan) -> list[str]:
    """Without a file's full path, the folder decides what a service is."""
    folder = working_folder(entry, plan)
    named = any(
        "/" in word or "\\" in word for word in plan.args if word.endswith((".yml", ".yaml"))
    )
    return [] if named or not folder else [folder.replace("\\", "/").rstrip("/").rpartition("/")[2]]


def _former(entry: Entry, plan: Plan, reader: Reader, public_hosts: tuple[str, ...]) -> str | None:
    """Scheme 1, which must not change: collectors carry decisions over by it."""
    show = Redactor()
    if plan.url:
        return remote_identity(plan.url, public_hosts)
    if not entry.command:
        return None
    if plan.was_plain_program:
        plan = Plan(pin="local", programs=plan.programs, cwd=plan.cwd, elsewhere=plan.elsewhere)
    if runs_a_package(plan):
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


def runs_a_package(plan: Plan) -> bool:
    """False when the packages only support local code, as in `npx tsx server.ts`."""
    if not plan.packages or plan.script:
        return False
    in_project = plan.cwd or "--directory" in plan.flags or "--project" in plan.flags
    return plan.runner != "uv-run" or not in_project or plan.executable == plan.packages[0].name


def _is_opaque(plan: Plan) -> bool:
    started = plan.script or plan.module or plan.executable
    return not started and (plan.pin == "unknown" or plan.runner is not None)


def may_be_packaged(plan: Plan) -> bool:
    """Whether only the code on disk can tell which server this is."""
    if plan.url or plan.elsewhere or not plan.programs:
        return False
    if plan.packages:
        return selectors.asked_command(plan) not in (None, plan.packages[0].name.rpartition("/")[2])
    if plan.script:
        return any(part in os.path.realpath(plan.script) for part in ("node_modules", "-packages"))
    return bool(plan.module) or (plan.runner is None and bool(shutil.which(plan.programs[-1])))
