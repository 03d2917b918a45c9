"""Wrong ex4 solutions fail exactly the affected parts, with the right finding and line."""

import pytest
from support import CORRECT_SUBMISSION, get_codes, get_statuses, write_variant
from support.mistake_cases import (
    GRADIENT_PENALTY,
    HIDDEN_LAYER,
    LOOP_SUBMISSION,
    LOSS,
    MISTAKE_CASES,
    SQUARES,
    get_failed_part_numbers,
)

from grader.assignments import deep, ex4, squared_error
from grader.assignments.classifier import Classifier
from grader.assignments.mistakes import DELTA_STEPS, MATRIX_STEPS
from grader.assignments.mistakes.variations import format_classifier_factor
from grader.spec import Draw
from grader.spec.mistake import InjectedMistake, inject_mistakes


def find_line_number(text, original=CORRECT_SUBMISSION):
    source = original.read_text(encoding="utf-8")
    return source[: source.index(text)].count("\n") + 1


# These mistakes are missing code, or can be fixed on either of two lines, so they have no one line.
CODES_WITHOUT_A_LINE = ("gradient-penalty-missing", "penalty-one-matrix", "target-not-cleared")


@pytest.mark.parametrize("case", MISTAKE_CASES, ids=lambda case: case.name)
def test_mistake_fails_its_parts_and_is_identified_on_its_line(case, grade, seeds, tmp_path):
    path = write_variant(tmp_path, (case.old, case.new), original=case.original)
    for seed in seeds:
        report = grade(path, seed=seed)
        assert (get_failed_part_numbers(report), {*get_codes(report)}) == (
            case.failed_parts,
            {case.code},
        ), seed
        if case.code not in CODES_WITHOUT_A_LINE:
            assert report["findings"][0]["line"] == find_line_number(case.old, case.original)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("penalty-includes-bias", "gradient-penalty-includes-bias"),
        ("penalty-includes-bias", "penalty-scale"),
        ("bias-zero", "sigmoid-twice"),
        ("bias-last", "cost-scale"),
        ("label-lost", "derivative-missing"),
        ("output-delta-sign", "derivative-at-activation"),
        ("output-delta-extra-derivative", "gradient-scale"),
        ("sigmoid-gradient-malformed", "gradient-order"),
        ("cost-true-class-only", "penalty-wrong-slice"),
    ],
)
def test_two_mistakes_are_both_identified(first, second, grade, tmp_path):
    cases = [next(case for case in MISTAKE_CASES if case.code == code) for code in (first, second)]
    report = grade(write_variant(tmp_path, *((case.old, case.new) for case in cases)))
    assert sorted(get_codes(report)) == sorted([first, second])
    assert {finding["line"] for finding in report["findings"]} == {
        find_line_number(case.old) for case in cases
    }


def test_dependent_part_shares_the_finding(grade, tmp_path):
    report = grade(write_variant(tmp_path, (LOSS, LOSS + " + 0.01 * a3.max()")))
    (finding,) = report["findings"]
    assert finding["code"] == "unexplained"
    assert finding["parts"] == ["feedforward", "regularized_cost"]
    assert report["parts"][1]["follows"] == "feedforward"


def test_known_mistake_is_identified_after_an_unknown_one(grade, tmp_path):
    changes = (LOSS, LOSS + " + 0.01 * a3.max()"), (SQUARES, SQUARES.replace("[:, 1:]", ""))
    report = grade(write_variant(tmp_path, *changes))
    assert get_codes(report) == ["unexplained", "penalty-includes-bias"]
    assert report["parts"][1]["follows"] is None


@pytest.mark.parametrize(
    ("old", "new", "original", "name"),
    [
        (HIDDEN_LAYER, HIDDEN_LAYER.replace("sigmoid", "np.tanh"), CORRECT_SUBMISSION, "a2"),
        ("d3 = a3 - Y", "d3 = a3 - Y / 2", CORRECT_SUBMISSION, "d3"),
        ("z2 = Theta1 @ a1", "z2 = Theta1 @ a1 + 1", LOOP_SUBMISSION, "z2"),
        ("[1:] * sigmoidGradient(z2)", "[1:] + sigmoidGradient(z2)", LOOP_SUBMISSION, "delta2"),
    ],
)
def test_unlisted_mistake_is_located(old, new, original, name, grade, tmp_path):
    finding = grade(write_variant(tmp_path, (old, new), original=original))["findings"][0]
    line = find_line_number(old, original)
    assert finding["line"] == line
    assert f"`{name}` on line {line} is the first wrong value" in finding["trace"]


def test_shape_error_is_located_at_an_earlier_wrong_z(grade, tmp_path):
    finding = grade(write_variant(tmp_path, ("z2 = a1 @ Theta1.T", "z2 = a1")))["findings"][0]
    assert (finding["code"], finding["line"]) == ("shape-mismatch", find_line_number("z2 = "))


def test_message_names_the_factor_and_the_matrix(grade, tmp_path):
    (finding,) = grade(write_variant(tmp_path, ("d2.T @ a1 / m", "d2.T @ a1")))["findings"]
    assert "a factor of m (for Theta1 only)" in finding["message"]


def test_part_detail_distinguishes_the_bias_column(grade, tmp_path):
    report = grade(write_variant(tmp_path, (GRADIENT_PENALTY, "grad1 += lambda_ / m * Theta1")))
    detail = "Theta1_grad is off in the bias column only; Theta2_grad is right."
    assert report["parts"][4]["detail"] == detail
    assert report["gradient_check"]["verdict"] == "wrong"


