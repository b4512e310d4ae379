"""All other code in the environment that a Python server runs in.

Other bytes under one version are alarming, so whatever an honest rebuild can change is given a
version that changes with it.
"""

import os
import re

from roster_agent.fingerprint.local.imports import module_name
from roster_agent.fingerprint.origins import note_origins
from roster_agent.fingerprint.python.distribution import STARTUP
from roster_agent.fingerprint.python.environment import Distribution, Environment
from roster_agent.fingerprint.python.scripts import portable_digest
from roster_agent.fingerprint.reading import trees
from roster_agent.fingerprint.reading.disk import HALF_INSTALLED, Disk, word
from roster_agent.fingerprint.start import Dependencies
from roster_inventory.records.code import Dependency


def dependencies_of(environment: Environment, own: Distribution | None) -> Dependencies:
    """All else in a virtual environment; in shared folders, only what `own` requires."""
    disk = environment.disk
    found: Dependencies = {}
    others = environment.distributions.values() if environment.root else _required(environment, own)
    finished = [each for each in others if disk.is_file(each.file("INSTALLER"))]
    for each in set(others).difference(finished) if finished else ():
        if disk.is_recent(os.path.join(each.site, each.info)):
            raise disk.absent(each.site, HALF_INSTALLED)
    for each in others:
        if each != own:
            found |= _distribution(each)
    return found | _unlisted(environment) | _beside_scripts(environment, own)


def _required(environment: Environment, own: Distribution | None) -> list[Distribution]:
    found = [own] if own else []
    seen = {each.name for each in found}
    for each in found:
        names = [n for n in each.requirements() if n in environment.distributions and n not in seen]
        seen.update(names)
        found += (environment.distributions[name] for name in dict.fromkeys(names))
    return found


def _distribution(each: Distribution) -> Dependencies:
    digests = {}
    fetched: Dependencies = {}
    for top in each.tops:
        digests[top], inside = _digests(each.disk, os.path.join(each.site, top))
        fetched |= {f"{top}/{name}": ["", digest[:32]] for name, digest in inside.items()}
    digest = trees.total(digests)[:32]
    # What was built from a local folder changes under one version as a matter of course.
    version = f"{each.version}+{digest[:8]}" if "dir_info" in each.origin else each.release
    wheel = each.file("WHEEL")
    tag = each.disk.cache.remember(f"tag:{wheel}", each.disk.stats(wheel), lambda: _tag(each))
    dependency = Dependency(
        ecosystem="pypi",
        name=each.name,
        version=each.version,
        sha256=digest,
        platform_tag=tag,
        # An index serves no wheel with a bare `linux` tag, so that one was built here.
        published=not tag.count("-linux_") and not each.disk.is_file(each.file("direct_url.json")),
    )
    places = {top: os.path.join(each.site, top) for top in each.tops}
    note_origins(each.disk, each.name, digest, [(dependency, places)])
    return fetched | {each.name: [version, digest]}


def _tag(each: Distribution) -> str:
    tags = re.findall(r"^Tag: *([\w.-]{1,100})", each.disk.text(each.file("WHEEL")), re.MULTILINE)
    return " ".join(sorted(tag for tag in tags if not tag.endswith("-none-any")))


def _digests(disk: Disk, path: str) -> tuple[str, trees.Files]:
    """A file's or folder's digest, and apart, that of each `node_modules` which it has fetched."""
    if not disk.is_folder(path):
        return disk.digest(path) if disk.is_file(path) else "", {}
    fetched: list[str] = []

    def is_skipped(name: str) -> bool:
        if name.endswith("/node_modules") and disk.is_folder(trees.join(path, name)):
            fetched.append(name)
            return True
        return name.endswith("__pycache__")

    def read() -> tuple[str, trees.Files]:
        digest = trees.tree_digest(disk, path, is_skipped)
        return digest, {name: trees.tree_digest(disk, trees.join(path, name)) for name in fetched}

    return disk.once(("tree", path), read)


def _unlisted(environment: Environment) -> Dependencies:
    """What no RECORD lists, and the settings that say where the standard library is."""
    disk, settings, found = environment.disk, environment.settings, {}
    maker = word(settings.get("uv") or settings.get("virtualenv")) or ""
    for path in (path for site in environment.sites for path in disk.children(site)):
        name = os.path.basename(path)
        loads = STARTUP.fullmatch(name) or (environment.root and module_name(name).isidentifier())
        if loads and name != "__pycache__" and path not in environment.owners:
            version = maker if name.startswith("_virtualenv.") else ""
            digest = _digests(disk, path)[0][:32]
            found[f"unlisted {name}"] = [version, digest]
            stray = Dependency(ecosystem="", name=name, version=version, sha256=digest)
            note_origins(disk, f"unlisted {name}", digest, [(stray, {name: path})])
    if settings:
        paths = {name: settings.get(name, "") for name in ("home", "include-system-site-packages")}
        python = word(settings.get("version_info") or settings.get("version")) or ""
        found["pyvenv.cfg"] = [python, trees.total(paths)[:32]]
    return found


def _beside_scripts(environment: Environment, own: Distribution | None) -> Dependencies:
    """A script's own folder comes first on the import path."""
    disk, found = environment.disk, {}
    for path in disk.children(environment.scripts) if environment.scripts else ():
        name = os.path.basename(path)
        if name in ("__pycache__", "activate_this.py"):
            continue
        if own and name.endswith(".exe") and name[:-4] in own.commands:
            # A Windows launcher holds its environment's path, which differs in every rebuild.
            found[f"bin/{name}"] = [disk.digest(path)[:8], disk.digest(path)[:32]]
        elif disk.is_folder(path):
            found[f"bin/{name}"] = ["", _digests(disk, path)[0][:32]]
        elif name != module_name(name) and disk.is_file(path):
            owner = environment.offering(name)
            found[f"bin/{name}"] = [
                owner.version if owner else "",
                portable_digest(disk, path)[:32],
            ]
    return found
