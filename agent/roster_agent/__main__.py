import gc
import sys


def _hook(words: list[str]) -> int:
    # Collecting garbage, at the end above all, only keeps the client waiting.
    gc.disable()
    from roster_agent.enforce.hook.call import answer

    status = answer(words)
    gc.freeze()
    gc.enable()
    return status


def main() -> int:
    words = sys.argv[1:]
    # A hook has no time for the parser, whose status for a bad word would also refuse the call.
    if words[:1] == ["hook"] and not {"-h", "--help"}.intersection(words):
        return _hook(words[1:])

    from roster_agent import commands
    from roster_cli.dispatch import dispatch

    return dispatch(commands)


if __name__ == "__main__":
    sys.exit(main())
