"""The tables in docs/reference/clients.md come from the rows. Run this module to rewrite them."""

import re

from roster_agent.discover.clients import CLIENTS
from roster_agent.discover.places import FOLDERS
from roster_agent.discover.plugins import PLACES
from tests.support.programs import ROOT

PAGE = ROOT / "docs" / "reference" / "clients.md"
COLUMNS = {
    "User and profiles": ("user", "profile"),
    "Project": ("project",),
    "Plugins and extensions": ("plugin",),
    "Managed": ("managed",),
}


def cell(paths):
    return "<br>".join(f"`{path}`" for path in paths)


def table(header, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def client_row(client):
    found = [(files.scope, path) for files in client.files for path in files.paths]
    found += [("plugin", PLACES[client.id])] if client.id in PLACES else []
    columns = ([path for scope, path in found if scope in scopes] for scopes in COLUMNS.values())
    return [client.id, *map(cell, columns)]


def current_page():
    tables = {
        "clients": table(["Client", *COLUMNS], sorted(map(client_row, CLIENTS))),
        "folders": table(["Name", "Means"], [[name, cell(FOLDERS[name])] for name in FOLDERS]),
    }
    page, count = re.subn(
        r"(<!-- generated: (\w+) -->\n).*?(?=<!-- end -->)",
        lambda found: found[1] + tables[found[2]],
        PAGE.read_text(encoding="utf-8"),
        flags=re.DOTALL,
    )
    assert count == len(tables)
    return page


def test_the_page_is_current():
    assert PAGE.read_text(encoding="utf-8") == current_page(), __doc__


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
