"""A full disk is a fault of the machine, and never costs a mark."""

import errno
import os
lazy import shutil
lazy import tempfile

from grader.errors import GraderError
from grader.sandbox.limits import require_file_size_allowance

_MIN_FREE_BYTES = 2**20
_FULL_DISK_ERRNOS = (errno.ENOSPC, errno.EDQUOT)


def require_disk_space(
    scratch_directory: str, failure_text: str, is_octave: bool, is_explicit: bool = False
) -> None:
    """Raise GraderError if a worker's failure is due to a full disk.

    If `is_explicit`, the submission wrote `failure_text` itself, so only the disk's state counts.
    """
    # The temporary directory: the two levels below it may have been removed already.
    directory = os.path.dirname(os.path.dirname(scratch_directory))
    is_full = not is_explicit and any(
        os.strerror(number) in failure_text for number in _FULL_DISK_ERRNOS
    )
    # NumPy reports a short write without its errno. Octave does not report one at all, and each
    # of its replies is a file.
    if is_octave or "OSError" in failure_text:
        is_full = is_full or not _has_space(directory)
        require_file_size_allowance()
    if is_full:
        raise GraderError(describe_full_disk(directory))


def _has_space(directory: str) -> bool:
    """Also write a file, since the free space shows neither a quota nor a lack of inodes."""
    try:
        with tempfile.TemporaryFile(dir=directory, buffering=0) as file:
            file.write(b"\0")
    except OSError as error:
        return error.errno not in _FULL_DISK_ERRNOS
    return shutil.disk_usage(directory).free >= _MIN_FREE_BYTES


def describe_full_disk(directory: str) -> str:
    return (
        f"The disk of {directory} is full, so there is no mark."
        " Free some space, or set TMPDIR to another directory."
    )
