import sys

from roster_cli.dispatch import dispatch
from roster_collector import commands


def main() -> int:
    return dispatch(commands)


if __name__ == "__main__":
    sys.exit(main())
