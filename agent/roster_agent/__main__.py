import sys


def main() -> int:
    words = sys.argv[1:]
    # A hook has no time for the parser, whose status for a bad word would also refuse the call.
    if words[:1] == ["hook"] and not {"-h", "--help"}.intersection(words):
        from roster_agent.enforce.hook.call import answer

        return answer(words[1:])

    from roster_agent import commands
    from roster_cli.dispatch import dispatch

    return dispatch(commands)


if __name__ == "__main__":
    sys.exit(main())
