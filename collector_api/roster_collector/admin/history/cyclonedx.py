"""An inventory or an answer from history as a CycloneDX 1.6 document, made as it is taken.

Each device is a component that depends on the code and the remote services that it had.
"""

import json
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

import sqlalchemy as sa

from roster_cli import __version__
from roster_collector.admin.history.spans import Where, present_at
from roster_collector.store.database import Database
from roster_collector.store.tables.core import devices, installs, servers, sightings
from roster_collector.values import Document, iso
from roster_inventory.identity import package_identity
from roster_inventory.records.install import Package

MEDIA_TYPE = "application/vnd.cyclonedx+json"
_DEVICES_A_PAGE = 200
_REMOTE = ("http://", "https://", "ws://", "wss://")
_CODE = (sightings.c.server_id, sightings.c.version, sightings.c.sha256)

Row = sa.Row[Any]


def inventory_cyclonedx(database: Database, at: int) -> Iterator[str]:
    return spans_cyclonedx(database, present_at(at), at)


def spans_cyclonedx(database: Database, asked: Where, at: int | None = None) -> Iterator[str]:
    with database.read() as tx:
        # Reports that arrive meanwhile must not add a reference to something that is not listed.
        newest = tx.execute(sa.select(sa.func.max(sightings.c.id))).scalar() or 0
        where = [*asked, sightings.c.id <= newest]
        had = sa.select(*_CODE).where(*where).distinct().subquery()
        told = (servers.c[name] for name in ("identity", "label", "ecosystem", "package"))
        query = sa.select(had, *told, servers.c.owner, servers.c.status)
        rows = tx.execute(query.join(servers, servers.c.id == had.c.server_id)).all()
        head = _head(tx.now, at)
    remote = {row.server_id: row for row in rows if row.identity.startswith(_REMOTE)}
    code = {_ref(row): row for row in rows if row.server_id not in remote or _has_code(row)}

    def components() -> Iterator[list[Document]]:
        yield [_component(code[ref], bridge=code[ref].server_id in remote) for ref in sorted(code)]
        for page in _device_pages(database, where):
            yield [_device(device) for device, _ in page]

    def dependencies() -> Iterator[list[Document]]:
        known = code.keys() | remote.keys()
        for page in _device_pages(database, where):
            yield [{"ref": row.id, "dependsOn": sorted(known & refs)} for row, refs in page]

    yield json.dumps(head).removesuffix("}")
    yield from _member("components", components())
    yield from _member("services", [[_service(remote[key]) for key in sorted(remote)]])
    yield from _member("dependencies", dependencies())
    yield "}\n"


def _head(now: int, at: int | None) -> Document:
    tool = {"type": "application", "name": "mcp-roster", "version": __version__}
    return {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "serialNumber": uuid.uuid4().urn,
        "version": 1,
        "metadata": {
            "timestamp": iso(now),
            "lifecycles": [{"phase": "operations"}],
            "tools": {"components": [tool]},
            "properties": _properties(as_of=iso(at)),
        },
    }


def _member(name: str, pages: Iterable[list[Document]]) -> Iterator[str]:
    yield f',\n"{name}": ['
    for index, page in enumerate(filter(None, pages)):
        yield ("," if index else "") + ",".join(f"\n{json.dumps(item)}" for item in page)
    yield "]"


def _device_pages(database: Database, where: Where) -> Iterator[list[tuple[Row, set[str]]]]:
    """The devices that had any server, each with the references of what it had."""
    listed = sa.select(devices.c.id, devices.c.hostname, devices.c.platform, devices.c.person)
    after = ""
    while True:
        with database.read() as tx:
            query = listed.where(devices.c.id > after).order_by(devices.c.id)
            page = tx.execute(query.limit(_DEVICES_A_PAGE)).all()
            theirs = sa.select(installs.c.id).where(installs.c.device_id.in_(d.id for d in page))
            spans = sa.select(sightings.c.device_id, *_CODE).where(*where)
            refs: dict[str, set[str]] = defaultdict(set)
            for span in tx.execute(spans.where(sightings.c.install_id.in_(theirs))):
                refs[span.device_id].update((_ref(span), span.server_id))
        if not page:
            return
        yield [(device, refs[device.id]) for device in page if device.id in refs]
        after = page[-1].id


def _has_code(row: Row) -> bool:
    return bool(row.version or row.sha256)


def _ref(row: Row) -> str:
    return f"{row.server_id}/{row.version or ''}/{row.sha256 or ''}"


def _component(row: Row, *, bridge: bool) -> Document:
    name, identity = row.label, row.identity
    if bridge and row.package:
        name = row.package
        identity = package_identity(Package(ecosystem=row.ecosystem, name=row.package))
    component = {
        "bom-ref": _ref(row),
        "type": "application",
        "name": name,
        "version": row.version,
        "purl": _purl(identity, row.version),
        # Not under `hashes`: it is our digest of the installed files, which no registry lists.
        "properties": _review(row) + _properties(files_sha256=row.sha256),
    }
    return {key: value for key, value in component.items() if value}


def _purl(identity: str, version: str | None) -> str | None:
    if not identity.startswith("pkg:"):
        return None
    whole, _, part = identity.partition("#")
    package, mark, qualifiers = whole.partition("?")
    release, subpath = f"@{quote(version, safe='')}" if version else "", part and f"#{quote(part)}"
    return package + release + mark + qualifiers + subpath


def _service(row: Row) -> Document:
    return {"bom-ref": row.server_id, "name": row.label, "properties": _review(row)}


def _device(row: Row) -> Document:
    properties = _properties(platform=row.platform, current_person=row.person)
    return {"bom-ref": row.id, "type": "device", "name": row.hostname, "properties": properties}


def _review(row: Row) -> list[Document]:
    return _properties(
        server=row.server_id,
        identity=row.identity,
        current_owner=row.owner,
        current_status=row.status,
    )


def _properties(**values: str | None) -> list[Document]:
    return [{"name": f"mcp-roster:{name}", "value": text} for name, text in values.items() if text]
