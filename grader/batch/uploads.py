"""Arranging one student's uploads as the files of one directory."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from grader.batch.entries import ArchiveError, Entry, PathParts, restore_file_names
from grader.batch.identity import Upload
from grader.paths import DOWNLOAD_COPY_PATTERN, SUFFIXES
from grader.submission.unreadable import can_contain_code

# Starts the path of a file from an earlier attempt, which is graded only if no later file can be.
SUPERSEDED_PREFIX = "earlier-upload-"

# What Canvas ("utils-1.py") and browsers ("utils (1).py") append to the stem of a repeated name.
_COPY_MARK = re.compile(rf"(?:-\d+|{DOWNLOAD_COPY_PATTERN})+(?=\.\w+$)")


class StudentFiles(NamedTuple):
    entries: list[Entry]  # with unique paths, relative to the student's directory
    earlier_names: tuple[str, ...] = ()  # of the files that are not from the last attempt


def arrange_files(uploads: Sequence[tuple[Upload, Entry]]) -> StudentFiles:
    """Return the files of one student, given each with the upload that its top-level name is."""
    attempts: defaultdict[str, list[Entry]] = defaultdict(list)
    for upload, entry in sorted(uploads, key=lambda pair: pair[0].attempt_time or datetime.min):
        parts = (upload.file_name, *entry.parts[1:]) if upload.file_name else entry.parts[1:]
        files = attempts[upload.attempt]  # an attempt with no file still counts
        if parts and parts[-1]:
            files.append(entry._replace(parts=parts, download_name=entry.parts[0]))
    for files in attempts.values():
        files[:] = restore_file_names(files)
    entries = [*files for files in attempts.values()]
    earlier_names: tuple[str, ...] = ()
    if uploads[0][0].identity.platform == "Canvas":
        entries = _restore_canvas_names(entries)
    elif len(attempts) > 1 and all(upload.attempt_time for upload, _ in uploads):
        entries, earlier_names = _merge_attempts(list(attempts.values()))
    elif len(attempts) > 1:  # in an unknown order, so they must all earn the same marks
        entries = [_move(entry, name) for name, files in attempts.items() for entry in files]
    return StudentFiles(_make_paths_unique(entries), earlier_names)


def _merge_attempts(attempts: Sequence[Sequence[Entry]]) -> StudentFiles:
    """Return the last of `attempts`, with the earlier files that no later one replaces.

    A student may upload a forgotten helper alone, or correct one file of several.
    """
    entries, later_entries, added_names = list(attempts[-1]), list(attempts[-1]), []
    for attempt in reversed(attempts[:-1]):
        # If the later work may be in a .rar or a text field, the earlier work is not graded.
        may_be_unreadable = not later_entries or any(
            not entry.is_used and can_contain_code(entry.name) for entry in later_entries
        )
        if may_be_unreadable and not any(entry.is_used for entry in later_entries):
            break
        has_python = any(entry.suffix in (".py", ".ipynb") for entry in later_entries)
        kept = [entry for entry in attempt if not _is_replaced(entry, later_entries)]
        later_entries += kept
        for entry in (entry for entry in kept if entry.is_used):
            if _is_used_by_name(entry, later_entries) and not (has_python and entry.suffix == ".m"):
                entries.append(entry)
            elif may_be_unreadable:
                continue
            elif entry.is_archive or len(entry.parts) > 1:
                entries.append(_move(entry, f"{SUPERSEDED_PREFIX}files"))
            else:
                entries.append(entry._replace(parts=(SUPERSEDED_PREFIX + entry.name,)))
            added_names.append(entry.name)
    return StudentFiles(entries, tuple(added_names))


def _is_replaced(entry: Entry, later_entries: Sequence[Entry]) -> bool:
    """Return whether a later file has the stem of `entry`, or defines its Octave function."""
    stem = _get_stem(entry.name)
    if any(_get_stem(_COPY_MARK.sub("", later.name)) == stem for later in later_entries):
        return True
    definition = rb"function[^\n(]{0,200}?[ =]%s *\(" % re.escape(stem.encode())
    return entry.suffix == ".m" and _has_match(definition, later_entries)


def _restore_canvas_names(entries: Sequence[Entry]) -> list[Entry]:
    """Undo Canvas's renaming of a second "utils.py" to "utils-1.py".

    A download has only the current attempt, so no file replaces another. Files that had one name
    keep their new ones, unless code refers to the old one. Then each further file gets a directory
    with copies of the student's other files, and every directory is graded.
    """
    by_original_path: defaultdict[PathParts, list[Entry]] = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: _get_stem(entry.name)):
        by_original_path[_COPY_MARK.sub("", entry.parts[0]), *entry.parts[1:]].append(entry)
    versions: list[list[Entry]] = []  # for each path, the files that may have it
    directories: dict[int, PathParts] = {0: ()}  # by index in a list of `versions`
    for parts, copies in by_original_path.items():
        restored = [entry._replace(parts=parts) for entry in copies]
        if len(copies) == 1 < len(entries) or _is_used_by_name(restored[0], entries):
            versions.append(restored)
            for index, entry in enumerate(copies):
                directories.setdefault(index, (_get_stem(entry.parts[0]),))
        else:
            versions += [[entry] for entry in copies]
    return [
        _move(copies[min(index, len(copies) - 1)], *directory)
        for index, directory in directories.items()
        for copies in versions
    ]


def _is_used_by_name(entry: Entry, entries: Sequence[Entry]) -> bool:
    """Return whether code in `entries` depends on the file name of `entry`."""
    stem = re.escape(_get_stem(entry.name).encode())
    if entry.suffix == ".m":  # this matches the definition too, since Octave calls by file name
        return _has_match(rb"\b%s *\(" % stem, entries)
    if entry.suffix in SUFFIXES:
        return _has_match(rb"(?:import|from|%%run) [\w., ]{0,200}?\b%s\b" % stem, entries)
    return entry.is_used and not entry.is_archive  # the assignment's data


def _has_match(pattern: bytes, entries: Iterable[Entry]) -> bool:
    """Return whether any source file among `entries` contains `pattern`."""
    for entry in entries:
        if entry.suffix in SUFFIXES and not entry.skip_reason and entry.size <= entry.max_size:
            with suppress(ArchiveError, OSError):  # reported when the student is graded
                if re.search(pattern, entry.read()):
                    return True
    return False


def _get_stem(name: str) -> str:
    return os.path.splitext(name)[0]


def _move(entry: Entry, *directory: str) -> Entry:
    return entry._replace(parts=(*directory, *entry.parts))


def _make_paths_unique(entries: Iterable[Entry]) -> list[Entry]:
    unique: dict[PathParts, Entry] = {}
    for entry in entries:
        if entry.parts in unique:
            entry = _move(entry, f"copy {len(unique)}")
        unique[entry.parts] = entry
    return list(unique.values())
