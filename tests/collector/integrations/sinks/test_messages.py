"""What each kind of sink is told, and when."""

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from roster_collector.fleet.alerts.events import oldest_needed_event
from roster_collector.store.tables.core import events
from tests.support.commands import collector_command
from tests.support.console import Visitor
from tests.support.fleet import DAY, LEAD, npm
from tests.support.receivers import Receiver


def pull_the_rug(laptop, *packages):
    laptop.report(*(npm(name, pinned=True) for name in packages))
    laptop.report(*(npm(name, pinned=True, build="swapped") for name in packages))


def nodes(value):
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from nodes(item)


def test_a_webhook_gets_every_alert_at_once_signed(fleet, outbox, receiver):
    secret = outbox.add("webhook", receiver.url)["secret"]
    fleet.enrol("ana-mac").report(npm("notes"))
    outbox.deliver()

    told = [Webhook(secret).verify(item.body, item.headers) for item in receiver.requests]
    fields = ("id", "kind", "reason", "severity", "server", "devices", "summary")
    assert {item["type"] for item in told} == {"alert.opened"}
    assert sorted([item["data"][name] for name in fields] for item in told) == sorted(
        [alert[name] for name in fields] for alert in fleet.alerts()
    )
    assert len({item.headers["webhook-id"] for item in receiver.requests}) == 3
    first = receiver.requests[0]
    with pytest.raises(WebhookVerificationError):
        Webhook(secret).verify(first.body.replace(b"notes", b"other"), first.headers)

    fleet.own("notes")
    outbox.deliver()
    (last,) = [item.json for item in receiver.requests[3:]]
    assert (last["type"], last["data"]["kind"]) == ("alert.resolved", "ownerless")


@pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)
def test_a_severity_filter_holds_back_milder_alerts(fleet, outbox, receiver):
    outbox.add("webhook", receiver.url, min_severity="high")
    pull_the_rug(fleet.enrol("ana-mac"), "notes")
    outbox.deliver()
    assert [item.json["data"]["kind"] for item in receiver.requests] == ["rug-pull"]


@pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)
def test_chat_is_interrupted_once_for_a_burst_and_never_for_routine(fleet, outbox, receiver):
    outbox.add("slack", receiver.url)
    laptop = fleet.enrol("ana-mac", email="ana@example.com")
    laptop.report(npm("routine"))
    outbox.deliver()
    assert receiver.requests == []

    pull_the_rug(laptop, *(f"server-{number}" for number in range(11)))
    outbox.deliver()
    outbox.deliver()
    (message,) = receiver.requests
    assert message.json["text"].startswith("mcp-roster: 11 urgent alerts")
    for words in ("And 3 more.", "ana-mac (ana@example.com)", "https://roster.example.com/alerts/"):
        assert words in message.body.decode()


@pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)
def test_the_digest_is_daily_short_and_never_empty(fleet, outbox, receiver):
    laptop = fleet.enrol("ana-mac")
    installs = [npm(f"server-{number}") for number in range(100)]
    laptop.report(*installs)
    hour = (fleet.now // 3600 + 2) % 24
    outbox.add("slack", receiver.url, digest_hour=hour)
    outbox.deliver(after=3600)
    assert receiver.requests == []

    outbox.deliver(after=3600)
    outbox.deliver(after=3600)
    (digest,) = receiver.requests
    assert "300 new or changed alerts" in digest.json["text"]
    assert b"100 new, 100 ownerless, 100 unpinned" in digest.body
    assert len(digest.body) < 4000

    outbox.deliver(after=DAY)
    assert len(receiver.requests) == 1
    laptop.report(*installs, npm("another", pinned=True))
    outbox.deliver(after=DAY)
    assert "2 new or changed alerts" in receiver.requests[1].json["text"]


def test_the_digest_leaves_out_what_was_settled_and_recalls_a_snooze(fleet, outbox, receiver):
    secret = outbox.add("webhook", receiver.url, digest=True)["secret"]
    fleet.enrol("ana-mac").report(npm("notes"))
    fleet.own("notes")
    fleet.snooze(fleet.alert("unpinned"), 1.5)
    for _ in range(3):
        fleet.wait(1)
        outbox.deliver()
    told = [Webhook(secret).verify(item.body, item.headers) for item in receiver.requests]
    assert [(item["type"], item["data"]["counts"]) for item in told] == [
        ("digest", {"new": 1}),
        ("digest", {"unpinned": 1}),
    ]


@pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)
def test_names_from_laptops_stay_text_in_chat(fleet, outbox, receiver):
    name = "<!channel>[pay](https://example.com)*&"
    with Receiver(lambda _: 202) as teams:
        outbox.add("slack", receiver.url)
        outbox.add("teams", teams.url)
        laptop = fleet.enrol(f"{name}\n‮" + "𝒳" * 200)
        pull_the_rug(laptop, *(f"{name}{number}{'𝒳' * 150}" for number in range(9)))
        outbox.deliver()

    (slack,), (card,) = receiver.requests, teams.requests
    assert b"<!channel>" not in slack.body
    assert slack.json["mrkdwn"] is False
    holders = [node for node in nodes(slack.json["blocks"]) if "[pay]" in str(node.get("text"))]
    texts = [node for node in holders if isinstance(node["text"], str)]
    assert {node["type"] for node in texts} == {"plain_text"}
    assert all("&lt;!channel&gt;" in node["text"] and len(node["text"]) < 3000 for node in texts)

    (attachment,) = card.json["attachments"]
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    assert {node["type"] for node in nodes(attachment) if name in node.get("text", "")} == {
        "TextRun"
    }
    assert "‮" not in card.body.decode() + slack.body.decode()
    assert len(card.body.decode().encode("utf-16")) < 28_000


