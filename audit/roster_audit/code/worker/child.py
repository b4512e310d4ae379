"""The worker's side: load the parser, give up every right, and only then take a file."""

import codecs
import json
import os
import signal
import sys
import time
from importlib import import_module

from roster_audit.code.worker.confine import confine
from roster_audit.code.worker.limits import OUT_OF_MEMORY, Limits

# Python loads a codec from its file at first use, which is too late here.
_CODECS = (
    *("ascii", "latin-1", "cp1252", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("utf-7", "unicode_escape", "raw_unicode_escape", "idna", "punycode", "hex", "rot13"),
)


def main() -> None:
    requests = sys.stdin.buffer
    module, attribute, given = json.loads(requests.readline())
    function, limits = getattr(import_module(module), attribute), Limits(**given)
    for codec in _CODECS:
        codecs.lookup(codec)
    confine(limits)
    _answer()
    while line := requests.readline():
        name, size, *more = json.loads(line)
        if sys.platform != "win32":
            # Nothing handles the signal, so it ends a parser that never returns to Python.
            signal.setitimer(signal.ITIMER_PROF, limits.seconds)
        data = requests.read(size)
        try:
            _answer(result=function(name, data, *more))
        except MemoryError:
            os._exit(OUT_OF_MEMORY)
        except Exception:
            _answer()
    os._exit(0)


def _answer(**fields: object) -> None:
    line = json.dumps(fields | {"cpu": time.process_time()}, separators=(",", ":"))
    sys.stdout.buffer.write(line.encode() + b"\n")
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
