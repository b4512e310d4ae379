"""Enrolled devices."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from roster_collector.admin.queries.devices import DeviceFilter, device_document, select_devices
from roster_collector.admin.review import devices as review
from roster_collector.admin.review.subjects import find_device, find_server
from roster_collector.values import Document
from roster_collector.web.api.operation import Call, Input, Operation, Reason, Text
from roster_collector.web.api.paging import Page, Paged, next_rows, page_of
from roster_collector.web.api.resources.approvals import OptionalAddress

Status = Literal["active", "silent", "lapsed", "retired", "revoked"]


class DeviceParams(Paged):
    search: Annotated[Text, Field(description="Any part of a hostname, serial or person.")] = ""
    status: Status | None = None
    person: Text | None = None
    server: Annotated[Text | None, Field(description="Only those that have it now.")] = None
    has_gaps: bool | None = None
    has_person: bool | None = None


class Why(Input):
    reason: Reason = ""


class Gap(BaseModel):
    path: str
    reason: str


class Device(BaseModel):
    id: str
    hostname: str
    platform: str
    agent_version: str
    serial: str | None
    person: str | None
    status: Status
    enrolled_at: str
    last_seen: str
    sequence: int
    dropped_reports: int
    gaps: list[Gap]


def list_devices(call: Call, args: DeviceParams) -> Document:
    """List devices, with what each could not read."""
    wanted = DeviceFilter(
        search=args.search,
        status=args.status,
        person=args.person and args.person.lower(),
        has_person=args.has_person,
        has_gaps=args.has_gaps,
        server=args.server and find_server(call.tx, args.server).id,
    )
    return page_of(args, map(device_document, next_rows(args, select_devices(call.tx, wanted))))


def get_device(call: Call) -> Document:
    """Show a device."""
    return device_document(find_device(call.tx, call.path["device"]))


def retire_device(call: Call, args: Why) -> None:
    """Stop counting a laptop that is gone. It counts again if it reports."""
    review.retire(call.tx, call.actor, find_device(call.tx, call.path["device"]), args.reason)


def revoke_device(call: Call, args: Why) -> None:
    """Refuse the device's keys for good."""
    review.revoke(call.tx, call.actor, find_device(call.tx, call.path["device"]), args.reason)


def assign_device(call: Call, args: OptionalAddress) -> None:
    """Name the device's person. Null goes back to the one that MDM names."""
    review.assign(call.tx, call.actor, find_device(call.tx, call.path["device"]), args.email)


OPERATIONS = [
    Operation("GET", "/devices", list_devices, Page[Device]),
    Operation("GET", "/devices/{device}", get_device, Device),
    Operation("POST", "/devices/{device}/retire", retire_device),
    Operation("POST", "/devices/{device}/revoke", revoke_device),
    Operation("PUT", "/devices/{device}/person", assign_device),
]
