"""Who owns the state folder, on Linux and macOS."""

import os
import pwd
import stat
import sys
from contextlib import suppress

from roster_cli.errors import CommandError

assert sys.platform != "win32"  # noqa: S101 - tells mypy to skip the rest there

SERVICE_ACCOUNT = "mcp-roster"
_PARENT = "/Library/Application Support" if sys.platform == "darwin" else "/var/lib"
SYSTEM_FOLDER = f"{_PARENT}/mcp-roster"

_CAP_DAC_READ_SEARCH, _CAPABILITY_VERSION_3 = 2, 0x20080522
_PR_SET_KEEPCAPS, _PR_CAP_AMBIENT, _PR_CAP_AMBIENT_RAISE = 8, 47, 2


def has_service_rights() -> bool:
    account = None if os.geteuid() == 0 else _service_account()
    return os.geteuid() == (account.pw_uid if account else 0)


def service_account_owning(path: str) -> pwd.struct_passwd | None:
    """The service's account, if we are root and the folder is that account's."""
    if os.geteuid() != 0 or not os.path.lexists(path) or (owner := os.lstat(path).st_uid) == 0:
        return None
    account = _service_account()
    return account if account and account.pw_uid == owner else None


def become(account: pwd.struct_passwd) -> None:
    os.setgroups([])
    os.setgid(account.pw_gid)
    if sys.platform == "linux":
        _set_uid_but_keep_reading(account.pw_uid)
    else:
        os.setuid(account.pw_uid)


def _set_uid_but_keep_reading(uid: int) -> None:
    """As the unit does. Else a private settings file, token or home would seem unreadable."""
    import ctypes

    libc = ctypes.CDLL(None)

    def prctl(*words: int) -> None:
        libc.prctl(*map(ctypes.c_ulong, (*words, 0, 0, 0)))

    def keep_only(mask: int) -> bool:
        header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0)
        return not libc.capset(header, (ctypes.c_uint32 * 6)(mask, mask, mask))

    prctl(_PR_SET_KEEPCAPS, 1)
    os.setuid(uid)
    # In a container, root itself may lack it.
    if not (keep_only(1 << _CAP_DAC_READ_SEARCH) or keep_only(0)):
        raise CommandError(f"Root's rights cannot be given up here; run this as {SERVICE_ACCOUNT}.")
    prctl(_PR_CAP_AMBIENT, _PR_CAP_AMBIENT_RAISE, _CAP_DAC_READ_SEARCH)


def claim(path: str, *, public: bool) -> None:
    """Make the folder, or refuse one in which another account could have planted a key."""
    mode = 0o755 if public else 0o700
    with suppress(FileExistsError):
        os.mkdir(path, mode)
    found = os.stat(path)
    if not stat.S_ISDIR(found.st_mode):
        raise _refusal(path, "is not a folder")
    if found.st_uid != os.geteuid() or os.lstat(path).st_uid not in (0, os.geteuid()):
        raise _refusal(path, "was made by another account")
    if found.st_mode & stat.S_IWOTH:
        raise _refusal(path, "can be written by every user")
    if stat.S_IMODE(found.st_mode) != mode:
        owners = {os.lstat(os.path.join(path, name)).st_uid for name in os.listdir(path)}
        if owners - {0, os.geteuid()}:
            raise _refusal(path, "holds another account's files")
        os.chmod(path, mode)


def _refusal(path: str, cause: str) -> CommandError:
    return CommandError(
        f"The state folder {path} {cause}; move it away, or set MCP_ROSTER_STATE_DIR to a new one."
    )


def _service_account() -> pwd.struct_passwd | None:
    try:
        return pwd.getpwnam(SERVICE_ACCOUNT)
    except KeyError:
        return None
