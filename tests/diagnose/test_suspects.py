"""Faults that lie away from the first value that the reference lacks."""

import numpy as np
import pytest
from support.core import (
    LOOPS,
    VECTORIZED,
    build_assignment,
    edit_source,
    grade_source,
)

from grader import Probe
from grader.spec.matching import MistakeMatcher


def compute_loss(w, b, X, y):
    scores = np.tanh(X @ w / np.sqrt(len(w)) + b)
    error = scores - y
    slope = error * (1 - scores**2)
    return {"loss": np.sum(error**2) / 2, "dw": X.T @ slope / np.sqrt(len(w)), "db": slope.sum()}


def draw_probe(draw):
    w, X, y = draw.signed(0.2, 1, 3), draw.signed(0.2, 1, (7, 3)), draw.signed(0.2, 1, 7)
    return Probe({"w": w, "b": 0.3, "X": X, "y": y}, "7 examples")


ASSIGNMENT = build_assignment(compute_loss, draw_probe)
SOLUTION = """
def activate(z):
    e = np.exp(2 * z)
    return (e - 1) / (e + 1)

def compute_loss(w, b, X, y):
    products = X @ w / np.sqrt(len(w))
    scores = activate(products + b)
    loss = 0.0
    dw = np.zeros_like(w)
    slopes = np.zeros(len(X))
    errors = scores - y
    deltas = errors * (1 - scores * scores)
    for i in range(len(X)):
        loss += errors[i] ** 2 / 2
        slopes[i] = deltas[i]
        dw += X[i] * slopes[i] / np.sqrt(len(w))
    return loss, dw, slopes.sum()
"""


MODEL_CLASS = """
class Model:
    def store(self, X, deltas):
        self.dw = X.T @ deltas / np.sqrt(X.shape[1])

"""


def get_first_finding(source, fault, *assignment):
    return grade_source(edit_source(source, fault), *assignment).findings[0]


@pytest.mark.parametrize(
    ("source", "fault"),
    [
        (LOOPS, ("Delta2 = np.zeros(Theta2.shape)", "Delta2 = np.ones(Theta2.shape)")),
        (LOOPS, ("Delta1 = np.zeros(Theta1.shape)", "Delta1 = np.zeros(Theta2.shape)")),
        (LOOPS, ("Delta2 = np.zeros(Theta2.shape)", "Delta2 = Theta2")),
        (VECTORIZED, ("grad1[:, 1:] += lambda_", "Theta1[:, 1:] += lambda_")),
        (VECTORIZED, ("[grad1.ravel(), grad2", "[Theta2.ravel(), grad2")),
    ],
    ids=[
        "start of 1",
        "start misshapen",
        "start is a weight",
        "lost update",
        "input packed",
    ],
)
def test_fault_in_exercise_4_is_on_its_line(source, fault):
    assert fault[1] in get_first_finding(source, fault).source


def test_solution_is_correct():
    assert grade_source(SOLUTION, ASSIGNMENT).findings == ()


@pytest.mark.parametrize(
    "fault",
    [
        ("dw = np.zeros_like(w)", "dw = w"),
        ("deltas = errors * (1 - scores * scores)", "deltas = errors * (scores - scores)"),
        ("e = np.exp(2 * z)\n    return (e - 1) / (e + 1)", "return 0.5"),
    ],
    ids=["sum in an argument", "zeros from arithmetic", "helper ignores its argument"],
)
def test_fault_in_an_assignment_is_on_its_line(fault):
    assert get_first_finding(SOLUTION, fault, ASSIGNMENT).source == fault[1]


def test_array_of_several_entries_is_not_a_removed_conversion():
    finding = get_first_finding(SOLUTION, ("= deltas[i]", "= deltas"), ASSIGNMENT)
    assert (finding.code, finding.source) == ("exception", "slopes[i] = deltas")
    assert ".item()" not in finding.message


def test_zero_start_of_a_sum_is_never_called_wrong():
    fault = "loss += errors[i] ** 2 / 2", "loss += 0.5"
    assert get_first_finding(SOLUTION, fault, ASSIGNMENT).source != "loss = 0.0"


def test_correct_softmax_is_not_blamed_for_its_argument():
    def attend(q, K):
        weights = np.exp(K @ q / np.sqrt(len(q)))
        return weights / weights.sum()

    def draw_keys(draw):
        return Probe({"q": draw.signed(0.2, 1, 3), "K": draw.signed(0.2, 1, (5, 3))}, "5 keys")

    source = """
def softmax(x):
    shifted = np.exp(x - x.max())
    return shifted / shifted.sum()

def attend(q, K):
    scores = K @ q
    return softmax(scores)
"""
    [finding] = grade_source(source, build_assignment(attend, draw_keys)).findings
    assert finding.source in ("scores = K @ q", "return softmax(scores)")


def test_second_name_for_a_weight_is_not_called_wrong():
    source = edit_source(
        VECTORIZED,
        ("    squares =", "    copy2 = Theta2\n    squares ="),
        ("np.sum(Theta2[:, 1:] ** 2)", "np.sum(np.square(copy2[:, 1:]))"),
    )
    finding = get_first_finding(source, ("np.square(copy2[:, 1:])", "copy2[:, 1:]"))
    assert finding.source.startswith("squares =")


def test_items_of_a_dict_are_traced_separately():
    source = edit_source(
        LOOPS,
        ("Delta1 = np.zeros(Theta1.shape)", 'sums = {"1": np.zeros(Theta1.shape)}'),
        ("Delta2 = np.zeros(Theta2.shape)", 'sums["2"] = np.zeros(Theta2.shape)'),
        ("Delta1 +=", 'sums["1"] +='),
        ("Delta2 +=", 'sums["2"] +='),
        ("    J = J / m", "    for layer in (1, 2):\n        sums[str(layer)] /= m\n    J = J / m"),
        ("Delta1 / m", 'sums["1"]'),
        ("Delta2 / m", 'sums["2"]'),
    )
    finding = get_first_finding(source, ("[1:] * sigmoidGradient", "[1:] + sigmoidGradient"))
    assert finding.source.startswith("delta2 =")


def test_attribute_of_another_object_leads_to_its_method():
    source = edit_source(
        SOLUTION,
        ("def activate", MODEL_CLASS + "def activate"),
        (
            "return loss, dw,",
            "model = Model()\n    model.store(X, deltas)\n    return loss, model.dw * 1,",
        ),
    )
    finding = get_first_finding(source, ("X.T @ deltas", "X.T @ np.sin(deltas) ** 3"), ASSIGNMENT)
    assert finding.source.startswith("self.dw =")


def test_no_pair_of_mistakes_is_tried_on_nan(monkeypatch):
    evaluate, explanations = MistakeMatcher.evaluate, []

    def record(matcher, explanation, probe):
        explanations.append(explanation)
        return evaluate(matcher, explanation, probe)

    monkeypatch.setattr(MistakeMatcher, "evaluate", record)
    source = edit_source(VECTORIZED, ("np.log(1 - a3)", "np.log(a3 - 1)"))
    assert grade_source(source).findings[0].code == "not-finite"
    assert max(map(len, explanations), default=0) < 2
