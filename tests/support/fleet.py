"""Simulated laptops that sign real reports for an in-process collector with a clock to turn."""

import hashlib
import json
from contextlib import contextmanager
from dataclasses import replace

from roster_collector.admin.access.tokens import create_token
from roster_collector.admin.queries.alerts import AlertFilter, alert_documents, select_alerts
from roster_collector.admin.queries.devices import DeviceFilter, device_document, select_devices
from roster_collector.admin.queries.servers import ServerFilter, select_servers, server_documents
from roster_collector.admin.review import alerts, approvals, servers
from roster_collector.admin.review.subjects import find_alert, find_server
from roster_collector.fleet.jobs.clock import trust_clock
from roster_collector.fleet.jobs.timers import run_timers
from roster_collector.ingest.enrolment import enrol
from roster_collector.ingest.facts import receive_facts
from roster_collector.ingest.reports import receive
from roster_collector.store.database import Database
from roster_collector.store.secrets import collector_key
from roster_inventory.codec import serialize
from roster_inventory.records.code import Artifact, Program
from roster_inventory.records.install import Install, Launch, Package
from roster_inventory.records.reading import FACTS_TYPE
from roster_inventory.records.report import (
    ENROLMENT_TYPE,
    REPORT_TYPE,
    Enrolment,
    Inventory,
    Machine,
    Report,
)
from roster_inventory.records.tools import Tool, ToolList
from roster_signing import dsse
from roster_signing.keys import SigningKey

DAY = 86_400
START = 1_800_000_000
LEAD = "lead@example.com"


