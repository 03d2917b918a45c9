"""The phrases that several formats share."""

import re
from collections.abc import Collection, Iterable, Sequence

from grader.location import SourceLocation
from grader.report import ConsistencyCheck, Finding, PartResult, Report
from grader.sandbox.policy import find_missing_protections

NO_MARK = "No mark"
_CODES_WITHOUT_FAILING_CALL = (
    "cannot-call",
    "not-backpropagation",
    "other-assignment",
    "syntax-error",
    "unreadable",
)
# Control characters other than tab and newline, Unicode line separators, bidirectional overrides,
# and code points that UTF-8 or XML cannot encode.
_UNPRINTABLE_PATTERN = (
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def escape_control_characters(text: str) -> str:
    """Backslash-escape the characters that could control a terminal or corrupt a document."""
    if text.replace("\n", "").isprintable():  # the usual case needs no compiled pattern
        return text
    return re.sub(_UNPRINTABLE_PATTERN, lambda match: ascii(match[0])[1:-1], text)


def format_points(score: float, max_score: float) -> str:
    return f"{score:g}/{max_score:g}"


def format_total(report: Report) -> str:
    return format_points(report.score, report.max_score) if report.has_mark else NO_MARK


def format_location(location: Finding | SourceLocation) -> str:
    """Return for example "ex4.ipynb, cell 2, line 7", without the fields that are unknown."""
    cell = f"cell {location.cell}" if location.cell else ""
    line = f"line {location.line}" if location.line else ""
    return ", ".join(filter(None, (location.file, cell, line)))


def format_part_numbers(report: Report, part_ids: Collection[str]) -> str:
    """Return for example "part 2" or "parts 1, 2 and 4", or "" if `part_ids` is empty."""
    numbers = [
        str(number) for number, part in enumerate(report.parts, start=1) if part.id in part_ids
    ]
    if not numbers:
        return ""
    if len(numbers) == 1:
        return f"part {numbers[0]}"
    return f"parts {', '.join(numbers[:-1])} and {numbers[-1]}"


def summarize_part(report: Report, part: PartResult) -> str:
    """Return the short phrase that is shown beside the score of `part`."""
    if part.follows and part.status == "fail":
        return f"fails only because {format_part_numbers(report, [part.follows])} does"
    if part.measurement:
        actual, expected = part.measurement.format_numbers()
        return f"{part.measurement.name} = {actual}, expected {expected}"
    if part.status == "missing" and not part.detail:
        return "not written"
    return "could not be run" if part.status == "error" else ""


def has_relevant_output(report: Report) -> bool:
    """Return whether to show what the submission printed, which helps only with debugging."""
    return bool(report.printed.strip()) and report.score < report.max_score


def list_debuggable_findings(report: Report) -> list[Finding]:
    """Return the errors that show in a call of the submission."""
    called_ids = {part.id for part in report.parts if part.status in ("fail", "error")}
    return [
        finding
        for finding in report.findings
        if report.conventions
        and called_ids.intersection(finding.parts)
        and finding.code not in _CODES_WITHOUT_FAILING_CALL
    ]


def has_informative_traceback(finding: Finding) -> bool:
    """Return whether the frames of `finding` show more than its own line."""
    return len(finding.frames) > 1 or any(frame.line != finding.line for frame in finding.frames)


def describe_grading(report: Report, is_verbose: bool = True) -> dict[str, list[str]]:
    """Return the footer of `report`, which says how it was graded, as lines by label.

    Without `is_verbose`, it has only what the learner may have to act on.
    """
    details = {}
    if report.gradient_check:
        details["Gradient"] = [_describe_gradient_check(report.gradient_check)]
    if conventions := report.conventions if is_verbose else report.assumptions:
        details["Called as"] = list(conventions)
    probe_labels = [part.measurement.probe for part in report.parts if part.measurement]
    if probe_labels:
        origin = f"from {_join_probe_labels(dict.fromkeys(probe_labels))}."
        details["Figures"] = [" ".join([origin, *report.notes]) if is_verbose else origin]
    protections = report.protections  # empty if the worker ended before it could report them
    if protections and (is_verbose or find_missing_protections(protections)):
        details["Sandbox"] = [_describe_sandbox(protections)]
    if is_verbose and report.conventions:  # the seed has no effect unless a function was called
        details["Seed"] = [str(report.seed)]
    return details


def _describe_gradient_check(check: ConsistencyCheck) -> str:
    if check.verdict == "right":
        return f"agrees with finite differences of your cost, to {check.resolution:.0e}"
    verdict = (
        "disagrees with finite differences of your cost" if check.verdict == "wrong" else "unsure"
    )
    return f"{verdict}. {check.message}".removesuffix(". ")


def _join_probe_labels(labels: Iterable[str]) -> str:
    """Join `labels`, merging those that differ only after their last comma.

    "the digits, λ = 0" and "the digits, λ = 1" become "the digits, λ = 0 and λ = 1".
    """
    suffixes_by_prefix: dict[str, list[str]] = {}
    for label in labels:
        head, comma, tail = label.rpartition(", ")
        prefix, suffix = (head + comma, tail) if comma else (label, "")
        suffixes_by_prefix.setdefault(prefix, []).append(suffix)
    return "; ".join(
        prefix + " and ".join(suffixes) for prefix, suffixes in suffixes_by_prefix.items()
    )


def _describe_sandbox(protections: Sequence[str]) -> str:
    description = f"limits {', '.join(protections)}"
    if missing := " and ".join(find_missing_protections(protections)):
        return f"{description}; {missing} NOT confined, so run only code that you trust"
    return description
