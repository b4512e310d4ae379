"""The policy template for Intune and Group Policy. It holds no token, as many can read it."""

from dataclasses import dataclass
from importlib.resources import files
from typing import Literal

import jinja2


@dataclass(frozen=True)
class Policy:
    """One of the agent's settings. A test holds these to the agent's own table."""

    name: str
    kind: Literal["text", "number", "switch", "list"]
    title: str
    # Where the policy editor starts a number: at the agent's default, not at 1.
    default: int | None = None
    least: int = 1
    most: int = 86_400


POLICIES = (
    Policy("collector", "text", "Collector's address"),
    Policy("token", "text", "Enrolment token"),
    Policy("token_file", "text", "File that holds the enrolment token"),
    Policy("ca_file", "text", "PEM file of certificates to trust in place of the system's"),
    Policy("proxy", "text", "HTTP proxy's address"),
    Policy("email", "text", "Email address of the laptop's person"),
    Policy("serial", "text", "Laptop's serial number"),
    Policy("hostname", "text", "Name to report in place of the system's"),
    Policy("search_roots", "list", "More folders to search for project configs"),
    Policy("clients", "text", "More MCP clients to look for, as a JSON list"),
    Policy("public_hosts", "list", "Hosts whose URL paths may be reported"),
    Policy("engine_socket", "switch", "Ask the container engine about images"),
    Policy("enforce", "switch", "Stop blocked servers"),
    Policy("managed_root", "text", "Folder to put before the clients' managed paths, in trials"),
    Policy("heartbeat_seconds", "number", "Seconds between reports of an unchanged laptop", 1800),
    Policy("poll_seconds", "number", "Seconds between checks for a missed change", 60),
    Policy("sweep_seconds", "number", "Seconds between full scans", 1800),
    Policy("scan_timeout_seconds", "number", "Seconds allowed for one home's scan", 120, most=3600),
    Policy("spool_megabytes", "number", "Megabytes for reports that wait", 64, most=4096),
    Policy("rotate_key_days", "number", "Days until the device key is replaced", 0, 0, 3650),
)


def template(name: str, url: str) -> str:
    source = (files(__package__) / f"{name}.j2").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True)
    return environment.from_string(source).render(policies=POLICIES, url=url)
