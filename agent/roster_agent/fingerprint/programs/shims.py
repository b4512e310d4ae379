"""Small programs that only start another: version managers' shims, stubs and batch files."""

import os
import re
from collections.abc import Mapping

from roster_agent.fingerprint.programs.search import absolute, by_version, command_name
from roster_agent.fingerprint.reading.disk import HEAD_BYTES, Disk, table, upwards, word
from roster_inventory.redaction.patterns import lazy

_NODE_COMMANDS = ("node", "npm", "npx", "corepack")
_TOOLS = {"uvx": "uv", "bunx": "bun"} | dict.fromkeys(_NODE_COMMANDS, "node")
# The last quoted path that npm's and pnpm's launch scripts give relative to themselves.
_SCRIPT_TARGET = lazy(
    r"""^(?!\s*#).*"(?:\$basedir(?:_abs|_win)?|%~?dp0%?)(?:[/\\]|"/')([^"\n]{1,1000})["']"""
    r""" +(?:"\$@"|%\*)""",
    re.MULTILINE,
)
_BUNDLED_NPM = lazy(r"node_modules[/\\]npm[/\\]bin[/\\]np[mx]-cli\.js")


def handed_to(disk: Disk, path: str, env: Mapping[str, str], cwd: str | None) -> str | None:
    """The program that `path` starts in its place, if it is a shim and that program exists."""
    folder, name = os.path.split(path)
    manager = os.path.dirname(folder)
    if command_name(path) == "uvx" and os.path.basename(folder) != "shims":
        target: str | None = os.path.join(os.path.dirname(disk.real(path)), "uv" + name[3:])
    elif disk.is_file(scoop := os.path.splitext(path)[0] + ".shim"):
        named = re.search(r'path *= *"?([^"\r\n]+)', disk.text(scoop, HEAD_BYTES))
        target = named and absolute(disk, named[1], folder)
    elif os.path.basename(folder) == "shims":
        target = _managed(disk, manager, name, env, cwd or disk.home.path)
    elif os.path.basename(manager).lower() in (".volta", "volta"):
        target = _volta(disk, manager, name)
    else:
        target = script_target(disk, path)
    return target if target and disk.is_file(target) else None


def script_target(disk: Disk, path: str) -> str | None:
    """The file that a launch script written by npm or pnpm starts."""
    status = disk.stat(path)
    if not status or status.st_size > 4 * HEAD_BYTES:
        return None

    def read() -> list[str]:
        text, is_npm = disk.text(path), command_name(path) in ("npm", "npx")
        return _SCRIPT_TARGET.findall(text)[-1:] or (_BUNDLED_NPM.findall(text) if is_npm else [])

    named = disk.cache.remember(f"target:{path}", {path: status}, read)
    folder = os.path.dirname(disk.real(path))
    return os.path.normpath(os.path.join(folder, named[-1].replace("\\", "/"))) if named else None


def _managed(disk: Disk, root: str, name: str, env: Mapping[str, str], cwd: str) -> str | None:
    """pyenv and nodenv keep `versions/V`; asdf and mise keep `installs/TOOL/V`."""
    tool = "python" if name.startswith(("python", "pip")) else _TOOLS.get(name, name)
    shelves = [os.path.join(root, "versions"), *disk.children(os.path.join(root, "installs"))]
    holding = {
        os.path.basename(install): program
        for shelf in shelves
        for install in disk.children(shelf)
        for program in (os.path.join(install, "bin", name), os.path.join(install, name))
        if disk.is_file(program)
    }
    wanted = env.get("PYENV_VERSION") if tool == "python" else None
    wanted = wanted or _chosen_version(disk, root, tool, cwd)
    if wanted == "system":
        return None
    fitting = [version for version in holding if f"{version}.".startswith(f"{wanted}.")]
    return holding[max(fitting or holding, key=by_version)] if holding else None


def _chosen_version(disk: Disk, root: str, tool: str, cwd: str) -> str:
    own_file, shared = f".{tool}-version", (".tool-versions", "mise.toml", ".mise.toml")
    files = [os.path.join(f, name) for f in upwards(cwd) for name in (own_file, *shared)]
    files += [disk.in_home(".tool-versions"), disk.in_home(".config/mise/config.toml")]
    for path in [*files, os.path.join(root, "version")]:
        named = "" if path.endswith("version") else rf"{re.escape(tool)}(?:js)?[ \t=\"']+"
        if match := re.search(rf"^{named}v?([\w.-]+)", disk.text(path, HEAD_BYTES), re.MULTILINE):
            disk.watch.add(path)
            return match[1]
    return ""


def _volta(disk: Disk, root: str, name: str) -> str | None:
    tools = os.path.join(root, "tools")
    if command_name(name) in _NODE_COMMANDS:
        node = table(disk.json(os.path.join(tools, "user", "platform.json")).get("node"))
        image = os.path.join(tools, "image", "node", word(node.get("runtime")) or "")
    else:
        bins = disk.json(os.path.join(tools, "user", "bins", f"{command_name(name)}.json"))
        image = os.path.join(tools, "image", "packages", word(bins.get("package")) or "")
    places = (os.path.join(image, "bin", name), os.path.join(image, name))
    return next(filter(disk.is_file, places), None)
