"""Waiting for a change to a submission's files, for --watch."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import watchfiles

from grader.paths import SUFFIXES

# The truncate, write and rename of one save follow each other more closely than this.
QUIET_PERIOD_MS = 10
# Polling as well as waiting for events covers file systems that send none, such as network ones.
POLL_INTERVAL_MS = 100
# A file that is missing or empty is in the middle of a save, until this many polls have passed.
MAX_MISSING_POLLS = 10


class _FileState(NamedTuple):
    size: int
    modified_ns: int
    inode: int


class FileWatcher:
    """Watches directories, not files, since many editors save by renaming a new file."""

    def __init__(self, submission: Path) -> None:
        self._submission = submission.absolute()
        self._is_directory = submission.is_dir()
        self._files = set() if self._is_directory else {self._submission}
        self._are_imports_known = False
        self._states = self._read_states()

    def add_files(self, files: Iterable[Path]) -> None:
        """Watch `files` too. A save made since the last `wait_for_change` still counts."""
        self._files |= set(files)
        self._are_imports_known = True
        self._states = self._read_states() | self._states

    def has_changed(self) -> bool:
        """Return whether there has been a change for `wait_for_change` to report."""
        return bool(self._find_changed_files(self._read_states()))

    def wait_for_change(self) -> None:
        event_batches = watchfiles.watch(
            *filter(Path.is_dir, self._list_directories()),
            watch_filter=None,
            debounce=POLL_INTERVAL_MS,
            step=QUIET_PERIOD_MS,
            rust_timeout=POLL_INTERVAL_MS,
            yield_on_timeout=True,
            poll_delay_ms=POLL_INTERVAL_MS,
            recursive=False,
            ignore_permission_denied=True,
        )
        missing_poll_count = 0
        for events in event_batches:
            states = self._read_states()
            changed_files = self._find_changed_files(states)
            is_saving = any(
                file not in states or not states[file].size for file in changed_files & self._files
            )
            if not is_saving:
                missing_poll_count = 0
            elif not events:
                missing_poll_count += 1
            if changed_files and (not is_saving or missing_poll_count >= MAX_MISSING_POLLS):
                self._states = states
                return

    def _find_changed_files(self, states: dict[Path, _FileState]) -> set[Path]:
        # Any source file that appears or disappears may be one that the submission imports.
        added_or_removed = states.keys() ^ self._states.keys()
        relevant_files = (
            self._files if self._are_imports_known and not self._is_directory else states
        )
        modified = {file for file in relevant_files if states.get(file) != self._states.get(file)}
        return added_or_removed | modified

    def _list_directories(self) -> set[Path]:
        directories = {path.parent for file in self._files for path in (file, file.resolve())}
        return directories | {self._submission.resolve()} if self._is_directory else directories

    def _read_states(self) -> dict[Path, _FileState]:
        files, states = set(self._files), {}
        for directory in self._list_directories():
            with suppress(OSError):
                names = (name for name in os.listdir(directory) if name.lower().endswith(SUFFIXES))
                files.update(directory / name for name in names if not name.startswith("."))
        for file in files:
            with suppress(OSError):
                status = file.stat()
                states[file] = _FileState(status.st_size, status.st_mtime_ns, status.st_ino)
        return states
