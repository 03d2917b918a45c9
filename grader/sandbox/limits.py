"""The resource limits of a worker. They apply with and without confinement."""

import contextlib
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple
lazy import resource  # absent on Windows

from grader.errors import GraderError
from grader.sandbox.cleanup import is_real_directory
from grader.sandbox.policy import MB, Policy

MAX_FILE_BYTES = 64 * MB  # four times the largest built-in data set
MAX_SCRATCH_BYTES = 256 * MB
MAX_SCRATCH_ENTRIES = 2000  # few enough to count at every check
MAX_OPEN_FILES = 256
MAX_THREADS = 128  # four times the largest default ThreadPoolExecutor
CHECK_INTERVAL_SECONDS = 0.05  # for the limits that the kernel does not enforce
OUT_OF_MEMORY_STATUS = 113  # a worker's exit status after an uncaught MemoryError
# Address space in addition to `Policy.memory_mb`, for the code of SciPy, pandas or Octave.
_LIBRARY_ADDRESS_SPACE_BYTES = 256 * MB
_IDLE_ADDRESS_SPACE_BYTES = 256 * MB  # of a worker that has imported NumPy and SciPy
# In addition until `limit_program_memory`. An idle Octave 10 with OpenBLAS maps 410 MB.
_PROGRAM_STARTUP_BYTES = 1024 * MB
# What a call may allocate however far its limit is reduced, before and after it imports a module.
# A failed import can leave a library unusable.
MIN_HEADROOM_BYTES, _MIN_IMPORT_HEADROOM_BYTES = 96 * MB, 768 * MB
# Sent by the out-of-memory killer, a job scheduler or a user, and not raised by a crash.
_EXTERNAL_SIGNAL_NAMES = ("SIGHUP", "SIGINT", "SIGKILL", "SIGTERM", "SIGXCPU")


class LimitViolation(NamedTuple):
    """The reason why a monitor killed a worker: a finding code and a message for the learner."""

    code: str
    message: str


THREAD_LIMIT_EXCEEDED = LimitViolation(
    "blocked", f"The code ran more than {MAX_THREADS} threads or processes."
)
_SCRATCH_LIMIT_EXCEEDED = LimitViolation(
    "blocked",
    f"The code wrote more than {MAX_SCRATCH_BYTES // MB} MB "
    f"or {MAX_SCRATCH_ENTRIES:,} files, and was stopped.",
)
_SCRATCH_UNREADABLE = LimitViolation(
    "blocked", "The code created a directory that the grader cannot read."
)


def build_memory_violation(policy: Policy) -> LimitViolation:
    message = f"The code needed more than {policy.memory_mb:,} MB of memory."
    return LimitViolation("out-of-memory", message)


def is_external_kill(exit_status: int) -> bool:
    """Return whether `exit_status` is that of a process which another, or the kernel, killed."""
    return any(getattr(signal, name, None) == -exit_status for name in _EXTERNAL_SIGNAL_NAMES)


def require_memory_allowance(policy: Policy) -> None:
    """Raise GraderError if an inherited hard limit leaves a worker less than `policy.memory_mb`."""
    idle_bytes = _PROGRAM_STARTUP_BYTES if policy.starts_program else _IDLE_ADDRESS_SPACE_BYTES
    required_bytes = policy.memory_mb * MB + idle_bytes + _LIBRARY_ADDRESS_SPACE_BYTES
    if (limit := min(map(_get_hard_limit, ("RLIMIT_AS", "RLIMIT_DATA")))) < required_bytes:
        raise GraderError(
            f"The code ran out of memory under a ulimit of {limit // MB:,} MB, too low for --memory"
            f" {policy.memory_mb}, so there is no mark. Raise the ulimit, or lower --memory."
        )


def require_file_size_allowance() -> None:
    """Raise GraderError if an inherited hard limit on the size of a file is below the sandbox's."""
    if _get_hard_limit("RLIMIT_FSIZE") < MAX_FILE_BYTES:
        raise GraderError(
            f"The code failed under a ulimit of less than {MAX_FILE_BYTES // MB} MB for a file, so"
            " there is no mark. Raise the ulimit."
        )


def _get_hard_limit(resource_name: str) -> int:
    if sys.platform != "win32":
        _, hard_limit = resource.getrlimit(getattr(resource, resource_name))
        if hard_limit != resource.RLIM_INFINITY:
            return hard_limit
    return sys.maxsize


