"""Entering a class's marks into a copy of its gradebook."""

import html
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from grader.batch import headings
from grader.batch.adjustments import EXCUSED
from grader.batch.csv_output import encode_rows, format_mark
from grader.batch.identity import fold_text, split_words
from grader.batch.mark_column import (
    MarkColumn,
    find_points_row,
    list_assignment_columns,
    list_uploaded_columns,
    parse_points,
)
from grader.batch.matching import Match, match_students
from grader.batch.result import StudentResult
from grader.batch.roster import Student
from grader.batch.sheet import Sheet

MARK_DECIMALS = 2  # as many as Canvas and Moodle display
# Cells that record the instructor's decision, and what each means.
_KEPT_CELLS = dict.fromkeys(headings.EXCUSED, "excused") | {"na": "not assigned"}


class Gradebook(NamedTuple):
    """A sheet, and the cells in which each student's mark belongs."""

    sheet: Sheet
    column: MarkColumn
    matches: Mapping[str, Match]  # by student label


class GradebookUpdate(NamedTuple):
    content: bytes
    column: MarkColumn
    entered_count: int
    omitted_headings: list[str]  # of the other assignments, which an upload would revert
    has_legacy_encoding: bool
    skipped_students: list[tuple[str, str]]  # name and reason, for each mark that is not entered
    flagged_students: list[tuple[str, str]]  # name and reason, for each entered mark to check
    replaced_marks: list[str]  # "Doe, Jane (was 3, now 8.5)"
    unmatched_names: list[str]  # of the rows that no submission matches

    def list_sections(self) -> dict[str, list[str]]:
        """Return the non-empty lists that the instructor should read before uploading, by title."""
        sections = {
            "Not entered": [f"{name}: {reason}" for name, reason in self.skipped_students],
            "Entered, but check": [f"{name}: {reason}" for name, reason in self.flagged_students],
            "In the sheet, with no submission matched": self.unmatched_names,
            "Had another mark, now replaced": self.replaced_marks,
        }
        return {title: items for title, items in sections.items() if items}


def prepare_gradebook(sheet: Sheet, column: MarkColumn, students: Iterable[Student]) -> Gradebook:
    """Match `students` to rows. This precedes grading, since an ambiguity stops the run."""
    identities = {student.label: student.identity for student in students}
    return Gradebook(sheet, column, match_students(sheet, column.column_index, identities))


def fill_gradebook(
    gradebook: Gradebook, results: Sequence[StudentResult], max_score: float
) -> GradebookUpdate:
    """Return the sheet to upload, with scores scaled from `max_score` to the column's points."""
    sheet, column, matches = gradebook
    names = build_row_names(sheet)
    marks: dict[int, float | None] = {}  # by row; None excuses the student
    comments: dict[int, str] = {}  # by row
    skipped, flagged, replaced = [], [], []
    for result in results:
        label, match = result.student.label, matches[result.student.label]
        if not match.rows and match.problem:
            skipped.append((label, match.problem))
        for row_index in match.rows:
            name = label if len(match.rows) == 1 else f"{names[row_index]} ({label})"
            old_cell = _get_mark_cell(gradebook, row_index)
            if result.adjustment.comment:
                comments[row_index] = result.adjustment.comment
            if reason := _get_keep_reason(gradebook, row_index, result):
                skipped.append((name, reason))
                continue
            mark, new_cell = None, EXCUSED
            if result.score is not None:
                scaled = round(result.score * column.max_points / max_score, MARK_DECIMALS)
                mark = min(scaled, column.max_points)
                new_cell = format_mark(mark)
            marks[row_index] = mark
            if old_cell not in ("", new_cell) and (mark is None or parse_points(old_cell) != mark):
                replaced.append(f"{names[row_index]} (was {old_cell}, now {new_cell})")
            if _is_draft(sheet, row_index):
                flagged.append((name, "a draft in Moodle, which was not submitted"))
        if match.problem and any(row_index in marks for row_index in match.rows):
            flagged.append((label, match.problem))

    matched_rows = {*match.rows for match in matches.values()}
    kept_columns = list_uploaded_columns(sheet, column.column_index)
    rows = _build_output_rows(gradebook, marks, comments)
    rows = [[row[index] for index in kept_columns] for row in rows]
    content = encode_rows(rows, sheet.output_delimiter, sheet.output_encoding)
    return GradebookUpdate(
        content=content,
        column=column,
        entered_count=len(marks),
        omitted_headings=[
            sheet.header[index]
            for index in list_assignment_columns(sheet)
            if index not in kept_columns
        ],
        has_legacy_encoding=content.decode(errors="ignore").encode() != content,
        skipped_students=skipped,
        flagged_students=flagged,
        replaced_marks=replaced,
        unmatched_names=[name for index, name in names.items() if index not in matched_rows],
    )


