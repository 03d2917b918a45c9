"""Recognizing a file that was written for another built-in assignment than the one being graded."""

from collections.abc import Sequence
from dataclasses import replace

from grader.assignments import FUNCTION_NAMES
from grader.load.program import Signature
from grader.report import Finding
from grader.spec import Assignment
from grader.spec.calling import normalize_name

MIN_MATCH_COUNT = 2  # one name, such as `train` or `compute_cost`, occurs in any exercise
# These say only that the file lacks the graded assignment's functions.
SUPERSEDED_CODES = ("cannot-call", "not-written")


def supersede_findings(finding: Finding, findings: Sequence[Finding]) -> list[Finding]:
    """Return the `other-assignment` `finding` with the parts that it explains, and the rest."""
    superseded = [item for item in findings if item.code in SUPERSEDED_CODES]
    parts = dict.fromkeys(part for item in superseded for part in item.parts)
    return [replace(finding, parts=tuple(parts)), *(i for i in findings if i not in superseded)]


def recognize_assignment(functions: Sequence[Signature], assignment: Assignment) -> Finding | None:
    """Return a finding with the --assignment to use, if more function names fit that one."""
    defined = {normalize_name(function.name) for function in functions}
    own_count = len(defined & {normalize_name(spec.name) for spec in assignment.functions})
    matches = {
        name: [item for item in function_names if normalize_name(item) in defined]
        for name, function_names in FUNCTION_NAMES.items()
    }
    name = max(matches, key=lambda name: len(matches[name]))
    # An instructor's assignment may be a subset of a built-in one, under the same names.
    is_subset = own_count and assignment.name not in FUNCTION_NAMES
    if len(matches[name]) < max(MIN_MATCH_COUNT, 2 * own_count + 1) or is_subset:
        return None
    first, second, *_ = matches[name]
    return Finding(
        "other-assignment",
        "error",
        f"This file defines {first} and {second}, which belong to the assignment {name},"
        f" but it was graded as {assignment.name}.",
        f"Grade it with --assignment {name}.",
    )
