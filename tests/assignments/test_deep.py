"""`--assignment deep`: correct styles pass, and a mistake fails exactly the affected parts."""

import numpy as np
import pytest
from support import SUBMISSIONS
from support.assignment_cases import (
    GradingCase,
    assert_expected_report,
    get_failed_parts,
    grade_on_seeds,
    parametrize_cases,
)

from grader.assignments import deep
from grader.spec import Draw

VECTORISED, LOOPS = SUBMISSIONS / "deep/vectorised.py", SUBMISSIONS / "deep/loops.py"
OCTAVE = SUBMISSIONS / "deep/octave/nnCostFunction.m"
TARGETS = "y.reshape(m, 1) if classes == 1 else np.eye(classes)[y]"
DERIVATIVE_FACTOR = " * a * (1 - a)"
HIDDEN_DELTA_PARTS = "hidden_gradients gradient_penalty binary"
GRADIENT_PARTS = f"output_gradient {HIDDEN_DELTA_PARTS}"

CORRECT_CASES = {
    "vectorised": GradingCase(VECTORISED, []),
    "loops": GradingCase(LOOPS, []),
    "octave": GradingCase(OCTAVE, []),
    "labels from 1": GradingCase(VECTORISED, [("[y]", "[y - 1]")]),
    "a column needed only with one output": GradingCase(
        VECTORISED, [(TARGETS, "y if classes == 1 else np.eye(classes)[y.ravel()]")]
    ),
    "one-hot labels": GradingCase(VECTORISED, [(TARGETS, "y")]),
    "a list of gradients": GradingCase(
        VECTORISED, [("np.concatenate([grad.ravel() for grad in grads])", "grads")]
    ),
    "float32": GradingCase(
        VECTORISED,
        [
            (
                "    thetas, start =",
                "    nn_params, X = np.float32(nn_params), np.float32(X)\n    thetas, start =",
            ),
            ("np.ones(m)", "np.ones(m, 'f')"),
            (TARGETS, f"np.float32({TARGETS})"),
        ],
    ),
    "needs a hidden layer": GradingCase(
        VECTORISED,
        [("    grads = []", "    grads = []\n    thetas[-2]")],
        "",
        "hardcoded-size",
        "[-2]",
    ),
}
WRONG_CASES = {
    "cost summed": GradingCase(
        VECTORISED, [("h)) / m", "h))")], "cost penalty binary", "cost-scale", "cost = "
    ),
    "bias penalised": GradingCase(
        VECTORISED,
        [("theta[:, 1:] ** 2", "theta**2")],
        "penalty",
        "penalty-includes-bias",
        "squares =",
    ),
    "last matrix not penalised": GradingCase(
        VECTORISED,
        [("** 2) for theta in thetas", "** 2) for theta in thetas[:-1]")],
        "penalty",
        "penalty-one-matrix",
        "squares",
    ),
    "bias penalised in the gradient": GradingCase(
        VECTORISED,
        [("grad[:, 1:] += lambda_ / m * thetas[at][:, 1:]", "grad += lambda_ / m * thetas[at]")],
        "gradient_penalty",
        "gradient-penalty-includes-bias",
        "grad +=",
    ),
    "derivative in the output layer": GradingCase(
        VECTORISED,
        [("delta = h - Y", "delta = (h - Y) * h * (1 - h)")],
        GRADIENT_PARTS,
        "output-delta-extra-derivative",
        "(h - Y)",
        "first breaks at layer 5 of a 5-6-7-4-3 network (the output layer",
    ),
    "no derivative": GradingCase(
        VECTORISED,
        [(DERIVATIVE_FACTOR, "")],
        HIDDEN_DELTA_PARTS,
        "derivative-missing",
        "delta @",
        "breaks at layer 4",
    ),
    "no derivative below the last hidden layer": GradingCase(
        VECTORISED,
        [(DERIVATIVE_FACTOR, " * (a * (1 - a) if at == len(thetas) - 1 else 1)")],
        HIDDEN_DELTA_PARTS,
        "derivative-missing",
        "delta @",
        "breaks at layer 3",
    ),
    "an unknown mistake in one layer": GradingCase(
        VECTORISED,
        [(DERIVATIVE_FACTOR, " * a * (1 - a ** (1 + (at == 1)))")],
        HIDDEN_DELTA_PARTS,
        "unexplained",
        "delta @",
        "breaks at layer 2",
    ),
    "no derivative in Octave": GradingCase(
        OCTAVE,
        [(" .* a{l} .* (1 - a{l})", "")],
        HIDDEN_DELTA_PARTS,
        "derivative-missing",
        "",
        "at layer 4",
    ),
    "binary targets flipped": GradingCase(
        VECTORISED,
        [(TARGETS, "1.0 * (y[:, None] == np.arange(classes))")],
        "binary",
        "binary-targets",
        "Y =",
    ),
    "no binary case": GradingCase(
        VECTORISED, [(TARGETS, "np.eye(classes)[y]")], "binary", "exception", "Y ="
    ),
    "no penalty with one output": GradingCase(
        VECTORISED, [("* squares", "* squares * (classes > 1)")], "binary", "penalty-missing"
    ),
}


@parametrize_cases(CORRECT_CASES | WRONG_CASES)
def test_report_has_the_expected_parts_and_finding(case, tmp_path):
    assert_expected_report(case, tmp_path, "deep")


def test_scale_mistake_is_not_attributed_to_the_recursion(tmp_path):
    submission = GradingCase(VECTORISED, [("layers[at] / m", "layers[at]")]).write_submission(
        tmp_path
    )
    for report in grade_on_seeds(submission, "deep"):
        (finding,) = report.findings
        assert (get_failed_parts(report), finding.code) == (GRADIENT_PARTS, "gradient-scale")
        assert "recursion" not in finding.message


def test_binary_probes_have_no_gradient_near_rounding_error():
    for seed in range(100):
        for probe in deep.draw_binary_probes(Draw(seed))[:-1]:
            outputs = deep.cost_function.get_expected(probe).values()
            assert min(map(np.linalg.norm, outputs)) > 0.003, seed


def test_digits_probe_is_not_reported():
    assert not any(probe.is_reported for probe in deep.draw_unpenalised(Draw(0)))


@pytest.mark.parametrize(
    ("wrong_columns", "is_cost_wrong", "is_penalised", "is_located"),
    [
        pytest.param(np.s_[:], False, False, True, id="whole matrix"),
        pytest.param(np.s_[:1], False, False, False, id="bias column only"),
        pytest.param(np.s_[1:], False, False, False, id="other columns only"),
        pytest.param(np.s_[:], True, False, False, id="wrong cost"),
        pytest.param(np.s_[:], False, True, False, id="with penalty"),
    ],
)
def test_unknown_mistake_is_attributed_to_a_delta_only_if_nothing_else_explains_it(
    wrong_columns, is_cost_wrong, is_penalised, is_located
):
    probe = deep.draw_network_probes(Draw(0), is_penalised)[0]
    expected = deep.cost_function.get_expected(probe)
    masks = {name: np.zeros(array.shape, bool) for name, array in expected.items()}
    masks["J"] = np.asarray(is_cost_wrong)
    masks["Theta2_grad"][:, wrong_columns] = True
    description = deep.describe_first_wrong_delta(probe, masks, None)
    assert ("breaks at layer 3" in description) == is_located
