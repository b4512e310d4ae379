"""A stand-in for the analyser, which does in the worker whatever the file's name says."""

import ctypes
import os
import socket


def _spin(_):
    while True:
        pass


def _refused(action):
    def attempt(data):
        try:
            action(data)
        except OSError:
            return "refused"
        return "done"

    return attempt


_ACTIONS = {
    "echo": bytes.decode,
    "crash": lambda _: ctypes.string_at(0),
    "raise": lambda data: int(data),
    "spin": _spin,
    "grow": lambda _: len(b"x" * 2**30),
    "environment": lambda _: dict(os.environ),
    "read": _refused(lambda path: open(path).close()),
    "remove": _refused(os.unlink),
    "socket": _refused(lambda _: socket.socket().close()),
    "fork": _refused(lambda _: os.fork() or os._exit(0)),
}


def obey(name, data):
    return _ACTIONS[name](data)
