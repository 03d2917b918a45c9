"""Faults in code whose correct values the reference lacks, or that no single edit repairs."""

import numpy as np
import pytest
from support.benchmark_solutions import grade_benchmark_variant
from support.core import build_assignment, edit_source, grade_source

from grader import Probe


def compute_loss(W, b, X, y):
    scores = np.tanh(X @ W + b)
    error = scores - y
    slope = error * (1 - scores**2) / len(X)
    return {"loss": np.sum(error**2) / 2 / len(X), "dW": X.T @ slope, "db": slope.sum(0)}


def draw_probe(draw):
    shapes = {"W": (3, 4), "b": 4, "X": (7, 3), "y": (7, 4)}
    return Probe({name: draw.signed(0.2, 1, shape) for name, shape in shapes.items()}, "7 examples")


ASSIGNMENT = build_assignment(compute_loss, draw_probe)
VECTORIZED = """
def compute_loss(W, b, X, y):
    scores = np.tanh(X @ W + b)
    errors = scores - y
    loss = np.sum(errors * errors) / 2 / len(X)
    deltas = errors * (1 - scores * scores)
    sums = {"W": X.T @ deltas, "b": deltas.sum(0)}
    dW, db = (sums[key] / len(X) for key in "Wb")
    return loss, dW, db
"""
LOOPS = """
def compute_loss(W, b, X, y):
    loss, dW, db = 0.0, np.zeros(W.shape), np.zeros(b.shape)
    for x, target in zip(X, y):
        scores = np.tanh(x @ W + b)
        loss += np.sum((scores - target) ** 2) / 2 / len(X)
        for j in range(len(b)):
            delta = (scores[j] - target[j]) / np.cosh(x @ W[:, j] + b[j]) ** 2
            dW[:, j] += delta * x
            db[j] += delta
    for gradient in (dW, db):
        gradient /= len(X)
    return loss, dW, db
"""
LISTS = edit_source(
    LOOPS,
    ("loss, dW, db = 0.0,", "losses, dW, db = [],"),
    (
        "loss += np.sum((scores - target) ** 2) / 2 / len(X)",
        "term = np.sum((scores - target) ** 2)",
    ),
    ("        for j in", "        losses.append(term / 2)\n        for j in"),
    ("/= len(X)", "/= len(losses)"),
    ("return loss,", "return np.mean(losses),"),
)
STAGED = """
def compute_loss(W, b, X, y):
    double = np.exp(2 * (X @ W + b))
    gap = 2 / (double + 1)
    errors = 1 - gap - y
    loss = np.sum(errors * errors) / 2 / len(X)
    dinverse = errors * gap
    dgap = dinverse * gap
    deltas = dgap * double / len(X)
    return loss, X.T @ deltas, deltas.sum(0)
"""
IN_PLACE = edit_source(
    VECTORIZED,
    (
        "    deltas = errors * (1 - scores * scores)\n",
        "    products = errors * (1 - scores * scores)\n"
        "    deltas = np.zeros_like(products)\n"
        "    np.copyto(deltas, products)\n",
    ),
)
SHARED_ERRORS = edit_source(
    VECTORIZED,
    ("    deltas = errors * (1 - scores * scores)\n", ""),
    (
        'sums = {"W": X.T @ deltas, "b": deltas.sum(0)}',
        'sums = {"W": X.T @ (errors * (1 - scores**2))}\n'
        '    sums["b"] = (errors * (1 - scores**2)).sum(0)',
    ),
)


def get_first_finding(source, *faults):
    return grade_source(edit_source(source, *faults), ASSIGNMENT).findings[0]


@pytest.mark.parametrize(
    ("source", "fault"),
    [
        (VECTORIZED, ("X.T @ deltas", "np.sin(X.T) @ deltas**3")),
        (SHARED_ERRORS, ("errors = scores - y", "errors = y - scores")),
        (STAGED, ("errors = 1 - gap - y", "errors = 1 - y")),
        (LOOPS, ("gradient /= len(X)", "gradient = gradient / len(X)")),
        (LISTS, ("(scores - target) ** 2)", "np.sin(scores - target) ** 2)")),
        (IN_PLACE, ("errors * (1 - scores * scores)", "errors * np.cos(scores) ** 3")),
    ],
    ids=[
        "before a generator that scales each gradient",
        "sign that both gradients share",
        "omitted variable among values that the reference lacks",
        "loop variable that is rebound",
        "in a list whose length divides the right outputs",
        "before a function that writes to its argument",
    ],
)
def test_fault_is_on_its_line(source, fault):
    assert fault[1] in get_first_finding(source, fault).source


def test_zeros_from_arithmetic_are_not_reported_at_the_definition():
    finding = get_first_finding(VECTORIZED, ("(1 - scores * scores)", "np.floor(scores**2) ** 3"))
    assert not finding.source.startswith("def ")


def test_value_that_an_assertion_rejects_is_a_lead():
    check = "deltas = np.cos(errors) ** 3 * np.sin(scores)\n    assert deltas.min() > 5"
    faults = ("deltas = errors * (1 - scores * scores)", check), ("/ 2 / len(X)", "** 3")
    finding = get_first_finding(VECTORIZED, *faults)
    assert finding.source.startswith("deltas =") and finding.trace.startswith("A lead")


def test_result_that_is_no_array_is_reported_at_its_return():
    finding = get_first_finding(VECTORIZED, ("loss, dW, db\n", "(x for x in (loss, dW, db))\n"))
    assert finding.source.startswith("return ")


def test_fault_is_explained_under_the_declared_shapes(grade, tmp_path):
    """With `y` as a column, the next line would overwrite every entry, and so hide the fault."""
    fault = "scores = scale * cosine", "scores = scale + cosine"
    findings = grade_benchmark_variant(
        grade, tmp_path, "angular_margin_classifier/solution.py", fault
    )
    assert findings[0]["source"] == fault[1]


def test_scalar_of_a_forward_pass_is_not_varied_in_the_backward_pass(grade, tmp_path):
    fault = "grad * kernel / tau", "np.sin(grad * kernel / tau) ** 3"
    findings = grade_benchmark_variant(grade, tmp_path, "sinkhorn_normalization/solution.py", fault)
    assert {finding["code"] for finding in findings} == {"unexplained"}
