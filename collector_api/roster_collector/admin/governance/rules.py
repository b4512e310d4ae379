"""The one file in which admins edit the install list's rules."""

import hashlib
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache
from importlib.resources import files
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from roster_audit.documents import InvalidDocumentError, read_toml
from roster_cli.errors import CommandError
from roster_collector.fleet.alerts.decision_log import log_decision
from roster_collector.store import settings
from roster_collector.store.database import Transaction
from roster_collector.store.tables.settings import install_rules
from roster_inventory.text import decode

MAX_BYTES = 100_000

Patterns = tuple[str, ...]
# A trait's name travels in the policy, and a laptop refuses a policy with an outsize one.
Name = Annotated[str, Field(pattern=r"^[^\x00-\x1f]{1,80}$")]


class Trait(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    tools: Patterns = ()
    effects: Patterns = ()
    credentials: Patterns = ()
    hosts: Patterns = ()
    scopes: Patterns = ()
    servers: Patterns = ()


class Rules(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    review_days: Annotated[int, Field(ge=1, le=3650)] = 30
    known_publishers: Patterns = ()
    wrapper: tuple[str, ...] = ()
    amber: Annotated[dict[Name, Trait], Field(max_length=100)] = {}
    red: Annotated[dict[Name, Trait], Field(max_length=100)] = {}
    commands: dict[str, tuple[Annotated[tuple[str, ...], Field(min_length=1)], ...]] = {}


def matches(patterns: Patterns, texts: Iterable[str]) -> bool:
    return any(fnmatchcase(text.lower(), p.lower()) for text in texts for p in patterns)


@lru_cache(maxsize=4)
def parse_rules(text: str) -> Rules:
    try:
        return Rules.model_validate(read_toml(text.encode(), MAX_BYTES))
    except InvalidDocumentError as error:
        raise CommandError(f"cannot use the rules file: {error}; correct it.") from None
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise CommandError(f"in the rules, {place}: {first['msg']}; correct it.") from None


def adopted_text(tx: Transaction) -> str | None:
    row = settings.load(tx, install_rules)
    return row.file if row else None


def rules_text(tx: Transaction) -> str:
    """The adopted rules, else ours."""
    adopted = adopted_text(tx)
    default = files("roster_collector.admin.governance") / "default_rules.toml"
    return default.read_text("utf-8") if adopted is None else adopted


def adopt_rules(tx: Transaction, actor: str, data: bytes) -> None:
    """From then on the list counts as written, and laptops receive it with the policy."""
    if len(data) > MAX_BYTES:
        raise CommandError(f"the rules are over {MAX_BYTES:,} bytes; shorten them.")
    try:
        text = decode(data)
    except UnicodeDecodeError:
        raise CommandError("the rules are not UTF-8; save them so.") from None
    if not parse_rules(text).model_fields_set:
        raise CommandError("that file holds no rule; start from `install-list rules`.")
    digest = hashlib.sha256(data).hexdigest()
    settings.save(tx, install_rules, sha256=digest, file=text)
    log_decision(tx, actor, "install-rules", sha256=digest)
