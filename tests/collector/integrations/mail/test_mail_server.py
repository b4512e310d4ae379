"""Setting mail up: TLS, the login, and what is refused."""

import io
import ssl

import pytest
import trustme
from aiosmtpd.smtp import AuthResult

from roster_cli.errors import CommandError
from roster_collector.admin.access.accounts import ADMIN
from roster_collector.integrations.mail import smtp
from roster_collector.integrations.mail.settings import mail_document, send_test, set_server
from roster_collector.store.database import open_database
from roster_collector.store.tables.core import decisions, events
from tests.support.api import api_client
from tests.support.commands import collector_command
from tests.support.console import Visitor
from tests.support.fleet import LEAD, Fleet, npm
from tests.support.mail import SENDER, MailServer

PASSWORD = "correct horse"
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")


def log_in(server, session, envelope, mechanism, given):
    if given.password == PASSWORD.encode():
        return AuthResult(success=True)
    return AuthResult(success=False, handled=False, message=f"535 Not {given.password.decode()}")


@pytest.mark.parametrize("scheme", ["smtp", "smtps"])
def test_tls_and_a_login(fleet, scheme):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    tls = {"tls_context": context, "require_starttls": True, "auth_required": True}
    tls = tls if scheme == "smtp" else {"ssl_context": context, "auth_require_tls": False}
    login = {"username": "roster", "ca": authority.cert_pem.bytes().decode()}
    with MailServer(authenticator=log_in, **tls) as server:
        server.url = server.url.replace("smtp", scheme)
        server.serve(fleet, username="roster", password=PASSWORD)
        with pytest.raises(CommandError, match="certificate"):
            send_test(fleet.database, LEAD)
        server.serve(fleet, password="wrong one", **login)
        with pytest.raises(CommandError, match=r"refused the login \(535\)\.$"):
            send_test(fleet.database, LEAD)
        server.serve(fleet, password=PASSWORD, **login)
        lead = Visitor(fleet, ADMIN)
        page = lead.send("/settings", "/settings/mail/test", email=LEAD)
        assert [*server.take()] == [LEAD]
    shown = page.response.text, api_client(fleet).get("/mail").text
    assert PASSWORD not in repr((shown, fleet.rows(decisions), fleet.rows(events)))


def test_only_loopback_goes_without_tls(fleet, monkeypatch):
    monkeypatch.setattr(smtp, "is_loopback", lambda _: False)
    with MailServer() as server:
        server.serve(fleet)
        with pytest.raises(CommandError, match="STARTTLS"):
            send_test(fleet.database, LEAD)
        assert not server.mails


@pytest.mark.parametrize(
    "url", ["mail.example.com", "http://a", "smtp://", "smtp://a:99999", "smtp://u:hunter2@a:25"]
)
def test_a_bad_address_is_refused_and_not_repeated(fleet, url):
    with fleet.database.write() as tx, pytest.raises(CommandError) as refusal:
        set_server(tx, LEAD, url, SENDER)
    assert "smtp://HOST:PORT" in str(refusal.value) and "hunter2" not in str(refusal.value)


def test_a_public_mail_domain_is_not_taken_for_the_companys(fleet):
    with fleet.database.write() as tx:
        set_server(tx, LEAD, "smtp://127.0.0.1:2525", "roster@gmail.com")
        assert mail_document(tx)["domains"] == []


def test_the_commands(tmp_path, monkeypatch):
    monkeypatch.setenv("MCP_ROSTER_DATA_DIR", str(tmp_path))
    with open_database() as database:
        Fleet(database).enrol("ana", email="ana@example.com").report(npm("notes"))
    assert "mail is off" in collector_command("owners", "ask", check=False).stderr
    with MailServer(authenticator=log_in, auth_require_tls=False, auth_required=True) as server:
        monkeypatch.setattr("sys.stdin", io.StringIO(f"{PASSWORD}\n"))
        said = collector_command("mail", "set", server.url, "--from", SENDER, "--user", "roster")
        assert PASSWORD not in said.stdout + collector_command("mail", "show", "--json").stdout
        assert "- notes" in collector_command("mail", "preview").stdout
        assert collector_command("owners", "ask").stdout == "Sent 1 mail.\n"
        assert collector_command("owners", "ask").stdout == "Sent 0 mails.\n"
        assert [*server.take()] == ["ana@example.com"]
    assert "waiting" in collector_command("owners", "answers", "notes").stdout
    assert "asked" in collector_command("owners", "list").stdout
    collector_command("owners", "schedule", "7")
    assert "1 server" in collector_command("owners", "accept").stdout
    collector_command("mail", "off")
