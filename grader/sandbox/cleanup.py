"""Killing workers and removing their scratch directories, whose contents are untrusted."""

import contextlib
import os
import signal
import stat
import sys
import time

# Windows cannot remove a killed process's files until it has released them.
_MAX_REMOVAL_ATTEMPTS = 40
_RETRY_INTERVAL_SECONDS = 0.05


def main(root_directory: str) -> None:
    """Run the cleanup process of a `scratch.ScratchDirectory`, in case its owner dies.

    Each line of stdin is the pid of a worker that has started, or the negated pid of one that has
    exited. Stdin reaches end of file when the owner exits.
    """
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # A job scheduler sends it to every process.
    running_pids: set[int] = set()
    for pid in map(int, sys.stdin):
        if pid > 0:
            running_pids.add(pid)
        else:
            running_pids.discard(-pid)
    for pid in running_pids:
        kill_worker(pid)
    remove_directory_with_retries(root_directory)


def kill_worker(pid: int) -> None:
    """Kill a spawned worker with its process group or, on Windows, its job object."""
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            os.kill(pid, signal.SIGTERM)
        else:
            os.killpg(pid, signal.SIGKILL)


def remove_directory_with_retries(root_directory: str) -> None:
    for _ in range(_MAX_REMOVAL_ATTEMPTS):
        remove_directory(root_directory)
        if not os.path.exists(root_directory):
            return
        time.sleep(_RETRY_INTERVAL_SECONDS)


def remove_directory(root_directory: str) -> None:
    """Remove a directory tree that no worker uses any more, ignoring errors.

    `shutil.rmtree` fails on directories without permissions and on deep nesting. Here each
    subdirectory is made accessible and moved into `root_directory`, so that paths stay short.
    """
    pending_directories = [root_directory]
    visited_directories = []
    while pending_directories:
        directory = pending_directories.pop()
        visited_directories.append(directory)
        with contextlib.suppress(OSError):
            os.chmod(directory, stat.S_IRWXU)
            with os.scandir(directory) as iterator:
                entries = list(iterator)
            for entry in entries:
                if is_real_directory(entry):
                    os.chmod(entry.path, stat.S_IRWXU)
                    destination = os.path.join(root_directory, os.urandom(8).hex())
                    os.rename(entry.path, destination)
                    pending_directories.append(destination)
                else:
                    os.unlink(entry.path)
    for directory in reversed(visited_directories):
        with contextlib.suppress(OSError):
            os.rmdir(directory)


def is_real_directory(entry: os.DirEntry[str]) -> bool:
    """Return whether `entry` is a directory, and not a symbolic link or a Windows junction."""
    if not entry.is_dir(follow_symlinks=False):
        return False
    return not getattr(entry.stat(follow_symlinks=False), "st_reparse_tag", 0)
