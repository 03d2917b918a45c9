"""Finding the files of a directory that may be the submission, before any is graded."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from grader.errors import NothingToGradeError
from grader.paths import SUFFIXES, get_size_limit, is_ignored_path
from grader.submission.patterns import (
    build_definition_pattern,
    build_name_pattern,
    has_match,
    is_imported,
    read_file,
    search_files,
)
from grader.submission.unreadable import can_contain_code

MAX_SOURCE_FILES = 5000
MAX_CANDIDATES = 12  # each is graded in full, and may run until its timeout
_LIKELY_NAME = rb"\w*?(?:cost|loss|backprop|backward|gradient)\w* *\("
# Used when no file defines a function of the assignment's own name.
_LIKELY_DEFINITION = rb"(?:def |function[^\n(]*?[ =])" + _LIKELY_NAME
# The work under another name has three or more parameters, unlike most helpers.
_ALTERNATIVE_DEFINITION = rb"def " + _LIKELY_NAME + rb"[^(),]+,[^(),]+,"


def list_files(directory: Path, hidden: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """Return the source files in `directory`, and the other files that may contain code."""
    hidden_files, resolved = {file.resolve() for file in hidden}, directory.resolve()
    source_files, other_files = [], []
    for file in _walk_files(directory):
        is_source = file.suffix.lower() in SUFFIXES
        if not (is_source or can_contain_code(file.name)) or is_ignored_path(file):
            continue
        if not file.is_file() or (target := file.resolve()) in hidden_files:
            continue
        if is_source and target.is_relative_to(resolved):
            source_files.append(file)
        else:
            other_files.append(file)
        if len(source_files) > MAX_SOURCE_FILES:
            raise NothingToGradeError(
                f"{directory} contains over {MAX_SOURCE_FILES:,} source files. Name one."
            )
    return source_files, other_files


def _walk_files(directory: Path) -> Iterator[Path]:
    for parent, subdirectories, names in directory.walk():
        subdirectories[:] = sorted(
            name for name in subdirectories if not is_ignored_path(parent / name)
        )
        yield from (parent / name for name in sorted(names))


def is_damaged(file: Path) -> bool:
    """Return whether the source `file` is too large, or is a notebook that is no JSON object."""
    if file.stat().st_size > get_size_limit(file):
        return True
    if file.suffix.lower() != ".ipynb":
        return False
    content = read_file(file).strip(b"\0 \t\r\n")
    return bool(content) and not content.endswith(b"}")


def classify_files(
    files: list[Path], directory: Path, function_names: Sequence[str], assignment_name: str
) -> tuple[list[Path], list[Path], list[Path]]:
    """Return the primary, secondary and alternative candidates; see `Candidates`."""
    main_name = function_names[0].lower()
    main_pattern, *other_patterns = map(build_definition_pattern, function_names)
    # Octave calls a function by its file name, so that file shadows renamed copies beside it.
    function_files = [file for file in files if file.name.lower() == f"{main_name}.m"]
    shadowed_directories = {file.parent for file in function_files}
    defining = [file for file in search_files(files, main_pattern) if file not in function_files]
    copies = [file for file in defining if _is_octave(file) and file.parent in shadowed_directories]
    primary = function_files + [file for file in defining if file not in copies]
    has_main_name = bool(primary)
    if not has_main_name:
        # The assignment's other functions may have a likely name too, but are only helpers.
        exclusions = b"".join(b"(?!%s)" % pattern for pattern in other_patterns)
        patterns = (exclusions + _LIKELY_DEFINITION, *other_patterns)
        matches = (search_files(files, pattern) for pattern in patterns)
        primary = next(filter(None, matches), files)
    primary = _limit_candidates(_drop_duplicates(primary), directory, assignment_name)
    primary.sort(key=lambda file: main_name not in file.name.lower())
    alternatives = _find_alternatives(files, primary, main_name) if has_main_name else []
    return primary, _drop_duplicates(copies)[:MAX_CANDIDATES], alternatives[:MAX_CANDIDATES]


def _find_alternatives(files: Sequence[Path], primary: Sequence[Path], name: str) -> list[Path]:
    """Return the Python files beside or above `primary` that may have `name` under another name.

    A file that uses `name` is a driver. One that it or `primary` imports is a module of helpers.
    """
    directories = {*file.parents for file in primary}
    drivers = search_files(files, build_name_pattern(name) + rb" *[(,)]")
    return [
        file
        for file in files
        if file.parent in directories
        and not _is_octave(file)
        and has_match(file, _ALTERNATIVE_DEFINITION)
        and file not in drivers
        and not is_imported(file, (*primary, *drivers))
    ]


def _limit_candidates(files: list[Path], directory: Path, assignment_name: str) -> list[Path]:
    """In the repository of a whole course, keep the files whose path names the assignment."""
    if len(files) > MAX_CANDIDATES:
        name = assignment_name.lower()
        files = [
            file for file in files if name in str(file.relative_to(directory)).lower()
        ] or files
    if len(files) > MAX_CANDIDATES:
        raise NothingToGradeError(
            f"{len(files)} files could be the submission. Name or keep just one."
        )
    return files


def _is_octave(file: Path) -> bool:
    return file.suffix.lower() == ".m"


def _drop_duplicates(files: Sequence[Path]) -> list[Path]:
    """Keep the first of equal files in a directory. In another, they may have other helpers."""
    first_files: dict[tuple[Path, bytes], Path] = {}
    for file in files:
        first_files.setdefault((file.parent, read_file(file)), file)
    return list(first_files.values())
