"""Poisoned text among the descriptions and docstrings of a server's own files."""

from collections.abc import Iterator

from roster_audit.code.loading import Files
from roster_audit.code.results import digest_of
from roster_audit.text.poisoning import verdict_on
from roster_audit.text.scoring import CERTAIN, SUSPECT


def poisoned(files: Files, loaded: set[str]) -> Iterator[tuple[str, str, int, str]]:
    """Each one's file, role, line and digest. A tool may speak freely of its siblings.

    Text need not be tied to its tool, which costs far more and fails on odd ways to declare one.
    """
    siblings = frozenset(name for result in files.values() for name in result.get("names", ()))
    places: dict[str, tuple[str, int]] = {}
    for path in sorted(files, key=lambda path: (path not in loaded, path)):
        for text, line in files[path].get("texts", ()):
            places.setdefault(text, (path, line))
    for text, (path, line) in places.items():
        if (verdict := verdict_on({"description": text}, siblings)).score >= SUSPECT:
            first = verdict.cues[0]
            role = "poisoned" if verdict.score >= CERTAIN and first.weight > 2 else "suspect"
            # By the telling sentence alone, so that rewording the rest is no gain.
            sentence = " ".join(first.text.split())
            yield path, role, line, digest_of(sentence.encode(errors="replace"))
