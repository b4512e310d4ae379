"""What the Windows registry says of users, their WSL distributions and client policies."""

import ntpath
import os
import re
import sys
from contextlib import suppress

from roster_agent.host.home import Home
from roster_inventory.coverage import WSL
from roster_inventory.records.install import Gap

_PROFILES = r"SOFTWARE\Microsoft\Windows NT\CurrentVersion\ProfileList"
_DISTRIBUTIONS = r"Software\Microsoft\Windows\CurrentVersion\Lxss"
# Local or domain accounts, and Entra ID accounts.
_PEOPLE = ("S-1-5-21-", "S-1-12-1-")
# These hold a container engine, and no user's clients.
_ENGINES = ("docker-desktop", "rancher-desktop", "podman-")
_MACHINE_VARIABLES = r"SYSTEM\CurrentControlSet\Control\Session Manager\Environment"
_MAX_VARIABLE, _MAX_FOLDERS = 32_767, 256


def profiles() -> tuple[list[Home], list[Gap]]:
    homes, gaps = [], []
    for sid in _read("HKEY_LOCAL_MACHINE", _PROFILES)[0]:
        profile = _read("HKEY_LOCAL_MACHINE", rf"{_PROFILES}\{sid}")[1]
        path = os.path.expandvars(str(profile.get("ProfileImagePath", "")))
        if sid.startswith(_PEOPLE) and os.path.isdir(path):
            user = os.path.basename(path)
            homes.append(Home(path=path, user=user, uid=None, sid=sid, platform="windows"))
            # A user's hive is loaded only while they are signed in.
            key = rf"{sid}\{_DISTRIBUTIONS}"
            for guid in _read("HKEY_USERS", key)[0]:
                values = _read("HKEY_USERS", rf"{key}\{guid}")[1]
                if not str(values.get("DistributionName")).startswith(_ENGINES):
                    folder = str(values.get("BasePath")).removeprefix("\\\\?\\")
                    gaps.append(Gap(path=folder, reason=WSL))
    return homes, gaps


def search_path(home: Home) -> tuple[list[str], list[str] | None]:
    """The machine's PATH, and the user's. That is None while they are signed out."""
    machine = _read("HKEY_LOCAL_MACHINE", _MACHINE_VARIABLES)[1]
    user = _read("HKEY_USERS", rf"{home.sid}\Environment")[1] if home.sid else {}
    profile = {
        "USERPROFILE": home.path,
        "APPDATA": ntpath.join(home.path, "AppData", "Roaming"),
        "LOCALAPPDATA": ntpath.join(home.path, "AppData", "Local"),
    }
    sources = (os.environ, machine, user, profile)
    known = {name.upper(): str(value) for each in sources for name, value in each.items()}
    return _folders(machine, known), _folders(user, known) if user else None


def _folders(variables: dict[str, object], known: dict[str, str]) -> list[str]:
    text = next((str(value) for name, value in variables.items() if name.upper() == "PATH"), "")
    # Twice, for a variable such as PNPM_HOME that is itself written with one.
    for _ in range(2):
        pieces = re.split(r"%([^%;]+)%", text[:_MAX_VARIABLE], maxsplit=_MAX_FOLDERS)
        pieces[1::2] = [known.get(name.upper(), f"%{name}%")[:1024] for name in pieces[1::2]]
        text = "".join(pieces)
    return [part.strip('" ') for part in text.split(";") if part][:_MAX_FOLDERS]


def signed_in(key: str) -> list[dict[str, object]]:
    """The values of this key, for each person who has it and is signed in."""
    sids = (sid for sid in _read("HKEY_LOCAL_MACHINE", _PROFILES)[0] if sid.startswith(_PEOPLE))
    return list(filter(None, (_read("HKEY_USERS", rf"{sid}\{key}")[1] for sid in sids)))


def policy(key: str) -> dict[str, object]:
    return _read("HKEY_LOCAL_MACHINE", key)[1]


def _read(hive: str, key: str) -> tuple[list[str], dict[str, object]]:
    """A key's subkeys and values; none if it is absent."""
    if sys.platform == "win32":
        import winreg

        access = winreg.KEY_READ | winreg.KEY_WOW64_64KEY
        with suppress(OSError), winreg.OpenKey(getattr(winreg, hive), key, 0, access) as handle:
            keys, values, _ = winreg.QueryInfoKey(handle)
            names = [winreg.EnumKey(handle, index) for index in range(keys)]
            return names, dict(winreg.EnumValue(handle, index)[:2] for index in range(values))
    return [], {}
