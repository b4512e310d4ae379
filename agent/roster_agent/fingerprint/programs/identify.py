"""The record of a launcher or an interpreter."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from roster_agent.fingerprint.programs.builds import build_of
from roster_agent.fingerprint.programs.search import CommandSearch, absolute, command_name
from roster_agent.fingerprint.programs.shims import handed_to
from roster_agent.fingerprint.programs.signers import signer_of
from roster_agent.fingerprint.programs.versions import version_of
from roster_agent.fingerprint.reading.disk import Disk, is_within
from roster_agent.fingerprint.reading.trees import total, tree_digest
from roster_inventory.records.code import Program

_MAX_SHIMS = 4
# ELF, Mach-O, a universal binary and a Windows program.
_COMPILED = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"MZ")


class Programs:
    """Each program is read once, however many entries start it."""

    def __init__(self, disk: Disk) -> None:
        self.search = CommandSearch(disk)
        self._disk = disk
        self._records: dict[str, Program] = {}

    def chain(self, path: str, env: Mapping[str, str], cwd: str | None) -> list[str]:
        """The path, then each program that it hands over to."""

        def follow() -> list[str]:
            chain = [path]
            while len(chain) <= _MAX_SHIMS and (then := handed_to(self._disk, chain[-1], env, cwd)):
                chain.append(then)
            return chain

        return self._disk.once(("chain", path, cwd, env.get("PYENV_VERSION")), follow)

    def identify(self, chain: Sequence[str], wrapped: Sequence[Sequence[str]] = ()) -> Program:
        """The first program of `chain`, with the rest and all that it wraps as its delegates."""
        parts = [part for each in (chain, *wrapped) for part in self._parts(each)]
        versioned = [part for part in parts if _release(part) or self._is_script(part.path)]
        program = self._joined(chain, wrapped)
        if len(versioned) == len(parts):
            return program
        return replace(program, versioned_sha256=_digest(versioned))

    def _joined(self, chain: Sequence[str], wrapped: Sequence[Sequence[str]] = ()) -> Program:
        first, *behind = self._parts(chain)
        if not behind and not wrapped:
            return first
        inner = [self._joined(each) for each in wrapped]
        # Unless every delegate has a version, swapping one could pass as an upgrade.
        builds = [_release(each) for each in (*behind[-1:], *inner)]
        # A shim is upgraded with its manager, apart from what it starts.
        shims = [_release(each) for each in (first, *behind[:-1])] if behind else [first.build]
        return replace(
            first,
            version=behind[-1].version if behind else first.version,
            delegate_sha256=_digest([*behind, *inner]),
            build=", ".join(filter(None, [*shims, *builds])) if all(builds) else None,
        )

    def _parts(self, chain: Sequence[str]) -> list[Program]:
        return list(map(self._read, [*chain, *self._python_behind(chain[-1])]))

    def _is_script(self, path: str) -> bool:
        return not self._disk.read(path, 4).startswith(_COMPILED)

    def _read(self, path: str) -> Program:
        disk = self._disk
        real = disk.real(path)
        disk.watch.update((path, real))
        if real not in self._records:
            self._records[real] = Program(
                path=real,
                sha256=disk.digest(real),
                version=version_of(disk, real),
                build=build_of(disk, real),
                signer=signer_of(disk, real),
                delegate_sha256=self._npm_behind(real) or self._library_behind(real),
            )
        return self._records[real]

    def _python_behind(self, path: str) -> list[str]:
        """On Windows a virtual environment's python.exe only starts the one that it was made by."""
        folder, name = os.path.split(path)
        if os.path.basename(folder) != "Scripts" or not command_name(name).startswith("python"):
            return []
        settings = os.path.join(os.path.dirname(folder), "pyvenv.cfg")
        self._disk.watch.add(settings)
        home = re.search(r"^home *= *(.*\S)", self._disk.text(settings), re.MULTILINE)
        base = os.path.join(absolute(self._disk, home[1], folder), name) if home else ""
        return [base] if self._disk.is_file(base) else []

    def _library_behind(self, path: str) -> str | None:
        """The interpreter behind python.exe is a library beside it."""
        folder, name = os.path.split(path)
        if name.lower() not in ("python.exe", "pythonw.exe"):
            return None
        found = [each for each in self._disk.children(folder, "python3") if each.endswith(".dll")]
        digests = {os.path.basename(each): self._disk.digest(each) for each in found}
        return total(digests) if digests else None

    def _npm_behind(self, path: str) -> str | None:
        """`npx-cli.js` is a few lines; npm's other files count wherever the user can edit them."""
        disk, status = self._disk, self._disk.stat(path)
        if os.path.basename(path) not in ("npx-cli.js", "npm-cli.js") or not status:
            return None
        if status.st_uid == 0 and not is_within(path, disk.real(disk.home.path)):
            return None
        npm = os.path.dirname(os.path.dirname(path))
        return tree_digest(disk, npm, lambda name: name.endswith(("__pycache__", "/.bin")))


def _digest(parts: Sequence[Program]) -> str:
    return total({str(n): f"{each.sha256} {each.delegate_sha256}" for n, each in enumerate(parts)})


def _release(program: Program) -> str:
    return " ".join(dict.fromkeys(filter(None, (program.version, program.build))))