def is_late_in_sheet(sheet: Sheet, row_indices: Sequence[int]) -> bool:
    """Return whether Moodle's status says late for each row: a member may have an extension."""

    def is_late(row_index: int) -> bool:
        words = f" {' '.join(_list_status_words(sheet, row_index))} "
        # Some translations have the same word for a draft that is overdue.
        is_submitted = not _is_draft(sheet, row_index)
        return is_submitted and any(f" {phrase} " in words for phrase in headings.LATE)

    return bool(row_indices) and all(map(is_late, row_indices))


def build_row_names(sheet: Sheet) -> dict[int, str]:
    """Return each student's name by row, followed by the login if the name is not unique."""
    labels = {index: sheet.get_label(index) for index in sheet.student_rows}
    counts = Counter(labels.values())
    return {
        index: label if counts[label] == 1 else f"{label} [{sheet.get_login(index)}]"
        for index, label in labels.items()
    }


def _get_mark_cell(gradebook: Gradebook, row_index: int) -> str:
    """Return the mark that the sheet came with, or "". Moodle writes "-" for none."""
    row, column_index = gradebook.sheet.rows[row_index], gradebook.column.column_index
    cell = row[column_index].strip() if column_index < len(gradebook.sheet.header) else ""
    return "" if fold_text(cell) in ("", "needsgrading") else cell  # the latter is Blackboard's


def _get_keep_reason(gradebook: Gradebook, row_index: int, result: StudentResult) -> str:
    """Return why the row's cell must not change, or "" if it may."""
    sheet, cell = gradebook.sheet, _get_mark_cell(gradebook, row_index)
    # An earlier upload may have entered the EX that an adjustment now replaces.
    is_overridden = result.has_personal_score and fold_text(cell) in headings.EXCUSED
    if (meaning := _KEPT_CELLS.get(fold_text(cell))) and not is_overridden:
        return f"{meaning} in the sheet ({cell})"
    lock_columns = sheet.find_columns(headings.CAN_BE_CHANGED)
    if sheet.is_translated_worksheet and not lock_columns:
        # It follows the maximum grade, or else the workflow state.
        lock_columns = [*range(len(sheet.header))][gradebook.column.column_index + 2 :][:2]
    if any(fold_text(sheet.rows[row_index][index]) in headings.NO for index in lock_columns):
        return "locked in Moodle, which would skip it"
    if result.adjustment.is_excused:
        if sheet.platform == "Canvas":
            return ""
        reason = "excused, which this sheet cannot record: exclude the grade on the platform"
    elif result.score is None:
        reason = "no mark yet" if result.result.status == "fault" else result.result.status
    else:
        return ""
    return f"{reason}; the sheet's {cell} stays" if cell else reason


def _is_draft(sheet: Sheet, row_index: int) -> bool:
    return not headings.DRAFT.isdisjoint(_list_status_words(sheet, row_index))


def _list_status_words(sheet: Sheet, row_index: int) -> list[str]:
    statuses = (sheet.rows[row_index][index] for index in sheet.find_columns(headings.STATUS))
    return [*split_words(status) for status in statuses]


def _format_comment(comment: str) -> str:
    """Return `comment` as HTML in ASCII, which suits any encoding and is never a formula."""
    markup = html.escape(comment, quote=False).replace("\n", "<br>")
    return f"<p>{markup}</p>".encode("ascii", "xmlcharrefreplace").decode()


def _build_output_rows(
    gradebook: Gradebook, marks: Mapping[int, float | None], comments: Mapping[int, str]
) -> list[list[str]]:
    """Return the header and the rows, with all columns and with `marks` and `comments` entered."""
    sheet, column, _ = gradebook
    header, rows = list(sheet.header), [list(row) for row in sheet.rows]
    if column.column_index == len(header):
        header.append(column.heading)
        for row in rows:
            row.insert(column.column_index, "")

    def format_points(points: float) -> str:
        return format_mark(points).replace(".", column.decimal_separator)

    for row_index, mark in marks.items():
        rows[row_index][column.column_index] = EXCUSED if mark is None else format_points(mark)
    for index in sheet.find_columns(headings.FEEDBACK) if sheet.platform == "Moodle" else ():
        for row_index, comment in comments.items():
            rows[row_index][index] = _format_comment(comment)
    if sheet.platform == "Canvas":  # Canvas rejects an id that a spreadsheet has formatted
        for row in rows:
            row[sheet.id_column] = sheet.parse_id(row) or row[sheet.id_column]
    if column.sets_points:
        points_row = find_points_row(sheet)
        if points_row is None:
            points_row = min(sheet.student_rows, default=0)
            rows.insert(points_row, ["Points Possible", *[""] * (len(header) - 1)])
        rows[points_row][column.column_index] = format_points(column.max_points)
    return [header, *rows]
