import sys

from roster_agent import commands
from roster_cli.dispatch import dispatch


def main() -> int:
    return dispatch(commands)


if __name__ == "__main__":
    sys.exit(main())
