"""A function that may belong to another exercise gets no error on its lines."""

import pytest
from support.core import COST_ONLY, VECTORIZED, edit_source, grade_source, ignores_matrix_warning

pytestmark = ignores_matrix_warning

LOGISTIC = """
def gradient(theta, X, y, lambda_):
    h = 1 / (1 + np.exp(-X @ theta))
    return X.T @ (h - y) / len(y) + lambda_ * theta
"""
FROM_OUTPUTS = """
def compute_cost(A3, Y, parameters):
    return -np.mean(Y * np.log(A3))
"""


@pytest.mark.parametrize(
    ("source", "guess"),
    [(LOGISTIC, "no parameter for the layer sizes"), (FROM_OUTPUTS, "X as `A3`")],
)
def test_function_of_another_exercise_cannot_be_called(source, guess):
    finding = grade_source(source).findings[0]
    assert (finding.code, finding.line) == ("cannot-call", None)
    assert guess in finding.message
    assert "check_gradient" in finding.hint


def test_gradient_of_another_exercise_leaves_the_part_unwritten():
    [finding] = grade_source(edit_source(VECTORIZED, COST_ONLY) + LOGISTIC).findings
    assert (finding.code, finding.line) == ("not-written", None)


@pytest.mark.parametrize(
    ("old", "new"), [("(d3 @ Theta2)[:, 1:]", "(d3 @ Theta2)"), ("a1 @ Theta1.T", "a1 @ Theta1")]
)
def test_mistake_keeps_its_line_although_a_parameter_was_guessed(old, new):
    parameters = ("X, y, lambda_):", "pixels, y, lambda_, unused=None):\n    X = pixels")
    [finding] = grade_source(edit_source(VECTORIZED, parameters, (old, new))).findings
    assert finding.code == "shape-mismatch"
    assert new in finding.source
