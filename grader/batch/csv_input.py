"""Reading CSV files that a spreadsheet may have saved."""

import csv
import io
import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from grader.errors import GraderError

MAX_SHEET_BYTES = 32 * 2**20  # 20,000 students with 200 columns
MAX_HEADER_SEARCH_ROWS = 20  # an instructor may have typed titles above the header

MAX_LISTED_ERRORS = 20
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx and .ods; .xls


def read_csv[Table](
    path: Path, option: str, parse: Callable[[list[str], str, str], Table | None]
) -> Table | None:
    """Return `parse(lines, delimiter, encoding)` for the first delimiter that yields a header.

    csv.Sniffer is not used, because it fails on a title, a "sep=" line or a line of spaces.
    `option` is the command-line option that names `path`.
    """
    if not path.exists() or path.is_dir():
        raise GraderError(f"{option} {path} is not a file.")
    if path.stat().st_size > MAX_SHEET_BYTES:
        raise GraderError(f"{option} {path} exceeds the limit of {MAX_SHEET_BYTES >> 20} MB.")
    content = path.read_bytes()
    if content.startswith(_WORKBOOK_SIGNATURES):
        raise GraderError(f"{option} {path} is a workbook or a zip. Save it as CSV.")
    # This distinguishes only UTF-8, UTF-16 and UTF-32. Bytes of a legacy code page pass through as
    # surrogates, and are written back unchanged. Guessing the code page from a few names garbles
    # them: charset-normalizer reads "José Núñez" in Windows-1252 as cp1250 or cp775.
    encoding = json.detect_encoding(content)
    csv.field_size_limit(MAX_SHEET_BYTES)  # Moodle's worksheet includes the submitted text
    try:
        lines = io.StringIO(content.decode(encoding, "surrogateescape"), newline="").readlines()
        for delimiter in ",;\t":
            if (table := parse(lines, delimiter, encoding)) is not None:
                return table
    except (csv.Error, UnicodeError) as error:
        raise GraderError(f"{option} {path} is damaged, or is not CSV: {error}.") from error
    return None


def iter_rows(
    lines: Sequence[str], start_index: int, delimiter: str, is_strict: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row that is not blank, after the index of its first line."""
    reader = csv.reader(lines[start_index:], delimiter=delimiter, strict=is_strict)
    line_index = start_index
    try:
        for row in reader:
            if any(cell.strip() for cell in row):
                yield line_index, row
            line_index = start_index + reader.line_num
    except csv.Error as error:
        raise build_row_error(lines, line_index, "has an unclosed or misplaced quote") from error


def build_row_error(lines: Sequence[str], line_index: int, predicate: str) -> csv.Error:
    start = lines[line_index].strip()[:40]
    return csv.Error(f"the row on line {line_index + 1}, which starts with {start!r}, {predicate}")


def join_errors(sentences: Sequence[str]) -> str:
    """Return the first MAX_LISTED_ERRORS of `sentences`, and the number of the others."""
    omitted_count = len(sentences) - MAX_LISTED_ERRORS
    more = f" There are {omitted_count:,} more." if omitted_count > 0 else ""
    return " ".join(sentences[:MAX_LISTED_ERRORS]) + more
