"""Listen on one or two ports until a signal comes."""

import asyncio
import gc
import ipaddress
import logging
import re
import signal
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import uvicorn
from starlette.routing import BaseRoute

from roster_cli.errors import CommandError
from roster_collector.store.database import Database
from roster_collector.store.presence import serving
from roster_collector.web import workers
from roster_collector.web.app import create_app, people_routes
from roster_collector.web.devices.routes import device_routes
from roster_collector.web.logs import start_logging
from roster_collector.web.metrics import Measured, metrics_route
from roster_collector.web.options import LOOPBACK, Options
from roster_collector.web.readiness import PROBE_SECONDS, Readiness

log = logging.getLogger(__name__)


class _Listener(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The service handles signals, once for all listeners."""
        yield


class Service:
    """Binds its ports when made, so that a caller may connect before `run` has begun."""

    def __init__(self, database: Database, options: Options) -> None:
        self._database, self._options = database, options
        self._readiness = Readiness(database)
        main = _bind(options.host, options.port)
        self.address = self._address(main)
        self.url = (options.url or self.address).rstrip("/")
        devices = device_routes(database)
        if options.ingest_port is None:
            people = people_routes(database, self.url)
            self._listeners = [self._listener(main, "reports and console", [*devices, *people])]
        else:
            ingest = _bind(options.ingest_host or options.host, options.ingest_port)
            people = people_routes(database, self.url, self._ingest_url(ingest))
            self._listeners = [
                self._listener(main, "console", people),
                self._listener(ingest, "reports", devices),
            ]
        if options.metrics_port is not None:
            metrics = _bind(options.metrics_host or LOOPBACK, options.metrics_port)
            self._listeners.append(self._listener(metrics, "metrics", [metrics_route(database)]))

    def run(self, log_level: int = logging.INFO) -> None:
        start_logging(log_level)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self.stop())
        for _, sock, purpose in self._listeners:
            log.info("Serving %s at %s", purpose, self._address(sock))
            exposed = not ipaddress.ip_address(sock.getsockname()[0]).is_loopback
            if exposed and not self._options.tls_cert:
                log.warning("That port has no TLS. Give --tls-cert, or put a TLS proxy before it.")
        # A report makes thousands of short-lived objects, and no cycles.
        gc.freeze()
        gc.set_threshold(20_000)
        jobs = workers.jobs(self._database, self.url)
        jobs["readiness"] = (self._readiness.probe, PROBE_SECONDS)
        runner = asyncio.Runner(loop_factory=self._listeners[0][0].config.get_loop_factory())
        with serving(self._database), workers.running(jobs), runner:
            runner.run(self._serve())

    def stop(self) -> None:
        for listener, _, _ in self._listeners:
            listener.should_exit = True

    async def _serve(self) -> None:
        await asyncio.gather(*(listener.serve([sock]) for listener, sock, _ in self._listeners))

    def _listener(
        self, sock: socket.socket, purpose: str, routes: Sequence[BaseRoute]
    ) -> tuple[_Listener, socket.socket, str]:
        config = uvicorn.Config(
            Measured(create_app(routes, self._readiness.is_ready)),
            ssl_certfile=self._options.tls_cert,
            ssl_keyfile=self._options.tls_key,
            log_config=None,
            log_level="warning",
            # Addresses hold sign-in links.
            access_log=False,
            server_header=False,
            ws="none",
            # Longer than load balancers keep theirs, or they reuse one as it closes.
            timeout_keep_alive=75,
            timeout_graceful_shutdown=5,
        )
        try:
            config.load()
        except OSError as error:
            raise CommandError(
                f"cannot load the TLS certificate and key ({error.strerror}); "
                "give a PEM chain and its unencrypted key."
            ) from None
        return _Listener(config), sock, purpose

    def _ingest_url(self, sock: socket.socket) -> str:
        """The console's name with the port for reports, unless that has an address of its own."""
        host, port = sock.getsockname()[:2]
        is_apart = self._options.ingest_host not in (None, self._options.host)
        if is_apart and not ipaddress.ip_address(host).is_unspecified:
            return self._address(sock)
        return re.sub(r"(:\d+)?$", f":{port}", self.url, count=1)

    def _address(self, sock: socket.socket) -> str:
        host, port = sock.getsockname()[:2]
        scheme = "https" if self._options.tls_cert else "http"
        return f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}"


def _bind(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        sock = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (")[0]
        raise CommandError(
            f"cannot listen on {host} port {port} ({cause}); choose another with --host or --port."
        ) from None
    # Accepted connections inherit it. Without it each small answer waits 40 ms.
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return sock
