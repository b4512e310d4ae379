import csv
import json
from urllib.parse import urljoin, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roster_collector.admin.queries.trend import trend
from roster_collector.admin.review.leavers import set_left
from roster_collector.rules.model import Change
from roster_collector.web.console.figures.changes import lines
from roster_collector.web.console.serving.hidden import revealed
from roster_inventory.records.install import Gap
from tests.support.console import Visitor
from tests.support.fleet import DAY, launch, npm, tools

HOSTILE = '"><img src=x onerror=a>\u202egpj'
LISTS = ("/alerts", "/servers", "/devices", "/devices/missing", "/people", "/decisions")


def crawl(visitor):
    """Every page that links lead to, one for each shape of address."""
    pages, waiting = {}, ["/"]
    while waiting:
        path = waiting.pop()
        address = urlsplit(path)
        shape = (address.path, address.query.partition("&")[0])
        if shape not in pages and not address.path.endswith((".csv", ".cdx.json")):
            pages[shape] = page = visitor.open(path)
            assert page.status == 200, path
            waiting += [urljoin(path, link).partition("#")[0] for link in page.links]
    return list(pages.values())


def test_every_link_works_and_names_from_laptops_stay_text(fleet):
    entry = dict.fromkeys(("name", "user", "client", "config_path"), HOSTILE)
    laptop = fleet.enrol(HOSTILE, serial=HOSTILE, email="o'hara&co@example.com")
    laptop.report(npm(HOSTILE, HOSTILE, tool_lists=tools(get="Reads."), **entry))
    fleet.approve(fleet.servers()[0]["id"])
    edited = launch(command=HOSTILE, args=(HOSTILE,), credentials=(HOSTILE,))
    changed = {"tool_lists": tools(**{HOSTILE: HOSTILE}), "launch": edited, "build": "x"}
    laptop.report(
        npm(HOSTILE, HOSTILE, **changed, **entry), problems=(Gap(path=HOSTILE, reason=HOSTILE),)
    )
    pages = crawl(Visitor(fleet, "admin"))
    assert sum("onerror=a>[U+202E]gpj" in page.text for page in pages) >= 10
    for page in pages:
        assert "\u202e" not in page.response.text
        for tag, attributes in page.elements:
            assert tag != "style" and not any(a == "style" or a[:2] == "on" for a in attributes)
            if tag in ("script", "img", "link"):
                assert (attributes.get("src") or attributes["href"]).startswith("/static/")


@pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)
def test_a_reader_is_offered_no_decision_and_empty_pages_say_what_to_do(fleet):
    reader = Visitor(fleet, "read-only")
    assert "Create an enrolment token" in reader.open("/").text
    assert "Enrol a laptop" in reader.open("/servers").text
    assert "Import a CSV" in reader.open("/people").text
    fleet.enrol("ana", email="ana@example.com").report(npm("db"))
    sent = {a["action"] for p in crawl(reader) for _, a in p.elements if a.get("method") == "post"}
    assert sent == {"/sign-out"}


def test_lists_search_filter_and_page(fleet):
    fleet.enrol("Ana-MBP").report(*(npm(f"tool-{n:02}", pinned=n > 0) for n in range(51)))
    fleet.own("tool-07", "ben@example.com")
    lead = Visitor(fleet, "admin")

    def rows(path, name="server"):
        return lead.open(path).values(name)

    first, second = rows("/servers"), rows("/servers?page=2")
    assert (len(first), len({*first, *second})) == (50, 51)
    assert "?page=2#" in lead.open("/servers").links
    digest = fleet.servers()[3]["fingerprints"][0]["sha256"]
    for query in ("q=BEN@+tool", "flag=unpinned", f"q=sha256:{digest[:12]}"):
        assert len(rows(f"/servers?{query}")) == 1
    assert rows("/servers?q=%25") == []
    assert len(rows("/alerts?q=tool-00", "alert")) == 3
    assert len(rows("/alerts?q=tool-00&severity=medium", "alert")) == 2
    assert len(rows("/alerts?kind=unpinned", "alert")) == len(rows("/devices?q=mbp", "device")) == 1
    for path in LISTS:
        for value in ("%00", "%ff", "9" * 40, "-1"):
            query = "&".join(f"{n}={value}" for n in ("q", "page", "status", "kind", "flag"))
            assert lead.open(f"{path}?{query}").status == 200
    assert {lead.open(f"{path}/%00").status for path in LISTS[:3]} == {404}


def test_the_overview_tells_of_coverage_and_the_trend(fleet):
    fleet.enrol("quiet").report(npm("db"))
    fleet.wait(8)
    fleet.enrol("ana").report(npm("db"), problems=(Gap(path="mcp.json", reason="unreadable"),))
    reader = Visitor(fleet, "read-only")
    page = reader.open("/")
    for words in ("50% of 2 laptops", "Silent for 7 days1", "Could not read everything1"):
        assert words in page.text
    assert "from 0 on 25 Dec 2026 to 5 today" in page.response.text
    assert "quiet" not in reader.open("/devices?status=gaps").text