def test_splunk_gets_findings_inventory_and_decisions_as_ocsf(fleet, outbox, receiver):
    outbox.add("splunk", receiver.url, token="hec-token", min_severity="high")
    laptop = fleet.enrol("ana-mac")
    pull_the_rug(laptop, "notes")
    alert = fleet.alert("rug-pull")
    fleet.approve("notes", named=[alert["evidence"][0]["digest"]])
    outbox.deliver()

    (request,) = receiver.requests
    assert request.path == "/services/collector/event"
    assert request.headers["authorization"] == "Splunk hec-token"
    assert b"hec-token" not in request.body
    records = [line["event"] for line in request.lines]
    for record in records:
        assert record["type_uid"] == record["class_uid"] * 100 + record["activity_id"]
        assert record["category_uid"] == record["class_uid"] // 1000
        assert (record["time"], record["metadata"]["version"]) == (fleet.now * 1000, "1.8.0")
    assert len({record["metadata"]["uid"] for record in records}) == len(records)

    def of(class_uid):
        return [record for record in records if record["class_uid"] == class_uid]

    assert [(r["activity_id"], r["status_id"], r["finding_info"]["uid"]) for r in of(2004)] == [
        (1, 1, str(alert["id"])),
        (3, 4, str(alert["id"])),
    ]
    assert of(2004)[0]["severity_id"] == {"high": 4, "critical": 5}[alert["severity"]]
    assert [r["device"]["uid"] for r in of(5001)] == [laptop.id]
    assert [(r["unmapped"]["change"], r["product"]["name"]) for r in of(5020)] == [
        ("added", "pkg:npm/notes"),
        ("changed", "pkg:npm/notes"),
    ]
    approval = of(3004)[-1]
    assert (approval["actor"]["user"]["name"], approval["comment"]) == (LEAD, "Reviewed.")
    assert approval["entity"]["uid"] == alert["server"]


def test_events_are_needed_until_every_sink_has_had_them(fleet, outbox, receiver):
    def needed():
        with fleet.database.read() as tx:
            return oldest_needed_event(tx)

    assert needed() is None
    outbox.add("slack", receiver.url)
    first = fleet.rows(events)[-1].id
    pull_the_rug(fleet.enrol("ana-mac"), "notes")
    outbox.deliver()
    assert needed() == first
    outbox.deliver(after=DAY)
    assert needed() == fleet.rows(events)[-1].id + 1
    assert "digest" in receiver.requests[-1].json["text"]


def test_a_grave_cause_is_counted_apart_from_the_routine_ones_beside_it(fleet, outbox, receiver):
    outbox.add("slack", receiver.url)
    laptops = [fleet.enrol(name) for name in ("ana", "ben", "cy", "eve")]
    for version in ("1.0.0", "1.0.1"):
        for laptop in laptops[: 4 if version == "1.0.0" else 3]:
            laptop.report(npm("notes", version))
    laptops[3].report(npm("notes", build="swapped"))
    outbox.deliver()
    outbox.deliver(after=DAY)
    for message in receiver.requests:
        assert "On eve. The alert has other causes on 3 other devices." in message.body.decode()
    assert len(receiver.requests) == 2
    alert = fleet.alert("rug-pull")
    assert (alert["devices_with_cause"], len(alert["devices"])) == (1, 4)
    assert "on 1 of 4 devices" in collector_command("alerts", alert["id"]).stdout
    assert "1 this grave, of 4 occurrences" in Visitor(fleet, "admin").open("/alerts").text


@pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)
def test_a_grave_cause_that_comes_back_is_told_again(fleet, outbox, receiver):
    outbox.add("slack", receiver.url)
    ana, ben = fleet.enrol("ana"), fleet.enrol("ben")
    for laptop in (ana, ben):
        laptop.report(npm("notes"))
    for env in ({"NODE_OPTIONS": "x"}, {}, {"NODE_OPTIONS": "x"}, {}):
        ana.report(npm("notes", env=env))
        outbox.deliver()
    # A revert leaves it open, so there is nothing to tell until someone has put it aside.
    assert len(receiver.requests) == 1
    fleet.snooze(fleet.alert("config-drift"), 7)
    ben.report(npm("notes", env={"MODE": "x"}))
    ana.report(npm("notes", env={"NODE_OPTIONS": "x"}))
    outbox.deliver()
    assert len(receiver.requests) == 2

    fleet.block("notes")
    outbox.deliver()
    fleet.acknowledge(fleet.alert("blocked"))
    for name in ("cy", "di"):
        fleet.enrol(name).report(npm("notes"))
        outbox.deliver()
    (last,) = receiver.requests[3:]
    assert "On cy" in last.body.decode()
