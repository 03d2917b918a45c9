"""Starting the single external program that a worker is allowed, such as Octave."""

import contextlib
import os
import signal
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple
lazy import subprocess

from grader.sandbox.limits import is_external_kill


class ProgramPermit(NamedTuple):
    """Permission to start one program, with the callbacks that then forbid process creation."""

    restrict_program: Callable[[], object] | None = None  # runs in the child, before exec
    restrict_worker: Callable[[int], object] | None = None  # takes the program's pid, or 0


_permits: list[ProgramPermit] = []


def grant_permit(permit: ProgramPermit) -> None:
    _permits.append(permit)


def start_program(argv: Sequence[str], **options: Any) -> subprocess.Popen[Any]:
    """Start `argv` under the worker's confinement, passing `options` to `subprocess.Popen`.

    Afterwards neither the worker nor the program can create a process. The call requires
    `Policy.starts_program`, and must precede any learner's code.
    """
    if not _permits:
        raise PermissionError("this worker may not start a program")
    permit = _permits.pop()
    pid = 0
    try:
        program = subprocess.Popen(argv, preexec_fn=permit.restrict_program, **options)
        pid = program.pid
    finally:
        if permit.restrict_worker:
            permit.restrict_worker(pid)
    return program


def wait_for_program(program: subprocess.Popen[Any]) -> int:
    """Return the exit status of `program`. If it was killed from outside, die of the same signal.

    The judge then treats that as it does the killing of a worker, and gives no mark.
    """
    exit_status = program.wait()
    if is_external_kill(exit_status):
        with contextlib.suppress(OSError):  # SIGKILL has no handler to reset
            signal.signal(-exit_status, signal.SIG_DFL)
        os.kill(os.getpid(), -exit_status)
    return exit_status
