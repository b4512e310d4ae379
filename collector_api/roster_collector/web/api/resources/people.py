"""The directory: people, and the laptops that the MDM manages."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from roster_collector.admin.queries.managed_devices import without_agent_documents
from roster_collector.admin.queries.people import people_documents
from roster_collector.admin.review.leavers import set_left
from roster_collector.integrations.directory import device_export, people_export
from roster_collector.values import Document, checked_email
from roster_collector.web.api.operation import Call, Input, Operation, Text
from roster_collector.web.api.paging import Page, Paged, page_of

Status = Literal["active", "left", "unlisted"]


class Search(Paged):
    search: Text = ""


class PeopleParams(Search):
    status: Status | None = None


class Import(Input):
    complete: Annotated[bool, Field(description="Whatever the file does not list is gone.")] = False


class Employment(Input):
    left: bool


class Person(BaseModel):
    email: str
    name: str
    addresses: list[str]
    status: Status
    source: str | None
    devices: int
    owns: int


class ManagedDevice(BaseModel):
    id: str
    hostname: str
    serial: str
    person: str | None
    platform: str
    source: str


def list_people(call: Call, args: PeopleParams) -> Document:
    """List people by address."""
    found = people_documents(call.tx, args.search, args.status, args.limit + 1, args.number)
    return page_of(args, found, args.number + args.limit)


def import_people(call: Call, args: Import) -> people_export.PeopleImport:
    """Import Google's, Okta's or Entra's export, or a sheet of addresses and statuses."""
    return people_export.import_people(call.database, call.actor, call.body, complete=args.complete)


def set_person_left(call: Call, args: Employment) -> None:
    """Say that someone whom no directory lists has left, or is back."""
    set_left(call.tx, call.actor, checked_email(call.path["email"]), left=args.left)


def list_devices_without_agent(call: Call, args: Search) -> Document:
    """List the laptops that the MDM manages and that have no agent."""
    found = without_agent_documents(call.tx, args.search, args.limit + 1, args.number)
    return page_of(args, found, args.number + args.limit)


def import_managed_devices(call: Call, args: Import) -> device_export.DeviceImport:
    """Import Jamf's or Intune's export of devices."""
    return device_export.import_devices(
        call.database, call.actor, call.body, complete=args.complete
    )


def remove_managed_device(call: Call) -> None:
    """Forget an imported laptop, by its id, serial number or hostname."""
    device_export.remove_managed(call.tx, call.actor, call.path["id"])


OPERATIONS = [
    Operation("GET", "/people", list_people, Page[Person]),
    Operation(
        "POST", "/people/import", import_people, people_export.PeopleImport, upload="text/csv"
    ),
    Operation("PUT", "/people/{email}/left", set_person_left),
    Operation("DELETE", "/mdm/devices/{id}", remove_managed_device),
    Operation("GET", "/mdm/without-agent", list_devices_without_agent, Page[ManagedDevice]),
    Operation(
        "POST", "/mdm/import", import_managed_devices, device_export.DeviceImport, upload="text/csv"
    ),
]
