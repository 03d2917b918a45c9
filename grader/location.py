"""A position in a submission's source, and its validation when a worker sends one."""

from typing import Any, NamedTuple

MAX_TEXT_LENGTH = 600
MAX_LINE_NUMBER = 2**31 - 1


class SourceLocation(NamedTuple):
    file: str
    cell: int | None
    line: int | None
    function: str = ""
    source: str = ""  # the text of the line


def parse_location(fields: Any) -> SourceLocation:
    """Convert untrusted `fields`. Raise TypeError or ValueError if they are malformed."""
    file, cell, line, function, source = fields
    return SourceLocation(
        sanitize_text(file),
        _clamp_number(cell),
        _clamp_number(line),
        sanitize_text(function),
        sanitize_text(source),
    )


def sanitize_text(value: Any) -> str:
    """Truncate `value`, and replace lone surrogates, which no output format can encode."""
    return str(value)[:MAX_TEXT_LENGTH].encode(errors="replace").decode()


def _clamp_number(value: Any) -> int | None:
    return None if value is None else min(max(int(value), 1), MAX_LINE_NUMBER)
