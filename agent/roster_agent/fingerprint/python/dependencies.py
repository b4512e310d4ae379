"""All other code in the environment that a Python server runs in.

Other bytes under one version are alarming, so whatever an honest rebuild can change is given a
version that changes with it.
"""

import os
import re
from collections.abc import Collection

from roster_agent.fingerprint.local.imports import module_name
from roster_agent.fingerprint.origins import note_origins
from roster_agent.fingerprint.python import bytecode
from roster_agent.fingerprint.python.distribution import STARTUP
from roster_agent.fingerprint.python.environment import Distribution, Environment
from roster_agent.fingerprint.python.scripts import portable_digest
from roster_agent.fingerprint.reading import trees
from roster_agent.fingerprint.reading.disk import word
from roster_agent.fingerprint.reading.trees import EDITED, SHRUNK, Tree
from roster_agent.fingerprint.start import Dependencies, Part
from roster_inventory.digests import is_bytecode
from roster_inventory.records.code import Dependency


def dependencies_of(
    environment: Environment, own: Distribution | None
) -> tuple[Dependencies, bool]:
    """All else in a virtual environment; in shared folders, only what `own` requires.

    Also whether an install seems to be under way.
    """
    disk = environment.disk
    found: Dependencies = {}
    others = environment.distributions.values() if environment.root else _required(environment, own)
    finished = [each for each in others if disk.is_file(each.file("INSTALLER"))]
    bare = set(others).difference(finished) if finished else ()
    busy = any(disk.is_recent(os.path.join(each.site, each.info)) for each in bare)
    for each in others:
        if each != own:
            found |= _distribution(environment, each)
    return found | _unlisted(environment) | _beside_scripts(environment, own), busy


def _required(environment: Environment, own: Distribution | None) -> list[Distribution]:
    found = [own] if own else []
    seen = {each.name for each in found}
    for each in found:
        names = [n for n in each.requirements() if n in environment.distributions and n not in seen]
        seen.update(names)
        found += (environment.distributions[name] for name in dict.fromkeys(names))
    return found


def _distribution(environment: Environment, each: Distribution) -> Dependencies:
    tops: dict[str, Tree] = {}
    fetched: Dependencies = {}
    for top in each.tops:
        tops[top], inside = _digests(environment, os.path.join(each.site, top))
        fetched |= {f"{top}/{name}": _part("", tree) for name, tree in inside.items()}
    digest = trees.total({top: tree.digest for top, tree in tops.items()})[:32]
    former = trees.total({top: tree.former for top, tree in tops.items()})[:32]
    changes = {tree.change for tree in tops.values()}
    # With no RECORD, which files are its own is a guess.
    lacking = SHRUNK in changes or not each.disk.is_file(each.file("RECORD"))
    change = EDITED if EDITED in changes else SHRUNK if lacking else ""

    def version(digest: str) -> str:
        """What was built from a local folder changes under one version as a matter of course."""
        return f"{each.version}+{digest[:8]}" if "dir_info" in each.origin else each.release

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
    formerly = f"{version(former)} {former}" if former != digest else None
    return fetched | {each.name: Part(version(digest), digest, formerly, change)}


def _part(version: str, tree: Tree) -> Part:
    former = f"{version} {tree.former[:32]}" if tree.former != tree.digest else None
    return Part(version, tree.digest[:32], former, tree.change)


def _tag(each: Distribution) -> str:
    tags = re.findall(r"^Tag: *([\w.-]{1,100})", each.disk.text(each.file("WHEEL")), re.MULTILINE)
    return " ".join(sorted(tag for tag in tags if not tag.endswith("-none-any")))


def _digests(environment: Environment, path: str) -> tuple[Tree, dict[str, Tree]]:
    """A file's or folder's digest, and apart, that of each `node_modules` which it has fetched."""
    disk, (site, top) = environment.disk, os.path.split(path)
    fetched: list[str] = []

    def is_skipped(name: str) -> bool:
        if name.endswith("/node_modules") and disk.is_folder(trees.join(path, name)):
            fetched.append(name)
            return True
        return False

    def shipped() -> Collection[str]:
        records = (each.record() for each in environment.owners.get(path, ()))
        inside = (name.partition("/") for record in records for name in record)
        return {rest for first, _, rest in inside if first == top and "node_modules/" not in rest}

    def read() -> tuple[Tree, dict[str, Tree]]:
        if disk.is_folder(path):
            root, stats = path, trees.walk(disk, path, is_skipped)
            sources = {name: status for name, status in stats.items() if not is_bytecode(name)}
            tree = trees.read_tree(disk, path, sources, shipped)
        elif disk.is_file(path):
            beside = disk.children(os.path.join(site, "__pycache__"), top.removesuffix("py"))
            root, stats = site, {top: disk.stats(path)[path]}
            stats |= {
                f"__pycache__/{os.path.basename(p)}": s for p, s in disk.stats(*beside).items()
            }
            tree = Tree(disk.digest(path), disk.digest(path), "" if stats[top].st_size else SHRUNK)
        else:
            return Tree("", "", SHRUNK), {}
        compiler = bytecode.compiler_of(disk, environment.python)
        if swapped := bytecode.swapped_in_dependency(disk, compiler, root, top, stats):
            tree = Tree(trees.total(swapped | {"": tree.digest}), tree.former, EDITED)
        inside = {name: trees.join(path, name) for name in fetched}
        return tree, {n: trees.read_tree(disk, p, trees.walk(disk, p)) for n, p in inside.items()}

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
            part = found[f"unlisted {name}"] = _part(version, _digests(environment, path)[0])
            digest = part.digest
            stray = Dependency(ecosystem="", name=name, version=version, sha256=digest)
            note_origins(disk, f"unlisted {name}", digest, [(stray, {name: path})])
    if settings:
        paths = {name: settings.get(name, "") for name in ("home", "include-system-site-packages")}
        python = word(settings.get("version_info") or settings.get("version")) or ""
        found["pyvenv.cfg"] = Part(python, trees.total(paths)[:32])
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
            found[f"bin/{name}"] = Part(disk.digest(path)[:8], disk.digest(path)[:32])
        elif disk.is_folder(path):
            found[f"bin/{name}"] = _part("", _digests(environment, path)[0])
        elif name != module_name(name) and disk.is_file(path):
            owner = environment.offering(name)
            version = owner.version if owner else ""
            found[f"bin/{name}"] = Part(version, portable_digest(disk, path)[:32])
    return found
