"""Poisoned text in a server's own files: in its tools, and in descriptions tied to no tool."""

from collections.abc import Iterator

from roster_audit.code.loading import Files
from roster_audit.code.results import digest_of
from roster_audit.code.tools.listing import tools_of
from roster_audit.offering import strings
from roster_audit.text.poisoning import verdict_on
from roster_audit.text.scoring import CERTAIN, SUSPECT


def poisoned(files: Files, loaded: set[str]) -> Iterator[tuple[str, str, int, str]]:
    """Each one's file, role, line and digest. A tool may speak freely of its siblings."""
    # Finding tools is costly in a large bundle, and one for a browser is never loaded.
    tools = tools_of({path: files[path] for path in sorted(loaded)}, loaded)
    siblings = frozenset(tool.name.lower() for tool in tools)
    items = [(tool.file, tool.line, tool.definition) for tool in tools]
    judged = {_bare(text) for tool in tools for _, text in strings(tool.definition)}
    for path in sorted(files, key=lambda path: (path not in loaded, path)):
        for text, line in files[path].get("texts", ()):
            if _bare(text) not in judged:
                judged.add(_bare(text))
                items.append((path, line, {"description": text}))
    for path, line, item in items:
        if (verdict := verdict_on(item, siblings)).score >= SUSPECT:
            first = verdict.cues[0]
            role = "poisoned" if verdict.score >= CERTAIN and first.weight > 2 else "suspect"
            # By the telling sentence alone, so that rewording the rest is no gain.
            yield path, role, line, digest_of(_bare(first.text).encode(errors="replace"))


def _bare(text: str) -> str:
    return " ".join(text.split())
