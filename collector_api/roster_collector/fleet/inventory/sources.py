"""A release's files, kept to draw a diff from: every file's digest, and the text of most."""

import hashlib
import io
import json
import re
import zipfile
from collections.abc import Mapping

MAX_FILE_BYTES = 8 * 2**20
MAX_BYTES = 32 * 2**20
_INDEX = "index"
# Nobody reads these in a review, so they give way first.
_LAST = (".map", ".d.ts", ".md", ".txt", "/RECORD")


def comparable(path: str) -> str:
    """A wheel's metadata folder is named after its version, which would make it all look new."""
    return re.sub(r"^([^/-]+)-[^/]+\.(dist-info|data)/", r"\1.\2/", path)


def pack(files: Mapping[str, bytes]) -> bytes:
    packed, index, kept, room = io.BytesIO(), {}, set(), MAX_BYTES
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(files, key=lambda path: (path.endswith(_LAST), len(files[path]))):
            content = files[path]
            digest = index[comparable(path)] = hashlib.sha256(content).hexdigest()
            is_text = b"\0" not in content[:8000]
            if is_text and digest not in kept and len(content) <= min(room, MAX_FILE_BYTES):
                archive.writestr(digest, content)
                kept.add(digest)
                room -= len(content)
        archive.writestr(_INDEX, json.dumps(index))
    return packed.getvalue()


class Sources:
    def __init__(self, packed: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(packed))
        self.digests: dict[str, str] = json.loads(self._archive.read(_INDEX))

    def text(self, path: str) -> str | None:
        """Empty for a file that the release lacks. None for one that is binary or too large."""
        if path not in self.digests:
            return ""
        try:
            return self._archive.read(self.digests[path]).decode(errors="replace")
        except KeyError:
            return None
