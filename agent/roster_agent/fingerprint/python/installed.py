"""From a distribution, a module or a command in an environment, to its fingerprint."""

import os
import re
from dataclasses import replace

from roster_agent.fingerprint.local.graph import project_of
from roster_agent.fingerprint.local.imports import module_name, python_module
from roster_agent.fingerprint.local.project import read_sources
from roster_agent.fingerprint.python.environment import Distribution, Environment
from roster_agent.fingerprint.python.scripts import script_python
from roster_agent.fingerprint.reading.disk import Disk, is_within, table
from roster_agent.fingerprint.start import Found, Start, with_dependencies


def distribution(environment: Environment, own: Distribution, command: str | None = None) -> Found:
    # The readers are loaded only once there is something to read.
    from roster_agent.fingerprint.python.distribution import read_own

    disk = environment.disk
    found = read_own(environment, own)
    target = own.commands.get(command or "") or next(iter(own.commands.values()), "")
    if table(own.origin.get("dir_info")).get("editable"):
        folder = local_folder(own)
        roots = [*environment.editable_roots(), *source_roots(folder)]
        module = target.partition(":")[0] or own.name.replace("-", "_")
        sources = read_sources(disk, _module_files(disk, module, roots, folder), roots)
        # What the installer wrote holds this laptop's paths, so it counts only once it is edited.
        edited = {name: found.files.get(name, "") for name in found.artifact.modified_files}
        found = replace(sources, interpreter=found.interpreter)
        found = found.including(edited) if edited else found
    if environment.scripts and command:
        script = os.path.join(environment.scripts, command)
        found = replace(found, interpreter=script_python(disk, script) or found.interpreter)
    return within(environment, found, own)


def project_command(disk: Disk, folder: str, command: str) -> Found:
    """A command of a project that uv has yet to install, read as it will be once it has."""
    declared = rf"""^["']?{re.escape(command)}["']? *= *["']([\w.]+):"""
    named = re.search(declared, disk.text(os.path.join(folder, "pyproject.toml")), re.MULTILINE)
    if not named:
        raise disk.absent(os.path.join(folder, ".venv", "bin", command))
    roots = source_roots(folder)
    return read_sources(disk, _module_files(disk, named[1], roots, folder), roots)


def source_roots(project: str | None) -> list[str]:
    return [os.path.join(project, "src"), project] if project else []


def local_folder(own: Distribution) -> str:
    from urllib.parse import unquote, urlsplit

    path = unquote(urlsplit(str(own.origin.get("url"))).path)
    return os.path.normpath(path.lstrip("/") if os.name == "nt" else path)


def module(start: Start, environment: Environment | None, name: str, cwd: str) -> Found:
    """`python -m`: a module in the working folder beats an installed one."""
    disk = start.disk
    first = [cwd, *_python_path(start)]
    roots = [*first, *(environment.editable_roots() if environment else ())]
    disk.watch.update(os.path.join(cwd, name.partition(".")[0] + end) for end in ("", ".py"))
    if environment and not python_module(disk, f"{name}.__main__", first):
        disk.watch.update(environment.sites)
        own = environment.providing(name)
        if own or (own := environment.distributions.get(name.replace("_", "-"))):
            return distribution(environment, own)
        roots += environment.sites
    files = _module_files(disk, f"{name}.__main__", roots, cwd)
    return within(environment, read_sources(disk, files, roots, _modules(environment)), None)


def script(start: Start, environment: Environment | None, path: str) -> Found:
    disk, real = start.disk, start.disk.real(path)
    if environment:
        site = next((site for site in environment.sites if is_within(real, site)), None)
        inside = site and os.path.relpath(real, site).removesuffix(".py").replace(os.sep, ".")
        if own := inside and environment.providing(inside):
            return distribution(environment, own)
    roots = [*_python_path(start), *(environment.editable_roots() if environment else ())]
    roots += source_roots(project_of(disk, os.path.dirname(real)))
    found = read_sources(disk, [real], [os.path.dirname(real), *roots], _modules(environment))
    return within(environment, found, None)


def _modules(environment: Environment | None) -> set[str]:
    """Those of a virtual environment, less the folders that packages ship by mistake."""
    places = environment.owners if environment and environment.root else ()
    return {module_name(os.path.basename(place)) for place in places} - {
        "tests",
        "docs",
        "examples",
    }


def _module_files(disk: Disk, name: str, roots: list[str], expected: str) -> list[str]:
    if files := python_module(disk, name, roots):
        return files[::-1]
    raise disk.absent(expected, "its Python module is not installed")


def _python_path(start: Start) -> list[str]:
    return start.folders(*(start.variable("PYTHONPATH") or "").split(os.pathsep))


def within(environment: Environment | None, found: Found, own: Distribution | None) -> Found:
    if not environment or not (own or environment.root):
        return found
    from roster_agent.fingerprint.python.dependencies import dependencies_of

    found = replace(found, interpreter=found.interpreter or environment.python)
    roots = [*environment.sites, *filter(None, [environment.scripts])]
    return with_dependencies(
        environment.disk, found, roots, lambda: dependencies_of(environment, own)
    )
