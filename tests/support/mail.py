"""A real SMTP server on loopback, and people who read what it takes."""

import re
import socket
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller

from roster_collector.integrations.mail.settings import set_server
from tests.support.fleet import LEAD

SENDER = "roster@example.com"


class MailServer:
    def __init__(self, **options):
        self.mails, self.refused, self.is_down = [], set(), False
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"smtp://127.0.0.1:{self.port}"
        self._controller = Controller(
            self, "127.0.0.1", self.port, server_hostname="mail", ready_timeout=60, **options
        )

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        if self.is_down or address in self.refused:
            return "421 Closing" if self.is_down else "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        mail = message_from_bytes(envelope.content, policy=policy.default)
        assert envelope.rcpt_tos == [mail["To"]]
        self.mails.append(mail)
        return "250 OK"

    def serve(self, fleet, **options):
        with fleet.database.write() as tx:
            set_server(tx, LEAD, self.url, SENDER, **options)

    def take(self):
        """What has come since the last call, by address. Nobody has had two."""
        mails, self.mails = self.mails, []
        found = {str(mail["To"]): mail for mail in mails}
        assert len(found) == len(mails)
        return found


def link_in(mail):
    """The path of its personal link."""
    return re.search(r"/answer/\w+", mail.get_content())[0]
