"""Faults that a trace shows without any trial, and results that only look unwritten."""

import pytest
from support.core import LOOPS, VECTORIZED, edit_source, grade_source, ignores_matrix_warning

pytestmark = ignores_matrix_warning

CUT = "cut = hidden_layer_size * (input_layer_size + 1)"


@pytest.mark.parametrize("later", ["", "\n    cut = cut + 0\n    half = cut / 2"])
def test_python_2_division_is_reported_where_it_is_computed(later):
    division = "cut = 2 * hidden_layer_size * (input_layer_size + 1) / 2"
    finding = grade_source(edit_source(VECTORIZED, (CUT, division + later))).findings[0]
    assert (finding.code, finding.source) == ("removed-api", division)
    assert finding.trace == "Line 16 makes `cut` a float."
    assert finding.frames[-1].source.startswith("Theta1 =")


def test_loop_that_never_runs_is_not_an_unwritten_part():
    source = edit_source(LOOPS, ("range(m)", "range(m, 2 * m, -5)"))
    finding = grade_source(source).findings[0]
    assert (finding.code, finding.trace) == (
        "unexplained",
        "The loop on line 24 never runs its body.",
    )


def test_cost_that_is_zero_only_without_a_penalty_is_not_an_unwritten_part():
    statement = "J = lambda_ * np.sqrt(cost + squares / (2 * m))"
    source = edit_source(VECTORIZED, ("J = cost + lambda_ / (2 * m) * squares", statement))
    finding = grade_source(source).findings[0]
    assert (finding.code, finding.source) == ("unexplained", statement)
    assert "returns only zeros for J, but not on" in finding.message


def test_missing_bias_column_is_a_lead_if_another_line_lacks_one_too():
    source = edit_source(
        VECTORIZED,
        ("np.column_stack([np.ones(m), sigmoid(z2)])", "sigmoid(z2)"),
        ("sigmoidGradient(z2)", "a2 * (1 - a2)"),
    )
    [finding] = grade_source(source).findings
    assert finding.source == "a2 = sigmoid(z2)"
    assert finding.trace.endswith("`a2` lacks the bias unit.")
