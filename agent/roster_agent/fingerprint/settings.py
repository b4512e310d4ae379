"""Files that hold secrets and also decide what runs, such as the one behind `--env-file`.

They differ from person to person, so they count with the dependencies, which compare only with the
same install's past. Their digests are keyed, and leave credentials out so that those can rotate.
"""

import hashlib
import hmac
import os
import re

from roster_agent.fingerprint.reading.disk import MAX_TEXT_BYTES, Disk
from roster_agent.fingerprint.reading.trees import EDITED
from roster_agent.fingerprint.start import Part
from roster_inventory.digests.selection import is_secret
from roster_inventory.redaction.credentials import is_credential, replace_shaped
from roster_inventory.redaction.patterns import lazy

# A value that could run or expand something is never taken for a credential.
_PAIR = lazy(
    r"""(?<![\w.-])([\w.-]{1,100}+)(["']?[ \t]{0,9}[:=][ \t]{0,9})"""
    r"""('[^'\n]*+'|"[^"\n$`\\]*+"|[\w+/=.:@~%^*!-]{1,1000}+(?=[ \t]*\r?$))""",
    re.MULTILINE,
)
_URL_PASSWORD = lazy(r"(://[^\s/:@]{0,100}:)[\w+=.~%^*!-]{1,200}(?=@)")
_NO_CODE = lazy(r"^[ \t]*+(?:#[^(\n]*+)?(?:\n|\Z)", re.MULTILINE)
_SETTINGS = (".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf")


def holds_secrets(disk: Disk, path: str) -> bool:
    def read() -> bool:
        text = disk.text(path)
        return _without_credentials(text) != text

    if is_secret(path) or not path.endswith(_SETTINGS):
        return is_secret(path)
    return disk.cache.remember(f"secrets:{path}", disk.stats(path), read)


def setting(disk: Disk, path: str, *, personal: bool = False) -> Part:
    """A `personal` file, such as a shell's profile, changes as a matter of course."""

    def read() -> str:
        text = _NO_CODE.sub("", disk.text(path).replace("\r\n", "\n"))
        digest = hmac.new(disk.key, _without_credentials(text).strip().encode(), hashlib.sha256)
        if any(status.st_size > MAX_TEXT_BYTES for status in stats.values()):
            digest.update(disk.hash(path).encode())
        return digest.hexdigest()[:32]

    disk.watch.add(path)
    stats, keyed = disk.stats(path), hmac.digest(disk.key, b"settings", "sha256").hex()[:8]
    digest = disk.cache.remember(f"setting:{keyed}:{path}", stats, read)
    version = digest[:8] if personal else ""
    if os.path.basename(path) == "activate":
        # Another tool, or another release of one, writes another script.
        made = os.path.join(os.path.dirname(os.path.dirname(path)), "pyvenv.cfg")
        version = hashlib.sha256(disk.text(made).encode()).hexdigest()[:8]
    return Part(version, digest, "", EDITED)


def _without_credentials(text: str) -> str:
    def masked(pair: re.Match[str]) -> str:
        return pair[1] + pair[2] if is_credential(pair[1], pair[3].strip("\"'")) else pair[0]

    return replace_shaped(_URL_PASSWORD.sub(r"\1", _PAIR.sub(masked, text)), "")
