import json
import socket
import sys

import pytest

from roster_agent.__main__ import main
from tests.support.mcp_servers import McpServer


@pytest.fixture(autouse=True)
def lookups(monkeypatch):
    """Every name is loopback here, so not even a broken guard could reach anything else."""
    asked, resolve = [], socket.getaddrinfo

    def loopback(host, *arguments, **options):
        asked.append(host)
        return resolve("127.0.0.1", *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback)
    return asked


@pytest.fixture
def server():
    with McpServer() as running:
        yield running


class Audit(dict):
    def of(self, check):
        return [finding for finding in self["findings"] if finding["check"] == check]

    @property
    def checks(self):
        return {finding["check"] for finding in self["findings"]}


@pytest.fixture
def audit(monkeypatch, capsys):
    def run(*arguments, code=0):
        monkeypatch.setattr(sys, "argv", ["mcp-roster", "audit", "--json", *map(str, arguments)])
        exited, printed = main(), capsys.readouterr()
        assert exited == code, printed.err
        report = Audit(json.loads(printed.out or "{}"))
        report.text, report.err = printed.out + printed.err, printed.err
        return report

    return run
