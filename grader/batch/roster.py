"""Assigning the files of a class to students, by directory or by a platform's file names."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from grader.batch.bundle import sanitize_file_name
from grader.batch.canvas_names import NamesById
from grader.batch.downloads import is_metadata_file, is_platform_name, parse_download
from grader.batch.entries import (
    IS_OUTSIDE_ARCHIVE,
    ArchiveError,
    Entry,
    list_archive,
    list_directory,
    list_shared_files,
    restore_file_name,
    restore_file_names,
    split_suffix,
)
from grader.batch.identity import Identity, Upload
from grader.batch.uploads import arrange_files
from grader.errors import GraderError
from grader.paths import SUFFIXES
from grader.spec import Assignment

MAX_CLASS_BYTES = 20 * 2**30  # 2,000 notebooks of 10 MB, twice the largest published one

# Top-level files with these names are not submissions.
_HELPER_NAMES = ("utils.py", "util.py", "helpers.py", "__init__.py", "conftest.py")
_COURSE_MATERIAL = re.compile(
    r"(readme|license|requirements)(\.md|\.txt)?|.*\.(mat|csv|tsv|xlsx?)", re.IGNORECASE
)
_DATA_DIRECTORY_NAMES = ("data", "Data")


class Student(NamedTuple):
    label: str  # unique in the class
    report_stem: str  # the reports' file name without a suffix; unique even if case is ignored
    identity: Identity
    is_late: bool
    entries: list[Entry]  # with paths relative to the student's directory
    earlier_names: tuple[str, ...] = ()  # of the files that are not from the last attempt


class Roster(NamedTuple):
    students: list[Student]
    shared_entries: list[Entry]  # copied into every student's directory
    ignored_entries: list[Entry]  # neither a student's nor shared


@contextmanager
def open_roster(
    source: Path,
    root: Path | None,
    assignment: Assignment,
    is_private: Callable[[Path], bool],
    canvas_names: NamesById = frozendict(),
) -> Iterator[Roster]:
    """Yield the roster of the directory or zip `source`. Its entries are readable until exit.

    The source files below `root` are shared with every student. A resolved path for which
    `is_private` is true is neither graded nor shared. `canvas_names` are from the gradebook.
    """
    if not (source.is_dir() or source.is_file()):
        raise GraderError(f"There is no directory or zip {source}.")
    if root and not root.is_dir():
        raise GraderError(f"--root {root} is not a directory.")
    # Either may be inside the other, and must not be listed as a part of it.
    top_paths = {path.resolve() for path in (source, root) if path}

    def is_excluded(path: Path) -> bool:
        return path in top_paths or is_private(path)

    with ExitStack() as stack:
        if source.is_dir():
            entries = list_directory(source, is_excluded)
        else:
            try:
                entries = list_archive(stack.enter_context(source.open("rb")))
            except ArchiveError as error:
                raise GraderError(f"{source} {error}.") from error
        if sum(entry.size for entry in entries if entry.size <= entry.max_size) > MAX_CLASS_BYTES:
            raise GraderError(f"{source} exceeds the limit of {MAX_CLASS_BYTES >> 30} GB of code.")
        while inner_entries := _strip_wrapper_directory(entries, source, assignment):
            entries = inner_entries
        roster = build_roster(entries, assignment.handouts, canvas_names)
        if not roster.students:
            raise GraderError(f"There is no submission in {source}.")
        if not (root and root.samefile(source)):
            roster = _withhold_loose_code(roster)
            roster.shared_entries.extend(list_shared_files(root, is_excluded) if root else [])
        yield roster


def _withhold_loose_code(roster: Roster) -> Roster:
    """Share no source file of the class directory: any student may have left it there."""
    code = [entry for entry in roster.shared_entries if entry.suffix in SUFFIXES]
    data = [entry for entry in roster.shared_entries if entry.suffix not in SUFFIXES]
    return Roster(roster.students, data, code + roster.ignored_entries)


def _strip_wrapper_directory(
    entries: Sequence[Entry], source: Path, assignment: Assignment
) -> list[Entry]:
    """Return `entries` relative to their only top-level directory, if it contains the class.

    Return [] if there is no such directory, or if it is one student's submission.
    """
    outside = [entry for entry in entries if entry.skip_reason == IS_OUTSIDE_ARCHIVE]
    inside = [entry for entry in entries if entry.skip_reason != IS_OUTSIDE_ARCHIVE]
    top_names = {entry.parts[0] for entry in inside}
    if len(top_names) != 1 or any(len(entry.parts) == 1 for entry in inside):
        return []
    (top_name,) = top_names
    inner = [entry._replace(parts=entry.parts[1:]) for entry in inside if entry.parts[1]]
    if not inner or is_platform_name(top_name):
        return []
    if parse_download(inner, {}):
        return inner + outside
    # Zipping a directory stores the directory itself in the zip.
    is_zipped_class = source.is_file() and (
        top_name == source.stem or _count_plain_students(inner, assignment) > 1
    )
    return inner + outside if is_zipped_class else []


def _count_plain_students(entries: Sequence[Entry], assignment: Assignment) -> int:
    """Count the top-level names with code, except those of the assignment's own files."""
    names = {
        _parse_plain_name(entry).identity.name
        for entry in restore_file_names(entries)
        if entry.suffix in SUFFIXES or entry.is_archive
    }
    assignment_names = [*assignment.handouts, *(function.name for function in assignment.functions)]
    return len(names - {os.path.splitext(name)[0] for name in assignment_names})


