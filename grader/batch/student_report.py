"""What a class adds to a student's HTML report: the graded source, and the instructor's decisions.

The decisions are inserted into the finished page, so that changing one regrades nobody.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from grader.batch.csv_output import format_mark
from grader.batch.result import StudentResult
from grader.load.cell import Cell
from grader.render.html import truncate_line
from grader.render.pages import render_page
from grader.spec import Assignment

MAX_SOURCE_LINES = 5000

# A submission's text is escaped, so it cannot contain these tags.
_DECISIONS = re.compile(rb"(?<=<main>\n)(?:<aside id=.decisions..*?</aside>\n)?", re.DOTALL)
_PAGE_END = "</main>"


class _Listing(NamedTuple):
    cell: Cell
    lines: list[str]
    omitted_count: int


def add_source(page: str, cells: Iterable[Cell]) -> str:
    if not (listings := list(_iter_listings(cells))):
        return page
    section = render_page("batch/templates/source.html", listings=listings)
    before, end, after = page.rpartition(_PAGE_END)
    return before + section + end + after


def set_decisions(
    page: bytes, row: StudentResult, assignment: Assignment, needs_mark: bool = False
) -> bytes:
    """Return `page` with the decisions of `row` at its top, in place of any earlier ones.

    With `needs_mark`, the final mark is shown even if there is no decision.
    """
    section, steps = "", describe_decisions(row, assignment, is_for_student=True)
    if steps or row.adjustment.comment or needs_mark:
        section = render_page(
            "batch/templates/decisions.html",
            mark=describe_mark(row, assignment),
            steps=steps,
            comment=row.adjustment.comment,
        )
    return _DECISIONS.sub(lambda _: section.encode(), page, count=1)


def describe_mark(row: StudentResult, assignment: Assignment) -> str:
    if row.adjustment.is_excused:
        return "Excused"
    if row.score is None:
        return "No mark"
    return f"Mark: {format_mark(row.score)}/{format_mark(assignment.max_score)}"


def describe_decisions(
    row: StudentResult, assignment: Assignment, is_for_student: bool = False
) -> list[str]:
    """Return a phrase for each step from the computed score to the final one."""
    adjustment, steps = row.adjustment, []
    if adjustment.file:
        steps.append(f"{adjustment.file} counts")
    for index, score in adjustment.part_scores.items():
        part = assignment.parts[index]
        if not (part.hidden and is_for_student):
            steps.append(f"{part.title} set to {format_mark(score)}/{format_mark(part.points)}")
    if adjustment.is_excused:
        steps.append("excused")
    elif adjustment.score is not None:
        steps.append(f"score set to {format_mark(adjustment.score)}")
    if row.late_penalty:
        steps.append(f"{format_mark(row.late_penalty)}% off for late work")
    elif row.student.is_late and adjustment.is_late is False:
        steps.append("late penalty waived")
    if steps and row.result.score is not None and row.score != row.result.score:
        steps.insert(0, f"computed {format_mark(row.result.score)}")
    return steps


def _iter_listings(cells: Iterable[Cell]) -> Iterator[_Listing]:
    remaining_count = MAX_SOURCE_LINES
    for cell in cells:
        if remaining_count and cell.text.strip():
            lines = cell.text.rstrip().split("\n")
            shown = list(map(truncate_line, lines[:remaining_count]))
            remaining_count -= len(shown)
            yield _Listing(cell, shown, len(lines) - len(shown))
