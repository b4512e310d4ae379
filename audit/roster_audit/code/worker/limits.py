"""What one file may cost, and the exit statuses of a child that went past it."""

import signal
from dataclasses import dataclass

OUT_OF_MEMORY = 75
OUT_OF_TIME = -getattr(signal, "SIGPROF", 27)


@dataclass(frozen=True, kw_only=True)
class Limits:
    file_bytes: int = 16 * 2**20
    # Of CPU. A minified bundle takes about one a megabyte.
    seconds: float = 15
    memory_bytes: int = 512 * 2**20
    # Added to the parent's.
    niceness: int = 3