def check_scratch_directory(
    scratch_directory: str, unlinked_file_sizes: Iterable[int] = ()
) -> LimitViolation | None:
    """Return the disk limit that a running worker exceeds, if any.

    `unlinked_file_sizes` are those of files that the worker has deleted but still holds open.
    """
    total_bytes = sum(unlinked_file_sizes)
    entry_count = 0
    pending_directories = [scratch_directory]
    while pending_directories:
        try:
            with os.scandir(pending_directories.pop()) as entries:
                for entry in entries:
                    entry_count += 1
                    if entry_count > MAX_SCRATCH_ENTRIES:
                        return _SCRATCH_LIMIT_EXCEEDED
                    with contextlib.suppress(FileNotFoundError):
                        total_bytes += entry.stat(follow_symlinks=False).st_size
                        if is_real_directory(entry):
                            pending_directories.append(entry.path)
        except FileNotFoundError, NotADirectoryError:
            continue  # The worker has just removed the directory.
        except OSError:
            return _SCRATCH_UNREADABLE
    return _SCRATCH_LIMIT_EXCEEDED if total_bytes > MAX_SCRATCH_BYTES else None


@contextlib.contextmanager
def reduce_memory_limit(share: float) -> Iterator[None]:
    """Within the block, allow only `share` of this process's limit on its data, if it has one."""
    with contextlib.ExitStack() as stack:
        if sys.platform == "linux":
            soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_DATA)
            if soft_limit != resource.RLIM_INFINITY:
                used_bytes = dict(compute_memory_limits("self", 0))[resource.RLIMIT_DATA]

                def set_limit(min_headroom: int) -> None:
                    limit = min(max(int(share * soft_limit), used_bytes + min_headroom), soft_limit)
                    resource.setrlimit(resource.RLIMIT_DATA, (limit, hard_limit))

                observer = _ImportObserver(lambda: set_limit(_MIN_IMPORT_HEADROOM_BYTES))
                sys.meta_path.insert(0, observer)
                stack.callback(sys.meta_path.remove, observer)
                stack.callback(resource.setrlimit, resource.RLIMIT_DATA, (soft_limit, hard_limit))
                set_limit(MIN_HEADROOM_BYTES)
        yield


class _ImportObserver(NamedTuple):
    """An entry of `sys.meta_path` that finds no module."""

    on_import: Callable[[], None]

    def find_spec(self, *arguments: object) -> None:
        self.on_import()


def compute_memory_limits(pid: int | str, allowed_bytes: int) -> list[tuple[int, int]]:
    """Return each resource and the limit that lets the process `pid` map `allowed_bytes` more."""
    if sys.platform == "linux":  # macOS does not enforce a limit on the address space.
        with open(f"/proc/{pid}/statm", "rb", buffering=0) as statm:
            mapped_pages, *_, data_pages, _ = map(int, statm.read().split())
        page_bytes = resource.getpagesize()
        mapped_bytes = mapped_pages * page_bytes + _LIBRARY_ADDRESS_SPACE_BYTES
        return [
            (resource.RLIMIT_DATA, data_pages * page_bytes + allowed_bytes),
            (resource.RLIMIT_AS, mapped_bytes + allowed_bytes),
        ]
    return []


def limit_program_memory(
    program_pid: int, fetch_limits: Callable[[int], Iterable[tuple[int, int]]]
) -> None:
    """Replace the start-up memory limits of this worker and of its program, which is now idle.

    What an idle program maps depends on its libraries: OpenBLAS reserves 128 MB or 256 MB.
    `fetch_limits` has the judge call `compute_memory_limits`, since a worker cannot read the
    program's files in /proc.
    """
    if sys.platform == "linux":
        for pid in (program_pid, os.getpid()):
            for resource_id, value in fetch_limits(pid):
                _, hard_limit = resource.prlimit(pid, resource_id)
                value = min(value, hard_limit)
                resource.prlimit(pid, resource_id, (value, value))


if sys.platform != "win32":

    def lower_resource_limit(resource_id: int, value: int) -> None:
        """Irreversibly set the soft and hard limit to `value`, or to the hard limit if lower."""
        _, hard_limit = resource.getrlimit(resource_id)
        value = min(value, sys.maxsize if hard_limit == resource.RLIM_INFINITY else hard_limit)
        resource.setrlimit(resource_id, (value, value))

    def apply_resource_limits(policy: Policy) -> list[str]:
        """Set this process's resource limits, and return the protections that they provide."""
        apply_file_limits()
        return apply_memory_limits(policy)

    def apply_file_limits() -> None:
        # A core size of 1, unlike 0, also stops Linux from piping the dump to a crash handler.
        lower_resource_limit(resource.RLIMIT_CORE, 1)
        lower_resource_limit(resource.RLIMIT_FSIZE, MAX_FILE_BYTES)
        lower_resource_limit(resource.RLIMIT_NOFILE, MAX_OPEN_FILES)

    def apply_memory_limits(policy: Policy) -> list[str]:
        """Allow `policy.memory_mb` in addition to what this process has already mapped."""
        startup_bytes = _PROGRAM_STARTUP_BYTES if policy.starts_program else 0
        memory_limits = compute_memory_limits("self", policy.memory_mb * MB + startup_bytes)
        for resource_id, value in memory_limits:
            lower_resource_limit(resource_id, value)
        return ["memory"] if memory_limits else []
