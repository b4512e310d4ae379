"""Import people and devices. A file that removes whatever it does not list is previewed first."""

import base64
import zlib
from collections.abc import Callable
from functools import partial

from starlette.responses import Response

from roster_cli.errors import CommandError
from roster_collector.admin.queries.people import known_as
from roster_collector.integrations.directory.device_export import DeviceImport, import_devices
from roster_collector.integrations.directory.people_export import PeopleImport, import_people
from roster_collector.integrations.directory.sheets import MAX_BYTES
from roster_collector.web.console.serving.request import MAX_FORM_BYTES, Form, PageRequest

_MAX_UPLOAD = MAX_BYTES * 4 // 3 + MAX_FORM_BYTES
# The preview carries the file back in fields, each of which may hold 1 MiB.
_PART = 2**19


def _import(importer: Callable[..., PeopleImport | DeviceImport], request: PageRequest) -> Response:
    parts = request.fields("part")
    data = _unpacked(parts) if parts else request.upload("file")
    run = partial(importer, request.site.database, request.actor, data)
    if not (parts or request.field("complete")):
        return request.done(run().summary)
    preview = run(complete=True, dry_run=True)
    leaving = preview.left if isinstance(preview, PeopleImport) else []
    with request.reading() as tx:
        locks_out = not set(known_as(tx, request.actor)).isdisjoint(leaving)
    if parts and not locks_out:
        return request.done(run(complete=True).summary)
    packed = base64.b64encode(zlib.compress(data)).decode()
    return request.render(
        "import_preview.html",
        summary=preview.summary,
        leaving=leaving,
        locks_out=locks_out,
        parts=[packed[start : start + _PART] for start in range(0, len(packed), _PART)],
    )


def _unpacked(parts: list[str]) -> bytes:
    inflater = zlib.decompressobj()
    try:
        data = inflater.decompress(base64.b64decode("".join(parts)), MAX_BYTES)
    except (ValueError, zlib.error):
        data = b""
    # Whoever is missing from a file that was cut short would count as gone.
    if not inflater.eof:
        raise CommandError("the file did not come back whole; import it again.")
    return data


PAGES = [
    Form("/people/import", partial(_import, import_people), max_bytes=_MAX_UPLOAD),
    Form("/devices/import", partial(_import, import_devices), max_bytes=_MAX_UPLOAD),
]
