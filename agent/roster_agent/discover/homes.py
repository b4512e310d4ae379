"""Whose homes there are to scan."""

import os
import sys
from dataclasses import replace

from roster_agent.host.home import Home
from roster_cli.errors import CommandError
from roster_inventory.records.fields import Platform
from roster_inventory.records.install import Gap

_PLATFORMS: dict[str, Platform] = {"darwin": "macos", "win32": "windows"}
PLATFORM: Platform = _PLATFORMS.get(sys.platform, "linux")
_NO_LOGIN = ("nologin", "false", "sync", "halt", "shutdown")


def own_home(platform: Platform | None = None) -> Home:
    path = os.path.abspath(os.path.expanduser("~"))
    uid = None if sys.platform == "win32" else os.geteuid()
    return Home(
        path=path,
        user=_user_name(uid, path),
        uid=uid,
        sid=_own_sid(),
        platform=platform or PLATFORM,
        environ=dict(os.environ),
    )


def given_home(path: str, platform: Platform | None = None) -> Home:
    """A folder that stands for a home. It is read with no more than its owner's rights."""
    path = os.path.abspath(os.path.expanduser(path))
    if not os.path.isdir(path):
        raise CommandError(f"{path} is not a folder; give --home a user's home folder.")
    uid = None if sys.platform == "win32" else os.stat(path).st_uid
    user = _user_name(uid, path)
    profiles = all_homes()[0] if sys.platform == "win32" else []
    sid = next((each.sid for each in profiles if each.path.lower() == path.lower()), None)
    return Home(
        path=path, user=user, uid=uid, sid=sid, platform=platform or PLATFORM, confined=True
    )


def machine_home() -> Home:
    """Stands for all users in what an admin set up for them. It has no folder."""
    uid = None if sys.platform == "win32" else 0
    path = os.path.abspath("/nonexistent")
    return Home(path=path, user="all users", uid=uid, platform=PLATFORM)


def visible_homes(platform: Platform | None = None) -> tuple[list[Home], list[Gap]]:
    """The caller's home and, if they have the rights, everyone else's."""
    own = own_home(platform)
    homes, gaps = all_homes() if sees_every_user() else ([], [])
    others = []
    for home in homes:
        if os.path.realpath(home.path) == os.path.realpath(own.path):
            # Under sudo, HOME may still be the user's.
            own = replace(own, user=home.user, uid=home.uid, sid=home.sid)
        else:
            others.append(replace(home, platform=own.platform))
    return [own, *others], gaps


def all_homes() -> tuple[list[Home], list[Gap]]:
    """Every user's home, and the places that hold users whom this agent cannot see."""
    if sys.platform == "win32":
        from roster_agent.discover.registry import profiles

        return profiles()
    import pwd

    accounts = [
        (account.pw_name, account.pw_uid, account.pw_dir)
        for account in pwd.getpwall()
        if os.path.basename(account.pw_shell) not in _NO_LOGIN
    ]
    return homes_of(accounts, "/Users" if PLATFORM == "macos" else "/home")


def homes_of(accounts: list[tuple[str, int, str]], parent: str) -> tuple[list[Home], list[Gap]]:
    """The accounts' homes, and the other folders in `parent`: directory users go unlisted."""
    homes: dict[str, Home] = {}
    gaps: list[Gap] = []
    folders = sorted(os.listdir(parent)) if os.path.isdir(parent) else []
    unlisted = [(None, None, f"{parent}/{name}") for name in folders if name != "lost+found"]
    for name, uid, path in [*accounts, *unlisted]:
        try:
            owner = os.stat(path).st_uid
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            gaps.append(Gap(path=path, reason=f"this home cannot be reached: {error.strerror}"))
            continue
        real = os.path.realpath(path)
        # Service accounts borrow folders such as /bin, and /Users/Shared is nobody's.
        borrowed = owner == 0 and uid != 0 and (uid is None or not path.startswith(f"{parent}/"))
        if real not in homes and real != "/" and os.path.isdir(path) and not borrowed:
            uid = owner if uid is None else uid
            user = name or _user_name(uid, path)
            homes[real] = Home(path=path, user=user, uid=uid, platform=PLATFORM)
    return list(homes.values()), gaps


def sees_every_user() -> bool:
    """Whether this process is root, an elevated administrator or SYSTEM."""
    if sys.platform == "win32":
        import ctypes

        return bool(ctypes.windll.shell32.IsUserAnAdmin())
    return os.geteuid() == 0


def _own_sid() -> str | None:
    if sys.platform == "win32":
        from roster_agent.host.accounts_windows import process_sid

        return process_sid(os.getpid())
    return None


def _user_name(uid: int | None, home: str) -> str:
    if sys.platform != "win32" and uid is not None:
        import pwd

        try:
            return pwd.getpwuid(uid).pw_name
        except KeyError:
            pass
    return os.path.basename(home)
