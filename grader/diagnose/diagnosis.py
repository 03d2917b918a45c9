"""From the judge's marks to everything that a report says about them."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from grader.diagnose.consistency import check_consistency
from grader.diagnose.evidence import (
    build_error_maps,
    build_measurement,
    capture_output,
    describe_wrong_outputs,
)
from grader.errors import GraderError
from grader.judge.marking import Judgement, Mark
from grader.report import ConsistencyCheck, ErrorMap, Finding, PartResult, Severity
from grader.worker.protocol import Session

# A correct submission does not pay for importing these.
lazy from grader.diagnose.causes import CauseFinder
lazy from grader.diagnose.ranking import rebind_for_explanation
lazy from grader.diagnose.runner import DiagnosticRunner

# If this environment variable is set, as in the tests, an internal error is not contained.
RAISE_VARIABLE = "GRADER_RAISE_DIAGNOSIS_ERRORS"


class Diagnosis(NamedTuple):
    marks: Sequence[Mark]  # with the judge's statuses, under the conventions that explain them best
    parts: Sequence[PartResult]
    findings: Sequence[Finding]
    gradient_check: ConsistencyCheck | None
    error_maps: Sequence[ErrorMap]
    printed: str


def diagnose_submission(judgement: Judgement, session: Session) -> Diagnosis:
    """Make any further calls that the report needs, through the marks' bound functions.

    The marks are final, so an internal error loses only their explanation.
    """
    try:
        return _diagnose_marks(judgement, session)
    except GraderError:
        raise
    except Exception as error:
        if os.environ.get(RAISE_VARIABLE):
            raise
        session.restart()  # The worker may hold values of the reference.
        parts = [_build_part_result(mark) for mark in judgement.marks]
        finding = _build_failure_finding(judgement.marks, error)
        return Diagnosis(judgement.marks, parts, [finding], None, [], "")


def _build_failure_finding(marks: Sequence[Mark], error: Exception) -> Finding:
    lost_ids = tuple(mark.part.id for mark in marks if mark.status != "pass")
    # The text of `error` may quote the reference.
    message = (
        f"The marks are final, but an internal error of the grader ({type(error).__name__})"
        " prevented it from explaining them."
    )
    hint = f"Please report this, with the traceback that {RAISE_VARIABLE}=1 gives."
    severity: Severity = "error" if lost_ids else "warning"
    return Finding("diagnosis-failed", severity, message, hint, parts=lost_ids)


def _diagnose_marks(judgement: Judgement, session: Session) -> Diagnosis:
    marks = judgement.marks
    findings: list[Finding] = []
    follows: dict[str, str] = {}
    if any(map(_needs_finding, marks)):
        runner = DiagnosticRunner(marks)
        marks = [rebind_for_explanation(mark, runner, judgement.is_strict) for mark in marks]
        gradient_check = check_consistency(marks)
        # To confirm a line, the worker runs changed code and receives values of the reference.
        with session.isolate_calls():
            findings, follows = CauseFinder(judgement._replace(marks=marks), runner).find_causes()
    else:
        gradient_check = check_consistency(marks)
    return Diagnosis(
        marks,
        [_describe_part(mark, follows.get(mark.part.id)) for mark in marks],
        findings,
        gradient_check,
        [*build_error_maps(mark) for mark in marks],
        capture_output(session, marks),
    )


def _needs_finding(mark: Mark) -> bool:
    if not mark.binding or mark.status != "pass":
        return True
    warnings = mark.binding.function.convention.warnings
    return bool(warnings or mark.used_fallbacks or mark.mutated_parameters)


def _build_part_result(mark: Mark) -> PartResult:
    part = mark.part
    score = part.points if mark.status == "pass" else 0
    return PartResult(part.id, part.title, mark.status, score, part.points)


def _describe_part(mark: Mark, follows: str | None) -> PartResult:
    measurement, detail = build_measurement(mark), describe_wrong_outputs(mark)
    result = _build_part_result(mark)
    return replace(result, measurement=measurement, detail=detail, follows=follows)
