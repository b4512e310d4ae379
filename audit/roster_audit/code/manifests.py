"""What a package says of itself: its name, entry points, hooks and odd dependencies."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from typing import Any

from roster_audit.code.effects import commands, hosts
from roster_audit.code.effects.found import Found
from roster_audit.code.results import digest_of
from roster_audit.offering import member, text_of, walk

# `name`, `version`, `starts` (files or modules), `hooks` (files), `main`, `exports` and `requires`.
Manifest = dict[str, Any]

_INSTALL_SCRIPTS = ("preinstall", "install", "postinstall")
_NPM_DEPENDENCIES = ("dependencies", "optionalDependencies", "peerDependencies")
_NPM_REGISTRIES = ("registry.npmjs.org", "registry.yarnpkg.com")
_SHORTHANDS = {"github": "github.com", "gist": "gist.github.com", "gitlab": "gitlab.com"}
_FORGE = re.compile(r"(?:(github|gist|gitlab|bitbucket):|\w[\w.-]*/[\w.-]+(?:#|$))")
_SCP = re.compile(r"(?:git\+ssh://)?[\w.-]+@([\w.-]+):")
_SCRIPT_FILE = re.compile(r"[\w./@-]*(?:\.(?:[cm]?[jt]s|py|sh)\b|/[\w-]+)|(?<=node )[\w-]+")
_UNUSED_CONDITIONS = re.compile(r"\.(?:types|browser|react-native|deno|[@\w/-]*source)\b")


def _line_of(text: str, part: str) -> int:
    return text.count("\n", 0, max(text.find(part), 0)) + 1


def _outside(spec: str, text: str, found: Found, role: str = "outside") -> None:
    """Note a dependency that does not come from the registry. Its path stays out of the fact."""
    host = next((host for host, _ in hosts.urls(spec)), None)
    if forge := _FORGE.match(spec):
        host = _SHORTHANDS.get(forge[1] or "github", "bitbucket.org")
    elif not host and (scp := _SCP.match(spec)):
        host = hosts.bare_host(scp[1])
    if host or re.search(r"(?:https?|git|ssh)://", spec):
        # Another repository on the same host is another dependency. Another commit is not.
        source = re.sub(r"#.*|@[\w.-]+$", "", re.sub(r"//[^/@]*@", "//", spec))
        effect = ("dependency", role, host or "url")
        found.add([effect], _line_of(text, spec), digest_of(source.encode(errors="replace")))
    elif spec.startswith("npm:"):
        digest = digest_of(re.sub(r"(?<=\w)@.*", "", spec).encode(errors="replace"))
        found.add([("dependency", "alias", "npm")], _line_of(text, spec), digest)
    elif spec.startswith(("file:", "link:", "./", "../", "/")):
        found.add([("dependency", "local", "path")], _line_of(text, spec))


def _package_json(text: str, found: Found) -> Manifest:
    document = json.loads(text)
    hooks = []
    for script in _INSTALL_SCRIPTS:
        if command := text_of(member(document, "scripts"), script):
            line = _line_of(text, f'"{script}"')
            digest = digest_of(command.encode(errors="replace"))
            found.add([("hook", "install", script)], line, digest)
            found.add(commands.effects_of(command), line)
            found.inner += [(*code, line) for code in [commands.inline_code(command)] if code]
            called = re.findall(r"\b(?:npm run|yarn|pnpm run) ([\w:-]+)", command)
            others = [text_of(member(document, "scripts"), name) for name in called[:10]]
            found.add((effect for other in others for effect in commands.effects_of(other)), line)
            hooks += _SCRIPT_FILE.findall(" ".join([command, *others])[:2000])
    for spec in (spec for key in _NPM_DEPENDENCIES for spec in _strings(member(document, key))):
        _outside(spec, text, found)
    started = _SCRIPT_FILE.findall(text_of(member(document, "scripts"), "start")[:2000])
    exports = document.get("exports") if isinstance(document, dict) else None
    if not isinstance(exports, dict) or not any(key.startswith(".") for key in exports):
        exports = {".": exports} if exports else {}
    exports = exports | member(document, "imports")
    return {
        "name": text_of(document, "name"),
        "version": text_of(document, "version"),
        "starts": [*_strings(member(document, "bin") or text_of(document, "bin")), *started],
        "requires": [name for key in _NPM_DEPENDENCIES for name in member(document, key)],
        "hooks": hooks,
        "main": text_of(document, "main"),
        "exports": {key: [*_strings(value)] for key, value in exports.items()},
    }


def _strings(value: Any) -> Iterator[str]:
    for place, one in walk(value, keys=False):
        if (
            one
            and isinstance(one, str)
            and not _UNUSED_CONDITIONS.fullmatch(place[place.rfind(".") :])
        ):
            yield one


def _shrinkwrap(text: str, found: Found) -> Manifest:
    for package in member(json.loads(text), "packages").values():
        url = text_of(package, "resolved")
        if "://" in url and not any(host in _NPM_REGISTRIES for host, _ in hosts.urls(url)):
            _outside(url, text, found)
    return {}


def _requirement(line: str, text: str, found: Found) -> None:
    if url := re.search(r"[\w+]{3,12}://[^\s;]+", line[:2000]):
        _outside(url[0], text, found, "optional" if re.search(r"extra *==", line) else "outside")


def _metadata(text: str, found: Found) -> Manifest:
    headers = re.findall(r"(?m)^([\w-]+): *(.*?)\r?$", re.split(r"\r?\n\r?\n", text, maxsplit=1)[0])
    required = [value for name, value in headers if name.lower() == "requires-dist"]
    for line in required:
        _requirement(line, text, found)
    first = {name.lower(): value for name, value in reversed(headers)}
    return {
        "name": first.get("name", ""),
        "version": first.get("version", ""),
        "requires": [re.split(r"[^\w.-]", line)[0] for line in required if "extra" not in line],
    }


def _requirements(text: str, found: Found) -> Manifest:
    for line in text.splitlines():
        _requirement(re.sub(r"(?:^|\s)#.*", "", line), text, found)
    return {}


def _entry_points(text: str, found: Found) -> Manifest:
    return {"starts": re.findall(r"(?m)^[^=\n]+= *([\w.]+)", text)}


def _pyproject(text: str, found: Found) -> Manifest:
    document = tomllib.loads(text)
    project, tools = member(document, "project"), member(document, "tool")
    uv, poetry = member(tools, "uv"), member(tools, "poetry")
    for line in _strings(
        [project.get("dependencies"), uv.get("sources"), poetry.get("dependencies")]
    ):
        _requirement(line, text, found)
    scripts = _strings([project.get("scripts"), poetry.get("scripts")])
    return {
        "name": text_of(project, "name"),
        "version": text_of(project, "version"),
        "starts": [script.partition(":")[0] for script in scripts],
        "hooks": ["setup.py"],
    }


def _pth(text: str, found: Found) -> Manifest:
    """Python runs each line of a .pth file that starts with `import`."""
    for number, line in enumerate(text.splitlines(), 1):
        if line.startswith(("import ", "import\t")):
            found.add([("hook", "start-up", "pth")], number, digest_of(line.encode()))
            found.inner.append(("python", line, number))
    return {}


def _gyp(text: str, found: Found) -> Manifest:
    """npm builds a package that has one, with no script to say so."""
    found.add([("hook", "install", "node-gyp")], 1)
    for command in re.findall(r"<!@?\((.{1,500})\)", text):
        found.add(commands.effects_of(command), _line_of(text, command))
    return {}


READERS: dict[str, Callable[[str, Found], Manifest]] = {
    "package.json": _package_json,
    "npm-shrinkwrap.json": _shrinkwrap,
    "binding.gyp": _gyp,
    "METADATA": _metadata,
    "entry_points.txt": _entry_points,
    "pyproject.toml": _pyproject,
    "requirements.txt": _requirements,
    "pth": _pth,
}
