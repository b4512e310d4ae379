import pytest

from roster_collector.integrations.directory.people_export import import_people
from roster_collector.store.tables.core import leavers
from tests.support.console import Visitor
from tests.support.fleet import LEAD

pytestmark = pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)


def preview(fleet, *listed):
    everyone = f"email,status\n{LEAD},active\nana@example.com,active\n"
    import_people(fleet.database, LEAD, everyone.encode())
    admin, text = Visitor(fleet, "admin"), "\n".join(("email", *listed))
    page = admin.send("/people", "/import", {"file": ("a.csv", text)}, complete="yes")
    assert fleet.rows(leavers) == []
    return admin, page


def test_a_complete_file_is_previewed_and_applied_once_confirmed(fleet):
    admin, page = preview(fleet, LEAD)
    assert "ana@example.com" in page.text
    assert admin.send(page, "/import", part=page.values("part")[0][:-8]).status == 400
    assert "1 left" in admin.send(page, "/import").text
    assert [row.email for row in fleet.rows(leavers)] == ["ana@example.com"]


def test_an_admin_cannot_import_themselves_out(fleet):
    admin, page = preview(fleet, "ana@example.com")
    assert "sign you out" in page.text and not page.values("part") and admin.is_signed_in
