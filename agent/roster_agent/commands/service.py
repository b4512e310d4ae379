"""Run as the system's service. The installed packages start this; by hand, use `run`."""

import argparse
import sys


def configure(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> int:
    if sys.platform == "win32":
        from roster_agent.daemon.service.windows import serve
    else:
        from roster_agent.daemon.service.posix import serve

    return serve()
