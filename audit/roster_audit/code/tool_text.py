"""Poisoned text among the descriptions and docstrings of a server's own files."""

from collections.abc import Iterator

from roster_audit.code.loading import Files
from roster_audit.code.results import digest_of
from roster_audit.text.poisoning import verdict_on
from roster_audit.text.scoring import CERTAIN, SUSPECT

# In characters, for a package. This runs outside the capped child.
MAX_JUDGED = 2_000_000


def poisoned(files: Files, loaded: set[str]) -> Iterator[tuple[str, str, str, str, int, str]]:
    """Each one's file, kind, role, value, line and digest. A tool may speak freely of its siblings.

    Text need not be tied to its tool, which costs far more and fails on odd ways to declare one.
    """
    siblings = frozenset(name for result in files.values() for name in result.get("names", ()))
    places: dict[str, tuple[str, int]] = {}
    for path in sorted(files, key=lambda path: (path not in loaded, path)):
        for text, line in files[path].get("texts", ()):
            places.setdefault(text, (path, line))
    room = MAX_JUDGED
    for at, (text, (path, line)) in enumerate(places.items()):
        if (room := room - len(text) - 100) < 0:
            rest = "".join([*places][at:]).encode(errors="replace")
            yield path, "unreadable", "gap", "much-text", 0, digest_of(rest)
            return
        if (verdict := verdict_on({"description": text}, siblings)).score >= SUSPECT:
            first = verdict.cues[0]
            role = "poisoned" if verdict.score >= CERTAIN and first.weight > 2 else "suspect"
            # By the telling sentence alone, so that rewording the rest is no gain.
            sentence = " ".join(first.text.split())
            yield path, "tool", role, "text", line, digest_of(sentence.encode(errors="replace"))
