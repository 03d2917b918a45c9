"""The reasons why a person should look at a student's result."""

from collections.abc import Collection, Iterator, Sequence

from grader.batch.result import ReviewReason, StudentResult
from grader.batch.similarity import find_similar_code

# These findings may be caused by the upload or by this machine instead of the student's code.
REVIEW_CODES = ("missing-module", "timeout", "out-of-memory")
# What the instructor can do, for each kind of reason, in the order of urgency.
REVIEW_ADVICE = {
    "no mark": "Fix the cause and run again, or give a score or a file in --adjustments.",
    "outdated adjustment": "It still applies. To confirm it, change its comment; or remove it.",
    "did not run": "The upload or this machine may be the cause, and not the code.",
    "several files": "To grade another one, name it as the file in --adjustments.",
    "similar code": "This is a lead and costs no marks. Correct solutions can be alike.",
    "assumed convention": "Nothing in the submission says how to call it, so it was inferred.",
}


def add_review_reasons(
    rows: Sequence[StudentResult], outdated_labels: Collection[str]
) -> list[StudentResult]:
    """`outdated_labels` are the students whose work or marks changed after their adjustment."""
    submissions = {row.student.label: row for row in rows if not row.is_individual}
    signatures = {label: row.result.signature for label, row in submissions.items()}
    leads = {
        label: f"{similarity:.0%} of the statements match {submissions[other].display_name}."
        for label, (other, similarity) in find_similar_code(signatures).items()
    }

    def add_reasons(row: StudentResult) -> StudentResult:
        label = row.student.label
        reasons = _iter_reasons(row, label in outdated_labels, leads.get(label, ""))
        return row._replace(review_reasons=tuple(reasons))

    return list(map(add_reasons, rows))


def _iter_reasons(
    row: StudentResult, is_outdated: bool, similarity_text: str
) -> Iterator[ReviewReason]:
    result, adjustment = row.result, row.adjustment
    if row.score is None and not adjustment.is_excused:
        yield ReviewReason("no mark", result.reason)
    if is_outdated:
        text = "The submission or its computed mark has changed since it was adjusted."
        yield ReviewReason("outdated adjustment", text)
    # A score from the instructor settles every doubt about the computed one.
    if result.status == "graded" and not adjustment.has_final_score and not row.is_individual:
        yield from _iter_doubts(row)
    if similarity_text:
        yield ReviewReason("similar code", similarity_text)


def _iter_doubts(row: StudentResult) -> Iterator[ReviewReason]:
    result = row.result
    if causes := [cause for cause in result.causes if cause.code in REVIEW_CODES]:
        yield ReviewReason("did not run", f"{causes[0].message} [{causes[0].code}]")
    if result.other_files:
        text = f"Graded {result.graded_file}, and not {', '.join(result.other_files)}."
        yield ReviewReason("several files", text)
    elif row.student.earlier_names and not row.adjustment.file:
        names = ", ".join(row.student.earlier_names)
        yield ReviewReason("several files", f"Only an earlier attempt has {names}.")
    if result.assumptions:
        yield ReviewReason("assumed convention", f"Called as {'; '.join(result.assumptions)}")