def test_mistake_in_both_cost_and_gradient_passes_only_the_gradient_check(grade, tmp_path):
    report = grade(
        write_variant(tmp_path, ("[:, 1:] **", "**"), ("[:, 1:] +=", " +="), ("[:, 1:]\n", "\n"))
    )
    assert (get_failed_part_numbers(report), report["gradient_check"]["verdict"]) == ("25", "right")


def test_shape_error_describes_both_operands(grade, tmp_path):
    report = grade(write_variant(tmp_path, ("(d3 @ Theta2)[:, 1:]", "(d3 @ Theta2)")))
    (finding,) = report["findings"]
    assert get_statuses(report) == ["error", "error", "pass", "error", "error"]
    assert (finding["code"], finding["line"]) == ("shape-mismatch", find_line_number("d2 = "))
    for phrase in ("11×8", "11×7", "`d3 @ Theta2`", "`d2` should be 11×7"):
        assert phrase in finding["message"]


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("J = cost +", "J = cost * np.nan +", "not-finite"),
        ("J = cost +", "J = cost + np.random.rand() +", "not-deterministic"),
        (
            "    cut =",
            "    nn_params = np.cos(np.arange(nn_params.size)) / 9\n    cut =",
            "ignores-weights",
        ),
        ("grad1.ravel(),", "grad1[:, 1:].ravel(),", "shape-mismatch"),
        ("    m = X.shape[0]\n", "", "undefined-name"),
        ("    m = X.shape[0]\n", "    m = {}['m']\n", "exception"),
        ("return J, np", "J, np", "not-written"),
    ],
)
def test_programming_error_has_its_own_code(old, new, code, grade, tmp_path):
    report = grade(write_variant(tmp_path, (old, new)))
    assert set(get_codes(report)) == {code}
    assert report["score"] <= 55


def test_reading_global_weights_fails(grade, tmp_path):
    load_global = ("import numpy as np\n", "import numpy as np\nW1 = np.load('weights.npy')\n")
    report = grade(
        write_variant(
            tmp_path, load_global, (GRADIENT_PENALTY, GRADIENT_PENALTY.replace("Theta1", "W1"))
        )
    )
    assert (get_failed_part_numbers(report), get_codes(report)) == ("5", ["ignores-weights"])


def test_traceback_has_only_submission_frames(grade, tmp_path):
    report = grade(write_variant(tmp_path, ("np.exp(-z)", "np.linalg.cholesky(-np.eye(2))")))
    frames = report["findings"][0]["frames"]
    assert [frame["function"] for frame in frames] == ["nnCostFunction", "sigmoid"]


def test_mistake_that_requires_lambda_has_no_effect_at_zero():
    probe = ex4.draw_unpenalised(Draw(0))[0]
    function = ex4.cost_function
    skipped = [mistake for mistake in function.mistakes if not mistake.can_affect(probe.inputs)]
    assert skipped
    for mistake in skipped:
        injected = inject_mistakes(function.reference, [InjectedMistake(mistake, 2.0)])
        for name, value in function.evaluate(probe.inputs, injected).items():
            assert value == pytest.approx(function.get_expected(probe)[name]), mistake.message


def test_scalar_only_sigmoid_gradient_is_reported_as_an_exception(grade, tmp_path):
    scalar = "import math\n    return math.exp(-z) / (1 + math.exp(-z)) ** 2"
    report = grade(write_variant(tmp_path, ("g = sigmoid(z)\n    return g * (1 - g)", scalar)))
    assert get_codes(report) == ["exception"]


@pytest.mark.parametrize(
    ("old", "new", "phrase"),
    [
        ("Theta1[:, 1:] ** 2", "Theta1[:, 1:] ^ 2", "Use `**`"),
        ("+= lambda_ / m * Theta1", "+= lambda / m * Theta1", "`lambda` is a keyword"),
        ("    return J,", "    J,", "ends with `return`"),
        ("np.eye(num_labels)[y]", "np.eye(num_labels)[y[:, 0].astype(np.int)]", "`numpy.int`"),
    ],
)
def test_common_python_error_has_a_specific_hint(old, new, phrase, grade, tmp_path):
    finding = grade(write_variant(tmp_path, (old, new)))["findings"][0]
    assert phrase in finding["message"] + finding["hint"]


def test_breakpoint_call_is_ignored(grade, tmp_path):
    assert (
        grade(write_variant(tmp_path, ("    d3 =", "    breakpoint()\n    d3 =")))["score"] == 100
    )


@pytest.mark.parametrize("module", [ex4, deep, squared_error], ids=lambda module: module.__name__)
def test_every_varied_step_is_a_method_of_the_reference(module):
    for function in module.assignment.functions:
        step_names = {*mistake.steps for mistake in function.mistakes}
        assert step_names <= set(dir(function.reference.__self__))


def test_step_groups_name_methods_of_the_classifier():
    assert set(dir(Classifier)) >= MATRIX_STEPS | DELTA_STEPS


@pytest.mark.parametrize(
    ("factor", "text"),
    [(11, "m"), (-1 / 11, "−1/m"), (1.10001, "m/(m−1)"), (1.101, "1.101"), (-7, "−7")],
)
def test_factor_is_formatted_as_a_formula_if_one_matches(factor, text):
    inputs = ex4.draw_unpenalised(Draw(0))[0].inputs
    assert format_classifier_factor(factor, inputs) == text
