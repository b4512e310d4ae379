import pytest

from roster_collector.integrations.sinks.dispatcher import deliver_due
from roster_collector.integrations.sinks.sinks import add_sink, sink_documents
from tests.support.fleet import LEAD
from tests.support.receivers import Receiver


class Outbox:
    """The fleet's sinks, on the fleet's clock."""

    def __init__(self, fleet):
        self.fleet = fleet

    def add(self, kind, url, **options):
        with self.fleet.database.write() as tx:
            return add_sink(tx, LEAD, kind, url, **options)

    def deliver(self, after=0):
        self.fleet.now += after
        deliver_due(self.fleet.database, "https://roster.example.com")

    def health(self):
        with self.fleet.database.read() as tx:
            (only,) = sink_documents(tx)
        return only


@pytest.fixture
def outbox(fleet):
    return Outbox(fleet)


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver
