"""Asking for owners, through a real SMTP server and the pages that its links lead to."""

import pytest

from roster_collector.admin.access.accounts import ADMIN, save_account
from roster_collector.admin.owners.asking import schedule
from roster_collector.admin.owners.requests import request_on_the_web
from roster_collector.admin.review.leavers import set_left
from roster_collector.integrations.mail.job import MailJob
from roster_collector.integrations.mail.outbox import ask_now
from roster_collector.store.tables.core import metadata
from roster_collector.store.tables.directory import addresses, people
from tests.support.api import api_client
from tests.support.console import URL, Visitor
from tests.support.fleet import LEAD, npm
from tests.support.mail import MailServer, link_in

ANA, BO, CY = (f"{name}@example.com" for name in ("ana", "bo", "cy"))


@pytest.fixture
def smtp(fleet):
    with MailServer() as server:
        server.serve(fleet, console_url=URL)
        yield server


def uses(fleet, email, *names):
    laptop = fleet.enrol(email.partition("@")[0], email=email)
    laptop.report(*map(npm, names))
    return laptop


def ask(fleet, smtp):
    ask_now(fleet.database, LEAD)
    return smtp.take()


def after(days, fleet, smtp):
    fleet.wait(days)
    MailJob(fleet.database, URL).tick()
    return smtp.take()


def owners(fleet):
    return {server["label"]: server["owner"] for server in fleet.servers()}


def test_each_person_gets_one_mail_and_a_repeat_sends_none(fleet, smtp):
    with fleet.database.write() as tx:
        row = {"id": 1, "email": "dee@partner.example", "name": "Dee", "source": "csv"}
        tx.execute(people.insert(), row | {"has_left": False})
        known = ("dee@partner.example", "d@old.example")
        tx.execute(addresses.insert(), [{"email": each, "person_id": 1} for each in known])
    uses(fleet, ANA, "notes", "wiki", "owned")
    uses(fleet, ANA, "crm")
    uses(fleet, "dee@partner.example", "notes")
    uses(fleet, "d@old.example", "wiki")
    for outsider in ("eve@elsewhere.example", "eve%elsewhere.example@example.com"):
        uses(fleet, outsider, "notes")
    fleet.own("owned")
    preview = Visitor(fleet, ADMIN).open(f"/owners/preview?email={ANA}")
    assert "3 MCP servers with no owner" in preview.text and not smtp.mails

    mails = ask(fleet, smtp)
    assert mails.keys() == {ANA, "dee@partner.example"}
    body = mails[ANA].get_content()
    assert all(f"- {name}" in body for name in ("notes", "wiki", "crm")) and "owned" not in body
    assert ask(fleet, smtp) == {}

    uses(fleet, ANA, "later")
    assert ask(fleet, smtp) == after(0.9, fleet, smtp) == {}
    assert "- later" in after(0.1, fleet, smtp)[ANA].get_content()


def test_the_link_changes_nothing_serves_one_person_and_expires(fleet, smtp):
    uses(fleet, ANA, "notes")
    uses(fleet, BO, "wiki")
    links = {email: link_in(mail) for email, mail in ask(fleet, smtp).items()}
    ana, before = Visitor(fleet), list(map(fleet.rows, metadata.sorted_tables))
    page = ana.open(links[ANA])
    assert "notes" in page.text and "wiki" not in page.text
    assert list(map(fleet.rows, metadata.sorted_tables)) == before
    assert links[ANA].rpartition("/")[2] not in repr(before)

    wiki = ana.open(links[BO]).values("server")[0]
    assert ana.send(page, "/take", server=wiki, purpose="Mine").status == 404
    assert ana.send(page, "/take", purpose=" ").status == 400
    assert ana.open(links[ANA][:-1]).status == 404 and not ana.is_signed_in
    assert "You now own notes" in ana.send(page, "/take", purpose="<b>Minutes</b>").text
    assert owners(fleet) == {"notes": ANA, "wiki": None}
    assert "Took it: <b>Minutes</b>" in Visitor(fleet, ADMIN).open("/owners").text

    late = ana.open(links[BO])
    fleet.wait(14)
    assert ana.open(links[BO]).status == ana.send(late, "/take", purpose="Late").status == 404


