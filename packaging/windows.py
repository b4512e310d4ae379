"""The MSI. wixl writes most of it, and SQL adds the rows that wixl has no element for."""

import hashlib
import io
import zipfile
from pathlib import Path

from conda import locked
from payload import Build, place, stage
from programs import run
from roster_agent.host.settings.sources import POLICY_KEY

TOOLS = ("msibuild", "wixl")
# Windows knows every version as one product by this. It must never change.
UPGRADE_CODE = "5F0B7C52-9E3D-4A61-B7C8-2D41A6E09F37"
# Each is also a property, in capitals.
SETTINGS = ("collector", "token", "email", "ca_file", "proxy", "enforce")

_PERMANENT_64_BIT_REGISTRY = 16 | 256 | 4
# A program run from a folder, as SYSTEM, in the install's script.
_DEFERRED_PROGRAM = 34 | 1024 | 2048
_MAY_FAIL = 64
_UP_TO_AND_INCLUDING = 512
_RESTART = "reset= 86400 actions= restart/30000/restart/30000/restart/300000"
_SETUP = r'"[AgentFolder]python\python.exe" -IB "[AgentFolder]setup\{}"'
# Any user may start a repair, which runs as SYSTEM and takes their properties. It must neither
# write settings, theirs or blank ones, nor open a console on their desktop.
_NOT_A_REPAIR = "NOT Installed"
_REMOVAL = 'REMOVE="ALL" AND NOT UPGRADINGPRODUCTCODE'
_UNENFORCE = r'"[AgentFolder]python\python.exe" -IB -m roster_agent unenforce'
_PURGE = 'REMOVE="ALL" AND PURGE="1" AND NOT UPGRADINGPRODUCTCODE'


def build_packages(build: Build) -> list[Path]:
    root = build.scratch / "root"
    stage(build, root)
    for script in ("stop.py", "purge.py"):
        place(f"windows/{script}", root / "setup" / script)
    (root / "bin").mkdir()
    (root / "bin/mcp-roster.exe").write_bytes(_launcher(build))
    source = place(
        "windows/mcp-roster.wxs.j2",
        build.scratch / "mcp-roster.wxs",
        version=build.version,
        upgrade_code=UPGRADE_CODE,
        root=root,
        files=[path for path in sorted(root.rglob("*")) if path.is_file()],
        id=lambda path: _identifier(path.relative_to(root).as_posix()),
        settings=SETTINGS,
        policy_key=POLICY_KEY,
    )
    msi = build.scratch / "mcp-roster.msi"
    run("wixl", "--arch", "x64", "--output", msi, source.name, cwd=build.scratch)
    run("msibuild", msi, *(word for sql in _additions(build.version) for word in ("-q", sql)))
    build.output(".msi").write_bytes(msi.read_bytes())
    return [build.output(".msi")]


def _identifier(relative: str) -> str:
    return "_" + hashlib.sha256(relative.encode()).hexdigest()[:24]


def _launcher(build: Build) -> bytes:
    """The same kind of program that pip makes for a console script. Clients cannot start a .cmd."""
    stub = locked(build.target)["pip"].folder / "site-packages/pip/_vendor/distlib/t64.exe"
    script = io.BytesIO()
    with zipfile.ZipFile(script, "w") as archive:
        code = "from roster_agent.__main__ import main\nraise SystemExit(main())\n"
        archive.writestr(zipfile.ZipInfo("__main__.py"), code)
    return stub.read_bytes() + b"#!<launcher_dir>\\..\\python\\python.exe -IB\n" + script.getvalue()


def _additions(version: str) -> list[str]:
    secure = ";".join(["WIX_UPGRADE_DETECTED", "WIX_DOWNGRADE_DETECTED", "PURGE", *SETTINGS])
    return [
        # A setting that is not passed is not written, and none is removed: so neither an upgrade
        # nor a bare install undoes an earlier value or a policy.
        *(
            f"UPDATE Component SET Condition='{name.upper()}', "  # noqa: S608 - our own constants
            f"Attributes={_PERMANENT_64_BIT_REGISTRY} WHERE Component='setting_{name}'"
            for name in SETTINGS
        ),
        f"UPDATE InstallExecuteSequence SET Condition='{_NOT_A_REPAIR}' "  # noqa: S608
        "WHERE Action='WriteRegistryValues'",
        f"UPDATE Property SET Value='{secure.upper()}' "  # noqa: S608
        "WHERE Property='SecureCustomProperties'",
        # A rebuild or a signed copy of the installed version replaces it too.
        "DELETE FROM Upgrade WHERE ActionProperty='WIX_UPGRADE_DETECTED'",
        _insert(
            "Upgrade",
            UpgradeCode=f"{{{UPGRADE_CODE}}}",
            VersionMax=version,
            Attributes=_UP_TO_AND_INCLUDING,
            ActionProperty="WIX_UPGRADE_DETECTED",
        ),
        "CREATE TABLE Environment (Environment CHAR(72) NOT NULL, Name CHAR(255) NOT NULL, "
        "Value CHAR(255), Component_ CHAR(72) NOT NULL PRIMARY KEY Environment)",
        _insert(
            "Environment",
            Environment="Path",
            Name="=-*Path",
            Value="[~];[AgentFolder]bin",
            Component_=_identifier("bin/mcp-roster.exe"),
        ),
        _insert("InstallExecuteSequence", Action="RemoveEnvironmentStrings", Sequence=3300),
        _insert("InstallExecuteSequence", Action="WriteEnvironmentStrings", Sequence=5200),
        *_program(
            "RestartOnFailure",
            f'"[System64Folder]sc.exe" failure mcp-roster {_RESTART}',
            when=_NOT_A_REPAIR,
            sequence=5850,
        ),
        *_program("Stop", _SETUP.format("stop.py"), when='REMOVE="ALL"', sequence=1850),
        *_program("Unenforce", _UNENFORCE, when=_REMOVAL, sequence=1860),
        *_program("Purge", _SETUP.format("purge.py"), when=_PURGE, sequence=2100),
    ]


def _program(name: str, command: str, *, when: str, sequence: int) -> list[str]:
    kind = _DEFERRED_PROGRAM | _MAY_FAIL
    return [
        _insert("CustomAction", Action=name, Type=kind, Source="System64Folder", Target=command),
        _insert("InstallExecuteSequence", Action=name, Condition=when, Sequence=sequence),
    ]


def _insert(table: str, **row: str | int) -> str:
    columns = ", ".join(f"`{column}`" for column in row)
    values = ", ".join(
        f"'{value}'" if isinstance(value, str) else str(value) for value in row.values()
    )
    return f"INSERT INTO `{table}` ({columns}) VALUES ({values})"  # noqa: S608
