"""Faults that a landmark on another line would make up for, and that only an edit locates."""

import pytest
from support.benchmark_solutions import grade_benchmark_variant

# Each case is a solution, its correct text, and the faulty text.
CASES = {
    "omitted matrix": ("hypernetwork/solution.py", "table = codes @ G + c", "table = codes + c"),
    "omitted item": (
        "neural_arithmetic_unit/solution_b.py",
        '= dw * unit["sign"] * unit["size"] * (1',
        '= dw * unit["size"] * (1',
    ),
    "omitted call": ("cox_survival_network/solution.py", "= np.cumsum(theta)", "= theta + 0"),
    "omitted allocation": (
        "quantile_regression/solution_b.py",
        "= np.zeros(len(levels))",
        "= len(levels)",
    ),
    "omitted variable that leaves a plain copy": (
        "volume_rendering/solution.py",
        "grad_trans = grad_weight * alpha",
        "grad_trans = grad_weight",
    ),
    "loop that never runs": ("linear_chain_crf/solution.py", "T - 2, -1, -1)", "T - 2, -1, 1)"),
    "sign before a negated landmark": (
        "soft_argmax_keypoints/solution_b.py",
        "= points - targets",
        "= targets - points",
    ),
    "argument of a correct sigmoid": (
        "meta_learning/solution.py",
        "apply_sigmoid(support_X.dot(w))",
        "apply_sigmoid(w)",
    ),
    "error that an empty list would avoid": (
        "linear_quadratic_control/solution_b.py",
        "grad_next - K.T @ grad_effort",
        "grad_next - (K.T)",
    ),
    "error that columns would postpone": (
        "matrix_factorization/solution.py",
        "bi.reshape(1, -1) + mu",
        "bi.reshape(1, -1) + bu",
    ),
    "cost as an index": ("maxout_svm/solution.py", "dscores[rows, y] =", "dscores[loss, y] ="),
}


@pytest.mark.parametrize(("solution", "old", "new"), CASES.values(), ids=CASES)
def test_only_finding_is_on_the_changed_line(grade, tmp_path, solution, old, new):
    findings = grade_benchmark_variant(grade, tmp_path, solution, (old, new))
    errors = [finding for finding in findings if finding["severity"] == "error"]
    assert errors and all(new in finding["source"] for finding in errors)
