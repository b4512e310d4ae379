"""The style sheets, the script and the icons. They hold no data, so they need no sign-in."""

from pathlib import Path

from starlette.responses import Response

from roster_collector.admin.access.sessions import derive
from roster_collector.values import NotFoundError
from roster_collector.web.console.serving.request import Page, PageRequest
from roster_collector.web.console.serving.templates import TEMPLATES

_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FILES = {
    path.name: path.read_text(encoding="utf-8")
    for path in sorted((Path(__file__).parents[1] / "static").iterdir())
    if path.suffix in _TYPES
}
# Part of each file's address, so that browsers may keep it until it changes.
TEMPLATES.globals["ASSETS"] = derive("".join(_FILES.values()), "assets")[:12]


def show(request: PageRequest) -> Response:
    name = request.path("name")
    if name not in _FILES:
        raise NotFoundError("there is no such file; load the page again.")
    headers = {"Cache-Control": "max-age=31536000"}
    return Response(_FILES[name], headers=headers, media_type=_TYPES[Path(name).suffix])


PAGES = [Page("/static/{name}", show, None)]
