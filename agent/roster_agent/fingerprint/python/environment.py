"""What one Python interpreter can import."""

import io
import os
import re
from collections.abc import Collection
from functools import cached_property
from itertools import chain

from roster_agent.fingerprint.local.imports import module_name
from roster_agent.fingerprint.reading.disk import Disk, NoCodeError, table, word


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


class Distribution:
    def __init__(self, disk: Disk, site: str, info: str) -> None:
        """`info` is the name of its `.dist-info` folder."""
        self.disk, self.site, self.info = disk, site, info

    @property
    def name(self) -> str:
        return canonical(self.info.partition("-")[0])

    @property
    def version(self) -> str:
        return self.info.removesuffix(".dist-info").partition("-")[2]

    def file(self, name: str) -> str:
        return os.path.join(self.site, self.info, name)

    def record(self) -> dict[str, str]:
        """Each path that the installer wrote, with its hash as RECORD spells it."""
        import csv

        try:
            rows = list(csv.reader(io.StringIO(self.disk.text(self.file("RECORD")))))
        except csv.Error:
            raise NoCodeError(self.file("RECORD"), "it is not a valid RECORD") from None
        return {row[0].replace("\\", "/"): "".join(row[1:2]) for row in rows if row and row[0]}

    @cached_property
    def tops(self) -> Collection[str]:
        """The files and folders that it puts directly in site-packages."""

        def read() -> list[str]:
            named = {path.partition("/")[0] for path in self.record()}
            return sorted(named - {"", ".", "..", "__pycache__", self.info})

        stats = self.disk.stats(self.file("RECORD"))
        listed = self.disk.cache.remember(f"tops:{self.file('')}", stats, read) if stats else []
        # A RECORD that is missing or emptied must not hide the package.
        return dict.fromkeys(
            listed
            or [n for n in self.disk.names(self.site) if canonical(module_name(n)) == self.name]
        )

    @cached_property
    def commands(self) -> dict[str, str]:
        """Each console script's `module:function`."""
        sections = re.split(
            r"^\[(\w+)\]", self.disk.text(self.file("entry_points.txt")), flags=re.M
        )
        return {
            name.strip(): target.partition("[")[0].strip()
            for title, body in zip(sections[1::2], sections[2::2], strict=True)
            if title in ("console_scripts", "gui_scripts")
            for name, equals, target in (line.partition("=") for line in body.splitlines())
            if equals
        }

    @cached_property
    def origin(self) -> dict[str, object]:
        """Set for what came from a repository, URL or folder. Its URL can hold a password."""
        return self.disk.json(self.file("direct_url.json"))

    @property
    def commit(self) -> str | None:
        return word(table(self.origin.get("vcs_info")).get("commit_id"))

    @property
    def release(self) -> str:
        """A branch moves under one version, so its commit is part of the name."""
        return f"{self.version}+{self.commit[:12]}" if self.commit else self.version

    def requirements(self) -> list[str]:
        metadata = self.disk.text(self.file("METADATA")).partition("\n\n")[0]
        return [
            canonical(name) for name in re.findall(r"^Requires-Dist: *([\w.-]+)", metadata, re.M)
        ]