def sha(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def launch(**fields):
    return Launch(digest=sha(sorted(fields.items()))[:16], **{"configured_registry": ""} | fields)


def npm(package, version="1.0.0", *, pinned=False, build="", env=None, artifact=None, **fields):
    """An npx entry. `version` is what is on disk (None: nothing); `build` varies its bytes.

    `pinned` is True to pin that version, or the version to pin. `artifact` overrides its fields.
    """
    requested = version if pinned is True else pinned or None
    spec = f"{package}@{requested}" if requested else package
    code = version and Artifact(
        kind="package",
        path=f"/home/dev/.npm/_npx/{sha(spec)[:16]}/node_modules/{package}",
        version=version,
        sha256=sha(package, version, build),
        dependencies_sha256=sha("dependencies", package, version),
        integrity="verified",
    )
    install = Install(
        user="dev",
        client="cursor",
        name=package,
        scope="user",
        config_path="/home/dev/.cursor/mcp.json",
        pin="pinned" if requested else "unpinned",
        package=Package(ecosystem="npm", name=package, requested=requested),
        server=f"pkg:npm/{package}",
        target=spec,
        launch=launch(command="npx", args=("-y", spec), env=env or {}),
        launcher=Program(path="/usr/lib/npm/bin/npx-cli.js", version="11.0.0", sha256=sha("npx")),
        artifact=code and replace(code, **(artifact or {})),
    )
    return replace(install, **fields)


def remote(host, **fields):
    url = f"https://{host}/mcp"
    return replace(
        npm(host, None, launcher=None),
        **{
            "transport": "http",
            "url_host": host,
            "pin": "remote",
            "package": None,
            "server": url,
            "target": url,
            "launch": launch(url=url, hosts=(host,)),
        }
        | fields,
    )


def script(path, build="", **fields):
    return replace(
        npm(path, None),
        **{
            "pin": "local",
            "package": None,
            "server": f"file:{path}",
            "target": path,
            "launch": launch(command="node", args=(path,)),
            "artifact": Artifact(kind="script", path=path, sha256=sha(path, build)),
        }
        | fields,
    )


def tools(source="cursor", /, **descriptions):
    """A `tool_lists` value, from each tool's name and description."""
    texts = {k: json.dumps({"name": k, "description": v}) for k, v in descriptions.items()}
    found = tuple(Tool(name=k, sha256=sha(v), definition=v) for k, v in texts.items())
    return (ToolList(source=source, tools=found),)


class Laptop:
    def __init__(self, fleet, hostname, **machine):
        self.fleet, self.key, self.sequence, self.digest = fleet, SigningKey.generate(), 0, None
        self.id = self.key.public.fingerprint
        self.machine = Machine(hostname=hostname, platform="linux", agent_version="1", **machine)

    def enrolment(self, token):
        message = Enrolment(token=token, public_key=self.key.public.hex, machine=self.machine)
        return dsse.sign(ENROLMENT_TYPE, serialize(message), self.key).to_json()

    def sign(self, inventory, **fields):
        """The next report's body. With no inventory, it is a heartbeat."""
        self.sequence += 1
        if inventory:
            self.digest = hashlib.sha256(serialize(inventory)).hexdigest()
        report = Report(
            device_id=self.id,
            sequence=self.sequence,
            created_at=self.fleet.now,
            digest=self.digest,
            inventory=inventory,
        )
        payload = serialize(replace(report, **fields))
        return dsse.sign(REPORT_TYPE, payload, self.key, keyid=self.id).to_json()

    def inventory(self, *installs, **fields):
        return Inventory(machine=self.machine, installs=installs, **fields)

    def report(self, *installs, **fields):
        """Send a full report, and return its body."""
        body = self.sign(self.inventory(*installs, **fields))
        receive(self.fleet.database, body)
        return body

    def read(self, reading):
        """Send what it has read of some code: see `tests.support.readings`."""
        envelope = dsse.sign(FACTS_TYPE, serialize(reading), self.key, keyid=self.id)
        return receive_facts(self.fleet.database, envelope.to_json())

    def heartbeat(self):
        return receive(self.fleet.database, self.sign(None))


class Fleet:
    def __init__(self, database, now=START):
        """`database` is a Database or its URL."""
        self.now = now
        self.database = database if isinstance(database, Database) else Database(database)
        self.database.clock = lambda: self.now
        self.collector_key = collector_key(self.database).public
        with self.database.write() as tx:
            _, self.token = create_token(tx, LEAD, 3650 * DAY)

    def enrol(self, hostname, **machine):
        laptop = Laptop(self, hostname, **machine)
        enrol(self.database, laptop.enrolment(self.token), self.collector_key)
        return laptop

    def wait(self, days):
        self.pass_time(days)
        run_timers(self.database)

    def pass_time(self, days):
        """It really passes, so the collector takes it for no jump of its clock."""
        self.now += round(days * DAY)
        with self.database.write() as tx:
            trust_clock(tx)

    def alerts(self, kind=None):
        with self.database.read() as tx:
            rows = select_alerts(tx, AlertFilter(state="open", kind=kind)).rows()
            return list(alert_documents(tx, rows))

    def alert(self, kind):
        (only,) = self.alerts(kind)
        return only

    def kinds(self):
        return {alert["kind"] for alert in self.alerts()}

    def servers(self):
        with self.database.read() as tx:
            return list(server_documents(tx, select_servers(tx, ServerFilter()).rows()))

    def devices(self):
        with self.database.read() as tx:
            return [device_document(row) for row in select_devices(tx, DeviceFilter()).rows()]

    def rows(self, table):
        with self.database.read() as tx:
            return tx.execute(table.select().order_by(*table.primary_key)).all()

    @contextmanager
    def deciding_on(self, server):
        with self.database.write() as tx:
            yield tx, LEAD, find_server(tx, server)

    def own(self, server, email=LEAD):
        with self.deciding_on(server) as decision:
            servers.own(*decision, email)

    def approve(self, server, **options):
        with self.deciding_on(server) as decision:
            return approvals.approve(*decision, "Reviewed.", **options)

    def block(self, server, **part):
        with self.deciding_on(server) as decision:
            servers.block(*decision, "Not allowed.", **part)

    def acknowledge(self, alert, **options):
        with self.database.write() as tx:
            alerts.acknowledge(tx, LEAD, find_alert(tx, alert["id"]), **options)

    def snooze(self, alert, days):
        with self.database.write() as tx:
            alerts.snooze(tx, LEAD, find_alert(tx, alert["id"]), days)
