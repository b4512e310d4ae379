"""Work out which steps each of the user's entries needs."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from roster_agent.commands.fix.data import saved_data
from roster_agent.commands.fix.lines import CannotFixError
from roster_agent.commands.fix.steps import Step, pinning, rewrapped, wrapper_of
from roster_agent.discover.entry import Entry
from roster_agent.enforce.policy import policy_for
from roster_agent.fingerprint.fingerprinter import Fingerprinter
from roster_agent.fingerprint.packaged import as_packaged
from roster_agent.host.files.reader import Reader
from roster_agent.host.settings.sources import load_settings
from roster_agent.host.state.fleet_key import fleet_key
from roster_agent.launch.describe import describe
from roster_agent.launch.paths import program_name
from roster_agent.launch.plan import Plan
from roster_agent.launch.understand import understand
from roster_inventory.identity import server_id
from roster_inventory.records.code import Artifact
from roster_inventory.records.install import Install
from roster_inventory.records.policy import ServerRule

# A version from a package's own files is about to become part of a command line.
_VERSION = re.compile(r"\w[\w.+-]{0,100}", re.ASCII)
_SERVER_ID = re.compile(r"[0-9a-f]{16}")


@dataclass(frozen=True, kw_only=True)
class FixOptions:
    pin: bool
    # Move pinned entries too, if their version is not approved.
    roll_back: bool = False
    # The wrapper's words to have in front: none to unwrap, and None to leave it as it is.
    wrapper: tuple[str, ...] | None


class Proposer:
    def __init__(self, reader: Reader, key: bytes, cache_dir: str, fix_options: FixOptions) -> None:
        self._reader, self._key, self._fix_options = reader, key, fix_options
        self._fleet_key, self._hosts = fleet_key(), load_settings().public_hosts
        self._fingerprinter = Fingerprinter(reader, cache_dir, sweep=False)

    def name(self, entry: Entry) -> str:
        return self._described(entry)[1].name

    def answers_to(self, entry: Entry, names: Sequence[str]) -> set[str]:
        """Those of these that are its name, or its server's id."""
        by_id = any(map(_SERVER_ID.fullmatch, names))
        ids = [server_id(self._measured(entry)[1].server)] if by_id else []
        return {entry.name, *ids}.intersection(names)

    def concerns(self, entry: Entry) -> bool:
        if entry.url and self._fix_options.wrapper:
            raise CannotFixError("a remote server can be wrapped only through a bridge")
        wanted = self._fix_options.pin and understand(entry, self._reader).pin == "unpinned"
        if self._fix_options.roll_back and not entry.command and self.is_blocked(entry):
            raise CannotFixError("the server is blocked; switch it off with --off")
        others = self._fix_options.roll_back or self._fix_options.wrapper is not None
        return bool(entry.command) and (wanted or others)

    def is_blocked(self, entry: Entry) -> bool:
        _, install, artifact = self._measured(entry)
        requested = install.package.requested if install.package else None
        versions = (None, requested, artifact and artifact.version)
        digests = {None, *((artifact.sha256, artifact.former_sha256) if artifact else ())}
        digests.add((requested or "").partition("sha256:")[2])
        rule = policy_for(install.server).rule or ServerRule()
        return any(version in versions and digest in digests for version, digest in rule.blocks)

    def shown(self, entry: Entry, words: Sequence[Any]) -> str:
        """The line with its secrets withheld: an MDM script's output leaves the laptop."""
        wrapper: tuple[str, ...] = ()
        with suppress(CannotFixError):
            wrapper = wrapper_of(words)
        launch = self._described(_with(entry, words[len(wrapper) :]))[1].launch
        return " ".join(map(str, (*wrapper, launch.command or "", *launch.args)))

    def pin(self, entry: Entry, words: Sequence[Any]) -> Step | None:
        plan = understand(entry, self._reader)
        pins = self._fix_options.pin and plan.pin == "unpinned"
        if not (pins or (self._fix_options.roll_back and self._has_strayed(entry))):
            return None
        if plan.pin == "unpinned" and not (plan.packages and plan.packages[0] in plan.floating):
            raise CannotFixError("a package beside the server is unpinned; pin that by hand")
        if not plan.packages:
            raise CannotFixError("it is blocked, and names no version; switch it off with --off")
        _, install, artifact = self._measured(entry)
        package, version = plan.packages[0], self._version(install, artifact)
        for step in pinning(words, plan.specs[0], package, version):
            after = understand(pinned := _with(entry, step.applied(words)), self._reader)
            if after.packages[:1] == (replace(package, requested=version),):
                self._keep_data(artifact, pinned, after)
                return step
        raise CannotFixError("its package is not written out in the file; pin it by hand")

    def wrap(self, entry: Entry, words: Sequence[Any]) -> Step | None:
        if (wanted := self._fix_options.wrapper) is None:
            return None
        present = wrapper_of(words)
        inner = _with(entry, words[len(present) :])
        plan = understand(inner, self._reader)
        if "mcp-roster" in map(program_name, plan.programs):
            raise CannotFixError("the wrapper stands further along its line; edit it by hand")
        if wanted and inner.command in plan.lines:
            raise CannotFixError("its arguments are inside its command; move them to `args`")
        wanted = wanted and rewrapped(wanted, present)
        return None if wanted == present else Step(present, wanted)

    def _described(self, entry: Entry) -> tuple[Plan, Install]:
        plan = understand(entry, self._reader)
        return plan, describe(entry, plan, self._reader, self._key, self._hosts, self._fleet_key)

    def _measured(self, entry: Entry) -> tuple[Plan, Install, Artifact | None]:
        plan, install = self._described(entry)
        artifact = self._fingerprinter.code(entry, plan).artifact
        return plan, as_packaged(install, plan, artifact, self._reader, self._fleet_key), artifact

    def _has_strayed(self, entry: Entry) -> bool:
        """Whether it is blocked, or may start another version than an approved one."""
        plan, install, _ = self._measured(entry)
        rule = policy_for(install.server).rule or ServerRule()
        is_other = plan.packages and plan.packages[0].requested not in rule.versions
        return bool(rule.versions and is_other) or self.is_blocked(entry)

    def _version(self, install: Install, artifact: Artifact | None) -> str:
        """The installed version if approved, or if nothing is decided; else the newest approved."""
        rule = policy_for(install.server).rule or ServerRule()
        installed, digest = (artifact.version, artifact.sha256) if artifact else (None, None)
        # A block may name the installed bytes alone.
        blocked = {version for version, named in rule.blocks if named is None}
        blocked |= {
            installed for _, named in rule.blocks if named and named == digest and installed
        }
        if None in blocked:
            raise CannotFixError("the server is blocked; remove the entry, as --off does")
        is_decided = rule.approved_until or rule.versions or rule.blocks
        choices = [
            version
            for version in (rule.versions if is_decided else [installed])
            if version and version not in blocked and _VERSION.fullmatch(version)
        ]
        if not choices and is_decided:
            raise CannotFixError("no version is approved and free of blocks; ask for a review")
        if not choices:
            raise CannotFixError("no version is approved or installed; start it once, then retry")
        return max(choices, key=lambda version: (version == installed, _order(version)))

    def _keep_data(self, artifact: Artifact | None, pinned: Entry, plan: Plan) -> None:
        """A launcher keeps a folder for each spec, so a pin leaves the old folder behind."""
        if artifact and (data := saved_data(artifact, self._reader)):
            then = self._fingerprinter.code(pinned, plan).artifact
            if then is None or then.path != artifact.path:
                raise CannotFixError(
                    f"it keeps data in {data[0]}, which a pinned copy would not find; move that "
                    "file out of the package, tell the server where it is, then retry"
                )


def _with(entry: Entry, words: Sequence[Any]) -> Entry:
    return replace(entry, command=str(words[0]), args=tuple(map(str, words[1:])))


def _order(version: str) -> list[tuple[int, int]]:
    """`2.0.0-beta.1` and `2.0.0rc1` come before `2.0.0`, and that before `2.0.0.1`."""
    parts = re.findall(r"\d+|[a-z]+", version.lower().removeprefix("v"))
    return [*((2, int(part)) if part.isdigit() else (0, 0) for part in parts), (1, 0)]
