"""Enrolled devices."""

from typing import Annotated, Literal

import sqlalchemy as sa
from pydantic import BaseModel, Field

from roster_collector.admin.queries.filters import devices_matching, has_gaps
from roster_collector.admin.queries.fleet import device_documents
from roster_collector.admin.review import devices as review
from roster_collector.admin.review.subjects import find_device, find_server
from roster_collector.store.tables.core import devices, installs
from roster_collector.values import Document
from roster_collector.web.api.operation import Call, Input, Operation, Reason, Text
from roster_collector.web.api.paging import Page, Paged, filtered, page_by_id
from roster_collector.web.api.resources.approvals import OptionalAddress

Status = Literal["active", "silent", "lapsed", "retired", "revoked"]


class DeviceFilter(Paged):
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


def list_devices(call: Call, args: DeviceFilter) -> Document:
    """List devices, with what each could not read."""
    person = args.person and args.person.lower()
    query = filtered(sa.select(devices), status=args.status, person=person)
    query = query.where(devices_matching(args.search))
    for wanted, holds in (
        (args.has_gaps, has_gaps()),
        (args.has_person, devices.c.person.is_not(None)),
    ):
        query = query if wanted is None else query.where(holds if wanted else ~holds)
    if args.server:
        its = installs.c.server_id == find_server(call.tx, args.server).id
        query = query.where(
            devices.c.id.in_(sa.select(installs.c.device_id).where(its, installs.c.present))
        )
    return page_by_id(call.tx, args, query, device_documents)


def get_device(call: Call) -> Document:
    """Show a device."""
    query = sa.select(devices).where(devices.c.id == find_device(call.tx, call.path["device"]).id)
    (found,) = device_documents(call.tx, query)
    return found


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