def test_a_named_colleague_is_asked_and_a_non_user_gets_the_command(fleet, smtp):
    uses(fleet, ANA, "notes")
    fleet.enrol("bo", email=BO).report(npm("wiki", name="wiki"), npm("wiki", name="a; reboot"))
    mails, visitor = ask(fleet, smtp), Visitor(fleet)
    page = visitor.open(link_in(mails[ANA]))
    for wrong in ("eve@elsewhere.example", ANA, f"{CY}\nBcc: eve@elsewhere.example"):
        assert visitor.send(page, "/colleague", colleague=wrong).status == 400
    visitor.send(page, "/colleague", colleague="CY@example.com")
    assert visitor.send(page, "/colleague", colleague="dee@example.com").status == 400
    (mail,) = after(0, fleet, smtp).values()
    assert mail["To"] == CY and f"notes ({ANA} named you)" in mail.get_content()

    text = visitor.send(link_in(mails[BO]), "/unused").text
    (wiki,) = (server["id"] for server in fleet.servers() if server["label"] == "wiki")
    assert f"mcp-roster fix --off {wiki} wiki " in text and "reboot" not in text
    # Neither is suggested after saying no.
    assert api_client(fleet).post("/owners/accept").json() == {}


def test_a_colleague_who_passes_sends_the_question_back(fleet, smtp):
    uses(fleet, ANA, "notes")
    visitor = Visitor(fleet)
    visitor.send(link_in(ask(fleet, smtp)[ANA]), "/colleague", colleague=CY)
    visitor.send(link_in(after(0, fleet, smtp)[CY]), "/unused")
    assert after(0, fleet, smtp) == {}
    (mail,) = after(1, fleet, smtp).values()
    assert mail["To"] == ANA and f"{CY}, whom you named, does not use it" in mail.get_content()
    refused = visitor.send(link_in(mail), "/colleague", colleague=CY)
    assert (refused.status, refused.values("colleague")) == (400, [CY])
    visitor.send(refused, "/take", purpose="Minutes")
    answers = Visitor(fleet, ADMIN).open("/owners?q=took").text
    assert "Took it: Minutes" in answers and "Does not use it" not in answers
    assert owners(fleet) == {"notes": ANA}


def test_the_question_goes_back_to_all_who_named_that_colleague(fleet, smtp):
    for email in (ANA, BO):
        uses(fleet, email, "notes")
    visitor = Visitor(fleet)
    for mail in ask(fleet, smtp).values():
        visitor.send(link_in(mail), "/colleague", colleague=CY)
    assert "plugin" not in visitor.send(link_in(after(0, fleet, smtp)[CY]), "/unused").text
    assert after(1, fleet, smtp).keys() == {ANA, BO}


def test_someone_who_has_not_removed_what_they_disowned_gets_the_command_once(fleet, smtp):
    uses(fleet, ANA, "notes")
    bo = uses(fleet, BO, "wiki")
    for mail in ask(fleet, smtp).values():
        Visitor(fleet).send(link_in(mail), "/unused")
    bo.report()
    assert after(1, fleet, smtp) == {}
    (mail,) = after(1, fleet, smtp).values()
    assert mail["To"] == ANA and "\n    mcp-roster fix --off notes" in mail.get_content()
    assert after(3, fleet, smtp) == {}


def test_an_outside_address_that_a_laptop_claims_is_made_no_owner(fleet, smtp):
    eve = "eve@elsewhere.example"
    uses(fleet, eve, "notes", "wiki")
    uses(fleet, ANA, "notes")
    api = api_client(fleet)
    api.post("/owners/accept")
    with fleet.database.write() as tx:
        request_on_the_web(tx, eve, "wiki@1.0.0", "For work")
    assert api.post("/requests/1/approve", json={"reason": "Read it"}).json()["state"] == "approved"
    assert owners(fleet) == {"notes": ANA, "wiki": None}


