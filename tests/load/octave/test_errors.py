"""Errors that are hard to provoke in every version of Octave. test_session.py has the others."""

import signal

import pytest

from grader.load.octave.errors import describe_error
from grader.load.octave.interpreter import OctaveError, OctaveExitError
from grader.location import SourceLocation

LAST_LINE = 9


def get_source_location(file, line):
    return SourceLocation(file, None, min(line, LAST_LINE))


@pytest.mark.parametrize(
    ("error", "expected_code", "expected_text"),
    [
        (OctaveError("'isstr' undefined", []), "removed-api", "Use ischar"),
        (OctaveError("zeros: dimensions must be scalar integers", []), "removed-api", "size(A, 1)"),
        (OctaveError("load: unable to find file a.mat", []), "blocked", "no files or programs"),
        (OctaveError("failed near line 3, column 7 of f\nmore", []), "exception", "failed of f"),
        (OctaveExitError(-signal.SIGABRT, "std::bad_alloc"), "out-of-memory", "out of memory"),
        (OctaveExitError(-signal.SIGSEGV, ""), "exited", "ended by a signal"),
        (MemoryError(), "out-of-memory", "MemoryError"),
        (ValueError("truncated reply"), "exception", "ValueError: truncated reply"),
    ],
)
def test_error_is_classified(error, expected_code, expected_text):
    error_info = describe_error(error, get_source_location)
    assert error_info.code == expected_code
    assert expected_text in error_info.message


def test_parse_error_without_a_line_is_located_at_the_end_of_the_file():
    error = OctaveError("parse error in file f.m\n\n  premature end of input", [])
    error_info = describe_error(error, get_source_location)
    assert error_info.message == "Octave cannot parse this line: premature end of input."
    assert [frame.line for frame in error_info.frames] == [LAST_LINE]
