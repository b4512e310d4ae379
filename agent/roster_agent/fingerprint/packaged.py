"""One package is one server, whether a launcher, its command, its file or its module starts it."""

import os
import posixpath
from dataclasses import replace

from roster_agent.fingerprint.npm.layout import MODULES, PACKAGE_NAME, package_holding
from roster_agent.fingerprint.python.environment import Distribution, Environment
from roster_agent.fingerprint.reading.cache import DigestCache
from roster_agent.fingerprint.reading.disk import Disk, NoCodeError, table, word
from roster_agent.host.files.reader import Reader
from roster_agent.launch.identities import in_package, runs_a_package
from roster_agent.launch.paths import program_name
from roster_agent.launch.plan import Plan
from roster_agent.launch.selectors import asked_command, is_namesake
from roster_inventory.records.code import Artifact
from roster_inventory.records.install import Install, Package
from roster_inventory.redaction.credentials import could_be_secret


def as_packaged(
    install: Install, plan: Plan, artifact: Artifact | None, reader: Reader, fleet_key: bytes | None
) -> Install:
    """With the identity that its package's own files give it, if its code is a package."""
    named = runs_a_package(plan)
    if not (artifact and artifact.kind == "package" and fleet_key):
        return install
    if (named and (plan.url or not asked_command(plan))) or (plan.packages and not named):
        return install
    disk = Disk(reader, DigestCache(None, reader.home.path), False)
    try:
        read = _npm if package_holding(artifact.path + os.sep) else _python
        found = read(disk, plan, artifact.path)
    except NoCodeError:
        return install
    if found is None or could_be_secret(found[0].name):
        return install
    package = plan.packages[0] if named else found[0]
    if plan.url:  # The server is what lies behind the bridge, but advisories need its package.
        return replace(install, package=package)
    server = in_package(package, found[1], plan, fleet_key)
    former = install.former_server or install.server
    return replace(
        install, package=package, server=server, former_server="" if former == server else former
    )


def _started(plan: Plan) -> str:
    return plan.script or asked_command(plan) or plan.programs[-1]


def _npm(disk: Disk, plan: Plan, folder: str) -> tuple[Package, str | None] | None:
    """The package, and its command or file unless that is the one that `npx NAME` starts."""
    # The folder's name, since editing the manifest must not turn it into another server.
    name = folder.rpartition(MODULES)[2].replace(os.sep, "/")
    if not PACKAGE_NAME.fullmatch(name):
        return None
    manifest, own = disk.json(os.path.join(folder, "package.json")), name.rpartition("/")[2]
    declared = {own: manifest["bin"]} if word(manifest.get("bin")) else table(manifest.get("bin"))
    files = {key: posixpath.normpath(str(value)) for key, value in declared.items()}
    started = _started(plan).replace("\\", "/")
    inside = (
        started.rpartition(f"/{name}")[2].lstrip("/") if f"node_modules/{name}" in started else None
    )
    file = files.get(program_name(started)) if inside is None else inside
    only = next(iter(files.values())) if len(set(files.values())) == 1 else None
    defaults = {files.get(own) or only, posixpath.normpath(str(manifest.get("main", "index.js")))}
    package = Package(ecosystem="npm", name=name)
    if file is None:
        is_own = not plan.packages or is_namesake(started, name)
        return package, None if is_own and len(files) < 2 else program_name(started)
    if not (defaults - {None}).isdisjoint((file, f"{file}.js")) or not file:
        return package, None
    commands = sorted(key for key, target in files.items() if target in (file, f"{file}.js"))
    return package, commands[0] if commands else file


def _python(disk: Disk, plan: Plan, path: str) -> tuple[Package, str | None] | None:
    site = os.path.dirname(path)
    environment, started = Environment(disk, None, [site]), _started(plan)
    owners = environment.owners.get(path) or [
        each for each in environment.distributions.values() if each.info == os.path.basename(path)
    ]
    if len(owners) > 1:  # A namespace package.
        chosen = (
            environment.providing(started)
            if plan.module
            else environment.offering(program_name(started))
        )
        owners = [chosen] if chosen else []
    # One from a repository or a folder is not what the registry has under that name.
    if not owners or (owners[0].origin and not plan.packages):
        return None
    return Package(ecosystem="pypi", name=owners[0].name), _python_command(owners[0], plan)


def _python_command(own: Distribution, plan: Plan) -> str | None:
    targets, started = own.commands, _started(plan).replace("\\", "/")
    named = [target for name, target in targets.items() if name.replace("_", "-") == own.name]
    default = next(iter(named or (targets.values() if len(set(targets.values())) == 1 else ())), "")
    if target := not plan.module and targets.get(started.rpartition("/")[2].removesuffix(".exe")):
        return None if target == default else min(n for n in targets if targets[n] == target)
    module = started.rpartition("-packages/")[2].removesuffix(".py").replace("/", ".")
    module = module.removesuffix(".__main__").removesuffix(".__init__")
    if not plan.module and "-packages/" not in started:
        module = program_name(started)
    starts = (n for n, target in targets.items() if target.partition(":")[0] == module)
    if f"{default.partition(':')[0]}.".startswith(f"{module}.") or is_namesake(module, own.name):
        return None
    return min(starts, default=module)
