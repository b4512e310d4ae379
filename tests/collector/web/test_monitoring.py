import json
import logging

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from roster_collector.store.database import Database, database_url
from roster_collector.web.logs import JsonLines
from roster_collector.web.readiness import Readiness
from roster_inventory.records.report import REPORT_ROUTE
from tests.support.company import live_a_week
from tests.support.fleet import Fleet, npm
from tests.support.processes import Collector
from tests.support.programs import ROOT, free_port
from tests.support.receivers import Receiver


def test_metrics_have_their_own_port_and_the_log_is_json_without_secrets(tmp_path, monkeypatch):
    ingest, metrics = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    ports = ("--ingest-port", ingest.split(":")[2], "--metrics-port", metrics.split(":")[2])
    collector = Collector(tmp_path, *ports)
    monkeypatch.setenv("MCP_ROSTER_DATA_DIR", collector.environment["MCP_ROSTER_DATA_DIR"])
    fleet = Fleet(database_url())
    with Receiver() as receiver, httpx.Client(trust_env=False) as client:
        ana = live_a_week(fleet, f"{receiver.url}/canary")
        with collector:
            for body in (ana.sign(ana.inventory(npm("notes"))), b"canary"):
                client.post(ingest + REPORT_ROUTE, content=body)
            client.get(f"{collector.url}/sign-in/link?token=canary")
            assert client.get(f"{ingest}/metrics").status_code == 404
            assert client.get(f"{collector.url}/metrics").status_code == 404
            families = list(text_string_to_metric_families(client.get(f"{metrics}/metrics").text))
    found = {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}
    assert found["mcp_roster_requests_total", "reports", "200"] == 1
    assert found["mcp_roster_requests_total", "reports", "400"] == 1
    assert found["mcp_roster_request_seconds_count", "reports"] == 2
    assert found["mcp_roster_devices", "active"] == 2
    urgent = [alert for alert in fleet.alerts() if alert["severity"] == "high"]
    assert found["mcp_roster_open_alerts", "high"] == len(urgent) > 0
    assert found["mcp_roster_database_up",] == 1
    manual = (ROOT / "docs/reference/collector.md").read_text()
    ours = {f.name.removesuffix("_created") for f in families if f.name.startswith("mcp_roster")}
    assert [name for name in ours if name not in manual] == []

    log = collector.log.read_text()
    assert {json.loads(line)["level"] for line in log.splitlines()} == {"info"}
    assert "canary" not in log + str(found)


def test_a_log_line_keeps_text_as_text_and_leaves_out_an_exceptions_words():
    name = 'ana"\r{"level": "info"}\x1b[2J\u2028'
    with pytest.raises(ValueError, match="canary") as caught:
        int("canary")
    record = {
        "msg": "From %s.\nDETAIL: canary",
        "args": (name,),
        "exc_info": (caught.type, caught.value, None),
    }
    line = JsonLines().format(logging.makeLogRecord(record | {"levelname": "ERROR", "task": "x"}))
    assert line.isprintable()
    assert "canary" not in line
    fields = json.loads(line)
    assert (fields["message"], fields["task"]) == (f"From {name}.", "x")
    assert (fields["error"], len(fields["stack"])) == ("ValueError", 1)


def test_a_replica_is_not_ready_once_a_newer_one_has_migrated():
    database = Database(database_url())
    readiness = Readiness(database)
    readiness.probe()
    assert readiness.is_ready()
    with database.write() as tx:
        tx.connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    readiness.probe()
    assert not readiness.is_ready()
    database.close()