class Environment:
    """A virtual environment at `root`, or with no root, an interpreter's shared folders."""

    def __init__(self, disk: Disk, root: str | None, sites: list[str]) -> None:
        self.disk, self.root = disk, root
        self.sites = list(dict.fromkeys(disk.real(site) for site in sites if disk.is_folder(site)))
        self.distributions: dict[str, Distribution] = {}
        for site in self.sites:
            for name in disk.names(site):
                # pip renames what it is removing to `~ame`.
                if name.endswith(".dist-info") and not name.startswith("~"):
                    each = Distribution(disk, site, name)
                    self.distributions.setdefault(each.name, each)

    @cached_property
    def scripts(self) -> str | None:
        folders = (
            [os.path.join(self.root, name) for name in ("bin", "Scripts")] if self.root else []
        )
        return next(filter(self.disk.is_folder, folders), None)

    @property
    def python(self) -> str | None:
        names = ("python", "python.exe") if self.scripts else ()
        return next(
            filter(self.disk.is_file, (os.path.join(self.scripts or "", n) for n in names)), None
        )

    @cached_property
    def settings(self) -> dict[str, str]:
        text = self.disk.text(os.path.join(self.root, "pyvenv.cfg")) if self.root else ""
        pairs = (line.partition("=") for line in text.splitlines())
        return {name.strip().lower(): value.strip() for name, _, value in pairs}

    @cached_property
    def owners(self) -> dict[str, list[Distribution]]:
        """By path, who installed each thing in site-packages. A namespace package has several."""
        owners: dict[str, list[Distribution]] = {}
        for each in self.distributions.values():
            for top in each.tops:
                owners.setdefault(os.path.join(each.site, top), []).append(each)
        return owners

    def offering(self, command: str) -> Distribution | None:
        likely = sorted(self.distributions.values(), key=lambda d: d.name != canonical(command))
        listed = (d for d in likely if any(p.endswith(f"/bin/{command}") for p in d.record()))
        declared = (d for d in likely if command in d.commands)
        return next(chain(declared, listed), self.distributions.get(canonical(command)))

    def providing(self, module: str) -> Distribution | None:
        top, path = module.partition(".")[0], module.replace(".", "/")
        for place, owners in self.owners.items():
            if module_name(os.path.basename(place)) == top:
                inside = (d for d in owners if any(p.startswith(path) for p in d.record()))
                return owners[0] if len(owners) == 1 else next(inside, owners[0])
        return None

    def editable_roots(self) -> list[str]:
        """The folders that editable installs add to the import path."""
        lines = [
            line.strip()
            for site in self.sites
            for path in self.disk.children(site)
            if path.endswith(".pth") and not path.endswith("pipx_shared.pth")
            for line in self.disk.text(path).splitlines()
        ]
        return [line for line in lines if os.path.isabs(line) and self.disk.is_folder(line)]


def virtual(disk: Disk, root: str) -> Environment | None:
    return laid_out(disk, root) if disk.is_file(os.path.join(root, "pyvenv.cfg")) else None


def laid_out(disk: Disk, root: str) -> Environment:
    """The environment in a folder that is known to be one, so losing `pyvenv.cfg` hides nothing."""
    libraries = [*disk.children(os.path.join(root, "lib"), "py"), os.path.join(root, "Lib")]
    sites = [os.path.join(library, "site-packages") for library in libraries]
    return disk.once(("venv", disk.real(root)), lambda: Environment(disk, disk.real(root), sites))


def environment_of(disk: Disk, python: str) -> Environment:
    """`python` is the path before links, since the link leads out of a virtual environment."""
    if found := virtual(disk, os.path.dirname(os.path.dirname(python))):
        return found
    folder, name = os.path.split(disk.real(python))
    prefix = os.path.dirname(folder)
    versioned = re.fullmatch(r"python3\.\d+", name)
    start = name if versioned else "python3"
    libraries = [
        *disk.children(disk.in_home(".local/lib"), start),
        *(
            f"{each}/lib/python"
            for each in disk.children(disk.in_home("Library/Python"), start[6:])
        ),
        *disk.children(disk.in_home("AppData/Roaming/Python")),
        *disk.children(os.path.join(prefix, "local", "lib"), start),
        *disk.children(os.path.join(prefix, "lib"), start),
        *(os.path.join(prefix, "lib", "python3"), os.path.join(folder, "Lib")),
        # A virtual environment that has lost its `pyvenv.cfg`.
        *disk.children(os.path.join(os.path.dirname(os.path.dirname(python)), "lib"), start),
    ]
    sites = [
        os.path.join(each, n) for each in libraries for n in ("site-packages", "dist-packages")
    ]
    return disk.once(("python", python), lambda: Environment(disk, None, sites))
