"""What source text does with the paths that it spells out: runs, reads or writes them.

This runs in the privileged agent, so it is patterns with bounded reach, and no parser. A path is
followed from its literal, through the names that it is assigned to, to the call that takes it.
"""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice

from roster_inventory.redaction.patterns import lazy

RUN, READ, WRITE, NAMED = "run", "read", "write", "named"
_REACH = 300
_MAX_NAMES = 8
_MAX_PLACES = 40
_MAX_PATHS = 2000

_ROLES = (
    (RUN, lazy(r"require|import|fork|Worker|run_path|\w*(?:FileLoader|_file_location)|dlopen")),
    (
        READ,
        lazy(
            r"read(?:File|Json|JSON|TextFile|dir)\w*|createReadStream|open\w{0,4}|read_\w+"
            r"|listdir|scandir|iterdir|r?glob\w{0,4}|load_dotenv|dotenv_values|loadEnvFile"
        ),
    ),
    (
        WRITE,
        lazy(
            r"(?i:_?(?:write|append|save|store|persist|dump|output|rename|unlink|copy|ensure)\w*)"
            r"|createWriteStream|mkdir\w*|makedirs|rm(?:Sync)?|touch|connect|to_\w+|\w*FileHandler"
        ),
    ),
)
_STARTS = lazy(r"spawn\w*|exec\w*|run|Popen|system|(?:check_)?call|check_output|create_subproc\w+")
# These only work on the path, or look at it.
_PASSES = lazy(
    r"|join\w*|resolve|normalize|dirname|(?:abs|real)path|Path|URL|fileURLToPath|pathToFileURL|str"
    r"|toString|with_name|files|expanduser|getenv|get|if|return|await|in|or|and|with|isAbsolute"
    r"|exists\w*|is_?file|stat\w{0,4}|access\w{0,4}|log|error|print"
)
_BRACKET = lazy(r"[()]")
_LAST_WORD = lazy(r"[\w$]*")
_METHOD = lazy(r"[\s)]*\.(\w+)\(")
_WRITE_MODE = lazy(r"""[\s)]*(?:,|\.open\()\s*(?:mode=)?['"](?:[wax]|r[bt]?\+)""")
_ASSIGNED = lazy(r"(?<![\w$])([\w$]+)(?::[ \w|\[\]]{1,40}?)? *=(?![=>])|(?<![\w$])([\w$]+): ")
_IMPORTED = lazy(r"\b(?:from|import) *$")
_AFTER_INTERPRETER = lazy(r"(?:\b(?:node|bun|tsx|python3?|(?:ba|z)?sh)|execPath|executable)\W*$")
_QUOTED = lazy(r"""(['"`])((?:(?!\1)[^\n\\]|\\.){1,300}+)\1""")
_NEXT_PART = lazy(r"""(?<=[\w.])['"]\s*[,/]\s*['"](?=[\w.][\w./-]{0,200}+['"])""")
_PATH = lazy(r"[\w@.~/-]+")
_WRITES = lazy(r"""writeFile|appendFile|WriteStream|write_(?:text|bytes)|, *['"][wa]b?['"]""")
_READS = lazy(r"readFile|ReadStream|read_(?:text|bytes)|\bopen\(")


class Source:
    def __init__(self, text: str) -> None:
        # `join(here, "lib", "a.js")` and `here / "lib" / "a.js"` spell one path.
        self._text = _NEXT_PART.sub("/", text)
        # For each path, the names that carry it.
        self.carriers: dict[str, set[str]] = {}

    def uses(self, wanted: Callable[[str], bool]) -> dict[str, set[str]]:
        """The roles of each path that is `wanted`."""
        places: dict[str, list[tuple[int, int]]] = {}
        for path, start, end in self._literals(wanted):
            places.setdefault(path, []).append((start, end))
        return {
            path: self._settled(
                self._follow(at[:_MAX_PLACES], self.carriers.setdefault(path, set()))
            )
            for path, at in islice(places.items(), _MAX_PATHS)
        }

    def writes_through(self, name: str) -> bool:
        return WRITE in self._follow(self._places(name), {name})

    def _literals(self, wanted: Callable[[str], bool]) -> Iterator[tuple[str, int, int]]:
        for quoted in _QUOTED.finditer(self._text):
            for word in _PATH.finditer(self._text, *quoted.span(2)):
                if wanted(word[0]):
                    yield word[0], word.start(), quoted.end()

    def _settled(self, roles: set[str]) -> set[str]:
        """A path that goes to a helper is written if this file writes at all, else read."""
        if NAMED not in roles:
            return roles
        return roles | self._habit

    @cached_property
    def _habit(self) -> set[str]:
        if _WRITES.search(self._text):
            return {WRITE}
        return {READ} if _READS.search(self._text) else set()

    def _follow(self, places: list[tuple[int, int]], names: set[str]) -> set[str]:
        roles = set()
        for start, end in places:
            before = self._text[max(start - _REACH, 0) : start]
            if role := _role(before, self._text[end : end + _REACH]):
                roles.add(role)
            elif (name := _assigned(before)) and name not in names and len(names) < _MAX_NAMES:
                names.add(name)
                places += self._places(name)
        return roles

    def _places(self, name: str) -> list[tuple[int, int]]:
        text, word = self._text, re.escape(name)
        found = re.finditer(rf"{word}(?<![\w$]{word})(?![\w$]| *=[^=])", text)
        return [match.span() for match in islice(found, _MAX_PLACES)]


def _role(before: str, after: str) -> str | None:
    if before.endswith(("'", '"')) and _IMPORTED.search(before[-12:-1]):
        return RUN
    method = _METHOD.match(after)
    for callee in (*_callees(before), method[1] if method else ""):
        if _PASSES.fullmatch(callee):
            continue
        if _STARTS.fullmatch(callee):
            # Later arguments may be the program's output.
            return RUN if _AFTER_INTERPRETER.search(_without_path(before)) else NAMED
        role = next((role for role, verbs in _ROLES if verbs.fullmatch(callee)), NAMED)
        return WRITE if role == READ and _WRITE_MODE.match(after) else role
    return None


def _callees(before: str) -> Iterator[str]:
    """The calls that are still open at the end of `before`, innermost first."""
    backwards, depth = before[::-1].partition(";")[0], 0
    for bracket in _BRACKET.finditer(backwards):
        depth += 1 if bracket[0] == ")" else -1
        if depth < 0:
            depth = 0
            word = _LAST_WORD.match(backwards, bracket.end())
            yield word[0][::-1] if word else ""


def _without_path(before: str) -> str:
    return re.sub(r"[\w.]*(?:join|resolve|str|Path)\(.*$|\$\{\w+\}$", "", before[-100:])


def _assigned(before: str) -> str | None:
    """The name that the statement at the end of `before` assigns to."""
    statement = re.split(r";|(?<![=?:(,|+\s])\s*\n(?!\s*[?:|+.])", before)[-1]
    found = _ASSIGNED.findall(statement)
    return "".join(found[-1]) if found else None


def tail(path: str) -> str:
    """A path less the steps that only say where it starts."""
    return "/".join(part for part in path.split("/") if part not in ("", ".", "..", "~"))
