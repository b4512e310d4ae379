"""Try it on one machine: serve on loopback, enrol this machine and run its agent."""

import logging
import os
import subprocess
import sys
import threading
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from roster_cli.errors import CommandError
from roster_collector.admin.access.sessions import sign_in_link
from roster_collector.admin.access.tokens import create_token, revoke_token
from roster_collector.admin.queries.servers import ServerFilter, select_servers, server_documents
from roster_collector.commands._admin import actor
from roster_collector.commands.servers import print_servers
from roster_collector.store.database import Database, data_dir, open_database
from roster_collector.web.options import DEFAULT_PORT, Options

if TYPE_CHECKING:
    from roster_collector.web.service import Service

_AGENT = (sys.executable, "-m", "roster_agent")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=DEFAULT_PORT, help="default: %(default)s")
    parser.add_argument("--home", metavar="DIR", help="look for configs in this folder alone")


def run(args: Namespace) -> None:
    from roster_collector.web.service import Service

    with open_database() as database:
        service = Service(database, Options(port=args.port))
        agent = _LocalAgent(database, service, ["--home", args.home] if args.home else [])
        agent.start()
        try:
            service.run(logging.WARNING)
        finally:
            agent.stop()
    if agent.failure:
        raise CommandError(agent.failure)


class _LocalAgent(threading.Thread):
    """Drives the real agent as a child process, beside the service."""

    def __init__(self, database: Database, service: "Service", scope: list[str]) -> None:
        super().__init__(daemon=True)
        self.failure = ""
        self._database, self._service, self._scope = database, service, scope
        # Its own state, so that a trial never re-enrols an agent that MDM installed.
        self._environment = {"MCP_ROSTER_STATE_DIR": str(data_dir() / "agent")} | dict(os.environ)
        self._child: subprocess.Popen[bytes] | None = None
        self._stopped = False
        self._lock = threading.Lock()

    def run(self) -> None:
        try:
            print("Enrolling this machine and looking for MCP servers...", flush=True)
            self._enrol()
            self._call("run", "--once", *self._scope)
            self._introduce()
            self._call("run", *self._scope)
        except ChildProcessError as error:
            self.failure = "" if self._stopped else str(error)
        finally:
            self._service.stop()

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
        if self._child:
            self._child.terminate()
        self.join(timeout=15)

    def _enrol(self) -> None:
        with self._database.write() as tx:
            token_id, token = create_token(tx, actor(), 300, "this machine, by `up`")
        try:
            self._call("enroll", "--collector", self._service.address, MCP_ROSTER_TOKEN=token)
        finally:
            with self._database.write() as tx:
                revoke_token(tx, actor(), token_id)

    def _introduce(self) -> None:
        with self._database.read() as tx:
            servers = list(server_documents(tx, select_servers(tx, ServerFilter()).rows()))
        print()
        if servers:
            print_servers(servers)
        else:
            print("No MCP servers are configured here. `make demo` shows a sample fleet.")
        print(f"\nSign in: {sign_in_link(self._database, self._service.url, actor())}")
        print("That link works once. `mcp-roster-collector link` makes another.")
        print("Watching for changes. Press Ctrl-C to stop.", flush=True)

    def _call(self, *arguments: str, **variables: str) -> None:
        with self._lock:
            if self._stopped:
                raise ChildProcessError
            self._child = subprocess.Popen(  # noqa: S603 - our own agent
                (*_AGENT, *arguments), env=self._environment | variables, stdout=subprocess.DEVNULL
            )
        if self._child.wait():
            raise ChildProcessError(f"the agent's `{arguments[0]}` failed; see its message above.")
