"""`--assignment squared-error`: the gradients, descent and stopping rule are graded separately."""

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

from grader import Draw
from grader.assignments.squared_error import assignment, draw_descent_probes, train
from grader.assignments.squared_error.reference import ThresholdNetwork, Weights

VECTORISED = SUBMISSIONS / "squared_error/vectorised.py"
TEXTBOOK = SUBMISSIONS / "squared_error/textbook.py"
OCTAVE = SUBMISSIONS / "squared_error/octave/train.m"
TRAINING_PARTS = "stochastic batch stopping"
HIDDEN_DELTA_PARTS = f"hidden_layer {TRAINING_PARTS}"
GRADIENT_PARTS = f"output_layer {HIDDEN_DELTA_PARTS}"

# Fragments of the correct submissions.
UPDATE = "    return [weights[k] - eta * gradient[k] for k in range(4)]"
IN_PLACE_UPDATE = (
    "    for k in range(4):\n        weights[k] -= eta * gradient[k]\n    return weights"
)
EPSILON_CHECK = "        if norm < epsilon:\n            break\n"
LOOP = "while epochs < max_epochs:"
FORWARD = "    b = sigmoid(x @ V - gamma)"
W_UPDATE = "            W = W + eta * np.outer(b, g)\n"
HIDDEN_ERROR = "            e = hidden_error(W, b, g)\n"

CORRECT_CASES = {
    "vectorised": GradingCase(VECTORISED, []),
    "textbook": GradingCase(TEXTBOOK, []),
    "octave": GradingCase(OCTAVE, []),
    "octave with five results": GradingCase(
        OCTAVE,
        [
            ("[weights, epochs] = train", "[V, gamma, W, theta, epochs] = train"),
            ("  end\nend\n\n", "  end\n  [V, gamma, W, theta] = weights{:};\nend\n\n"),
        ],
    ),
    "rows": GradingCase(
        VECTORISED,
        [
            ("(W @ g)", "(g @ W.T)"),
            ("np.outer(b, g)", "b.T @ g"),
            ("np.outer(x, e)", "x.T @ e"),
            ("X[i], Y[i]", "X[[i]], Y[[i]]"),
        ],
    ),
    "columns": GradingCase(
        VECTORISED,
        [
            ("x @ V", "V.T @ x"),
            ("b @ W", "W.T @ b"),
            ("np.outer(b, g)", "b @ g.T"),
            ("X[i], Y[i]", "X[[i]].T, Y[[i]].T"),
        ],
    ),
    "float32": GradingCase(
        VECTORISED,
        [
            (
                FORWARD,
                "    V, gamma, W, theta, x, y = map(np.float32, (V, gamma, W, theta, x, y))\n"
                + FORWARD,
            ),
            ("weights[k] - eta", "np.float32(weights[k]) - eta"),
        ],
    ),
    "in place": GradingCase(VECTORISED, [(UPDATE, IN_PLACE_UPDATE)], "", "mutates-arguments", "-="),
}
WRONG_CASES = {
    "no half": GradingCase(VECTORISED, [("** 2) / 2", "** 2)")], "error", "cost-scale", "E ="),
    "dtheta's sign": GradingCase(
        VECTORISED,
        [("dtheta = -g", "dtheta = g")],
        f"output_layer {TRAINING_PARTS}",
        "threshold-sign",
        "dtheta =",
    ),
    "dgamma's sign": GradingCase(
        VECTORISED,
        [("dgamma = -e", "dgamma = e")],
        HIDDEN_DELTA_PARTS,
        "threshold-sign",
        "dgamma =",
    ),
    "threshold added": GradingCase(
        VECTORISED,
        [("V - gamma", "V + gamma")],
        f"error {GRADIENT_PARTS}",
        "threshold-sign",
        "V + gamma",
    ),
    "no output derivative": GradingCase(
        VECTORISED,
        [(" * y_hat * (1 - y_hat)", "")],
        GRADIENT_PARTS,
        "output-derivative-missing",
        "g =",
    ),
    "no hidden derivative": GradingCase(
        VECTORISED, [(" * b * (1 - b)", "")], HIDDEN_DELTA_PARTS, "derivative-missing", "e ="
    ),
    "the book's signs": GradingCase(
        TEXTBOOK,
        [
            (
                "(-np.outer(x, e), e, -np.outer(b, g), g)",
                "(np.outer(x, e), -e, np.outer(b, g), -g)",
            ),
            ("sums[n] + gradients", "sums[n] - gradients"),
        ],
        "output_layer hidden_layer",
        "output-delta-sign",
        "(y - y_hat)",
    ),
    "no sum over the outputs": GradingCase(
        TEXTBOOK, [("total +=", "total =")], HIDDEN_DELTA_PARTS, "hidden-sum-missing", "total = W"
    ),
    "W updated first": GradingCase(
        TEXTBOOK,
        [(HIDDEN_ERROR + W_UPDATE, W_UPDATE + HIDDEN_ERROR)],
        "stochastic stopping",
        "update-before-hidden-error",
        "hidden_error",
    ),
    "gradient ascent": GradingCase(
        VECTORISED, [("] - eta", "] + eta")], TRAINING_PARTS, "step-uphill", "+ eta"
    ),
    "swapped": GradingCase(
        VECTORISED, [("if batch", "if not batch")], TRAINING_PARTS, "batch-swapped", "not batch"
    ),
    "batch summed": GradingCase(
        VECTORISED, [("mean, eta)", "mean, eta * len(X))")], "batch stopping", "step-size"
    ),
    "no update": GradingCase(
        VECTORISED, [(UPDATE, "    return weights")], TRAINING_PARTS, "update-missing"
    ),
    "a tiny update": GradingCase(
        VECTORISED, [("- eta", "- 1e-3 * eta")], TRAINING_PARTS, "unexplained", "1e-3"
    ),
    "epsilon ignored": GradingCase(
        VECTORISED, [(EPSILON_CHECK, "")], "stopping", "never-stops", "def train", "epsilon"
    ),
    "max_epochs ignored": GradingCase(
        VECTORISED, [(LOOP, "while True:")], "stopping", "never-stops", "", "max_epochs"
    ),
    "checked afterwards": GradingCase(
        VECTORISED,
        [(EPSILON_CHECK, ""), ("epochs += 1\n", f"epochs += 1\n{EPSILON_CHECK}")],
        "stopping",
        "stops-late",
        "< epsilon",
    ),
    "norm squared": GradingCase(
        VECTORISED, [("norm <", "norm**2 <")], "stopping", "stopping-norm", "< epsilon", "smaller"
    ),
    "norm without gamma": GradingCase(
        VECTORISED,
        [("for part in mean", "for part in mean[:1] + mean[2:]")],
        "stopping",
        "stopping-norm",
        "< epsilon",
    ),
    "norm of the sum": GradingCase(
        VECTORISED,
        [("norm <", "len(X) * norm <")],
        "stopping",
        "stopping-norm",
        "< epsilon",
        "larger",
    ),
    "an epoch too many": GradingCase(
        VECTORISED, [("< max_epochs", "<= max_epochs")], "stopping", "epoch-count", "while"
    ),
    "an epoch too few": GradingCase(
        VECTORISED, [("while epochs", "while epochs + 1")], "stopping", "epoch-count", "while"
    ),
    "miscounted": GradingCase(
        TEXTBOOK, [("), epoch\n", "), epoch + 1\n")], "stopping", "epoch-count", "for epoch"
    ),
    "swapped in Octave": GradingCase(
        OCTAVE, [("if batch", "if ~batch")], TRAINING_PARTS, "batch-swapped", "~batch"
    ),
}


