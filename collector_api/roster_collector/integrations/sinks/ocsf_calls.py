"""A tool call as the fields of an OCSF API Activity."""

from typing import Any

from roster_collector.admin.queries.calls import asked_for

API_ACTIVITY = 6003
_SUCCESS, _FAILURE, _UNKNOWN = 1, 2, 0
_STATUSES = {"ok": _SUCCESS, "unanswered": _UNKNOWN, "unknown": _UNKNOWN}


def activity_fields(call: dict[str, Any], hostname: str) -> dict[str, Any]:
    user = {"name": call["user"]} | ({"email_addr": call["person"]} if call["person"] else {})
    service = {"uid": call["server_id"], "name": call["server"]}
    asked = asked_for(call["tool"], call["violation"])
    return {
        "time": call["at"] * 1000,
        "message": f"{call['user']} called {asked}: {call['outcome']}",
        "actor": {"user": user, "app_name": call["client"]},
        "api": {"operation": call["tool"], "service": service},
        "src_endpoint": {"uid": call["device_id"], "hostname": hostname},
        "status_id": _STATUSES.get(call["outcome"], _FAILURE),
        "status_detail": call["outcome"],
        "count": call["count"],
        "duration": call["milliseconds"],
        "unmapped": call,
    }
