"""One finding for each root cause, with the parts that it costs and those that follow."""

import numpy as np
import pytest
from support.core import (
    COURSE_LAYER_SIZES,
    EX4,
    VECTORIZED,
    WRONG_DELTA_SIGN,
    build_assignment,
    draw_vector_probe,
    edit_source,
    grade_source,
    ignores_matrix_warning,
    list_codes,
)

from grader.spec import Assignment, Function, Mistake, Part, Probe

pytestmark = ignores_matrix_warning

UNKNOWN_COST = ("cost = np.sum", "cost = np.sin(a3[0, 0]) + np.sum")
UNKNOWN_PENALTY = ("squares = np", "squares = 3 + np")
UNKNOWN_OUTPUT = ("a3 = sigmoid(z3)", "a3 = sigmoid(0.9 * z3)")
SIGMOID_TWICE = ("a3 = sigmoid(z3)", "a3 = sigmoid(sigmoid(z3))")
PENALIZED_BIAS = ("[:, 1:] ** 2", " ** 2")
COST_NOT_AVERAGED = ("np.log(1 - a3)) / m", "np.log(1 - a3))")
WRONG_SLOPE = ("g * (1 - g)", "g * (1 + g)")

# The edits; each finding's code and part numbers; the part that each part follows.
CASES = {
    "one mistake in every part": ([SIGMOID_TWICE], [("sigmoid-twice", "1245")], "-1-11"),
    "independent mistakes": (
        [WRONG_DELTA_SIGN, PENALIZED_BIAS],
        [("penalty-includes-bias", "2"), ("output-delta-sign", "45")],
        "----4",
    ),
    "further mistake in a later part": (
        [COST_NOT_AVERAGED, PENALIZED_BIAS],
        [("cost-scale", "12"), ("penalty-includes-bias", "2")],
        "-----",
    ),
    "mistake in another function": (
        [WRONG_SLOPE],
        [("sigmoid-gradient-malformed", "345")],
        "---33",
    ),
    "unknown mistake": ([UNKNOWN_COST], [("unexplained", "12")], "-1---"),
    "unknown mistake in float32": (
        [UNKNOWN_COST, ("return J", "return np.float32(J)")],
        [("unexplained", "12")],
        "-1---",
    ),
    "unknown mistake on one line": ([UNKNOWN_OUTPUT], [("unexplained", "1245")], "-1-14"),
    "unknown mistakes on two lines": (
        [UNKNOWN_COST, ("a3 - Y", "np.sin(a3) - Y")],
        [("unexplained", "12"), ("unexplained", "45")],
        "-1--4",
    ),
    "known mistake after an unknown one": (
        [UNKNOWN_COST, PENALIZED_BIAS],
        [("unexplained", "12"), ("penalty-includes-bias", "2")],
        "-----",
    ),
    "unknown mistake after a known one": (
        [COST_NOT_AVERAGED, UNKNOWN_PENALTY],
        [("cost-scale", "12")],
        "-----",
    ),
    "unknown mistake hidden by an earlier one": (
        [SIGMOID_TWICE, ("a3 - Y", "a3 - np.sin(Y)**2 * a3")],
        [("sigmoid-twice", "1245")],
        "-1--4",
    ),
    "variation on top of a listed mistake": (
        [SIGMOID_TWICE, ("a3 - Y", "a3 - 0.9 * Y")],
        [("sigmoid-twice", "1245"), ("wrong-factor", "45")],
        "-1--4",
    ),
    "listed mistake on top of a variation": (
        [("a3 - Y", "a3 + Y"), ("grad1[:, 1:] += lambda_ / m * Theta1[:, 1:]", "pass")],
        [("wrong-sign", "45"), ("gradient-penalty-missing", "5")],
        "-----",
    ),
    "sign and factor": (
        [WRONG_DELTA_SIGN, ("a1 / m", "a1"), ("a2 / m", "a2")],
        [("output-delta-sign", "45"), ("gradient-scale", "45")],
        "----4",
    ),
    "NaN from a mistake that another part shows": (
        [("1 / (1 + np.exp(-z))", "1 / 1 + np.exp(-z)")],
        [("sigmoid-malformed", "31245")],
        "---33",
    ),
    "one exception": ([("a3 - Y", "a3 - y_true")], [("undefined-name", "1245")], "-1-11"),
    "exception inside a failed function": (
        [("g * (1 - g)", "g @ (1 - g)")],
        [("sigmoid-gradient-not-elementwise", "31245")],
        "33-33",
    ),
    "exception beside a failed function": (
        [WRONG_SLOPE, ("a3 - Y", "a3 - y_true")],
        [("undefined-name", "1245"), ("sigmoid-gradient-malformed", "3")],
        "-1-11",
    ),
    "exception only with a penalty": (
        [UNKNOWN_COST, ("    d3 =", "    assert not lambda_\n    d3 =")],
        [("unexplained", "1"), ("exception", "25")],
        "----2",
    ),
    "exception inside a correct function": (
        [("g = sigmoid(z)", "g = 1 / (1 + np.exp(-z))"), ("Gradient(z2)", "Gradient(list(z2))")],
        [("exception", "1245")],
        "-1-11",
    ),
    "exceptions on two lines": (
        [("    d3 =", "    assert not lambda_\n    assert lambda_\n    d3 =")],
        [("exception", "14"), ("exception", "25")],
        "---12",
    ),
    "two mistakes in one part": (
        [WRONG_DELTA_SIGN, (" * sigmoidGradient(z2)", "")],
        [("output-delta-sign", "45"), ("derivative-missing", "45")],
        "----4",
    ),
    "unknown mistake after a passed part": ([UNKNOWN_PENALTY], [("unexplained", "2")], "-----"),
    "cost and gradient unwritten": (
        [("return J, np", "return 0, np.zeros_like(nn_params)  # np")],
        [("not-written", "12"), ("not-written", "45")],
        "-1--4",
    ),
}


