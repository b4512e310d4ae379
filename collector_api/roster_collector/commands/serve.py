"""Receive reports and serve the console."""

from argparse import ArgumentParser, Namespace

from roster_collector.store.database import open_database
from roster_collector.web.options import DEFAULT_PORT, LOOPBACK, Options


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default=LOOPBACK, help="where to listen; default: %(default)s")
    parser.add_argument(
        "--port",
        type=int,
        default=DEFAULT_PORT,
        help="the console, the API and reports; default: %(default)s",
    )
    parser.add_argument("--tls-cert", metavar="FILE", help="PEM certificate chain")
    parser.add_argument(
        "--tls-key", metavar="FILE", help="its unencrypted PEM key; both ports use them"
    )
    parser.add_argument(
        "--ingest-port",
        type=int,
        metavar="PORT",
        help="take reports here, and serve only the console on --port",
    )
    parser.add_argument("--ingest-host", metavar="HOST", help="default: as --host")
    parser.add_argument(
        "--metrics-port", type=int, metavar="PORT", help="serve Prometheus metrics here"
    )
    parser.add_argument("--metrics-host", metavar="HOST", help=f"default: {LOOPBACK}")
    parser.add_argument(
        "--url", help="the console's address as people reach it, for links and behind a proxy"
    )


def run(args: Namespace) -> None:
    from roster_collector.web.service import Service

    options = Options(**{name: getattr(args, name) for name in Options.__dataclass_fields__})
    with open_database() as database:
        Service(database, options).run()
