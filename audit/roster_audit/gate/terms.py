"""What an approval allows. A list that is given denies all else; one left out is not judged."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import NamedTuple
from urllib.parse import unquote

from roster_audit.documents import InvalidDocumentError, as_record, read_table
from roster_audit.evidence import quote
from roster_inventory.records.fields import Count, Text, TextMap, Texts
from roster_inventory.redaction.urls import split_url

_HOST_RULE = re.compile(r"(?:(?:\*\.(?=.+\.))?[a-z0-9_.-]+|\[[0-9a-f:.]+\])(?:/[^\s?#*]*)?", re.I)
_HOME = re.compile(r"^(?:\$\{?(?:HOME|userHome)\b\}?|%USERPROFILE%|(?:\w:)?/(?:home|Users)/[^/]+)")


@dataclass(frozen=True, kw_only=True)
class Attested:
    """A person's word for what no tool can see. None is unverified."""

    by: Text = ""
    hosts_are_complete: bool | None = None
    logs_name_caller: bool | None = None
    logs_reach_siem: bool | None = None
    read_only_token_cannot_write: bool | None = None
    token_audience_checked: bool | None = None
    token_passthrough: bool | None = None
    log_retention_days: Count | None = None
    arguments_logged: bool | None = None


@dataclass(frozen=True, kw_only=True)
class Terms:
    # Whether approval needs the hard gate to pass.
    gate: bool = False
    # `host` or `host/path`, and why the server needs it.
    hosts: TextMap | None = None
    # Folders on the laptop.
    paths: Texts | None = None
    # Each scope, and the business action that needs it.
    scopes: TextMap | None = None
    tools: Texts | None = None
    authorization_server: Text | None = None
    attested: Attested = field(default_factory=Attested)

    @property
    def lists(self) -> list[tuple[str, list[str]]]:
        """The lists that are given, in words."""
        issuer = None if self.authorization_server is None else [self.authorization_server]
        given = {
            "hosts": self.hosts,
            "paths": self.paths,
            "scopes": self.scopes,
            "tools": self.tools,
        }
        return [
            (kind, [_with_reason(name, names) for name in names])
            for kind, names in (*given.items(), ("authorization server", issuer))
            if names is not None
        ]

    def host_rule(self, host: str, path: str | None = None) -> str | None:
        """The rule that allows the request. With no path, any rule for the host will do."""
        host = _bare(host)
        for rule in self.hosts or ():
            pattern, _, prefix = rule.partition("/")
            if _covers(_bare(pattern), host) and (path is None or _url_within(path, prefix)):
                return rule
        issuer = split_url(self.authorization_server or "")
        return self.authorization_server if issuer and issuer.host == host else None

    def allows(self, kind: str, value: str) -> bool:
        if kind == "host" and self.hosts is not None:
            return self.host_rule(value) is not None
        if kind == "path" and self.paths is not None:
            return any(_within(_folder(value), _folder(folder)) for folder in self.paths)
        if kind == "scope" and self.scopes is not None:
            return value in self.scopes
        if kind == "tool" and self.tools is not None:
            return any(fnmatchcase(value, pattern) for pattern in self.tools)
        if kind == "authorization-server" and self.authorization_server is not None:
            return value.rstrip("/") == self.authorization_server.rstrip("/")
        return True


class Use(NamedTuple):
    """Something that a server has or reaches. `kind` is one that `Terms.allows` knows."""

    kind: str
    value: str


def parse_terms(data: bytes) -> Terms:
    table = read_table(data)
    for name in ("hosts", "scopes"):
        if isinstance(listed := table.get(name), list):
            table[name] = dict.fromkeys(map(str, listed), "")
        if isinstance(named := table.get(name), dict) and dict in map(type, named.values()):
            raise InvalidDocumentError(f"under [{name}], a name with dots needs quotes")
    as_record(Attested, table.get("attested", {}))
    return _checked(as_record(Terms, table))


def _checked(terms: Terms) -> Terms:
    for rule in terms.hosts or ():
        if len(rule) > 500 or not _HOST_RULE.fullmatch(rule):
            raise InvalidDocumentError(
                f"the host `{quote(rule, 80)}` is not like example.com, *.example.com "
                "or example.com/v1, with no scheme or port"
            )
    if terms.authorization_server and not split_url(terms.authorization_server):
        raise InvalidDocumentError("`authorization_server` is the issuer's URL")
    if not terms.attested.by.strip() and terms.attested != Attested(by=terms.attested.by):
        raise InvalidDocumentError("[attested] needs `by`, the person who gives their word")
    return terms


def uses_in(access: Iterable[tuple[str, str]]) -> Iterator[Use]:
    """From the kinds and details of a capability map."""
    for kind, detail in access:
        if kind in ("host", "scope", "authorization-server"):
            yield Use(kind, detail)
        elif kind == "path":
            yield Use(kind, re.sub(r"^\w+=", "", detail))
        elif kind in ("mount", "engine-socket") and (source := _mount_source(detail)):
            yield Use("path", source)


def denied(terms: Terms, uses: Iterable[Use]) -> dict[str, list[str]]:
    """The values that the terms deny, by kind."""
    found: dict[str, list[str]] = {}
    for use in sorted(set(uses)):
        if not terms.allows(*use):
            found.setdefault(use.kind, []).append(use.value)
    return found


def _with_reason(name: str, names: object) -> str:
    return f"{name} ({names[name]})" if isinstance(names, dict) and names[name] else name


def _mount_source(written: str) -> str | None:
    """None for a named volume, which is no folder of the laptop's."""
    named = re.search(r"(?:^|,)(?:source|src)=([^,]*)", written)
    source = named[1] if named else written[:2] + written[2:].partition(":")[0]
    source = source.partition(":")[0] if source[1:2] == ":" and not source[0].isalpha() else source
    return None if re.fullmatch(r"\w[\w.-]*", source) or source.startswith("type=") else source


def _bare(host: str) -> str:
    return host.lower().strip("[]").rstrip(".")


def _covers(pattern: str, host: str) -> bool:
    return host.endswith(pattern[1:]) if pattern.startswith("*.") else host == pattern


def _url_within(path: str, prefix: str) -> bool:
    plain = (unquote(text).replace("\\", "/").lstrip("/") for text in (path, prefix))
    return _within(*(posixpath.normpath(f"/{text}") for text in plain))


def _folder(path: str) -> str:
    """With its dots resolved, and anyone's home as `~`: terms are for the whole fleet."""
    path = posixpath.normpath(re.sub(r"^~", "/home/~", path.replace("\\", "/")))
    return _HOME.sub("~", path)


def _within(path: str, folder: str) -> bool:
    inside = path == folder or path.startswith(folder.rstrip("/") + "/")
    return inside or (folder == "/" and path.startswith("~"))
