"""What the Windows registry says of users, their WSL distributions and client policies."""

import os
import sys
from contextlib import suppress

from roster_agent.host.home import WSL, Home
from roster_inventory.records.install import Gap

_PROFILES = r"SOFTWARE\Microsoft\Windows NT\CurrentVersion\ProfileList"
_DISTRIBUTIONS = r"Software\Microsoft\Windows\CurrentVersion\Lxss"
# Local or domain accounts, and Entra ID accounts.
_PEOPLE = ("S-1-5-21-", "S-1-12-1-")


def profiles() -> tuple[list[Home], list[Gap]]:
    homes, gaps = [], []
    for sid in _read("HKEY_LOCAL_MACHINE", _PROFILES)[0]:
        profile = _read("HKEY_LOCAL_MACHINE", rf"{_PROFILES}\{sid}")[1]
        path = os.path.expandvars(str(profile.get("ProfileImagePath", "")))
        if sid.startswith(_PEOPLE) and os.path.isdir(path):
            user = os.path.basename(path)
            homes.append(Home(path=path, user=user, uid=None, platform="windows"))
            # A user's hive is loaded only while they are signed in.
            key = rf"{sid}\{_DISTRIBUTIONS}"
            for guid in _read("HKEY_USERS", key)[0]:
                folder = _read("HKEY_USERS", rf"{key}\{guid}")[1].get("BasePath")
                gaps.append(Gap(path=str(folder).removeprefix("\\\\?\\"), reason=WSL))
    return homes, gaps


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
