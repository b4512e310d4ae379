"""What a release really wrote opens whole, and what its agents really sent is still taken."""

import base64
import json
import tarfile
import time
from pathlib import Path

import httpx
import pytest

from tests.support.processes import Agent, Collector
from tests.upgrade.freeze import SAMPLES
from tests.upgrade.laptops import use_journal
from tests.upgrade.shown import assert_nothing_lost, shown


class Sample:
    def __init__(self, source, folder):
        with tarfile.open(source / "files.tar.xz") as archive:
            archive.extractall(folder, filter="data")
        self.shown = json.loads((source / "shown.json").read_bytes())
        self.sent = json.loads((source / "requests.json").read_bytes())
        clock = {
            "PYTHONPATH": str(Path(__file__).with_name("clock")),
            "SECONDS_BEHIND": str(time.time() - self.shown["at"] - 600),
        }
        self.collector = Collector(folder / "collector", environment=clock | {"LOGNAME": "lead"})
        self.backup, self.ana = folder / "backup.db", Agent(folder / "ana")
        self.ana.state.chmod(0o700)
        self.ana.environment |= clock | {"MCP_ROSTER_HOSTNAME": "ana-laptop"}

    def serving(self):
        # The sample's addresses are ports that were free then, and may be anyone's now.
        for sink in self.shown["sink list"]:
            self.collector.command("sink", "remove", sink["id"])
        enrolment = self.ana.state / "enrolment.json"
        moved = json.loads(enrolment.read_bytes()) | {"collector": self.collector.url}
        enrolment.write_text(json.dumps(moved))
        return self.collector


@pytest.fixture(params=sorted(path.parent.name for path in SAMPLES.glob("*/shown.json")))
def sample(request, tmp_path):
    return Sample(SAMPLES / request.param, tmp_path)


def test_the_database_shows_all_that_it_did(sample):
    assert_nothing_lost(sample.shown, shown(sample.collector))


@pytest.mark.parametrize("engine", ["sqlite", "postgres"])
def test_the_backup_restores_whole(sample, engine, request, tmp_path):
    environment = sample.collector.environment
    environment["MCP_ROSTER_DATA_DIR"] = str(tmp_path / "empty")
    if engine == "postgres":
        environment["MCP_ROSTER_DATABASE_URL"] = request.getfixturevalue("postgres").create()
    sample.collector.command("restore", sample.backup)
    assert_nothing_lost(sample.shown, shown(sample.collector))


def test_the_agents_requests_are_answered_and_judged_as_they_were(sample):
    requests = sample.sent["requests"]
    routes = {f"/v1/{name}" for name in ("enroll", "reports", "rotate", "calls", "policy")}
    assert {request["path"] for request in requests} >= routes
    with (
        sample.serving() as collector,
        httpx.Client(base_url=collector.url, trust_env=False) as web,
    ):
        for request in requests:
            body = base64.b64decode(request["body"])
            answer = web.post(request["path"], content=body, headers=request["headers"])
            assert answer.status_code == 200, answer.text
            now, then = answer.json(), request["answer"]
            assert now.keys() >= then.keys()
            for field in then.keys() & {"device_id", "collector_key", "sequence", "new"}:
                assert now[field] == then[field]
        bearer = {"Authorization": f"Bearer {sample.shown['api_token']}"}
        assert "example-mail-mcp" in web.get("/api/v1/servers", headers=bearer).text
    assert_nothing_lost(sample.sent["then"], shown(collector), times=False)


def test_an_upgraded_agent_sends_its_spool_and_calls_as_the_same_device(sample):
    ana = sample.ana
    with sample.serving() as collector:
        status = json.loads(ana.command("status", "--json").stdout)
        assert status["waiting"] == 2
        use_journal(ana, "write")
        ana.report()
    after = shown(collector)
    devices = {device["hostname"]: device for device in after["devices"]}
    assert devices.keys() == {"ana-laptop", "bo-laptop"}
    assert devices["ana-laptop"]["id"] == status["device_id"]
    assert devices["ana-laptop"]["dropped_reports"] == 0
    # Only the spool knew of this one.
    (tickets,) = [span for span in after["history"] if span["name"] == "tickets"]
    assert tickets["ended_at"]
    calls = [(call["tool"], call["chain"]) for call in reversed(after["calls"])]
    assert calls == [(t, "intact") for t in ("read", "search", "fail", "search", "read", "write")]
    assert after["verify"]["faults"] == []


@pytest.mark.parametrize(
    "damage",
    [
        lambda shown: shown["history"].pop(),
        lambda shown: shown["servers"][0].update(owner=None),
        lambda shown: [server["blocks"].clear() for server in shown["servers"]],
        lambda shown: shown["servers"][0]["fingerprints"][0].update(approved=True),
        lambda shown: shown["alerts --state snoozed"].clear(),
        lambda shown: shown["alerts --state open"].append(shown["alerts --state snoozed"][0]),
    ],
)
def test_the_comparison_notices_a_loss_but_not_a_new_id(damage):
    text = (SAMPLES / "d2b2cf8/shown.json").read_text("utf-8")
    before = json.loads(text)
    after = json.loads(text.replace(before["servers"][0]["id"], "0" * 16))
    assert_nothing_lost(before, after)
    damage(after)
    with pytest.raises(AssertionError):
        assert_nothing_lost(before, after)
