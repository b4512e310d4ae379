"""Assemble a private CPython with the agent's locked libraries, for any target, on Linux."""

import hashlib
import json
import re
import shutil
import struct
import zipfile
from pathlib import Path

from conda import CondaPackage, locked
from programs import run
from targets import AGENT_LOCK, CACHE, HERE, LINUX, PYTHON, RUNTIME_LOCK, Target

LINUX_PREFIX = "/opt/mcp-roster/python"
_TAG = PYTHON.replace(".", "")
_MACH_O_PROCESSORS = {"arm64": 0x0100000C, "x86_64": 0x01000007}
_BINARIES = {
    "linux": (f"bin/python{PYTHON}", "lib/*.so.*", f"lib/python{PYTHON}/lib-dynload/*.so"),
    "macos": (f"bin/python{PYTHON}", "lib/*.dylib", f"lib/python{PYTHON}/lib-dynload/*.so"),
    "windows": ("python.exe", "python*.dll", "DLLs/*.pyd", "Library/bin/*.dll"),
}
# Without `_wmi`, `platform` asks the kernel, and no scan can hang on the WMI service.
_UNUSED_BINARIES = re.compile(
    r"_ctypes_test|_curses|_test|_tkinter|_wmi|_?xx|readline|winsound|libpython"
    r"|concrt|msvcp|vcamp|vccorlib|vcruntime140_threads"
)
_UNUSED_MODULES = re.compile(
    r"(_pyrepl|config-|curses|ensurepip|idlelib|pydoc_data|site-packages|test/|tkinter|turtle|venv)"
)
# apsw's wheel also carries SQLite's command-line tools and extensions.
_UNUSED_FOLDERS = ("bin", "apsw/sqlite_extra_binaries", "apsw/tests")


def runtime(target: Target) -> Path:
    """The folder that holds it, made once for each state of the locks."""
    inputs = (RUNTIME_LOCK, AGENT_LOCK, HERE / "runtime.py", HERE / "targets.py")
    key = hashlib.sha256(b"".join(path.read_bytes() for path in inputs)).hexdigest()[:16]
    home = CACHE / "runtimes" / target.name
    if not (home / key).exists():
        shutil.rmtree(home, ignore_errors=True)
        staged = home / "staged"
        for package in locked(target).values():
            _copy_binaries(target, package, staged)
        _pack_standard_library(target, staged)
        _install_libraries(target, staged / target.site_packages)
        if target == LINUX:
            found = [*staged.rglob("*.so*"), staged / f"bin/python{PYTHON}"]
            run("strip", "--strip-unneeded", *(path for path in found if not path.is_symlink()))
        staged.rename(home / key)
    return home / key


def compile_tree(folder: Path, *options: str) -> None:
    """Users cannot write beside the code, so without this every start would compile it again."""
    python = locked(LINUX)["python"].folder / f"bin/python{PYTHON}"
    # The interpreter is run where it was unpacked, and finds no library of its own there.
    paths = ":".join(str(package.folder / "lib") for package in locked(LINUX).values())
    command = ("env", f"LD_LIBRARY_PATH={paths}", python, "-IB", "-m", "compileall", "-q")
    run(*command, "--invalidation-mode", "unchecked-hash", "-s", folder, *options, folder)


def _copy_binaries(target: Target, package: CondaPackage, tree: Path) -> None:
    listed = json.loads((package.folder / "info/paths.json").read_text())["paths"]
    placeholders = {item["_path"]: item.get("prefix_placeholder") for item in listed}
    for source in (path for glob in _BINARIES[target.system] for path in package.folder.glob(glob)):
        if _UNUSED_BINARIES.match(source.name):
            continue
        relative = source.relative_to(package.folder).as_posix()
        copy = tree / relative.removeprefix("Library/bin/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, copy, follow_symlinks=False)
        # A Mach-O file is left as it is, since any edit breaks its signature.
        if target == LINUX and (placeholder := placeholders.get(relative)):
            copy.write_bytes(_relocated(copy.read_bytes(), placeholder.encode()))


def _relocated(binary: bytes, placeholder: bytes) -> bytes:
    """Else OpenSSL would look for its config and its CAs in the home of conda-forge's builder."""

    def moved(text: re.Match[bytes]) -> bytes:
        return text[0].replace(placeholder, LINUX_PREFIX.encode()).ljust(len(text[0]), b"\0")

    return re.sub(re.escape(placeholder) + rb"[^\0]*", moved, binary)


def _pack_standard_library(target: Target, tree: Path) -> None:
    """As bytecode in one archive, the way that python.org's embeddable build has it."""
    library = locked(target)["python"].folder / Path(target.site_packages).parent
    scratch = tree / "scratch"
    for source in library.rglob("*.py"):
        if not _UNUSED_MODULES.match(relative := source.relative_to(library).as_posix()):
            (scratch / relative).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, scratch / relative)
    compile_tree(scratch, "-b")
    folder = tree if target.system == "windows" else tree / "lib"
    with zipfile.ZipFile(folder / f"python{_TAG}.zip", "w") as archive:
        for path in sorted(scratch.rglob("*.pyc")):
            name = path.relative_to(scratch).as_posix()
            archive.writestr(zipfile.ZipInfo(name), path.read_bytes())
    shutil.rmtree(scratch)
    if target.system == "windows":
        # With this file, neither the registry nor the environment can add to the import path.
        paths = [f"python{_TAG}.zip", "DLLs", "Lib\\site-packages"]
        (tree / f"python{_TAG}._pth").write_text("\n".join(paths) + "\n")


def _install_libraries(target: Target, site_packages: Path) -> None:
    options = ["--require-hashes", "--no-deps", "--only-binary", ":all:", "--link-mode", "copy"]
    options += ["--python-version", PYTHON, "--python-platform", target.wheels]
    run("uv", "pip", "install", *options, "--target", site_packages, "-r", AGENT_LOCK, cwd=HERE)
    for folder in _UNUSED_FOLDERS:
        shutil.rmtree(site_packages / folder, ignore_errors=True)
    (site_packages / ".lock").unlink(missing_ok=True)
    if target.system == "macos":
        for path in site_packages.rglob("*.so"):
            path.write_bytes(_thinned(path.read_bytes(), _MACH_O_PROCESSORS[target.processor]))
    compile_tree(site_packages)


def _thinned(binary: bytes, processor: int) -> bytes:
    """One processor's part of a universal binary. Each part carries its own signature."""
    if not binary.startswith(b"\xca\xfe\xba\xbe"):
        return binary
    parts = struct.iter_unpack(">5I", binary[8 : 8 + 20 * int.from_bytes(binary[4:8])])
    return next(
        binary[start : start + size] for kind, _, start, size, _ in parts if kind == processor
    )