def build_roster(
    entries: Sequence[Entry], handouts: Collection[str], canvas_names: NamesById = frozendict()
) -> Roster:
    """Divide `entries` into the students' files, shared files and ignored files."""
    shared: list[Entry] = []
    ignored: list[Entry] = []
    submitted: list[Entry] = []
    data_directories = _find_data_directories(entries)
    for entry in entries:
        if entry.skip_reason == IS_OUTSIDE_ARCHIVE:
            ignored.append(entry)
        elif entry.parts[0] not in data_directories and not _is_course_file(entry, handouts):
            submitted.append(entry)
        elif entry.is_used and not entry.skip_reason:
            shared.append(entry)
        else:
            ignored.append(entry)
    ignored_files = [entry for entry in ignored if not entry.is_directory]
    uploads = parse_download(submitted, canvas_names)
    submitted = [entry for entry in submitted if not is_metadata_file(entry)]
    return Roster(_group_by_student(submitted, uploads), shared, ignored_files)


def _is_course_file(entry: Entry, handouts: Collection[str]) -> bool:
    """Return whether `entry` is a top-level handout, helper module, README or data file."""
    if len(entry.parts) > 1:
        return False
    if entry.name in handouts or entry.name in _HELPER_NAMES:
        return True
    return bool(_COURSE_MATERIAL.fullmatch(entry.name)) and not is_platform_name(entry.name)


def _find_data_directories(entries: Sequence[Entry]) -> set[str]:
    """Return the top-level directories named "data" that contain .mat files and no code."""
    inside = [entry for entry in entries if entry.parts[0] in _DATA_DIRECTORY_NAMES]
    with_data = {entry.parts[0] for entry in inside if entry.suffix == ".mat"}
    with_code = {entry.parts[0] for entry in inside if entry.is_used and entry.suffix != ".mat"}
    return with_data - with_code


def _group_by_student(entries: Sequence[Entry], uploads: Mapping[str, Upload]) -> list[Student]:
    files: defaultdict[Identity, list[tuple[Upload, Entry]]] = defaultdict(list)
    for entry in entries:
        upload = uploads.get(entry.parts[0]) or _parse_plain_name(entry)
        files[upload.identity].append((upload, entry))

    identities = sorted(files, key=lambda identity: (identity.name.casefold(), identity))
    labels = _make_unique(_build_labels(identities))
    report_stems = _make_unique(map(sanitize_file_name, labels), ignore_case=True)
    students = []
    for label, report_stem, identity in zip(labels, report_stems, identities, strict=True):
        is_late = any(upload.is_late for upload, _ in files[identity])
        student_files = arrange_files(files[identity])
        students.append(Student(label, report_stem, identity, is_late, *student_files))
    return students


def _build_labels(identities: Sequence[Identity]) -> list[str]:
    """Return each name, followed by the id if the name is empty or occurs more than once."""
    name_counts = Counter(identity.name for identity in identities)
    return [
        name if name and (name_counts[name] == 1 or not user_id) else f"{name}_{user_id}"
        for name, user_id, *_ in identities
    ]


def _make_unique(names: Iterable[str], ignore_case: bool = False) -> list[str]:
    """Return `names`, with "~2", "~3" and so on appended to repeats."""
    counts: Counter[str] = Counter()
    unique_names = []
    for name in names:
        while True:  # the name with its number may be in use too
            key = name.casefold() if ignore_case else name
            counts[key] += 1
            if counts[key] == 1:
                break
            name = f"{name}~{counts[key]}"
        unique_names.append(name)
    return unique_names


def _parse_plain_name(entry: Entry) -> Upload:
    """Parse "ada/ex4.py" or "ada.py" as a file of the student "ada"."""
    if len(entry.parts) > 1:
        return Upload(Identity(entry.parts[0]))
    stem, _ = split_suffix(restore_file_name(entry.name))
    return Upload(Identity(stem), entry.name)
