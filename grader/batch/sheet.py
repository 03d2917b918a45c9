"""Parsing a gradebook that a platform exported, and that a spreadsheet may have resaved."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Literal

from grader.batch import headings
from grader.batch.csv_input import MAX_HEADER_SEARCH_ROWS, build_row_error, iter_rows, read_csv
from grader.batch.identity import fold_text
from grader.errors import GraderError

# "Participant 71", with the word in the teacher's language.
_MOODLE_PARTICIPANT = re.compile(r"[^\d@]*[^\W\d_] ?(?P<id>\d+)")
_MIN_MOODLE_WORKSHEET_COLUMNS = 6
# What a spreadsheet adds to an id: 3143.0, "3,143", 3'143, ="3143".
_NUMBER_FORMATTING = re.compile(r"""[.,]0{1,2}$|[\s,.'’="]""")
_FORMATTED_INTEGER = re.compile(r"""[="']*(?:\d+|\d{1,3}(?:[\s,.'’]\d{3})+)(?:[.,]0{1,2})?"?""")

# Whose ids a sheet has. "Moodle" is the grading worksheet. The other exports have only logins.
type SheetPlatform = Literal["Canvas", "Moodle", ""]


@dataclass(frozen=True)
class Sheet:
    path: Path
    platform: SheetPlatform
    header: list[str]
    rows: list[list[str]]  # each at least as long as the header
    output_delimiter: str
    output_encoding: str

    @cached_property
    def id_column(self) -> int:
        columns = self.find_columns({"id"} if self.platform == "Canvas" else headings.IDENTIFIER)
        return columns[0] if columns else 0  # Moodle writes it first

    @cached_property
    def is_translated_worksheet(self) -> bool:
        """Whether this is Moodle's worksheet in another language, so that positions count."""
        return self.platform == "Moodle" and not self.find_columns({"identifier"})

    @cached_property
    def student_rows(self) -> list[int]:
        """The indices of the rows with a student, unlike Points Possible or a row of totals."""
        login_columns = self.find_columns(headings.LOGIN)
        return [
            index
            for index, row in enumerate(self.rows)
            if self.parse_id(row)
            or any(row[column].strip() for column in login_columns)
            or (not self.platform and len(self.get_name(index).strip(", ").split()) > 1)
        ]

    def find_columns(self, folded_headings: Collection[str]) -> list[int]:
        """Return the indices of the columns that have one of `folded_headings`."""
        return [index for index, heading in enumerate(self._folded) if heading in folded_headings]

    def parse_id(self, row: Sequence[str]) -> str:
        """Return the platform's id in `row`, or "" if there is none."""
        cell = row[self.id_column] if self.platform and self.id_column < len(row) else ""
        if self.platform == "Moodle":
            match = _MOODLE_PARTICIPANT.fullmatch(" ".join(cell.split()))
            return match["id"] if match else ""
        digits = unformat_integer(cell)
        return digits.lstrip("0") if digits.isdecimal() else ""

    def get_name(self, row_index: int) -> str:
        """Return the student's name, or "" if the sheet has none, as for anonymous grading."""
        return ", ".join(self.rows[row_index][column].strip() for column in self._name_columns)

    def get_label(self, row_index: int) -> str:
        """Return the student's name, or else the cell that identifies them."""
        return self.get_name(row_index).strip(", ") or self.get_login(row_index)

    def get_login(self, row_index: int) -> str:
        """Return a cell that distinguishes the student from another of the same name."""
        login_columns = self.find_columns(headings.LOGIN)
        columns = [self.id_column] if self.platform else []
        cells = (self.rows[row_index][column].strip() for column in (*columns, *login_columns))
        return next(filter(None, cells), "").lstrip("#")

    @cached_property
    def _name_columns(self) -> list[int]:
        full_name_columns = self.find_columns(headings.FULL_NAME)[:1]
        if self.is_translated_worksheet and not full_name_columns:
            return [] if 1 in self.find_columns(headings.STATUS) else [1]
        return full_name_columns or [
            *self.find_columns(headings.LAST_NAME)[:1],
            *self.find_columns(headings.FIRST_NAME)[:1],
        ]

    @cached_property
    def _folded(self) -> list[str]:
        return [fold_text(heading) for heading in self.header]


def unformat_integer(cell: str) -> str:
    """Return `cell` stripped and, if it is an integer, without a spreadsheet's formatting."""
    cell = cell.strip()
    return _NUMBER_FORMATTING.sub("", cell) if _FORMATTED_INTEGER.fullmatch(cell) else cell


def read_sheet(path: Path) -> Sheet:
    if sheet := read_csv(path, "--gradebook", partial(_parse_sheet, path)):
        return sheet
    raise GraderError(
        f"--gradebook {path} has no header of a gradebook. Canvas's has Student and ID, Moodle's "
        "worksheet has Identifier and Grade, and other exports have Email address or Username."
    )


def _parse_sheet(path: Path, lines: list[str], delimiter: str, encoding: str) -> Sheet | None:
    """Return the sheet, or None if there is no header with this `delimiter`.

    Blank rows, rows above the header and columns to its left are dropped.
    """
    header_row = _find_header(lines, delimiter)
    if not header_row:
        return None
    header_line, header, first_column, platform = header_row
    stripped_header = [cell.strip() for cell in header[first_column:]]
    output_delimiter = "," if delimiter == "\t" else delimiter
    output_encoding = "utf-8-sig" if encoding == "utf-8-sig" else "utf-8"
    sheet = Sheet(path, platform, stripped_header, [], output_delimiter, output_encoding)
    for line_index, row in iter_rows(lines, header_line, delimiter, is_strict=True):
        if any(cell.strip() for cell in row[len(header) :]):
            raise build_row_error(lines, line_index, "has more cells than the header")
        if any(_contains_row(sheet, cell, first_column, delimiter) for cell in row):
            raise build_row_error(lines, line_index, "has a quote that encloses later rows")
        if line_index != header_line:
            sheet.rows.append([*row, *[""] * (len(header) - len(row))][first_column:])
    return sheet


def _find_header(
    lines: Sequence[str], delimiter: str
) -> tuple[int, list[str], int, SheetPlatform] | None:
    """Return the header's line index, its cells, its first column and the platform."""
    rows = chain(iter_rows(lines, 0, delimiter), [(len(lines), [])])
    for (line_index, row), (_, next_row) in islice(pairwise(rows), MAX_HEADER_SEARCH_ROWS):
        first_column = next(index for index, cell in enumerate(row) if cell.strip())
        platform = _detect_platform(row[first_column:], next_row[first_column:])
        if platform is not None:
            return line_index, row, first_column, platform
    return None


def _contains_row(sheet: Sheet, cell: str, first_column: int, delimiter: str) -> bool:
    """Return whether `cell` has a student's row in it, as happens between two stray quotes."""
    lines = cell.splitlines()
    for line in lines if len(lines) > 1 else ():
        cells = line.split(delimiter)[first_column:]
        if sheet.parse_id(cells) and 2 * len(cells) > len(sheet.header):
            return True
        if sheet.platform != "Moodle" and len(cells) >= len(sheet.header):
            return True
    return False


def _detect_platform(header: Sequence[str], first_row: Sequence[str]) -> SheetPlatform | None:
    """Return `Sheet.platform`, or None if `header` is not the header of a gradebook."""
    folded = set(map(fold_text, header))
    if "id" in folded and folded & {"student", "studentname", "lastname"}:
        return "Canvas"
    is_translated_worksheet = (
        len(header) >= _MIN_MOODLE_WORKSHEET_COLUMNS
        and all(cell.strip() for cell in header[:3])
        and fold_text(header[0]) not in headings.LOGIN | headings.FIRST_NAME | headings.LAST_NAME
        and first_row
        and _MOODLE_PARTICIPANT.fullmatch(" ".join(first_row[0].split()))
    )
    has_grade_and_maximum = folded & headings.GRADE and folded & headings.MAXIMUM_GRADE
    if {"identifier", "grade"} <= folded or has_grade_and_maximum or is_translated_worksheet:
        return "Moodle"
    if sum(bool(cell.strip()) for cell in header) > 1 and folded & headings.LOGIN:
        return ""
    return None
