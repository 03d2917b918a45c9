"""Parsing the instructor's decisions in the --adjustments file."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from grader.batch import headings
from grader.batch.csv_input import (
    MAX_HEADER_SEARCH_ROWS,
    build_row_error,
    iter_rows,
    join_errors,
    read_csv,
)
from grader.batch.csv_output import format_mark
from grader.batch.identity import fold_text
from grader.batch.sheet import unformat_integer
from grader.errors import GraderError
from grader.render.wording import escape_control_characters
from grader.spec import Assignment

EXCUSED = "EX"

_COLUMNS = ("student", "score", "late", "file", "comment", "note")
_LATE_VALUES = dict.fromkeys(("yes", "true"), True) | dict.fromkeys(
    ("no", "false", "waive", "waived"), False
)
# It has no sign, since "+5" may mean points to add.
_NUMBER = re.compile(r"(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[Ee][-+]?\d{1,2})?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")


class Adjustment(NamedTuple):
    """The decisions on one student. None, like an empty text, means that there is none."""

    score: float | None = None  # final, so no penalty applies to it
    is_excused: bool = False
    part_scores: Mapping[int, float] = frozendict()  # by the index of the part
    is_late: bool | None = None
    file: str = ""
    comment: str = ""

    @property
    def has_final_score(self) -> bool:
        return self.is_excused or self.score is not None


class AdjustmentRow(NamedTuple):
    line: int
    student: str  # as the instructor wrote it
    adjustment: Adjustment


class AdjustmentFile(NamedTuple):
    path: Path
    rows: list[AdjustmentRow]


class RowError(Exception):
    """A row is invalid. The message is a predicate that follows the row's line number."""


def read_adjustments(path: Path, assignment: Assignment) -> AdjustmentFile:
    """Raise GraderError, naming each invalid row, unless all of the file can be applied."""
    rows = read_csv(path, "--adjustments", partial(_parse_table, path, assignment))
    if rows is None:
        raise GraderError(
            f"--adjustments {path} has no header with the column student. "
            f"The other columns are {_join_column_names(assignment)}."
        )
    return AdjustmentFile(path, rows)


def raise_row_errors(path: Path, errors: Sequence[tuple[int, str, RowError]]) -> None:
    """Raise GraderError if there are `errors`, each after its row's line and student."""
    if errors:
        sentences = [f"Line {line} ({student!r}) {error}." for line, student, error in errors]
        raise GraderError(f"Cannot apply --adjustments {path}. {join_errors(sentences)}")


def merge_adjustments(first: Adjustment, second: Adjustment) -> Adjustment:
    """Return the decisions of both. Where both have one, that of `second` applies."""
    scored = second if second.has_final_score else first
    return Adjustment(
        scored.score,
        scored.is_excused,
        frozendict(sorted({**first.part_scores, **second.part_scores}.items())),
        first.is_late if second.is_late is None else second.is_late,
        second.file or first.file,
        "\n".join(dict.fromkeys(filter(None, (first.comment, second.comment)))),
    )


def has_conflict(first: Adjustment, second: Adjustment) -> bool:
    """Return whether the order of the two would decide more than the order of their comments."""
    forward, backward = merge_adjustments(first, second), merge_adjustments(second, first)
    return forward._replace(comment="") != backward._replace(comment="")


