"""The fingerprint of one installed Python distribution."""

import base64
import os
import re
from dataclasses import replace

from roster_agent.fingerprint.local.imports import module_name
from roster_agent.fingerprint.python.bytecode import compiler_of, swapped_bytecode
from roster_agent.fingerprint.python.environment import Distribution, Environment
from roster_agent.fingerprint.python.scripts import only_calls, portable_digest
from roster_agent.fingerprint.reading import trees
from roster_agent.fingerprint.reading.disk import HALF_INSTALLED, HEAD_BYTES
from roster_agent.fingerprint.reading.trees import Files, Listing
from roster_agent.fingerprint.start import Found, listed
from roster_inventory.digests import is_bytecode

# Python runs these at every start. The ones that tools are known to leave count as dependencies.
STARTUP = re.compile(r".*\.pth|(site|user)customize(\..*)?")
_LEFT_BY_TOOLS = ("_virtualenv.pth", "pipx_shared.pth", "distutils-precedence.pth")


def read_own(environment: Environment, own: Distribution) -> Found:
    return own.disk.once(("own", own.site, own.info), lambda: _read_own(environment, own))


def _read_own(environment: Environment, own: Distribution) -> Found:
    disk, record = own.disk, own.record()
    disk.watch.update((own.site, os.path.join(own.site, own.info)))
    everything = _present(environment, own)
    stats = {name: status for name, status in everything.items() if not is_bytecode(name)}
    recorded = {name: status for name, status in stats.items() if name in record}
    added = {name: status for name, status in stats.items() if name not in record}
    expected = {
        name: digest
        for name, digest in record.items()
        if name.partition("/")[0] in own.tops and not is_bytecode(name)
    }
    expected |= {name: record[name] for name in [f"{own.info}/entry_points.txt"] if name in record}
    disk.watch.update(os.path.dirname(trees.join(own.site, name)) for name in everything)

    def read() -> Listing:
        files = trees.hash_files(disk, own.site, recorded)
        # Only the package's code can say whether an added file is run.
        more = trees.hash_code(disk, own.site, stats if added else {})
        new = {name: digest for name, digest in more.files.items() if name in added}
        unlike = {name: digest for name, digest in more.unlike.items() if name in added}
        return more._replace(files=files | new, unlike=unlike)

    watched = stats | disk.stats(own.file("RECORD"))
    listing = Listing(*disk.cache.remember(f"listing:{own.file('')}", watched, read))
    files = dict(listing.files)
    modified = [name for name, digest in expected.items() if not _agrees(files.get(name), digest)]
    modified += [name for name in files if name not in record]
    commands = _commands(own, record)
    if record and not stats:
        raise disk.absent(os.path.join(own.site, own.info), HALF_INSTALLED)
    unfinished = _is_unfinished(own, commands, modified if record else None, files)
    scripts, edited = _scripts(own, commands)
    compiler = compiler_of(disk, environment.python)
    swapped = swapped_bytecode(disk, compiler, own.site, everything, files)
    files |= scripts | swapped
    modified = sorted({*(modified if record else ()), *edited, *swapped})
    tags = re.findall(r"^Tag: *([\w.-]{1,100})", disk.text(own.file("WHEEL")), re.MULTILINE)
    native = any(name.endswith((".so", ".pyd", ".dylib", ".exe")) for name in files) or scripts
    folder = next((top for top in own.tops if module_name(top).isidentifier()), own.info)
    found = listed(
        listing._replace(files=files),
        own.site,
        # What was built from a folder on this laptop changes under one version.
        kind="project" if "dir_info" in own.origin else "package",
        path=os.path.join(own.site, folder),
        version=own.release,
        # Editing WHEEL must not take a pure package out of its cohort.
        platform_tag=" ".join(sorted(t for t in tags if native and not t.endswith("-none-any"))),
        integrity="modified" if modified else "verified" if record else "unchecked",
        modified_files=tuple(modified),
        added_files=tuple(name for name in modified if name in added),
        removed_files=tuple(name for name in modified if name in expected and name not in files),
    )
    return replace(found, interpreter=environment.python, unfinished=unfinished)