@parametrize_cases(CORRECT_CASES | WRONG_CASES)
def test_report_has_the_expected_parts_and_finding(case, tmp_path):
    assert_expected_report(case, tmp_path, "squared-error")


def test_infinite_loop_fails_only_the_training_parts(tmp_path):
    submission = GradingCase(
        VECTORISED, [(EPSILON_CHECK, ""), ("epochs += 1", "pass")]
    ).write_submission(tmp_path)
    (report,) = grade_on_seeds(submission, "squared-error", [0], timeout=1)
    assert get_failed_parts(report) == TRAINING_PARTS
    assert [(finding.code, finding.source) for finding in report.findings] == [
        ("never-stops", LOOP)
    ]


def test_stopping_mistake_does_not_fail_the_descent_parts_when_strict(tmp_path):
    submission = GradingCase(VECTORISED, [("norm <", "norm**2 <")]).write_submission(tmp_path)
    (report,) = grade_on_seeds(submission, "squared-error", [0], strict=True)
    assert get_failed_parts(report) == "stopping"


def test_stopping_probes_cover_every_outcome_with_a_margin_around_epsilon():
    for seed in range(20):
        stops = set()
        for probe in assignment.parts[-1].draw_probes(Draw(seed)):
            inputs = probe.inputs
            *weights, epochs = train.get_expected(probe).values()
            norm = ThresholdNetwork().compute_gradient_norm(
                Weights(*weights), inputs["X"], inputs["Y"]
            )
            assert abs(np.log(norm / inputs["epsilon"])) > 0.009
            stops.add((inputs["batch"], epochs > 0, norm < inputs["epsilon"]))
        # Immediately, at epsilon after some epochs, and at max_epochs.
        outcomes = [(False, True), (True, True), (True, False)]
        assert stops == {(batch, *outcome) for batch in (True, False) for outcome in outcomes}


@pytest.mark.parametrize("batch", [True, False])
def test_every_array_affects_the_norm_and_is_updated_beyond_the_tolerance(batch):
    network = ThresholdNetwork()
    for seed in (*range(20), 3667):  # on 3667, a draw is rejected for its small update
        inputs = draw_descent_probes(Draw(seed), batch)[0].inputs
        weights = Weights(*(inputs[name] for name in Weights._fields))
        X, Y = inputs["X"], inputs["Y"]
        norms = [np.linalg.norm(array) for array in network.compute_gradient(weights, X, Y)]
        assert min(norms) >= 0.2 * np.linalg.norm(norms), seed
        for _ in range(inputs["max_epochs"]):
            *_, updated = network.run_epoch(weights, X, Y, inputs["eta"], batch)
            for old, new in zip(weights, updated, strict=True):
                assert np.linalg.norm(new - old) > 0.01 * np.linalg.norm(old), seed
            weights = updated
