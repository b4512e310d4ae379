"""Follow a launch line to its code."""

import os
import re
from collections.abc import Callable
from dataclasses import replace

from roster_agent.fingerprint import built, images, unpacked
from roster_agent.fingerprint.local import imports, project
from roster_agent.fingerprint.npm import launchers as npm
from roster_agent.fingerprint.npm.layout import package_holding
from roster_agent.fingerprint.python import installed
from roster_agent.fingerprint.python import launchers as python
from roster_agent.fingerprint.python.environment import Environment, environment_of, virtual
from roster_agent.fingerprint.python.scripts import script_python
from roster_agent.fingerprint.reading.disk import HEAD_BYTES, NoCodeError, is_within, table
from roster_agent.fingerprint.reading.trees import total
from roster_agent.fingerprint.start import Found, Start
from roster_agent.launch.given import given_code, runs_tasks
from roster_agent.launch.paths import program_name
from roster_inventory.coverage import UNNAMED_CODE
from roster_inventory.digests.selection import is_program, is_secret

_FETCHERS: dict[str | None, Callable[[Start], Found]] = {
    "npx": npm.npx,
    "pnpm-dlx": npm.pnpm_dlx,
    "yarn-dlx": npm.yarn_dlx,
    "bunx": npm.bunx,
    "deno": npm.deno,
    "uvx": python.uvx,
    "pipx": python.pipx,
    "docker": images.image,
    "podman": images.image,
    "go": unpacked.go_module,
    "dnx": unpacked.dotnet_tool,
}
_INTERPRETERS = ("node", "bun", "deno", "python", "ruby", "php", "perl", "java", "dotnet")


def follow(start: Start) -> Found:
    """Raises NoCodeError."""
    plan = start.plan
    if plan.runner == "uv-run":
        return _uv_run(start)
    if plan.script:
        return _script(start, start.path(plan.script))
    if plan.module:
        return installed.module(start, python.python_environment(start), plan.module, start.cwd)
    if plan.packages and plan.runner in _FETCHERS:
        if plan.runner == "deno" and plan.packages[0].ecosystem != "npm":
            raise NoCodeError("", "Deno's cache of JSR and URL modules is not read")
        return _FETCHERS[plan.runner](start)
    if plan.runner or plan.pin == "unknown":
        raise NoCodeError("", UNNAMED_CODE, absent=True)
    if not start.program:
        raise NoCodeError("", "its program is not installed", absent=True)
    return _with_given(start, _file(start, start.program, None))


def _with_given(start: Start, program: Found) -> Found:
    """`make`, `lua` or `gh` only starts the server, although scheme 1 saw nothing else."""
    if program.artifact.kind not in ("binary", "script", "project"):
        return program
    try:
        given = _given(start)
    except NoCodeError as error:
        return replace(program, gaps=(*program.gaps, error.gap))
    if given is None:
        return program
    more = {name: digest for name, digest in given.files.items() if name not in program.files}
    found = replace(
        program.gaining(more).noting(kind="project", path=given.artifact.path),
        root=given.root,
        settings=(*program.settings, *given.settings),
        gaps=(*program.gaps, *given.gaps),
        dependencies_unfinished=given.dependencies_unfinished,
    )
    parts = {name: part._replace(former="") for name, part in (given.dependencies or {}).items()}
    return found.depending(parts | (program.dependencies or {})) if parts else found


def _given(start: Start) -> Found | None:
    disk, plan = start.disk, start.plan
    written = given_code(plan, start.cwd) or _extension(start)
    if not written:
        return None
    disk.watch.add(path := start.path(written))
    if runs_tasks(plan):
        return project.read_tasks(disk, disk.real(path))
    return _file(start, path, None) if disk.is_file(path) else None


def _extension(start: Start) -> str | None:
    """The program behind `gh NAME` or `git NAME`."""
    host, words = program_name(start.plan.programs[-1]), start.plan.args
    name = next((word for word in words if word not in ("extension", "ext", "exec")), "")
    if host not in ("gh", "git") or not re.fullmatch(r"\w[\w.-]*", name):
        return None
    if host == "git":
        return start.find(f"git-{name}")
    folders = start.folders(
        start.below("XDG_DATA_HOME", "gh"), "~/.local/share/gh", "~/AppData/Local/GitHub CLI"
    )
    stems = (os.path.join(folder, "extensions", f"gh-{name}", f"gh-{name}") for folder in folders)
    return next(filter(start.disk.is_file, (s + end for s in stems for end in ("", ".exe"))), None)


def _uv_run(start: Start) -> Found:
    plan = start.plan
    script = plan.script and start.path(plan.script)
    environment = python.uv_environment(start, start.cwd, script)
    if script:
        return _file(start, script, environment)
    if plan.module:
        return installed.module(start, environment, plan.module, start.cwd)
    if environment and (own := environment.offering(plan.executable or "")):
        return installed.distribution(environment, own, plan.executable)
    if plan.packages:
        return python.uvx(start)
    folder = start.path(start.flag("--project") or ".")
    return installed.project_command(start.disk, folder, plan.executable or "")