def test_two_reminders_and_then_the_lead(fleet, smtp):
    with fleet.database.write() as tx:
        save_account(tx, LEAD, LEAD, ADMIN)
    uses(fleet, ANA, "notes")
    assert after(0, fleet, smtp) == {}
    with fleet.database.write() as tx:
        schedule(tx, LEAD, 1)
    days = [after(day and 1, fleet, smtp) for day in range(10)]
    assert {day: [*mails] for day, mails in enumerate(days) if mails} == {
        0: [ANA],
        2: [ANA],
        4: [ANA],
        6: [LEAD],
    }
    assert days[2][ANA]["Subject"].startswith("Reminder")
    api, lead = api_client(fleet), Visitor(fleet, ADMIN)
    assert api.get("/owners/missing").json()["items"][0]["state"] == "handed-over"
    assert api.get("/owners/asks").json()["items"][0]["state"] == "no-answer"
    lead.send("/owners", "/owners/accept")
    assert owners(fleet) == {"notes": ANA}


def test_an_owner_hears_of_changes_blocks_and_reviews_and_is_replaced(fleet, smtp):
    laptop = uses(fleet, BO, "notes", "wiki")
    for name in ("notes", "wiki"):
        fleet.own(name, ANA)
        fleet.approve(name, days=30)
    assert after(15, fleet, smtp) == {}
    assert after(2, fleet, smtp)[ANA].get_content().count("is due for review") == 2

    laptop.report(npm("notes", build="tampered"), npm("wiki"))
    assert "notes, which you own, has changed" in after(0, fleet, smtp)[ANA].get_content()
    fleet.block("wiki")
    assert "is blocked (every version): Not allowed." in after(0, fleet, smtp)[ANA].get_content()
    assert after(1, fleet, smtp) == {}

    with fleet.database.write() as tx:
        set_left(tx, "directory", ANA, left=True)
    mails = after(0, fleet, smtp)
    assert [*mails] == [BO] and "notes (its owner has left)" in mails[BO].get_content()


def test_names_stay_text(fleet, smtp):
    name = "=?utf-8?q?x=0D=0ABcc:_eve@elsewhere.example?=\r\n.\r\nBcc: eve@elsewhere.example é"
    uses(fleet, ANA, name)
    mail = ask(fleet, smtp)[ANA]
    assert "eve" not in "".join(mail.values()) and "Bcc" not in mail
    assert sum("eve@" in line for line in mail.get_content().splitlines()) == 1
    assert mail.get_content_type() == "text/plain" and link_in(mail)


def test_mail_waits_for_a_server_that_is_down_and_a_bad_address_delays_nobody(fleet, smtp):
    for email in (ANA, BO):
        uses(fleet, email, "notes")
    smtp.is_down, smtp.refused = True, {ANA}
    assert "421" in ask_now(fleet.database, LEAD)[1].error
    assert "Mail waits" in Visitor(fleet, ADMIN).open("/owners").text
    smtp.is_down = False
    assert after(0, fleet, smtp) == {}
    assert [*after(0.001, fleet, smtp)] == [BO]
    assert "550 No such user" in Visitor(fleet, ADMIN).open("/owners").text
    smtp.refused = set()
    assert [*after(0.01, fleet, smtp)] == [ANA]


def test_a_second_replica_sends_nothing_while_the_first_does(fleet, smtp):
    for email in (ANA, BO, CY):
        uses(fleet, email, "notes")

    def meanwhile(_, sent):
        MailJob(fleet.database, URL).tick()
        assert len(smtp.mails) == sent

    assert ask_now(fleet.database, LEAD, meanwhile)[1].sent == len(smtp.take()) == 3
