"""Errors in an instructor's assignment, reported with their cause and the instructor's line."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from functools import cache
from types import CodeType, TracebackType
from typing import Any

from grader.errors import GraderError
from grader.paths import GRADER_DIRECTORY, is_installed_file

_STDLIB_DIRECTORY = os.path.dirname(os.path.realpath(os.__file__))


class AssignmentValidationError(ValueError):
    """A field or result of an assignment is invalid. The message states the whole cause."""


class InvalidAssignmentError(GraderError):
    """Any error in an instructor's code, with its location."""

    def __init__(self, file: str, line: int | None, cause: str) -> None:
        location = f"{file}, line {line}" if line else file
        super().__init__(f"Faulty assignment ({location}): {' '.join(cause.split()).rstrip('.')}.")


def require_known_names(
    owner: str, kind: str, names: Sequence[str], known_names: Sequence[str]
) -> None:
    for name in names:
        if name not in known_names:
            raise AssignmentValidationError(
                f"{owner} has no {kind} {name!r}; it has {', '.join(known_names) or 'none'}"
            )


def require_type(owner: str, field: str, value: object, kind: Any, description: str) -> None:
    if not isinstance(value, kind):
        raise AssignmentValidationError(
            f"{owner}: {field} must be {description}, got {type(value).__name__}"
        )


def require_list(owner: str, field: str, items: Any, kind: Any, description: str) -> None:
    """`kind` and `description` are those of each item."""
    require_type(owner, field, items, Sequence, "a list")
    for index, item in enumerate(items):
        require_type(owner, f"{field}[{index}]", item, kind, description)


@contextmanager
def wrap_assignment_errors(code: CodeType | None, action: str) -> Iterator[None]:
    """Convert exceptions from the instructor's `code` to InvalidAssignmentError.

    Its prints go to standard error, since standard output carries the report. If `code` is None
    the assignment is built in, so an exception is a bug in the grader and propagates unchanged.
    """
    if not code:
        yield
        return
    try:
        with redirect_stdout(sys.stderr):
            yield
    except GraderError:
        raise
    except SyntaxError as error:
        raise InvalidAssignmentError(str(error.filename), error.lineno, error.msg) from error
    except (Exception, SystemExit) as error:
        location = _find_innermost_instructor_line(error.__traceback__)
        file, line = location or (code.co_filename, code.co_firstlineno)
        if isinstance(error, AssignmentValidationError):
            cause = str(error)
        else:
            cause = f"{action} raises {type(error).__name__}: {error}".rstrip(": ")
        raise InvalidAssignmentError(file, line, cause) from error


def get_instructor_code(function: object) -> CodeType | None:
    """Return the code of a function, method, partial or callable object; None if it is built in."""
    for attribute in ("func", "__wrapped__"):
        if hasattr(function, attribute):
            return get_instructor_code(getattr(function, attribute))
    code = getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)
    return code if code and not _is_inside(code.co_filename, GRADER_DIRECTORY) else None


def is_instructor_file(file: str) -> bool:
    """Return whether `file` is outside the grader, the standard library and installed packages."""
    is_library = (
        is_installed_file(file)
        or _is_inside(file, GRADER_DIRECTORY)
        or _is_inside(file, _STDLIB_DIRECTORY)
    )
    return os.path.isabs(file) and not is_library


@cache
def _is_inside(file: str, directory: str) -> bool:
    return os.path.realpath(file).startswith(directory + os.sep)


def _find_innermost_instructor_line(traceback: TracebackType | None) -> tuple[str, int] | None:
    location = None
    while traceback:
        if is_instructor_file(file := traceback.tb_frame.f_code.co_filename):
            location = file, traceback.tb_lineno
        traceback = traceback.tb_next
    return location