def _script(start: Start, path: str) -> Found:
    disk, plan = start.disk, start.plan
    path = os.path.dirname(path) if os.path.basename(path) == "Cargo.toml" else path
    if plan.runner in ("uvx", "pipx") and not plan.packages and not path.endswith(".py"):
        return _built(start, path)
    if plan.runner == "node" and not disk.is_file(path):
        path = next(iter(imports.javascript_file(disk, path)), path)
    if disk.is_folder(path) or path.endswith((".csproj", ".go")):
        return _folder(start, path if disk.is_folder(path) else os.path.dirname(path))
    environment = python.python_environment(start) if plan.runner == "python" else None
    found = _file(start, path, environment)
    hosts = program_name(start.program or "") in _INTERPRETERS or plan.runner == "shell"
    return replace(found, interpreter=start.program) if hosts and not environment else found


def _built(start: Start, path: str) -> Found:
    """A wheel is its installed copy. A folder is its source, with the copy as a dependency."""
    copy = python.built_from(start, path)
    if start.disk.is_folder(path):
        source = project.read_folder(start.disk, start.disk.real(path))
        return installed.within(copy[0] if copy else None, source, None)
    if not copy:
        raise start.disk.absent(path)
    return installed.distribution(*copy, start.plan.executable).noting(confidence="inferred")


def _folder(start: Start, folder: str) -> Found:
    """A folder that npm, uv or a build tool is asked to start."""
    disk = start.disk
    if not disk.is_folder(folder):
        raise disk.absent(folder, "its folder was not found")
    if start.plan.runner == "npx" and (entries := imports.package_entry(disk, folder)):
        return _file(start, entries[0], None)
    found = project.read_folder(disk, disk.real(folder))
    if scripts := table(disk.json(os.path.join(folder, "package.json")).get("scripts")):
        # `npm start` runs whatever these say.
        name = "package.json#scripts"
        found = found.including({name: total({name: repr(sorted(scripts.items()))})})
        named = re.findall(r"--env-file[\w-]*[= ]([\w./-]+)", str(scripts.get("start")))
        named += [".npmrc"] if disk.is_file(os.path.join(folder, ".npmrc")) else []
        env_files = (os.path.join(folder, each) for each in named)
        found = replace(found, settings=(*found.settings, *env_files))
    return installed.within(virtual(disk, os.path.join(folder, ".venv")), found, None)


def _file(start: Start, path: str, environment: Environment | None) -> Found:
    disk = start.disk
    if not disk.is_file(path):
        raise disk.absent(path, "its script was not found")
    if is_secret(path) and not (disk.read(path, 2) == b"#!" or is_program(path, disk.read)):
        raise NoCodeError(path, "its script seems to be a file of secrets, which is not read")
    real = disk.real(path)
    disk.watch.update((path, real))
    if start.bundle and disk.is_folder(start.bundle) and is_within(real, disk.real(start.bundle)):
        found = built.read_bundle(disk, disk.real(start.bundle))
        return replace(found, interpreter=_shebang(start, real))
    if folder := package_holding(real):
        found = npm.installed(start, folder)
        return (
            found if imports.language(disk, real) != "binary" else replace(found, interpreter=None)
        )
    if command := _console_script(start, real):
        return command
    language = imports.language(disk, real)
    if language == "binary" and real.endswith(".dll"):
        return built.read_bundle(disk, os.path.dirname(real))
    if language == "binary":
        return built.read_binary(disk, real)
    interpreter = _shebang(start, real)
    if language != "python":
        return replace(project.read_sources(disk, [real]), interpreter=interpreter)
    if not environment and (program := interpreter and start.find(interpreter)):
        environment = environment_of(disk, program)
    elif not environment and interpreter and os.path.isabs(interpreter):
        environment = virtual(disk, os.path.dirname(os.path.dirname(interpreter)))
    found = installed.script(start, environment, real)
    return replace(found, interpreter=found.interpreter or interpreter or start.program)


def _console_script(start: Start, path: str) -> Found | None:
    disk, (folder, name) = start.disk, os.path.split(path)
    if os.path.basename(folder) not in ("bin", "Scripts"):
        return None
    environment = virtual(disk, os.path.dirname(folder))
    named = script_python(disk, path)
    if not environment and named and program_name(named) == "python" and disk.is_file(named):
        environment = environment_of(disk, named)
    command = name.removesuffix(".exe")
    if environment and (own := environment.offering(command)):
        found = installed.distribution(environment, own, command)
        return replace(found, interpreter=found.interpreter or named)
    return None


def _shebang(start: Start, path: str) -> str | None:
    line = start.disk.read(path, HEAD_BYTES).partition(b"\n")[0].decode(errors="replace")
    words = line[2:].split() if line.startswith("#!") else []
    return next((w for w in words if program_name(w) != "env" and not re.search("^-|=", w)), None)
