"""From the tokens in a home to the records that may leave it."""

import hashlib
import json
import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from string import Template

from roster_agent.discover.custom import with_custom
from roster_agent.discover.documents import Documents
from roster_agent.discover.entry import Entry
from roster_agent.discover.search import home_entries
from roster_agent.discover.token_stores import BRIDGE, Token, read_tokens
from roster_agent.host.files.reader import Reader
from roster_agent.host.home import Home
from roster_agent.host.settings.keys import Settings
from roster_agent.launch.plan import Plan
from roster_agent.launch.understand import understand
from roster_agent.scan import Scan
from roster_inventory.codec import fit
from roster_inventory.identity import SCHEME, remote_identity
from roster_inventory.records.grants import Grant
from roster_inventory.redaction.scrubbing import Scrubber

DAY = 86_400
MAX_GRANTS = 200
_MAX_SCOPES, _MAX_CHARACTERS = 100, 200


def find_grants(
    documents: Documents,
    settings: Settings,
    fleet_key: bytes | None = None,
    configured: tuple[Sequence[Entry], bool] | None = None,
) -> list[tuple[Grant, Token]]:
    """What could not be read is noted in `documents.gaps`."""
    tokens = list(read_tokens(documents))
    if len(tokens) > MAX_GRANTS:
        documents.note(tokens[MAX_GRANTS].store, f"the home holds over {MAX_GRANTS} grants")
    hashes = {token.name for token in tokens if token.client == BRIDGE}
    urls, all_accounted_for = (
        _bridged(documents, settings, hashes, configured) if hashes else ({}, False)
    )
    found = []
    for token in tokens[:MAX_GRANTS]:
        if token.client == BRIDGE:
            # The whole hash could confirm a guess at a secret in the URL.
            token = replace(token, url=urls.get(token.name, ""), name=token.name[:8])
        abandoned = token.client == BRIDGE and not token.url and all_accounted_for
        found.append((_grant(token, documents.home.user, settings, abandoned, fleet_key), token))
    return found


def _grant(
    token: Token, user: str, settings: Settings, abandoned: bool, fleet_key: bytes | None
) -> Grant:
    server, former = (
        remote_identity(token.url, settings.public_hosts, key) if token.url else ""
        for key in (fleet_key, None)
    )
    secrets = (token.access, token.refresh, token.client_secret)
    scrub = Scrubber(filter(None, secrets)).scrub
    grant = Grant(
        user=user,
        client=token.client,
        store=os.path.dirname(token.store) if token.client == BRIDGE else token.store,
        name=scrub(token.name)[:_MAX_CHARACTERS],
        server=server,
        identity_scheme=SCHEME if fleet_key else 1,
        former_server="" if former == server else former,
        abandoned=abandoned,
        scopes=tuple(scrub(scope)[:_MAX_CHARACTERS] for scope in token.scopes[:_MAX_SCOPES]),
        expires_at=math.ceil(token.expires_at / DAY) * DAY if token.expires_at else None,
        lifetime_days=math.ceil(token.lifetime / DAY) if token.lifetime else None,
        refreshable=bool(token.refresh),
    )
    return fit(grant)


def _bridged(
    documents: Documents,
    settings: Settings,
    hashes: set[str],
    configured: tuple[Sequence[Entry], bool] | None,
) -> tuple[dict[str, str], bool]:
    """The URL behind each hash, and whether every bridge entry was matched to one."""
    configs = Documents(reader := Reader(documents.home))
    entries, complete = configured or (
        home_entries(configs, with_custom(settings.clients)[0], settings.search_roots),
        not configs.problems,
    )
    urls: dict[str, str] = {}
    for entry in entries:
        if any(BRIDGE in word for word in (entry.command or "", *entry.args)):
            plan = understand(entry, reader)
            matched = hashes.intersection(_hashes(plan))
            urls |= dict.fromkeys(matched, plan.url or "")
            complete &= bool(matched)
    return urls, complete


def _hashes(plan: Plan) -> Iterator[str]:
    """Older releases hash the URL alone; newer ones add the resource and the headers."""
    pairs = list(zip(plan.args, plan.args[1:], strict=False))
    resource = [value for flag, value in pairs if flag == "--resource"]
    lines = (
        Template(value).safe_substitute(plan.env) for flag, value in pairs if flag == "--header"
    )
    headers = {name: value.lstrip() for name, _, value in (line.partition(":") for line in lines)}
    written = [json.dumps(headers, sort_keys=True, separators=(",", ":"))] if headers else []
    for extras in ([], [*resource, *written]):
        text = "|".join([plan.url or "", *extras]).encode(errors="replace")
        yield hashlib.md5(text, usedforsecurity=False).hexdigest()


def with_grants(scan: Scan, home: Home, settings: Settings, fleet_key: bytes | None = None) -> Scan:
    """For a report. A person's `scan` has no need to open files of tokens."""
    documents, grants = Documents(Reader(home)), []
    with documents.noting(home.path):
        grants = [
            grant for grant, _ in find_grants(documents, settings, fleet_key, scan.configured)
        ]
    known = {gap.path for gap in (*scan.problems, *scan.gaps)}
    gaps = (fit(gap) for path, gap in documents.gaps.items() if path not in known)
    watch = tuple(sorted({*scan.watch, *documents.reader.touched}))
    return replace(scan, grants=tuple(grants), gaps=(*scan.gaps, *gaps), watch=watch)
