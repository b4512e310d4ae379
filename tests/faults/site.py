"""A real collector process behind a relay, and what must hold after any fault."""

import gzip
import json
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import httpx
import sqlalchemy as sa

from roster_collector.admin.history.verification import device_ids, verify_device
from roster_collector.admin.queries.alerts import AlertFilter, alert_documents, select_alerts
from roster_collector.store.database import database_url
from roster_collector.store.tables.core import events, installs, reports
from roster_inventory.records.report import REPORT_ROUTE
from roster_signing.dsse import Envelope
from tests.support.processes import Agent, Collector
from tests.support.programs import eventually
from tests.support.relay import Laptop, Relay


class Site(Relay):
    def __init__(self, folder, monkeypatch, **environment):
        self.folder = folder
        self.collector = Collector(folder, environment=environment)
        for variable in self.collector.environment.items():
            monkeypatch.setenv(*variable)
        super().__init__(database_url())
        # An idle connection can be closed by the collector just as it is used again.
        limits = httpx.Limits(max_keepalive_connections=0)
        self._app = httpx.Client(
            base_url=self.collector.url, trust_env=False, timeout=60, limits=limits
        )
        # Called with "before" and "after" around each report's way to the collector.
        self.watch = lambda moment: None
        self.bodies = []

    def close(self):
        if self.collector.process:
            self.collector.stop()
        self._app.close()
        super().close()

    def forward(self, method, path, headers, body):
        if path != REPORT_ROUTE:
            return super().forward(method, path, headers, body)
        self.bodies.append(body)
        self.watch("before")
        answer = super().forward(method, path, headers, body)
        self.watch("after")
        return answer

    def agent(self, name, state=None):
        """A real agent process, which enrols itself."""
        agent = Agent(self.folder / name)
        agent.state = state or agent.state
        agent.environment = {
            "MCP_ROSTER_STATE_DIR": str(agent.state),
            "MCP_ROSTER_COLLECTOR": self.url,
            "MCP_ROSTER_TOKEN": self.token,
        }
        return agent

    def laptop(self, name):
        """The agent's real spool and delivery in this process, for faults of the collector."""
        return Laptop(self.folder / name, self)

    def rows(self, query):
        with self.database.read() as tx:
            return tx.execute(query).all()

    def alerts(self):
        with self.database.read() as tx:
            rows = select_alerts(tx, AlertFilter(state="open")).rows()
            return {alert["kind"]: alert for alert in alert_documents(tx, rows)}

    def present(self):
        """Each entry that the collector believes in, and on how many devices."""
        query = sa.select(installs.c.name).where(installs.c.present)
        return Counter(name for (name,) in self.rows(query))

    def stored(self):
        envelopes = self.rows(sa.select(reports.c.envelope).order_by(reports.c.id))
        return [
            json.loads(Envelope.from_json(gzip.decompress(data)).payload) for (data,) in envelopes
        ]

    def stored_names(self):
        return [sorted(i["name"] for i in one["inventory"]["installs"]) for one in self.stored()]

    def check(self, cloned=False):
        """No acknowledged report is lost, no alert is doubled, and the history verifies."""
        stored = self.stored()
        assert [one for one in self.accepted if one["inventory"] and one not in stored] == []
        news = self.rows(sa.select(events).where(events.c.type.startswith("alert.")).order_by("id"))
        balance = Counter()
        for event in news:
            subject = event.server_id, event.data["kind"]
            balance[subject] += {"alert.opened": 1, "alert.resolved": -1}.get(event.type, 0)
            assert balance[subject] in (0, 1), event
        assert any(event.data["kind"] == "device-cloned" for event in news) == cloned
        with self.database.read() as tx:
            devices = device_ids(tx)
        faults = [fault for one in devices for fault in verify_device(self.database, one).faults]
        assert not faults, faults


@contextmanager
def draining(laptops):
    """Every laptop keeps trying, beside the block, until its spool is empty."""

    def drained(laptop):
        if error := laptop.ships().error:
            # Trying flat out would starve the process that is coming back.
            time.sleep(0.25)
        return not error

    with ThreadPoolExecutor(len(laptops)) as pool:
        tries = [pool.submit(eventually, partial(drained, one), 200) for one in laptops]
        yield
        for one in tries:
            one.result()


def wrong_clock(folder, days):
    """The environment of a Python process, and of its children, whose clock is off by `days`."""
    hook = folder / f"clock{days}" / "sitecustomize.py"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"import time\ntime.time = lambda real=time.time: real() + {days} * 86_400\n")
    return {"PYTHONPATH": str(hook.parent)}


def entries(*names):
    return {name: {"url": f"https://{name}.example.com/mcp"} for name in names}
