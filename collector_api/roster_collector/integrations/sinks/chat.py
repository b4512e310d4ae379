"""Notices as Slack and Teams draw them. Laptops choose the words, so none is ever markup."""

import html
from typing import NamedTuple

from roster_cli.output import counted, printable
from roster_collector.integrations.sinks.notices import MAX_DEVICES, Notice
from roster_collector.values import Document, brief

# Keeps a full notice within Slack's 3,000 characters a section and Teams' 28 KB a message.
_MAX_SUMMARY = 460


class _Entry(NamedTuple):
    heading: str
    text: str


def slack(notice: Notice) -> Document:
    blocks: list[Document] = [{"type": "header", "text": _plain(notice.title)}]
    for alert in notice.alerts:
        entry = _entry(alert)
        heading = f"*{_slack_link(alert['url'], entry.heading)}*"
        blocks += [_markup(heading), {"type": "section", "text": _plain(entry.text)}]
    if notice.note:
        blocks.append({"type": "section", "text": _plain(notice.note)})
    if notice.url:
        blocks.append(_markup(_slack_link(notice.url, "Open the console")))
    # What a phone's notification shows.
    preview = "".join(f". {_entry(alert).text}" for alert in notice.alerts[:1])
    return {
        "text": _escaped(notice.title + preview),
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
        "blocks": blocks,
    }


def teams(notice: Notice) -> Document:
    body = [_run(notice.title, size="Medium", weight="Bolder")]
    for alert in notice.alerts:
        entry = _entry(alert)
        link = {"selectAction": _open(alert["url"], "Open the alert")} if alert["url"] else {}
        body.append(_run(entry.heading, weight="Bolder", **link) | {"separator": True})
        body += [_run(line) | {"spacing": "None"} for line in entry.text.splitlines()]
    if notice.note:
        body.append(_run(notice.note) | {"separator": True})
    card = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": body,
        "actions": [_open(notice.url, "Open the console")] if notice.url else [],
        "msteams": {"width": "Full"},
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return {"type": "message", "attachments": [attachment]}


def _entry(alert: Document) -> _Entry:
    lines = [brief(printable(alert["summary"]), _MAX_SUMMARY)]
    if alert["hostname"]:
        where = alert["hostname"] + (f" ({alert['person']})" if alert["person"] else "")
        alike, total = alert["devices_with_cause"], len(alert["devices"])
        others = f" and {_some(alike - 1, alike)}" if alike > 1 else ""
        rest = f" The alert has other causes on {_some(total - alike, total)}." * (total > alike)
        lines.append(f"On {brief(printable(where), 80)}{others}.{rest}")
    lines.append(f"Fix: {alert['fix']}")
    heading = f"{alert['severity'].capitalize()}: {alert['kind']}, alert {alert['id']}"
    return _Entry(heading, "\n".join(lines))


def _some(others: int, listed: int) -> str:
    return "at least " * (listed == MAX_DEVICES) + counted(others, "other device")


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)


def _plain(text: str) -> Document:
    return {"type": "plain_text", "text": _escaped(text), "emoji": False}


def _markup(text: str) -> Document:
    """For our own words alone."""
    return {"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}}


def _slack_link(url: str | None, text: str) -> str:
    return f"<{_escaped(url)}|{text}>" if url else text


def _run(text: str, **style: object) -> Document:
    # A TextBlock would render Markdown links. A TextRun renders none.
    return {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": text, **style}]}


def _open(url: str, title: str) -> Document:
    return {"type": "Action.OpenUrl", "title": title, "url": url}
