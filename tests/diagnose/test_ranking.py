"""The convention under which a function is explained when it is wrong under all of them."""

import pytest
from support.core import (
    BY_COLUMNS,
    LABELS_FROM_1,
    VECTORIZED,
    RecordingSession,
    edit_source,
    grade_source,
    ignores_matrix_warning,
    judge_source,
    list_statuses,
)

from grader.diagnose.diagnosis import diagnose_submission

pytestmark = ignores_matrix_warning

FAULTS = {
    "wrong values": ("a3 = sigmoid(z3)", "a3 = sigmoid(z3 - 3)"),
    "shape mismatch": ("d3 = a3 - Y", "d3 = a3 - Y.T"),
    "exception": ("d3 = a3 - Y", "d3 = a3 - Y[m]"),
}


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_convention_with_the_most_correct_values_is_reported(fault):
    report = grade_source(edit_source(VECTORIZED, *BY_COLUMNS, LABELS_FROM_1, fault))
    assert "weights column by column, labels from 1" in report.conventions[0]
    assert {finding.source for finding in report.findings} == {fault[1]}


def test_option_that_raises_on_another_line_is_not_ranked():
    source = edit_source(
        VECTORIZED,
        LABELS_FROM_1,
        ("    d3 =", "    assert y.min() == 0\n    d3 ="),
        FAULTS["shape mismatch"],
    )
    assert "labels from 0" in grade_source(source).conventions[0]


def test_diagnosis_keeps_a_status_that_the_best_ranked_convention_would_change():
    # Labels from 1 give the most correct values, but raise in the parts with a penalty.
    source = edit_source(
        VECTORIZED,
        LABELS_FROM_1,
        FAULTS["wrong values"],
        ("    cut =", "    assert not lambda_ or y.min() == 0\n    cut ="),
    )
    session = RecordingSession(source)
    judgement = judge_source(session)
    diagnosis = diagnose_submission(judgement, session)
    assert list_statuses(diagnosis.marks) == list_statuses(judgement.marks)


def test_error_that_a_trace_cannot_explain_is_not_traced():
    session = RecordingSession(edit_source(VECTORIZED, ("a3 - Y", "a3 - y_true")))
    grade_source(session)
    assert not any(request.is_traced for request in session.requests)
