"""One connection to the mail server. Only a server on this machine is spoken to without TLS."""

import smtplib
import ssl
from contextlib import suppress
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from typing import NamedTuple
from urllib.parse import urlsplit

from roster_audit.net import is_loopback
from roster_cli.output import printable
from roster_collector.admin.queries.selection import Row
from roster_collector.values import brief

PORTS = {"smtp": 587, "smtps": 465}
TIMEOUT_SECONDS = 20
# The server is closing the connection, whatever was asked.
_CLOSING = 421


class Mail(NamedTuple):
    to: str
    subject: str
    body: str


class MailError(Exception):
    """Completes "The mail server ...". It never holds the password."""


class RefusedMailError(MailError):
    """The fault is with this mail or its address, so others may pass."""


class Connection:
    """Opened by the first mail."""

    def __init__(self, server: Row) -> None:
        self._server, self._domain = server, server.sender.partition("@")[2]
        self._smtp: smtplib.SMTP | None = None

    def send(self, mail: Mail) -> None:
        was_open = self._smtp is not None
        try:
            self._send(mail)
        except RefusedMailError:
            raise
        except MailError:
            self.close()
            # Servers take only so many mails on one connection.
            if not was_open:
                raise
            self._send(mail)

    def close(self) -> None:
        if smtp := self._smtp:
            self._smtp = None
            with suppress(OSError):
                smtp.quit()
            smtp.close()

    def _send(self, mail: Mail) -> None:
        try:
            smtp = self._smtp or self._open()
            smtp.send_message(self._message(mail), self._server.sender, [mail.to])
        except smtplib.SMTPAuthenticationError as error:
            # Its own words may quote what it was sent.
            raise MailError(f"refused the login ({error.smtp_code})") from None
        except smtplib.SMTPRecipientsRefused as error:
            raise self._refusal(*error.recipients[mail.to], of_mail=True) from None
        except smtplib.SMTPResponseException as error:
            of_mail = isinstance(error, smtplib.SMTPDataError)
            raise self._refusal(error.smtp_code, error.smtp_error, of_mail=of_mail) from None
        except ssl.SSLCertVerificationError as error:
            raise MailError(f"has a certificate that fails: {error.verify_message}") from None
        except smtplib.SMTPNotSupportedError:
            raise MailError("does not offer STARTTLS or a login; check its port") from None
        except OSError as error:
            raise MailError(f"cannot be used ({error.strerror or type(error).__name__})") from None

    def _open(self) -> smtplib.SMTP:
        server, url = self._server, urlsplit(self._server.url)
        host, port = url.hostname, url.port or PORTS[url.scheme]
        if url.scheme == "smtps":
            self._smtp = smtplib.SMTP_SSL(
                host, port, self._domain, timeout=TIMEOUT_SECONDS, context=self._tls()
            )
        else:
            self._smtp = smtplib.SMTP(host, port, self._domain, TIMEOUT_SECONDS)
            self._smtp.ehlo()
            wanted = server.ca or (server.username and self._smtp.has_extn("starttls"))
            if wanted or not is_loopback(host):
                self._smtp.starttls(context=self._tls())
        if server.username:
            self._smtp.login(server.username, server.password)
        return self._smtp

    def _tls(self) -> ssl.SSLContext:
        return ssl.create_default_context(cadata=self._server.ca or None)

    def _message(self, mail: Mail) -> EmailMessage:
        message = EmailMessage()
        message["From"] = f"mcp-roster <{self._server.sender}>"
        message["To"], message["Subject"] = mail.to, mail.subject
        message["Date"], message["Message-ID"] = formatdate(), make_msgid(domain=self._domain)
        # So that no out-of-office reply quotes the link back.
        message["Auto-Submitted"] = "auto-generated"
        message.set_content(mail.body, cte="7bit" if mail.body.isascii() else "quoted-printable")
        return message

    def _refusal(self, code: int, words: bytes | str, *, of_mail: bool) -> MailError:
        said = words.decode(errors="replace") if isinstance(words, bytes) else words
        said = said.replace(self._server.password, "…") if self._server.password else said
        kind = RefusedMailError if of_mail and code != _CLOSING else MailError
        return kind(f"answered {code} {brief(printable(said), 200)}".rstrip("."))