def _parse_table(
    path: Path, assignment: Assignment, lines: list[str], delimiter: str, encoding: str
) -> list[AdjustmentRow] | None:
    """Return the rows, or None if there is no header with this `delimiter`."""
    header_lines = (
        line_index
        for line_index, cells in islice(iter_rows(lines, 0, delimiter), MAX_HEADER_SEARCH_ROWS)
        # With another delimiter, all the headings are in one cell.
        if "student" in map(fold_text, cells) and sum(map(bool, map(fold_text, cells))) > 1
    )
    if (header_line := next(header_lines, None)) is None:
        return None
    (_, header), *body = iter_rows(lines, header_line, delimiter, is_strict=True)
    columns = list(_iter_columns(path, header, assignment))
    rows, errors = [], []
    for line_index, cells in body:
        values = {}
        for column, cell in zip_longest(columns, map(str.strip, cells)):
            if cell and column is None:
                raise build_row_error(lines, line_index, f"has {cell!r} under no heading")
            if cell and _contains_row(cell, delimiter, len(columns)):
                raise build_row_error(lines, line_index, "has a quote that encloses later rows")
            if cell and column is not None:
                values[column] = cell
        student = unformat_integer(values.get("student", ""))
        try:
            rows.append(AdjustmentRow(line_index + 1, student, _parse_row(values, assignment)))
        except RowError as error:
            errors.append((line_index + 1, student, error))
    raise_row_errors(path, errors)
    return rows


def _contains_row(cell: str, delimiter: str, column_count: int) -> bool:
    """Return whether a later line of `cell` has a row's cells, as between two stray quotes."""
    separator = re.escape(delimiter) + "(?! )"  # in prose, a space follows a comma
    later_lines = cell.splitlines()[1:]
    return any(len(re.findall(separator, line)) >= column_count - 1 for line in later_lines)


def _iter_columns(
    path: Path, header: Sequence[str], assignment: Assignment
) -> Iterator[str | int | None]:
    """Yield one of `_COLUMNS`, a part's index, or None for each heading."""
    part_ids = [part.id for part in assignment.parts]
    known: dict[str, str | int] = {fold_text(name): index for index, name in enumerate(part_ids)}
    known |= {name + plural: name for name in _COLUMNS for plural in ("", "s")}
    seen = set()
    for heading in map(str.strip, header):
        is_part_id = heading in part_ids and heading not in _COLUMNS
        column = part_ids.index(heading) if is_part_id else known.get(fold_text(heading))
        if heading and column is None:
            raise GraderError(
                f"--adjustments {path} has the unknown column {heading!r}. "
                f"The columns are student and any of {_join_column_names(assignment)}."
            )
        if heading and column in seen:
            raise GraderError(f"--adjustments {path} has the column {heading!r} twice.")
        seen.add(column)
        yield column


def _join_column_names(assignment: Assignment) -> str:
    return ", ".join([*_COLUMNS[1:], *(part.id for part in assignment.parts)])


def _parse_row(values: Mapping[str | int, str], assignment: Assignment) -> Adjustment:
    """`values` has the row's non-empty cells, by column."""
    if "student" not in values:
        raise RowError("names no student")
    if _UNDECODED_BYTE.search(values.get("comment", "") + values.get("file", "")):
        raise RowError("has text that is not UTF-8: save the file as CSV UTF-8")
    late = values.get("late", "")
    if late and fold_text(late) not in _LATE_VALUES:
        raise RowError(f"has late {late!r}; expected yes or no")
    score = values.get("score", "")
    is_excused = fold_text(score) in headings.EXCUSED
    has_number = score and not is_excused
    return Adjustment(
        score=_parse_score(score, "score", assignment.max_score) if has_number else None,
        is_excused=is_excused,
        part_scores=frozendict(
            (index, _parse_score(values[index], part.id, part.points))
            for index, part in enumerate(assignment.parts)
            if index in values
        ),
        is_late=_LATE_VALUES.get(fold_text(late)),
        file=values.get("file", ""),
        comment=escape_control_characters("\n".join(values.get("comment", "").splitlines())),
    )


def _parse_score(cell: str, column: str, max_score: float) -> float:
    cell = unicodedata.normalize("NFKC", cell)  # full-width digits
    score = float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None
    if score is None or round(score - max_score, 9) > 0:
        alternative = f", or {EXCUSED}" if column == "score" else ""
        expected = f"a number from 0 to {format_mark(max_score)}{alternative}"
        raise RowError(f"has {column} {cell!r}; expected {expected}")
    if _THOUSANDS.fullmatch(cell) and 1000 * score <= max_score:
        raise RowError(f"has {column} {cell!r}, which may be {score:g} or {1000 * score:g}")
    return score
