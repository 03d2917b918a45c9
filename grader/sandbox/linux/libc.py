"""Calls into the C library, for system calls that `os` does not offer."""

import ctypes
import os

PR_SET_PDEATHSIG = 1
PR_SET_DUMPABLE = 4
PR_SET_KEEPCAPS = 8
PR_SET_SECCOMP = 22
PR_SET_CHILD_SUBREAPER = 36
PR_SET_NO_NEW_PRIVS = 38

_library = ctypes.CDLL(None, use_errno=True)


def call_function(name: str, *arguments: int | bytes | ctypes.Array[ctypes.c_char] | None) -> int:
    """Return the result of the C function `name`. Raise OSError if it is negative."""
    # Variadic functions read whole registers, so a C int would leave half of each undefined.
    c_arguments = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    result: int = getattr(_library, name)(*c_arguments)
    if result < 0:
        error_number = ctypes.get_errno()
        raise OSError(error_number, f"{name}: {os.strerror(error_number)}")
    return result


def prctl(option: int, arg2: int, arg3: int | bytes = 0) -> None:
    """Call prctl(2)."""
    call_function("prctl", option, arg2, arg3, 0, 0)
