"""One finding for all the functions that a learner has not started."""

from collections.abc import Sequence
from dataclasses import replace

from grader.judge.marking import Mark
from grader.report import Finding

MIN_MERGED_COUNT = 3  # fewer findings are short enough, and each shows how its function is called


def merge_unwritten(findings: Sequence[Finding], marks: Sequence[Mark]) -> list[Finding]:
    """Keep the first finding about a function that is not started, and name the others in it."""
    names = {mark.part.id: mark.part.function.name for mark in marks if _is_not_started(mark)}
    merged = [
        finding
        for finding in findings
        if finding.code == "not-written" and names.keys() >= {*finding.parts}
    ]
    if len(merged) < MIN_MERGED_COUNT:
        return list(findings)
    first, *others = merged
    other_names = dict.fromkeys(names[part] for finding in others for part in finding.parts)
    summary = replace(
        first,
        message=f"{first.message} Also not written: {', '.join(other_names)}.",
        parts=tuple(part for finding in merged for part in finding.parts),
    )
    return [summary if item is first else item for item in findings if item not in others]


def _is_not_started(mark: Mark) -> bool:
    """Zeros, or no result at all, may come from a slip in a function that is written."""
    result = mark.failure
    is_written = result and not result.error and (result.actual or result.reply.result is None)
    return mark.status == "missing" and not is_written
