"""The output files that cover the whole class, grades.csv and index.html, and their statistics."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import quote

from grader.batch.csv_output import encode_csv, format_mark
from grader.batch.entries import Entry
from grader.batch.gradebook import GradebookUpdate
from grader.batch.history import Changes
from grader.batch.identity import split_words
from grader.batch.result import Cause, StudentResult, get_report_names
from grader.batch.review import REVIEW_ADVICE
from grader.batch.student_report import describe_decisions
from grader.render.pages import render_page
from grader.render.wording import escape_control_characters
from grader.spec import Assignment

HISTOGRAM_BIN_COUNT = 10  # for scores below the maximum, which has an extra bin


class HistogramBin(NamedTuple):
    label: str
    student_count: int


class CommonMistake(NamedTuple):
    cause: Cause  # with the message that most students got
    rows: list[StudentResult]


def render_grades_csv(assignment: Assignment, rows: Sequence[StudentResult]) -> bytes:
    csv_rows = _iter_csv_rows(assignment, rows)
    return encode_csv(map(escape_control_characters, cells) for cells in csv_rows)


def render_index_page(
    assignment: Assignment,
    rows: Sequence[StudentResult],
    ignored_entries: Sequence[Entry],
    gradebook_update: GradebookUpdate | None,
    changes: Changes,
) -> bytes:
    rows = sorted(rows, key=lambda row: split_words(row.display_name))
    graded_rows = select_graded(rows)
    pass_counts = [
        (part, sum(row.marks[index] == part.points for row in graded_rows))
        for index, part in enumerate(assignment.parts)
    ]
    lists = dict(gradebook_update.list_sections() if gradebook_update else {})
    lists["Files that belong to no student"] = [entry.describe() for entry in ignored_entries]
    page = render_page(
        "batch/templates/index.html",
        assignment=assignment,
        rows=rows,
        submission_count=sum(not row.is_individual for row in rows),
        graded_count=len(graded_rows),
        averages=format_averages(rows),
        reviews=group_review_reasons(rows),
        review_count=sum(bool(row.review_reasons) for row in rows),
        review_advice=REVIEW_ADVICE,
        lists={title: items for title, items in lists.items() if items},
        changes=changes,
        histogram=build_histogram(_list_scores(rows), assignment.max_score),
        pass_counts=pass_counts,
        mistakes=list_common_mistakes(rows),
        get_report_url=lambda student: quote(get_report_names(student)["html"]),
        describe_decisions=lambda row: describe_decisions(row, assignment),
        format_mark=format_mark,
    )
    return page.encode()


def select_graded(rows: Sequence[StudentResult]) -> list[StudentResult]:
    """Return the submissions that have a computed mark."""
    return [row for row in rows if row.result.status == "graded" and not row.is_individual]


def group_review_reasons(
    rows: Sequence[StudentResult],
) -> dict[str, list[tuple[StudentResult, str]]]:
    """Return the students to review, each with the reason's text, by kind in order of urgency."""
    groups: dict[str, list[tuple[StudentResult, str]]] = {kind: [] for kind in REVIEW_ADVICE}
    for row in rows:
        for kind, text in row.review_reasons:
            groups[kind].append((row, text))
    return {kind: items for kind, items in groups.items() if items}


def format_averages(rows: Sequence[StudentResult]) -> str:
    """Return the mean and the median of the final scores, or "" if there are none."""
    if not (scores := _list_scores(rows)):
        return ""
    return f"mean {statistics.fmean(scores):.1f}, median {format_mark(statistics.median(scores))}"


def list_common_mistakes(rows: Sequence[StudentResult]) -> list[CommonMistake]:
    """Return the causes by descending number of students. A student counts once for each code."""
    rows_by_code: defaultdict[str, list[StudentResult]] = defaultdict(list)
    cause_counts: defaultdict[str, Counter[Cause]] = defaultdict(Counter)
    for row in select_graded(rows):
        first_causes = {cause.code: cause for cause in reversed(row.result.causes)}
        for code, cause in first_causes.items():
            rows_by_code[code].append(row)
            cause_counts[code][cause] += 1
    codes = sorted(rows_by_code, key=lambda code: (-len(rows_by_code[code]), code))
    return [
        CommonMistake(cause_counts[code].most_common(1)[0][0], rows_by_code[code]) for code in codes
    ]


def build_histogram(scores: Sequence[float], max_score: float) -> list[HistogramBin]:
    # Rounding keeps a score on a bin's lower edge in that bin despite floating-point error.
    counts = Counter(
        int(round(HISTOGRAM_BIN_COUNT * score / (max_score or 1), 9)) for score in scores
    )
    return [
        HistogramBin(f"{max_score * index / HISTOGRAM_BIN_COUNT:.4g}", counts[index])
        for index in range(HISTOGRAM_BIN_COUNT + 1)
    ]


def _list_scores(rows: Sequence[StudentResult]) -> list[float]:
    return [row.score for row in rows if row.score is not None]


def _iter_csv_rows(assignment: Assignment, rows: Sequence[StudentResult]) -> Iterator[list[str]]:
    yield [
        *("student", "score", *(part.id for part in assignment.parts)),
        *("status", "mistakes", "reason", "id", "late", "report"),
        *("name", "computed_score", "adjustment", "comment", "review_reason"),
    ]
    for row in rows:
        student, result = row.student, row.result
        review_reason = " | ".join(f"{kind}: {text}" for kind, text in row.review_reasons)
        yield [
            student.label,
            row.format_score(),
            *map(format_mark, row.marks),
            result.status,
            " ".join(result.cause_codes),
            " ".join(result.reason.split()),
            student.identity.id,
            "yes" if student.is_late else "",
            get_report_names(student)["html"] if row.has_report else "",
            row.name,
            format_mark(result.score),
            ", ".join(describe_decisions(row, assignment)),
            row.adjustment.comment,
            " ".join(review_reason.split()),
        ]
