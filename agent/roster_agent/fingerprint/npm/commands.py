"""The links and scripts in `node_modules/.bin` through which a package is started."""

import hashlib
import os
import posixpath
import re
from collections.abc import Callable, Collection
from typing import Any

from roster_agent.fingerprint.npm.layout import package_holding
from roster_agent.fingerprint.programs.search import command_name
from roster_agent.fingerprint.programs.shims import script_target
from roster_agent.fingerprint.reading import trees
from roster_agent.fingerprint.reading.disk import HEAD_BYTES, Disk, table, word
from roster_agent.fingerprint.reading.trees import Files
from roster_agent.fingerprint.start import Dependencies, Part

_PRIVATE_ROOT = re.compile(r"[/\\](_npx[/\\]|dlx[/\\]|\.?bunx-)")
# What starting any command runs from the PATH.
_ALWAYS_RUN = ("node", "sh", "bash", "env", "cmd", "dirname", "sed", "uname")


def commands_of(manifest: dict[str, Any]) -> dict[str, str]:
    named = manifest.get("bin")
    commands = {word(manifest.get("name")) or "": named} if isinstance(named, str) else table(named)
    return {
        posixpath.basename(name): posixpath.normpath(target.replace("\\", "/")).lstrip("/")
        for name, target in commands.items()
        if word(target) and word(name)
    }


def is_private(modules: str) -> bool:
    """Whether a launcher made this `node_modules` for one command alone."""
    return _PRIVATE_ROOT.search(modules) is not None


def strays(disk: Disk, folder: str, modules: str, commands: dict[str, str]) -> tuple[Files, Files]:
    """Commands that lead elsewhere, which count as its code, and those that scheme 1 took so."""

    def as_formerly(link: str) -> str | None:
        target = script_target(disk, link)
        return target if target and "$basedir_" not in disk.text(link) else None

    found = _strays(disk, folder, modules, commands, lambda link: script_target(disk, link))
    for link in disk.children(os.path.join(modules, ".bin")) if is_private(modules) else ():
        name = command_name(link)
        if (
            name in _ALWAYS_RUN
            and disk.is_file(link)
            and not disk.stat(os.path.join(modules, name))
        ):
            found[f".bin/{os.path.basename(link)}"] = disk.digest(link)
    return found, _strays(disk, folder, modules, commands, as_formerly)


def _strays(
    disk: Disk,
    folder: str,
    modules: str,
    commands: dict[str, str],
    target_of: Callable[[str], str | None],
) -> Files:
    found = {}
    for name, target in commands.items():
        link = os.path.join(modules, ".bin", name)
        if not _is_written(disk, link):
            continue
        leads_to = link if disk.link_time(link) is not None else target_of(link)
        # A cleaner may take a script's target before the script.
        real = disk.real(leads_to) if leads_to else link
        holder = package_holding(real)
        # In a project, two packages may offer one command.
        shared = holder and holder != folder and not is_private(modules)
        expected = os.path.normpath(trees.join(folder, target))
        if not shared and real != expected and disk.is_file(real):
            disk.watch.add(real)
            found[f".bin/{name}"] = disk.digest(link)
    # Launchers put `.bin` first on the PATH, so a file planted there can stand in for any program.
    for link in disk.children(os.path.join(modules, ".bin")) if is_private(modules) else ():
        honest = not _is_written(disk, link) or package_holding(disk.real(link)) or target_of(link)
        if not honest and not link.endswith((".ps1", ".exe", ".bunx")):
            found[f".bin/{os.path.basename(link)}"] = disk.digest(link)
    return found


def _is_written(disk: Disk, path: str) -> bool:
    return disk.is_file(path) and disk.stats(path)[path].st_size > 0


def launch_scripts(disk: Disk, root: str, commands: Collection[str]) -> Dependencies:
    """pnpm and Windows start a command through a script that holds this laptop's paths."""
    scripts, modules = {}, os.path.join(root, "node_modules")
    for path in disk.children(os.path.join(modules, ".bin")):
        name = os.path.basename(path)
        ours = command_name(name) in commands or name in commands
        if (ours or is_private(modules)) and _is_written(disk, path) and not disk.link_time(path):
            text = disk.read(path).replace(os.fsencode(root), b"")
            # Its folder and the versions in its paths move with every honest install.
            digest = hashlib.sha256(re.sub(rb"[@_+][\w.@_+-]+", b"", text)).hexdigest()[:32]
            part = Part(_writer(disk, modules, commands), digest, f" {digest}" if ours else "")
            scripts[f".bin/{name}"] = part
    return scripts


def _writer(disk: Disk, modules: str, commands: Collection[str]) -> str:
    """Another release of the package manager writes other scripts, so it is their version."""

    def find() -> str:
        state = disk.text(os.path.join(modules, ".modules.yaml"))
        if named := re.search(r"packageManager\W+(pnpm@[\w.-]{1,40})", state):
            return named[1]
        # npm leaves no word of its version, but its scripts for sh changed with npm 12.
        scripts = (disk.text(os.path.join(modules, ".bin", name), HEAD_BYTES) for name in commands)
        return "npm@12" if any("basedir_win" in text for text in scripts) else ""

    return disk.once(("writer", modules), find)