def _is_unfinished(
    own: Distribution, commands: dict[str, str], disowned: list[str] | None, files: Files
) -> bool:
    """Installers write the files, then the commands, then INSTALLER. `disowned` needs a RECORD."""
    if own.disk.is_file(own.file("INSTALLER")):
        return False
    if disowned is None:
        return not commands
    # Deleting one file must not pass an edit to another off as an install in progress.
    edited = commands and any(name in files for name in disowned)
    return not edited and any(name not in files for name in disowned)


def _present(environment: Environment, own: Distribution) -> dict[str, os.stat_result]:
    """The distribution's files as they are, with anything added among or in front of them."""
    disk, site = own.disk, own.site
    modules = {module_name(top) for top in own.tops}
    tops = [
        name
        for name in disk.names(site)
        if name in own.tops
        or (
            os.path.join(site, name) not in environment.owners
            and name not in _LEFT_BY_TOOLS
            and (module_name(name) in modules or (environment.root and STARTUP.fullmatch(name)))
        )
    ]
    found: dict[str, os.stat_result] = {}
    for top in [*tops, f"{own.info}/entry_points.txt"]:
        path = trees.join(site, top)
        if disk.is_folder(path):
            found |= {f"{top}/{name}": each for name, each in trees.walk(disk, path).items()}
        elif disk.is_file(path):
            found[top] = disk.stats(path)[path]
    for path in disk.children(os.path.join(site, "__pycache__")):
        if os.path.basename(path).partition(".")[0] in modules and disk.is_file(path):
            found[f"__pycache__/{os.path.basename(path)}"] = disk.stats(path)[path]
    sharing = {d for top in own.tops for d in environment.owners[os.path.join(site, top)]} - {own}
    theirs = {name for each in sharing for name in each.record()} - own.record().keys()
    return {name: status for name, status in found.items() if name not in theirs}


def _agrees(digest: str | None, recorded: str) -> bool:
    algorithm, _, encoded = recorded.partition("=")
    if digest is None or algorithm != "sha256":
        return digest is not None
    # Some build tools wrote hexadecimal.
    return encoded in (base64.urlsafe_b64encode(bytes.fromhex(digest)).decode().rstrip("="), digest)


def _commands(own: Distribution, record: dict[str, str]) -> dict[str, str]:
    """The path of each command that is installed, with its hash if RECORD has one."""
    rows = {
        os.path.normpath(os.path.join(own.site, name)): digest
        for name, digest in record.items()
        if re.fullmatch(r"(\.\./)+(bin|Scripts)/[^/]+", name)
    }
    usual = os.path.normpath(os.path.join(own.site, "..", "..", "..", "bin"))
    names = own.commands or [own.name]
    rows = {os.path.join(usual, os.path.basename(name)): "" for name in names} | rows
    own.disk.watch.update(rows)
    return {path: digest for path, digest in rows.items() if own.disk.is_file(path)}


def _scripts(own: Distribution, rows: dict[str, str]) -> tuple[Files, list[str]]:
    """The commands that hold code of their own, and those of them that RECORD disowns."""
    disk, files, edited = own.disk, {}, []
    if own.commands:
        disk.cache.put(f"commands:{own.file('')}", sorted(own.commands.values()))
    for path in rows:
        command = os.path.basename(path)
        text = disk.text(path, HEAD_BYTES)
        whole = disk.stats(path)[path].st_size < HEAD_BYTES
        # A cleaner may take `entry_points.txt` before the script.
        target = own.commands.get(command) or _called(own, text)
        if whole and (not text or only_calls(text, target)):
            continue
        if not _agrees(disk.digest(path), rows[path]):
            edited.append(f"bin/{command}")
        # A Windows launcher holds this laptop's path, so it counts with the dependencies.
        if not (command.endswith(".exe") and command[:-4] in own.commands):
            files[f"bin/{command}"] = portable_digest(disk, path)
    return files, edited


def _called(own: Distribution, script: str) -> str:
    """What a script calls, once `entry_points.txt` is gone, if that file used to name it."""
    named = re.search(r"^from ([\w.]+) import (\w+)$", script, re.MULTILINE)
    if not named or own.disk.is_file(own.file("entry_points.txt")):
        return ""
    key = f"commands:{own.file('')}"
    target = f"{named[1]}:{named[2]}"
    return target if target in (own.disk.cache.get(key) or [target]) else ""
