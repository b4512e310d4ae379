"""Events in the Open Cybersecurity Schema Framework, wrapped for Splunk's HTTP Event Collector.

What OCSF has no attribute for is under `unmapped`.
"""

from typing import Any

import sqlalchemy as sa

from roster_cli import __version__
from roster_collector.integrations.sinks.ocsf_calls import API_ACTIVITY, activity_fields
from roster_collector.values import Document
from roster_inventory.records.fields import SEVERITIES

VERSION = "1.8.0"
_PRODUCT = {"name": "mcp-roster", "vendor_name": "mcp-roster", "version": __version__}

_BASE_EVENT = 0
_DETECTION_FINDING = 2004
_ENTITY_MANAGEMENT = 3004
_DEVICE_INVENTORY = 5001
_SOFTWARE_INVENTORY = 5020

_OTHER = 99
_COLLECT = 2
_UPDATE_ENTITY = 3
_LAPTOP = 3
# Create and close. The rest update.
_FINDING_ACTIVITIES = {"alert.opened": 1, "alert.resolved": 3}
# New, suppressed and resolved.
_FINDING_STATUSES = {"open": 1, "snoozed": 3, "acknowledged": 3, "resolved": 4}

Row = sa.Row[Any]


def finding(event: Row, alert: Document) -> Document:
    info = {
        "uid": str(alert["id"]),
        "title": f"{alert['kind']} ({alert['reason']})",
        "desc": alert["summary"],
        "types": [alert["kind"]],
        "src_url": alert["url"],
    }
    return _wrapped(
        event,
        _DETECTION_FINDING,
        _FINDING_ACTIVITIES.get(event.type, 2),
        message=alert["summary"],
        status_id=_FINDING_STATUSES[alert["state"]],
        finding_info=_present(info),
        remediation={"desc": alert["fix"]},
        resources=alert["server"] and [{"uid": alert["server"], "type": "MCP server"}],
        unmapped=alert,
    )


def records(event: Row) -> list[Document]:
    """For any event but an alert's."""
    data = event.data
    if event.type == "inventory.changed":
        return [_install(event, place, change) for place, change in enumerate(data["changes"])]
    if event.type == "calls.logged":
        calls = enumerate(activity_fields(call, data["hostname"]) for call in data["calls"])
        return [_wrapped(event, API_ACTIVITY, _OTHER, f".{n}", **fields) for n, fields in calls]
    if event.type == "decision":
        return [_decision(event)]
    if event.type.startswith("device."):
        return [_wrapped(event, _DEVICE_INVENTORY, _COLLECT, device=_device(event))]
    return [_wrapped(event, _BASE_EVENT, _OTHER, unmapped=data)]


def trial(at: int, message: str) -> Document:
    return _envelope(at, _BASE_EVENT, _OTHER, {"event_code": "test"}, {"message": message})


def _install(event: Row, place: int, change: Document) -> Document:
    product = {"uid": change["server_id"], "name": change["server"], "version": change["version"]}
    return _wrapped(
        event,
        _SOFTWARE_INVENTORY,
        _COLLECT,
        part=f".{place}",
        message=f"{change['server']} was {change['change']}",
        device=_device(event),
        product=_present(product),
        unmapped=change | {"person": event.data["person"]},
    )


def _decision(event: Row) -> Document:
    data = event.data
    subjects = {
        "alert": data["alert_id"],
        "MCP server": event.server_id,
        "device": event.device_id,
        "person": data["detail"].get("person"),
        "collector": "mcp-roster",
    }
    kind, uid = next(iter(_present(subjects).items()))
    return _wrapped(
        event,
        _ENTITY_MANAGEMENT,
        _UPDATE_ENTITY,
        message=f"{data['actor']}: {data['action']}",
        actor={"user": {"name": data["actor"]}},
        entity={"type": kind, "type_id": _OTHER, "uid": str(uid)},
        comment=data["reason"] or None,
        unmapped=data | {"server": event.server_id, "device": event.device_id},
    )


def _device(event: Row) -> Document:
    device = {"uid": event.device_id, "hostname": event.data.get("hostname"), "type_id": _LAPTOP}
    return _present(device)


def _wrapped(event: Row, class_uid: int, activity: int, part: str = "", **fields: Any) -> Document:
    # A batch may be sent twice, and `metadata.uid` tells the copies apart from news.
    metadata = {"uid": f"{event.id}{part}", "event_code": event.type}
    fields["severity_id"] = SEVERITIES.index(event.severity) + 1
    return _envelope(event.at, class_uid, activity, metadata, _present(fields))


def _envelope(
    at: int, class_uid: int, activity: int, metadata: Document, fields: Document
) -> Document:
    record = {
        "category_uid": class_uid // 1000,
        "class_uid": class_uid,
        "activity_id": activity,
        "type_uid": class_uid * 100 + activity,
        "severity_id": 1,
        "time": at * 1000,
        "metadata": metadata | {"version": VERSION, "product": _PRODUCT},
    }
    return {"time": at, "source": "mcp-roster", "sourcetype": "ocsf", "event": record | fields}


def _present(fields: Document) -> Document:
    return {name: value for name, value in fields.items() if value is not None}
