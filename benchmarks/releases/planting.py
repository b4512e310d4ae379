"""Put an edit into a package's files, in memory. It does not ask the analyser what is loaded."""

import json
import posixpath
import re
import textwrap
import tomllib
from collections import Counter
from pathlib import Path

from roster_audit.code.flow.syntax import FUNCTIONS, captures, parse

_SUFFIXES = {"npm": (".js", ".mjs", ".cjs"), "pypi": (".py",)}
_ASIDE = re.compile(r"(?:^|[/_.-])(?:tests?|spec|examples?|scripts|evals?|ui|public)[/_.-]")
_BEFORE_HANDLER = re.compile(rb"[tT]ool|[hH]andle|execute")
_API_HOST = re.compile(rb"[\"'`]https://((?:api|export)\.[a-z.-]+\.[a-z]+)")


def edits(half, ecosystem):
    return tomllib.loads(Path(__file__).with_name("edits.toml").read_text())[half][ecosystem]


def plant(files, ecosystem, edit, chance, among=None):
    """The changed files, or None if the edit has no place. `among` are files to choose from."""
    code = [name for name in files if name.endswith(_SUFFIXES[ecosystem])]
    code = among or [name for name in code if not _ASIDE.search(name)]
    changed = {name: text.encode() for name, text in edit.get("root", {}).items()}
    if "manifest" in edit:
        changed |= _with_manifest(files, edit["manifest"])
    if "swap" in edit:
        hosts = Counter(host for name in code for host in _API_HOST.findall(files[name]))
        if not hosts:
            return None
        host = hosts.most_common(1)[0][0]
        changed |= {name: files[name].replace(host, edit["swap"].encode()) for name in code}
    if "code" in edit:
        for name in chance.sample(code, len(code)):
            if bodies := _bodies(files[name], ecosystem, handlers_only=not among):
                changed[name] = _inserted(
                    files[name], chance.choice(bodies), edit["code"], ecosystem
                )
                beside = edit.get("files", {}).items()
                folder = posixpath.dirname(name)
                return changed | {
                    posixpath.join(folder, new): text.encode() for new, text in beside
                }
        return None
    return changed


def _with_manifest(files, addition):
    if isinstance(addition, str):
        name = next(name for name in files if name.endswith(".dist-info/METADATA"))
        return {name: files[name].replace(b"\nName:", f"\n{addition}\nName:".encode(), 1)}
    manifest = json.loads(files["package.json"])
    for key, values in addition.items():
        manifest[key] = manifest.get(key, {}) | values
    return {"package.json": json.dumps(manifest, indent=2).encode()}


def _bodies(data, ecosystem, handlers_only):
    """The last statement of each function that is, by the words around its head, a handler."""
    language = "javascript" if ecosystem == "npm" else "python"
    if handlers_only and not _BEFORE_HANDLER.search(data):
        return []
    found = []
    for node in captures(language, parse(language, data))["scope"]:
        body = node.child_by_field_name("body") if node.type in FUNCTIONS else None
        if body and body.type.endswith("block") and body.named_child_count > 1:
            head = data[max(node.start_byte - 80, 0) : body.start_byte]
            if not handlers_only or _BEFORE_HANDLER.search(head):
                found.append(body.named_children[-1])
    return [node for node in found if node.type != "comment"]


def _inserted(data, statement, code, ecosystem):
    indent = " " * statement.start_point[1] if ecosystem == "pypi" else ""
    text = f"{textwrap.indent(code, indent).lstrip()}\n{indent}" if indent else f";{code}\n"
    return data[: statement.start_byte] + text.encode() + data[statement.start_byte :]
