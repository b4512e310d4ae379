"""What a tool does, by its name, its opening sentence and its schema. Hints are only claims."""

import re
from dataclasses import dataclass
from typing import Any, get_args

from roster_audit.evidence import quote
from roster_audit.offering import arguments, member, name_of, text_of
from roster_audit.report import Effect, Reach, ToolRow
from roster_audit.text.deobfuscate import plain
from roster_audit.text.sentences import words_of

_VERBS: dict[Effect, str] = {
    "read": """read get list search find fetch query describe show view check count inspect lookup
        look status retrieve browse diff log logs compare explain analyze analyse validate verify
        calculate compute convert resolve scrape crawl extract summarize preview snapshot
        screenshot whoami ping echo return info stat grep glob cat lint translate
        download export navigate parse research simulate sum subtract multiply divide""",
    "create": """create add insert new make mkdir register fork clone copy duplicate import
        init initialize commit upload save store schedule provision append""",
    "modify": """update edit modify write set put patch change rename move replace reset checkout
        enable disable toggle assign attach detach close reopen archive restore apply configure
        scale restart stop cancel lock unlock revert rebase mark upsert manage pause click fill
        overwrite press drag resize upgrade transition protect clear kill terminate""",
    "delete": """delete remove drop destroy purge erase wipe truncate unlink rm
        revoke uninstall prune cleanup""",
    "send": """send post publish reply forward notify tweet share push submit invite transfer pay
        broadcast refund""",
    "approve": "approve merge accept authorize grant sign reject",
    "execute": """execute exec run eval evaluate invoke spawn launch start trigger deploy install
        bash shell powershell rerun""",
}
_EFFECT_OF = {verb: effect for effect, verbs in _VERBS.items() for verb in verbs.split()}
# `run_search` only reads.
_READ_WHEN_RUN = {"search", "report", "readonly", "select"}
# To add these creates nothing.
_ARITHMETIC = {"numbers", "integers", "sum"}
_REACH_OF: dict[str, Reach] = {
    **dict.fromkeys(("url", "urls", "uri", "endpoint", "webhook", "href"), "url"),
    **dict.fromkeys(("path", "paths", "filepath", "filename", "file", "directory", "dir"), "path"),
    **dict.fromkeys(("query", "sql", "statement", "graphql", "cypher", "jql", "soql"), "query"),
}
_OPENING = re.compile(r"\s*+(?:this (?:tool|function) )?(.{0,200}?)(?:\.\s|\n|$|(?<=.{200}))", re.I)


@dataclass(frozen=True)
class Profile:
    tool: Any
    row: ToolRow
    # The words of its name, of its opening sentence, and of its unrestricted text arguments.
    named: frozenset[str]
    described: frozenset[str]
    free: frozenset[str]

    @property
    def words(self) -> frozenset[str]:
        return self.named | self.described

    @property
    def evidence(self) -> str:
        return quote(text_of(self.tool, "description"), 200) or self.row.name


def profile(tool: Any) -> Profile:
    match = _OPENING.match(plain(text_of(tool, "description")[:2000]))
    opening = match[1] if match else ""
    named, described = words_of(plain(name_of(tool)[:200])), words_of(opening)
    free = [words_of(name[:200]) for name, schema in arguments(tool) if _is_free_text(schema)]
    effects = _effects(named, anywhere=True) | _effects(described, anywhere=False)
    if "execute" in effects and (_READ_WHEN_RUN & set(named) or "read-only" in opening.lower()):
        effects = effects - {"execute"} | {"read"}
    if "post" in named and not {"search", "query"}.isdisjoint(named):
        effects = effects - {"send"} | {"read"}  # The HTTP method, in a generated name.
    if effects == {"create"} and not _ARITHMETIC.isdisjoint(described):
        effects = {"read"}
    reach = {_REACH_OF.get(end) for words in free for end in (*words[-1:], "".join(words[-2:]))}
    row = ToolRow(
        name=quote(name_of(tool), 128),
        effects=tuple(effect for effect in get_args(Effect) if effect in effects),
        takes_any=tuple(kind for kind in get_args(Reach) if kind in reach),
    )
    free_words = frozenset(word for words in free for word in words)
    return Profile(tool, row, frozenset(named), frozenset(described), free_words)


def _effects(words: list[str], *, anywhere: bool) -> set[Effect]:
    """Of the first verb, and of those joined to it. Later words are nouns, as in `get_commit`."""
    effects: set[Effect] = set()
    for place, word in enumerate(words):
        effect = _EFFECT_OF.get(word)
        if not anywhere:
            effect = (
                effect
                or _EFFECT_OF.get(word.removesuffix("s"))
                or _EFFECT_OF.get(word[:-2] * word.endswith("es"))
            )
        joined = place > 0 and words[place - 1] in ("and", "or", "then")
        if joined and not anywhere:
            # "Lists commits and pushes" has one verb; "reads a file and deletes it" has two.
            joined = place == 2 or words[place + 1 : place + 2] in (
                ["it"],
                ["them"],
                ["the"],
                ["a"],
                ["all"],
            )
        leads = not effects and (anywhere or place == 0 or words[place - 1].endswith("ly"))
        if effect and (leads or joined):
            effects.add(effect)
    return effects


def _is_free_text(schema: dict[str, Any]) -> bool:
    schema = member(schema, "items") or schema
    is_text = schema.get("type") not in ("integer", "number", "boolean", "object")
    restricted = "enum" in schema or "const" in schema
    return is_text and not restricted and text_of(schema, "pattern").strip("^$") in ("", ".*", ".+")
