"""Writing CSV files."""

import csv
import io
import re
from collections.abc import Iterable

# A spreadsheet that expects semicolons or tabs starts a new cell at each, and at a line break.
_FORMULA_START = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])""")
_NUMBER_OR_DASH = re.compile(r"\s*[-+]?[\d.,]*")  # Moodle writes "-" for a missing date


def encode_csv(rows: Iterable[Iterable[str]]) -> bytes:
    """Return `rows` as CSV in UTF-8, with each cell that could be a formula escaped."""
    return encode_rows((map(_escape_formulas, row) for row in rows), ",", "utf-8")


def encode_rows(rows: Iterable[Iterable[str]], delimiter: str, encoding: str) -> bytes:
    """Return `rows` as CSV with every cell unchanged, for a sheet that goes back to its platform.

    Bytes that were decoded with "surrogateescape" are restored.
    """
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue().encode(encoding, "surrogateescape")


def format_mark(mark: float | None) -> str:
    """Format `mark` without an exponent or thousands separator, which the platforms misread."""
    return "" if mark is None else f"{mark:.4f}".rstrip("0").rstrip(".")


def _escape_formulas(cell: str) -> str:
    return cell if _NUMBER_OR_DASH.fullmatch(cell) else _FORMULA_START.sub(r"\1'", cell)
