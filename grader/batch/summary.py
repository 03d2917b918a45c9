"""The text that `grader batch` prints at the end of a run."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from grader.batch.adjustments import Adjustment
from grader.batch.csv_output import format_mark
from grader.batch.entries import normalize_file_name
from grader.batch.gradebook import GradebookUpdate
from grader.batch.overview import (
    format_averages,
    group_review_reasons,
    list_common_mistakes,
    select_graded,
)
from grader.batch.result import REPORTS_DIRECTORY, StudentResult
from grader.batch.runner import FEEDBACK_FILE, GRADEBOOK_FILE, GRADES_FILE, INDEX_FILE, BatchResult
from grader.batch.store import get_outdated_name
from grader.batch.student_report import describe_decisions

# index.html has the complete lists of students and mistakes.
MAX_LISTED_ITEMS = 10
MAX_LISTED_MISTAKES = 5
UNMARKED_TITLES = {
    "nothing to grade": "Nothing to grade:",
    "fault": "No mark, because the grader or the machine failed:",
}


def format_summary(batch_result: BatchResult, output_directory: Path) -> str:
    lines = [
        *_format_totals(batch_result),
        *_format_changes(batch_result),
        *_format_decisions(batch_result),
        *_format_problems(batch_result.rows),
        *_format_output_files(batch_result, output_directory),
    ]
    # The lines contain students' file names, which may have control characters.
    return "".join(f"{normalize_file_name(line)}\n" for line in lines)


def format_faults(rows: Sequence[StudentResult]) -> list[str]:
    """Return an error message for each distinct reason why students have no mark."""
    reason_counts = Counter(
        row.result.note
        for row in rows
        if row.result.status == "fault" and not row.is_individual and not row.format_score()
    )
    return [
        f"{_format_student_count(count)} got no mark. {reason} Run the same command to retry."
        for reason, count in reason_counts.most_common(MAX_LISTED_ITEMS)
    ]


def _format_totals(batch_result: BatchResult) -> Iterator[str]:
    assignment, roster, rows = batch_result.assignment, batch_result.roster, batch_result.rows
    graded_count = len(select_graded(rows))
    scores = f": {format_averages(rows)} out of {assignment.max_score:g}" if graded_count else ""
    total = _format_student_count(len(roster.students))
    yield f"Graded {graded_count:,} of {total} on {assignment.name}{scores}."
    if cached_count := sum(row.is_cached for row in select_graded(rows)):
        yield f"{cached_count:,} unchanged since the last run; their results were kept."
    if batch_result.changes.inputs and cached_count < graded_count:
        yield f"Regraded after a change of {' and of '.join(batch_result.changes.inputs)}."
    if roster.shared_entries:
        names = [entry.name for entry in roster.shared_entries]
        yield f"Shared with every student: {_join_names(names)}."
    if roster.ignored_entries:
        names = [entry.describe() for entry in roster.ignored_entries]
        yield f"Ignored, because no student owns them: {_join_names(names)}."


def _format_changes(batch_result: BatchResult) -> Iterator[str]:
    for title, items in batch_result.changes.list_sections().items():
        yield from _format_section(f"{title}:", items)


def _format_decisions(batch_result: BatchResult) -> Iterator[str]:
    assignment, batch, rows = batch_result.assignment, batch_result.batch, batch_result.rows
    if batch.adjustments_path:
        items = [
            f"{row.student.label}: {'; '.join(describe_decisions(row, assignment)) or 'a comment'}"
            for row in rows
            if row.adjustment != Adjustment()
        ]
        title = f"Adjusted by {batch.adjustments_path}, out of {assignment.max_score:g}:"
        yield from _format_section(title, items or ["nobody"])
    if batch.late_penalty:
        students = _format_student_count(sum(bool(row.late_penalty) for row in rows))
        yield ""
        yield f"The late penalty of {format_mark(batch.late_penalty)}% applies to {students}."


def _format_problems(rows: Sequence[StudentResult]) -> Iterator[str]:
    if mistakes := list_common_mistakes(rows):
        yield ""
        yield "Most common mistakes:"
        for mistake in mistakes[:MAX_LISTED_MISTAKES]:
            yield f"{len(mistake.rows):6,}  {mistake.cause.code}"
    reviews = group_review_reasons(rows)

    def list_reasons(kind: str, status: str = "") -> list[str]:
        return [
            f"{row.student.label}: {text}"
            for row, text in reviews.get(kind, ())
            if status in ("", row.result.status)
        ]

    for status, title in UNMARKED_TITLES.items():
        yield from _format_section(title, list_reasons("no mark", status))
    yield from _format_section("Adjustments to confirm:", list_reasons("outdated adjustment"))
    title = "Lost marks because the code did not run; review these:"
    yield from _format_section(title, list_reasons("did not run"))
    earlier_files = [
        f"{row.student.label}: {_join_names(row.student.earlier_names)}"
        for row in rows
        if row.student.earlier_names and not row.is_individual
    ]
    title = "Missing from the last attempt, so an earlier attempt's may have been used:"
    yield from _format_section(title, earlier_files)
    if reviews:
        counts = ", ".join(f"{kind} ({len(items):,})" for kind, items in reviews.items())
        yield ""
        yield f"To review, at the top of {INDEX_FILE}: {counts}."


def _format_output_files(batch_result: BatchResult, directory: Path) -> Iterator[str]:
    gradebook_path = directory / GRADEBOOK_FILE
    if batch_result.gradebook_update:
        yield ""
        yield from _format_gradebook_update(batch_result.gradebook_update, gradebook_path)
    yield ""
    for name, backup_name in batch_result.backup_files.items():
        yield f"{name} had been edited, and is kept as {backup_name}."
    for name in batch_result.outdated_names:
        advice = " Give --gradebook again before uploading." if name == GRADEBOOK_FILE else ""
        yield f"{name} is from an earlier run, and is kept as {get_outdated_name(name)}.{advice}"
    if (labels := batch_result.labels_without_feedback) is not None:
        exceptions = f" It has nothing for {_join_names(labels)}." if labels else ""
        yield f"{directory / FEEDBACK_FILE} is for the platform's bulk upload.{exceptions}"
    yield f"Open {directory / INDEX_FILE}. Beside it are {GRADES_FILE} and {REPORTS_DIRECTORY}/."


def _format_gradebook_update(update: GradebookUpdate, path: Path) -> Iterator[str]:
    students = _format_student_count(update.entered_count)
    column = update.column
    yield f'{path} has marks for {students} in "{column.heading}", out of {column.max_points:g}.'
    if column.sets_points:
        yield f"Uploading it sets the assignment's Points Possible to {column.max_points:g}."
    if update.omitted_headings:
        headings = _join_names([f'"{heading}"' for heading in update.omitted_headings])
        yield f"It omits {headings}, so that the upload cannot revert those marks."
    if update.has_legacy_encoding:
        yield "Like your sheet, it is not in UTF-8. Save it as CSV UTF-8 before uploading."
    for title, items in update.list_sections().items():
        yield f"{title}:"
        yield from _format_items(items)


def _format_section(title: str, items: Sequence[str]) -> Iterator[str]:
    if items:
        yield ""
        yield title
        yield from _format_items(items)


def _format_items(items: Sequence[str]) -> Iterator[str]:
    yield from (f"  {item}" for item in items[:MAX_LISTED_ITEMS])
    if len(items) > MAX_LISTED_ITEMS:
        yield f"  and {len(items) - MAX_LISTED_ITEMS:,} more"


def _format_student_count(count: int) -> str:
    return "1 student" if count == 1 else f"{count:,} students"


def _join_names(names: Sequence[str]) -> str:
    text = ", ".join(names[:MAX_LISTED_ITEMS])
    if len(names) > MAX_LISTED_ITEMS:
        text += f" and {len(names) - MAX_LISTED_ITEMS:,} more"
    return text
