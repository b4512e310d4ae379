"""Audit an npm tarball, a wheel or a folder. Its code is parsed in a child, and never run."""

import hashlib
import os
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from roster_audit.code import folders
from roster_audit.code.archives import MAX_ARCHIVE_BYTES, UnreadableArchiveError, unpack
from roster_audit.code.findings import audit_build, audit_change
from roster_audit.code.linking import Package, link, loaded_files
from roster_audit.code.loading import manifest_of
from roster_audit.code.reading import read_dependency, read_file
from roster_audit.code.results import MAX_FILE_BYTES, Result, cache_key, form_of, unread
from roster_audit.code.tools.audit import audit_tools
from roster_audit.code.tools.confined import ask, surveyor
from roster_audit.code.verdict import judge
from roster_audit.code.worker import UnreadFileError, Worker
from roster_audit.evidence import quote
from roster_audit.report import Report, merge
from roster_audit.revisions import compare
from roster_audit.rules import Rules
from roster_cli.errors import CommandError
from roster_cli.output import counted
from roster_inventory.records.facts import PackageFacts

MAX_FOLDER_FILES = 200_000
# A binary is told by its first bytes.
_HEAD_BYTES = 8192

# A file's bytes, cut one past the limit, and the digest of all of them.
Content = tuple[bytes, str]


@dataclass(frozen=True)
class _Audited:
    build: tuple[PackageFacts, ...]
    report: Report
    digests: dict[str, str]
    # The dependencies that the manifest names and that are not installed.
    absent: frozenset[str]
    # Where the own package and each dependency have their files, for SARIF.
    places: dict[tuple[str, str], str]


def audit_package(path: str, since: str | None, rules: Rules) -> Report:
    with Worker(read_file) as own, Worker(read_dependency) as other:
        reader = _Reader(own, other, rules)
        new = reader.audit(path)
        old = reader.audit(since) if since else None
    report = new.report
    if old:
        # What the earlier release had is no news, and must not fail every upgrade.
        had = {(one.check, one.tool, one.summary) for one in old.report.findings}
        fresh = [one for one in report.findings if (one.check, one.tool, one.summary) not in had]
        report = replace(report, findings=tuple(f for f in fresh if f.check != "code-risk"))
        earlier = Report(read=(*old.report.read, "Only what is new counts as a finding."))
        if added := quote(", ".join(sorted(new.absent - old.absent))):
            earlier = replace(earlier, untested=(f"New dependencies, not read: {added}.",))
        change = audit_change(judge(old.build, new.build), changed=old.digests != new.digests)
        report = merge([change, report, earlier])
        report = compare(replace(old.report, capabilities=report.capabilities), report)
    placed = (
        replace(one, file=new.places.get((one.server or "", one.file or ""), one.file))
        for one in report.findings
    )
    return replace(report, findings=tuple(placed))


class _Reader:
    """Files that two releases share are parsed once."""

    def __init__(self, own: Worker, other: Worker, rules: Rules) -> None:
        self._workers = {True: own, False: other}
        self._rules = rules
        self._results: dict[str, Result] = {}
        self._problems: dict[str, str] = {}

    def audit(self, path: str) -> _Audited:
        if os.path.isdir(path):
            return self._audit(path, _listing(path), partial(_content, path))
        with open(path, "rb") as file:
            data = file.read(MAX_ARCHIVE_BYTES + 1)
        try:
            files = unpack(data)
        except UnreadableArchiveError as error:
            name, digest = os.path.basename(path), hashlib.sha256(data).hexdigest()
            build = link(Package(files={name: unread("damaged", digest)}))
            gap = Report(untested=(f"All of {path}: the archive {error}.",))
            return _Audited(
                build, merge([audit_build(build), gap]), {name: digest}, frozenset(), {}
            )
        return self._audit(path, files, lambda one: (files[one], _sha256(files[one])))

    def _audit(self, path: str, names: Collection[str], read: Callable[[str], Content]) -> _Audited:
        own, others = folders.split(names, lambda name: read(name)[0])
        digests: dict[str, str] = {}
        gaps = []

        def package(name: str, paths: folders.Paths) -> Package:
            results = {}
            for inner, outer in paths.items():
                _show_progress(len(digests), len(names))
                data, digests[outer] = read(outer)
                key = cache_key(inner, digests[outer], paths is own)
                results[inner] = self._result(key, inner, (data, digests[outer]), paths is own)
                if key in self._problems:
                    gaps.append(f"{quote(outer)}: {self._problems[key]}.")
            return Package(name=name, files=results)

        server = package("", own)
        build = link(server, [package(folders.name_of(at), one) for at, one in others.items()])
        _show_progress(len(names), len(names))
        places = {
            (facts.name, fact.file): paths.get(fact.file, fact.file)
            for facts, paths in zip(build, (own, *others.values()), strict=True)
            for fact in facts.facts
        }
        absent = frozenset(manifest_of(server.files).get("requires", ())) - {p.name for p in build}
        title = quote(f"{build[0].name} {build[0].version}", 200) or "no manifest"
        beside = f", and {counted(len(others), 'installed package')}" if others else ""
        gaps += [] if others else ["Dependencies: audit a folder in which they are installed."]
        scope = Report(
            read=(f"{path}: {title}, {counted(len(own), 'file')}{beside}.",), untested=tuple(gaps)
        )
        with surveyor() as worker:
            survey = ask(worker, server.files, loaded_files(server), faults=True)
        build, tools = survey.noted_in(build), audit_tools(survey, self._rules)
        return _Audited(build, merge([scope, audit_build(build), tools]), digests, absent, places)

    def _result(self, key: str, name: str, content: Content, own: bool) -> Result:
        if key not in self._results:
            data, digest = content
            if len(data) > MAX_FILE_BYTES and form_of(name) == "other" and data[:2] != b"#!":
                data = data[:_HEAD_BYTES] + digest.encode()
            try:
                self._results[key] = self._workers[own].read(name, data)
            except UnreadFileError as error:
                reason = "too-large" if len(data) > MAX_FILE_BYTES else "crashed"
                self._results[key], self._problems[key] = unread(reason, digest), error.reason
        return self._results[key]


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _listing(root: str) -> list[str]:
    """Links to folders are not followed. Of a virtual environment, only its packages count."""
    found: list[str] = []
    skipped: tuple[str, ...] = ()
    for folder, below, names in os.walk(root, onerror=_refuse):
        below[:] = [name for name in below if name != ".git"]
        skipped += (folder,) if "pyvenv.cfg" in names and folder != root else ()
        paths = [Path(folder, name) for name in names]
        if "site-packages" not in folder and any(map(Path(folder).is_relative_to, skipped)):
            continue
        found += [path.relative_to(root).as_posix() for path in paths if path.is_file()]
        if len(found) > MAX_FOLDER_FILES:
            raise CommandError(f"{root} holds over {MAX_FOLDER_FILES:,} files; name one package.")
    if not found:
        raise CommandError(f"{root} holds no files; name a package's folder.")
    return [path for path in found if "node_modules/.bin/" not in path]


def _refuse(error: OSError) -> None:
    raise error


def _content(root: str, name: str) -> Content:
    with open(Path(root, name), "rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
        file.seek(0)
        return data, hashlib.file_digest(file, "sha256").hexdigest()


def _show_progress(done: int, total: int) -> None:
    if total > 200 and sys.stderr.isatty() and (done % 50 == 0 or done == total):
        line = f"Reading file {done:,} of {total:,}" if done < total else ""
        print(f"\r{line:<40}\r", end="", file=sys.stderr, flush=True)
