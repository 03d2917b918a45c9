"""Measures a worker from outside, so that the learner's code cannot forge its CPU time.

Each function covers the worker and its descendants, such as Octave, with all their threads.
"""

import contextlib
import os
import sys
import time

_FLAGS_INDEX = 6  # among the fields that `_read_stat_fields` returns
_PF_EXITING = 0x4  # from linux/sched.h

if sys.platform == "linux":
    # Running, in the run queue, or waiting for a disk. A throttled cgroup's threads are in state R.
    _RUNNABLE_STATES = (b"R", b"D")
    _CPUCLOCK_SCHED = 2  # from linux/posix-timers.h

    def read_cpu_seconds(worker_pid: int) -> dict[int, float]:
        """Return the CPU time of each process by pid, including its threads that have exited."""
        cpu_seconds = {}
        for pid in _list_process_tree(worker_pid):
            with contextlib.suppress(OSError):  # The process has been reaped.
                # The clock id that clock_getcpuclockid(3) computes. Python does not wrap it.
                cpu_seconds[pid] = time.clock_gettime(~pid << 3 | _CPUCLOCK_SCHED)
        return cpu_seconds

    def is_runnable(worker_pid: int) -> bool:
        """Return whether any thread is using the machine or waiting for it."""
        for pid in _list_process_tree(worker_pid):
            for thread_id in list_directory(f"/proc/{pid}/task"):
                fields = _read_stat_fields(f"/proc/{pid}/task/{thread_id}")
                if fields and fields[0] in _RUNNABLE_STATES:
                    return True
        return False

else:
    import psutil

    _SATURATED_CPU_PERCENT = 90

    def read_cpu_seconds(worker_pid: int) -> dict[int, float]:
        """Return the CPU time of each process by pid, including its threads that have exited."""
        cpu_seconds = {}
        with contextlib.suppress(psutil.Error):  # A process has exited.
            worker = psutil.Process(worker_pid)
            for process in (worker, *worker.children(recursive=True)):
                times = process.cpu_times()
                cpu_seconds[process.pid] = times.user + times.system
        return cpu_seconds

    def is_runnable(worker_pid: int) -> bool:
        """Return whether the worker may be waiting for a CPU: psutil has no thread states here."""
        return psutil.cpu_percent() >= _SATURATED_CPU_PERCENT


# These read /proc, and return nothing for a process that has exited.


def is_exiting(pid: int) -> bool:
    """Return whether the process has begun to exit, which it does before closing its files."""
    fields = _read_stat_fields(f"/proc/{pid}")
    return not fields or fields[0] == b"Z" or bool(int(fields[_FLAGS_INDEX]) & _PF_EXITING)


def list_child_pids(pid: int) -> list[int]:
    return list(map(int, _read_file(f"/proc/{pid}/task/{pid}/children").split()))


def read_memory_map(pid: int) -> bytes:
    return _read_file(f"/proc/{pid}/maps")


def list_directory(directory: str) -> list[str]:
    try:
        return os.listdir(directory)
    except OSError:
        return []


def _list_process_tree(worker_pid: int) -> list[int]:
    pids = [worker_pid]
    for pid in pids:  # breadth-first: the list grows during the loop
        pids += list_child_pids(pid)
    return pids


def _read_stat_fields(directory: str) -> list[bytes]:
    """Return the fields from the state on. The name before it may contain parentheses."""
    return _read_file(f"{directory}/stat").rpartition(b") ")[2].split()


def _read_file(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except OSError:
        return b""
