"""What runs with a server although its own files do not say so: preloads, env files, bytecode."""

import os
import re
from collections.abc import Iterator

from roster_agent.discover.entry import Entry
from roster_agent.fingerprint.local import imports, project
from roster_agent.fingerprint.local.graph import is_set_up
from roster_agent.fingerprint.reading.disk import is_within
from roster_agent.fingerprint.reading.trees import EDITED, total
from roster_agent.fingerprint.settings import setting
from roster_agent.fingerprint.start import Dependencies, Found, Part, Start
from roster_agent.launch.given import mounted_script
from roster_inventory.digests.selection import is_secret
from roster_inventory.redaction.patterns import lazy

_PRELOAD_FLAGS = ("--require", "--import", "--loader", "--preload")
_PRELOAD_OPTION = lazy(r"""(?:-r|--require|--import|loader)[ =]["']?(?:file://)?([^\s"']+)""")
_LIBRARIES = ("LD_PRELOAD", "DYLD_INSERT_LIBRARIES")
_JAVA_AGENT = lazy(r"-javaagent:([^\s=]+)")
_ENV_FILE = lazy(r"""--env-file(?:-if-exists)?[= \0]["']?([^\s\0"';&]+)""")
_ENV_WRAPPERS = lazy(
    r"(?:dotenvx?|dotenv-cli|envmcp|env-cmd)\b[^;&]{0,40}?[ \0]-[ef][ \0]([^\s\0]+)"
)


def with_extras(start: Start, entry: Entry, found: Found) -> Found:
    found = _with_bytecode(start, found)
    if any(gap.reason.startswith("dependencies") for gap in found.gaps):
        return found
    plan, disk = start.plan, start.disk
    named = [each for flag in _PRELOAD_FLAGS for each in plan.flags.get(flag, ())]
    named += _PRELOAD_OPTION.findall(plan.env.get("NODE_OPTIONS", ""))
    settings = [*found.settings, *_sourced(start)]
    if preloads := _preloads(start, named, settings):
        found = found.depending((found.dependencies or {}) | preloads)
    if beside := _beside(start, found, settings):
        found = found.depending((found.dependencies or {}) | beside)
    if not disk.key:
        return found

    env_files = list(dict.fromkeys(map(start.path, _env_files(start, entry))))
    lines = (line for path in env_files for line in disk.text(path).splitlines())
    hidden = [
        path for line in lines if "NODE_OPTIONS" in line for path in _PRELOAD_OPTION.findall(line)
    ]
    more = _preloads(start, hidden, settings)
    parts = {name: part._replace(former="") for name, part in more.items() if name not in preloads}
    for path in dict.fromkeys([*settings, *env_files]):
        personal = is_set_up(disk, path) and not is_secret(path) and path not in env_files
        # A name that is no file's is only a word from the entry, and may be a secret.
        label = _label(parts, "settings", path if is_secret(path) or disk.is_file(path) else "file")
        parts[label] = setting(disk, path, personal=personal)
    if not parts:
        return found
    found = found.noting(unkeyed_dependencies_sha256=found.artifact.dependencies_sha256)
    return found.depending((found.dependencies or {}) | parts)


def _label(taken: Dependencies, kind: str, path: str) -> str:
    label = f"{kind} {os.path.basename(path)}"
    return f"{label} {len(taken)}" if label in taken else label


def _env_files(start: Start, entry: Entry) -> Iterator[str]:
    plan, line = start.plan, "\0".join([entry.command or "", *entry.args])
    flagged = [*plan.flags.get("--env-file", ()), *plan.flags.get("--env-file-if-exists", ())]
    yield from filter(None, flagged or _ENV_FILE.findall(line))
    yield from _ENV_WRAPPERS.findall(line) if "env" in line else ()
    yield from filter(None, [plan.env.get("UV_ENV_FILE"), plan.env.get("BASH_ENV")])
    if named := entry.options.get("envFile"):
        yield named.strip('"').replace("${workspaceFolder}", entry.project or ".")
    if plan.runner == "bun" or "dotenv/config" in plan.flags.get("--require", ()):
        yield ".env"


def _sourced(start: Start) -> Iterator[str]:
    for line in start.plan.lines:
        for named in re.findall(r"(?:^|[;&|]) *(?:\.|source) +([^;&|]+)", line):
            yield start.path(re.sub(r"^\$\{?HOME\}?", "~", named.strip("\"' ")))


def _preloads(start: Start, named: list[str], settings: list[str]) -> Dependencies:
    """Files that Node is told to load first. Those that hold secrets are added to `settings`."""
    parts = Dependencies()
    files = (
        file for each in named for file in imports.javascript_file(start.disk, start.path(each))
    )
    for path in dict.fromkeys(files):
        if is_secret(path):
            settings.append(path)
            continue
        loaded = project.read_sources(start.disk, [path])
        settings += loaded.settings
        now = loaded.artifact.sha256
        former = f" {(loaded.artifact.former_sha256 or now)[:32]}"
        parts[_label(parts, "preload", path)] = Part("", now[:32], former, EDITED)
    return parts


def _beside(start: Start, found: Found, settings: list[str]) -> Dependencies:
    """Other local code that the line runs or has loaded, which scheme 1 did not count."""
    plan, disk, parts = start.plan, start.disk, Dependencies()
    # A tool on the line, such as `brew shellenv`, changes with its own releases.
    scripts = [s for s in plan.helpers if s.endswith(imports.SOURCE) or s.startswith("./")]
    scripts += filter(None, [mounted_script(plan)])
    if plan.runner == "bun":
        general = disk.text(start.path("bunfig.toml")).partition("\n[")[0]
        scripts += re.findall(r"""["'](\.{0,2}/[^"']+)""", general)
        disk.watch.add(start.path("bunfig.toml"))
    libraries = [path for name in _LIBRARIES for path in re.split("[: ]", plan.env.get(name, ""))]
    libraries += _JAVA_AGENT.findall(" ".join([*plan.args, plan.env.get("JAVA_TOOL_OPTIONS", "")]))
    for written in dict.fromkeys(filter(None, (*scripts, *libraries))):
        path = start.path(written)
        is_own = disk.real(path)[len(found.root) + 1 :].replace(os.sep, "/") in found.files
        if (
            (is_own and is_within(disk.real(path), found.root))
            or is_secret(path)
            or not disk.is_file(path)
        ):
            continue
        loaded = project.read_sources(disk, [path])
        settings += loaded.settings
        digest = total({"": loaded.artifact.sha256, "/": loaded.artifact.dependencies_sha256 or ""})
        parts[_label(parts, "helper", path)] = Part("", digest[:32], "", EDITED)
    return parts


def _with_bytecode(start: Start, found: Found) -> Found:
    """An installed distribution has seen to its own."""
    sources = {name: digest for name, digest in found.files.items() if name.endswith(".py")}
    if not (sources and found.root) or found.root.endswith("-packages"):
        return found
    from roster_agent.fingerprint.python import bytecode

    disk = start.disk
    if not (names := list(bytecode.cached_beside(disk, found.root, sources))):
        return found
    python = found.interpreter and start.find(found.interpreter)
    compiler = bytecode.compiler_of(disk, python or start.program)
    return found.gaining(bytecode.swapped_bytecode(disk, compiler, found.root, names, sources))
