"""Give up every right that this system lets a process give up. None can be taken back.

| System | After `confine` |
|---|---|
| Linux | Not root, no capabilities, no new descriptor or process, and only the calls in `_CALLS` |
| macOS | Not root, no new descriptor or process, and the sandbox profile `pure-computation` |
| Windows | No privileges, untrusted integrity, and a job that allows no other process |

A step that the system refuses, as a container may, leaves the others in force.
"""

import ctypes
import os
import struct
import sys
from contextlib import suppress

from roster_audit.code.worker.limits import Limits

_NOBODY = 65534
# A call's number on x86-64, and on ARM64.
_CALLS = {
    "read": (0, 63),
    "write": (1, 64),
    "mmap": (9, 222),
    "mprotect": (10, 226),
    "munmap": (11, 215),
    "brk": (12, 214),
    "rt_sigaction": (13, 134),
    "rt_sigprocmask": (14, 135),
    "rt_sigreturn": (15, 139),
    "mremap": (25, 216),
    "madvise": (28, 233),
    "setitimer": (38, 103),
    "exit": (60, 93),
    "futex": (202, 98),
    "clock_gettime": (228, 113),
    "exit_group": (231, 94),
    "getrandom": (318, 278),
}
# The column of `_CALLS`, and the architecture as <linux/audit.h> numbers it.
_MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}


def confine(limits: Limits) -> None:
    if sys.platform == "win32":
        _confine_windows(limits)
    else:
        _confine_posix(limits)


if sys.platform != "win32":
    import resource

    def _confine_posix(limits: Limits) -> None:
        libc = ctypes.CDLL(None)
        os.nice(limits.niceness)
        os.chdir("/")
        if os.geteuid() == 0:
            with suppress(OSError):
                os.setgroups([])
            with suppress(OSError):
                os.setgid(_NOBODY)
                os.setuid(_NOBODY)
        if sys.platform == "darwin":
            # 1 is SANDBOX_NAMED. It opens files of its own, so it comes before the limits.
            libc.sandbox_init(b"pure-computation", ctypes.c_uint64(1), (ctypes.c_char_p * 1)())
        none = ("RLIMIT_CORE", "RLIMIT_FSIZE", "RLIMIT_NOFILE", "RLIMIT_NPROC")
        for name, value in (dict.fromkeys(none, 0) | {"RLIMIT_AS": limits.memory_bytes}).items():
            with suppress(OSError, ValueError):
                resource.setrlimit(getattr(resource, name), (value, value))
        if sys.platform == "linux":
            _confine_linux(libc)

    def _confine_linux(libc: ctypes.CDLL) -> None:
        def prctl(*words: int) -> None:
            libc.prctl(*map(ctypes.c_ulong, (*words, 0, 0, 0)))

        # The service's account can read every home. Version 3 of the call, with empty sets.
        libc.capset(struct.pack("Ii", 0x20080522, 0), bytes(24))
        prctl(38, 1)  # PR_SET_NO_NEW_PRIVS
        if sys.maxsize > 2**32 and (machine := _MACHINES.get(os.uname().machine)):
            steps = _filter(*machine)
            held = ctypes.create_string_buffer(steps)
            program = struct.pack("HP", len(steps) // 8, ctypes.addressof(held))
            header = ctypes.create_string_buffer(program)
            prctl(22, 2, ctypes.addressof(header))  # PR_SET_SECCOMP, with a filter

    def _filter(column: int, architecture: int) -> bytes:
        """A classic BPF program that answers every other call with EPERM."""
        load, jump_if_equal, answer = 0x20, 0x15, 0x06
        numbers = [row[column] for row in _CALLS.values()]
        steps = [
            (load, 0, 0, 4),
            (jump_if_equal, 0, len(numbers) + 1, architecture),
            (load, 0, 0, 0),
            *((jump_if_equal, len(numbers) - at, 0, number) for at, number in enumerate(numbers)),
            (answer, 0, 0, 0x0005_0001),
            (answer, 0, 0, 0x7FFF_0000),
        ]
        return b"".join(struct.pack("HBBI", *step) for step in steps)

else:

    def _confine_windows(limits: Limits) -> None:
        kernel, security = ctypes.WinDLL("kernel32"), ctypes.WinDLL("advapi32")
        kernel.CreateJobObjectW.restype = ctypes.c_void_p
        process, job = ctypes.c_void_p(-1), ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
        # JOBOBJECT_EXTENDED_LIMIT_INFORMATION: one active process, and its memory.
        caps = struct.pack("16xI20xI68xQ24x", 0x108, 1, limits.memory_bytes)
        kernel.SetInformationJobObject(job, 9, caps, len(caps))
        kernel.AssignProcessToJobObject(job, process)

        token, size, untrusted = ctypes.c_void_p(), ctypes.c_ulong(), ctypes.c_void_p()
        # TOKEN_QUERY, TOKEN_ADJUST_PRIVILEGES and TOKEN_ADJUST_DEFAULT.
        security.OpenProcessToken(process, 0xA8, ctypes.byref(token))
        held = (ctypes.c_uint32 * 256)()
        security.GetTokenInformation(token, 3, held, ctypes.sizeof(held), ctypes.byref(size))
        for at in range(held[0]):
            held[3 + 3 * at] = 4  # SE_PRIVILEGE_REMOVED
        security.AdjustTokenPrivileges(token, False, held, 0, None, None)
        if security.ConvertStringSidToSidW("S-1-16-0", ctypes.byref(untrusted)):
            label = struct.pack("PI4x", untrusted.value, 0x20)
            security.SetTokenInformation(token, 25, label, len(label))  # TokenIntegrityLevel
        kernel.CloseHandle(token)