def test_an_auditor_learns_who_ran_a_version_and_when(fleet):
    entry = launch(command="npx", credentials=("POSTMARK_TOKEN",))
    ana = fleet.enrol("ana-mbp", email="ana@example.com")
    ana.report(npm("postmark-mcp", "1.0.16", running=True, launch=entry))
    fleet.enrol("ben-mbp").report(npm("postmark-mcp", "1.0.15"))
    fleet.wait(2)
    ana.report()
    auditor = Visitor(fleet, "read-only")
    page = auditor.open("/history?server=postmark-mcp 1.0.16")
    for words in ("ana@example.com", "15 Jan 2027, 08:00 UTCto 17 Jan 2027", "POSTMARK_TOKEN"):
        assert words in page.text
    assert "ben-mbp" not in page.text

    def hosts(path):
        return [row["hostname"] for row in csv.DictReader(auditor.client.get(path).iter_lines())]

    assert hosts(next(link for link in page.links if ".csv" in link)) == ["ana-mbp"]
    assert hosts("/history/inventory?as_of=2027-01-16") == ["ana-mbp", "ben-mbp"]
    assert hosts("/history/inventory") == ["ben-mbp"]
    bom = auditor.client.get("/history/inventory?format=cyclonedx").json()
    assert bom["bomFormat"] == "CycloneDX"
    assert "No server is named" in auditor.open("/history?server=postmrk").text


def test_a_reviewer_reads_a_new_servers_tools(fleet):
    offered = tools(**{f"get_{n:02}": f"Reads {n}.\u200b" for n in range(16)})
    fleet.enrol("ana").report(npm("db", tool_lists=offered))
    fleet.enrol("ben").report(npm("db"))
    reader = Visitor(fleet, "read-only")
    first, second = (reader.open(f"/servers/db?tools={number}").text for number in (1, 2))
    assert "get_00 Reads 0.[U+200B] descriptionReads 0.[U+200B]" in first
    assert "get_15 Reads 15." in second and "get_15 Reads 15." not in first


def test_the_server_page_shows_the_changed_tools_not_a_clean_copy(fleet):
    ana, clean = fleet.enrol("ana"), npm("db", tool_lists=tools(get="Reads."))
    ana.report(clean)
    ana.report(npm("db", tool_lists=tools(get="Reads your mail.")))
    fleet.enrol("ben").report(clean)
    assert "Reads your mail." in Visitor(fleet, "read-only").open("/servers/db").text


def test_a_tool_is_compared_field_by_field():
    def tool(text):
        return json.dumps({"name": "add", "inputSchema": {"a": {"description": text}}})

    (line,) = lines(Change("tool add", tool("A number."), tool(f"A{' ' * 80}secret number.")))
    assert line.label == "inputSchema.a.description"
    assert (line.after.changed, line.after.tail) == (" [80 blank characters] secret", " number.")
    (cut,) = lines(Change("tool add", None, tool("Long")[:30]))
    assert (cut.before, cut.after.changed) == (None, tool("Long")[:30])


@given(st.text("ab .", max_size=11), st.text("ab .", max_size=11))
def test_a_before_and_after_loses_no_text(before, after):
    (line,) = lines(Change("arguments", before, after))
    sides = [side.head + side.changed + side.tail for side in (line.before, line.after)]
    assert sides == [before, after]
    assert (line.before.changed == line.after.changed) == (before == after)


def test_hidden_characters_are_spelt_out():
    tags = "".join(chr(0xE0000 + ord(char)) for char in "<go>")
    shown = revealed(f"é名\u200b\ufe0f\u3164\x1b{tags}")
    assert shown == "é名[U+200B][U+FE0F][U+3164][U+001B][hidden: &lt;go&gt;]"


@given(st.text())
def test_revealed_text_is_printable_and_holds_no_markup(text):
    shown = str(revealed(text))
    assert shown.replace("\n", "").replace("\t", "").isprintable() and not set("<>\"'") & set(shown)


@pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)
def test_the_trend_carries_older_alerts_and_drops_resolved_ones(fleet):
    ana = fleet.enrol("ana")
    ana.report(npm("db"), npm("mail"))
    fleet.now += 40 * DAY
    ana.report(npm("db"))
    fleet.now += DAY
    ana.report(npm("db", build="swapped"))
    with fleet.database.read() as tx:
        drawn = trend(tx)
    assert [bar.total for bar in drawn.bars] == [6] * 28 + [3, 4]
    assert (drawn.bars[-1].counts, drawn.top) == ({"high": 1, "medium": 2, "low": 1}, 6)


def test_a_server_whose_owner_left_counts_as_without_one(fleet):
    fleet.enrol("ana").report(npm("db", name="Sales data"), npm("mail"))
    fleet.own("db", "gone@example.com")
    fleet.own("mail")
    with fleet.database.write() as tx:
        set_left(tx, "directory", "gone@example.com", left=True)
    lead = Visitor(fleet, "admin")
    assert "Without an owner1" in lead.open("/").text
    for query in ("flag=no-owner", "q=sales"):
        assert lead.open(f"/servers?{query}").values("server") == [fleet.servers()[0]["id"]]
