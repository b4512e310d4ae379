"""The bounded value types that records are made of."""

from collections.abc import Callable
from enum import IntEnum, auto
from typing import Annotated, Any, Literal, get_args

MAX_TEXT = 4096
MAX_DOCUMENT = 65_536
MAX_ITEMS = 1000
MAX_INSTALLS = 5000


class Limit:
    """Constraints for pydantic's core schema, declared without importing pydantic."""

    def __init__(self, **constraints: object) -> None:
        self.constraints = constraints

    def __get_pydantic_core_schema__(self, source: Any, handler: Callable[[Any], Any]) -> Any:
        return handler(source) | self.constraints


class Otherwise(Limit):
    """For a `Literal`: what to read a word as that only a later release knows."""

    def __init__(self, fallback: str) -> None:
        super().__init__()
        self._fallback = fallback

    def __get_pydantic_core_schema__(self, source: Any, handler: Callable[[Any], Any]) -> Any:
        later = {
            "type": "function-after",
            "function": {"type": "no-info", "function": lambda _: self._fallback},
            "schema": {"type": "str", "max_length": MAX_TEXT},
        }
        return {
            "type": "union",
            "mode": "left_to_right",
            "choices": [handler(source), later],
            "serialization": {"type": "str"},
        }


class Kind(IntEnum):
    """What a string is, and so how `roster_inventory.outgoing` treats it as it leaves a laptop."""

    DIGEST = auto()
    # By an admin or the system, and sent on purpose: a serial number, an account's name.
    GIVEN = auto()
    # Chosen by a person or a server.
    NAME = auto()
    # A file inside a server's code.
    FILE = auto()
    # A path that the collector knows something by, so its spelling depends on nothing else.
    PLACE = auto()
    # A host or a mail address.
    HOST = auto()
    IDENTITY = auto()
    # A redacted word of a launch line, a package's name, or one of our own words.
    LINE = auto()
    # May be a commit or a digest.
    VERSION = auto()
    PROSE = auto()
    # A tool, as JSON.
    DEFINITION = auto()


# PostgreSQL cannot store NUL.
_NO_NUL = r"^[^\x00]*$"
FEW = Limit(max_length=MAX_ITEMS)

Text = Annotated[str, Limit(max_length=MAX_TEXT, pattern=_NO_NUL)]
Texts = Annotated[tuple[Text, ...], FEW]
TextMap = Annotated[dict[Text, Text], FEW]
Document = Annotated[str, Limit(max_length=MAX_DOCUMENT, pattern=_NO_NUL)]
Digest = Annotated[str, Limit(pattern=r"^[0-9a-f]{8,64}$"), Kind.DIGEST]
Count = Annotated[int, Limit(ge=0, le=2**53)]

# A record that leaves a laptop has these, and no bare `Text`.
Given = Annotated[Text, Kind.GIVEN]
Name = Annotated[Text, Kind.NAME]
Names = Annotated[tuple[Name, ...], FEW]
File = Annotated[Text, Kind.FILE]
Files = Annotated[tuple[File, ...], FEW]
Place = Annotated[Text, Kind.PLACE]
Host = Annotated[Text, Kind.HOST]
Identity = Annotated[Text, Kind.IDENTITY]
Word = Annotated[Text, Kind.LINE]
Words = Annotated[tuple[Word, ...], FEW]
WordMap = Annotated[dict[Word, Word], FEW]
Version = Annotated[Text, Kind.VERSION]
Prose = Annotated[Text, Kind.PROSE]

Platform = Literal["linux", "macos", "windows"]
Severity = Literal["info", "low", "medium", "high", "critical"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