@pytest.mark.parametrize(("edits", "findings", "follows"), CASES.values(), ids=CASES)
def test_findings_and_following_parts(edits, findings, follows):
    report = grade_source(edit_source(VECTORIZED, *edits))
    numbers = {part.id: str(number) for number, part in enumerate(report.parts, start=1)}
    assert findings == [
        (finding.code, "".join(map(numbers.get, finding.parts))) for finding in report.findings
    ]
    assert follows == "".join(numbers.get(part.follows, "-") for part in report.parts)


def test_mistake_after_an_unknown_one_has_no_line():
    _, finding = grade_source(edit_source(VECTORIZED, UNKNOWN_COST, PENALIZED_BIAS)).findings
    assert (finding.line, finding.trace) == (None, "")


def test_mistake_is_diagnosed_at_the_sizes_at_which_other_parts_pass():
    report = grade_source(edit_source(VECTORIZED, COURSE_LAYER_SIZES, PENALIZED_BIAS), EX4)
    assert list_codes(report) == ["penalty-includes-bias", "hardcoded-size"]
    assert [finding.parts for finding in report.findings] == [("regularized_cost",), ()]


def test_mistake_is_diagnosed_on_the_first_probe_that_shows_it():
    edit = ("    J = ", "    squares *= lambda_ > 1\n    J = ")
    assert list_codes(grade_source(edit_source(VECTORIZED, edit))) == ["penalty-missing"]


def double(x):
    return 2 * x


def test_match_on_a_fixed_probe_must_hold_on_random_ones_too():
    fixed = Probe({"x": np.ones(3)})
    mistake = Mistake("doubled-sign", "", "", {"double": lambda step, x: -step(x)})
    assignment = build_assignment(
        double, lambda draw: [draw_vector_probe(draw), fixed], mistakes=[mistake]
    )
    source = "def double(x):\n    return 2 * x - 4 * (len(x) == 3)"
    assert "doubled-sign" not in list_codes(grade_source(source, assignment))


def test_part_with_other_probes_shares_the_cause_of_its_base_without_following():
    function = Function(double)
    first = Part("first", "", 1, function, lambda draw: [draw_vector_probe(draw)])
    second = Part("second", "", 1, function, draw_vector_probe, builds_on="first")
    report = grade_source(
        "def double(x):\n    return 2 * x + 1", Assignment("test", [first, second])
    )
    assert [finding.parts for finding in report.findings] == [("first", "second")]
    assert report.parts[1].follows is None


@pytest.mark.parametrize(
    ("expression", "codes"), [("x + 1", ["unexplained"]), ("x * np.nan", ["not-finite"])]
)
def test_parts_share_a_line_or_a_general_defect(expression, codes):
    function = Function(double)
    parts = [Part(part_id, "", 1, function, draw_vector_probe) for part_id in "ab"]
    report = grade_source(f"def double(x):\n    return {expression}", Assignment("test", parts))
    assert list_codes(report) == codes
