"""Employees who read the collector's real mail, and answer some of it."""

import random
from contextlib import suppress

from roster_cli.errors import CommandError
from roster_collector.admin.owners import answers
from roster_collector.admin.owners.addressing import holder_of
from roster_collector.admin.owners.asking import schedule
from roster_collector.admin.queries.owners import select_asks
from roster_collector.integrations.mail.job import MailJob
from tests.support.fleet import LEAD
from tests.support.mail import link_in

ANSWERED, WITHIN_HOURS = 0.7, 24
# What someone who answers says of each server. Nobody runs the command that removes one.
CHOICES = {"take": 0.6, "colleague": 0.2, "unused": 0.2}


class People:
    def __init__(self, fleet, smtp, size, seed):
        self.fleet, self.smtp, self.size = fleet, smtp, size
        self.chance, self.job = random.Random(seed), MailJob(fleet.database, "https://example.com")
        self.unread, self.mails = [], 0
        # All that the lead does.
        smtp.serve(fleet)
        with fleet.database.write() as tx:
            schedule(tx, LEAD, 1)

    def live_an_hour(self, hour):
        self.job.tick()
        mails, self.smtp.mails = self.smtp.mails, []
        self.mails += len(mails)
        for mail in mails:
            if self.chance.random() < ANSWERED:
                self.unread.append((hour + self.chance.randrange(WITHIN_HOURS), link_in(mail)))
        for link in [link for due, link in self.unread if due == hour]:
            # A leaver's link is refused.
            with suppress(CommandError), self.fleet.database.write() as tx:
                self.answer(tx, holder_of(tx, link.rpartition("/")[2]))

    def answer(self, tx, email):
        for ask in select_asks(tx, email=email).rows():
            if not ask.is_open or ask.answer:
                continue
            (choice,) = self.chance.choices([*CHOICES], [*CHOICES.values()])
            if choice == "take":
                answers.take(tx, email, ask.server_id, "For my work.")
            elif choice == "unused":
                answers.disown(tx, email, ask.server_id)
            else:
                colleague = f"p{self.chance.randrange(self.size)}@example.com"
                with suppress(CommandError):
                    answers.name_colleague(tx, email, ask.server_id, colleague)
