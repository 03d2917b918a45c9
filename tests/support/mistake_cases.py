"""Each known mistake as an edit of an ex4 example solution, with the parts that must fail."""

import os
from pathlib import Path
from typing import NamedTuple

from support import CORRECT_SUBMISSION, SUBMISSIONS

LOOP_SUBMISSION = SUBMISSIONS / "loops.py"


class MistakeCase(NamedTuple):
    code: str
    failed_parts: str  # the parts' numbers, from 1
    old: str
    new: str
    original: Path = CORRECT_SUBMISSION

    @property
    def name(self):
        return f"{self.code}-{self.new[:28].strip()}"


# Fragments of the correct submission.
LOSS = "np.sum(-Y * np.log(a3) - (1 - Y) * np.log(1 - a3)) / m"
SQUARES = "np.sum(Theta1[:, 1:] ** 2) + np.sum(Theta2[:, 1:] ** 2)"
HIDDEN_LAYER = "np.column_stack([np.ones(m), sigmoid(z2)])"
GRADIENT_PENALTY = "grad1[:, 1:] += lambda_ / m * Theta1[:, 1:]"
BOTH_PENALTIES = GRADIENT_PENALTY + "\n    grad2[:, 1:] += lambda_ / m * Theta2[:, 1:]"
HIDDEN_DELTA = "(d3 @ Theta2)[:, 1:] * sigmoidGradient(z2)"

MISTAKE_CASES = [
    MistakeCase("raw-labels", "1245", "np.eye(num_labels)[y]", "np.outer(y, np.ones(num_labels))"),
    MistakeCase(
        "label-lost", "1245", "np.eye(num_labels)[y]", "np.eye(num_labels)[y] * (y > 0)[:, None]"
    ),
    MistakeCase(
        "target-not-cleared",
        "1245",
        "np.zeros(num_labels)",
        "target if t else np.zeros(num_labels)",
        LOOP_SUBMISSION,
    ),
    MistakeCase(
        "reshape-mismatch",
        "1245",
        "hidden_layer_size + 1)\n",
        "hidden_layer_size + 1, order='F')\n",
    ),
    MistakeCase(
        "reshape-mismatch",
        "1245",
        'input_layer_size + 1), order="F")',
        "input_layer_size + 1))",
        LOOP_SUBMISSION,
    ),
    MistakeCase("bias-last", "1245", "[np.ones(m), X]", "[X, np.ones(m)]"),
    MistakeCase(
        "bias-last",
        "1245",
        "np.append(1, sigmoid(z2))",
        "np.append(sigmoid(z2), 1)",
        LOOP_SUBMISSION,
    ),
    MistakeCase("bias-zero", "1245", HIDDEN_LAYER, HIDDEN_LAYER.replace("ones", "zeros")),
    MistakeCase(
        "bias-squashed", "1245", HIDDEN_LAYER, "sigmoid(np.column_stack([np.ones(m), z2]))"
    ),
    MistakeCase("sigmoid-twice", "1245", "a3 = sigmoid(z3)", "a3 = sigmoid(sigmoid(z3))"),
    MistakeCase("sigmoid-mirrored", "1245", "np.exp(-z)", "np.exp(z)"),
    MistakeCase(
        "cost-full-product",
        "12",
        LOSS,
        "np.sum(-Y.T @ np.log(a3) - (1 - Y).T @ np.log(1 - a3)) / m",
    ),
    MistakeCase("cost-scale", "12", LOSS, LOSS.removesuffix(" / m")),
    MistakeCase("cost-scale", "12", LOSS, LOSS.replace("/ m", "/ (m - 1)")),
    MistakeCase("cost-scale", "12", LOSS, LOSS.replace("/ m", "/ (2 * m)")),
    MistakeCase("cost-scale", "12", LOSS, LOSS.replace("sum", "mean").removesuffix(" / m")),
    MistakeCase("cost-scale", "12", LOSS, LOSS.replace("log", "log10")),
    MistakeCase("cost-sign", "12", LOSS, "-" + LOSS),
    MistakeCase("cost-sign", "12", LOSS, LOSS.replace("- (1 - Y)", "+ (1 - Y)")),
    MistakeCase("cost-true-class-only", "12", LOSS, "np.sum(-Y * np.log(a3)) / m"),
    MistakeCase("cost-squared-error", "12", LOSS, "np.sum((a3 - Y) ** 2) / (2 * m)"),
    MistakeCase("cost-log-offset", "12", LOSS, LOSS.replace("a3)", "a3 + 1e-3)")),
    MistakeCase("cost-not-scalar", "12", LOSS, LOSS.replace(")) / m", "), axis=0) / m")),
    MistakeCase("example-skipped", "1245", "range(m)", "range(1, m)", LOOP_SUBMISSION),
    MistakeCase("example-skipped", "1245", "range(m)", "range(m - 1)", LOOP_SUBMISSION),
    MistakeCase(
        "example-skipped",
        "12",
        LOSS,
        "np.sum((-Y * np.log(a3) - (1 - Y) * np.log(1 - a3))[1:]) / m",
    ),
    MistakeCase("penalty-missing", "2", "cost + lambda_ / (2 * m) * squares", "cost"),
    MistakeCase("penalty-includes-bias", "2", SQUARES, SQUARES.replace("[:, 1:]", "")),
    MistakeCase("penalty-includes-bias", "2", "Theta2[:, 1:] ** 2", "Theta2 ** 2"),
    MistakeCase("penalty-wrong-slice", "2", SQUARES, SQUARES.replace("[:, 1:]", "[1:, :]")),
    MistakeCase("penalty-wrong-slice", "2", SQUARES, SQUARES.replace("[:, 1:]", "[:, :-1]")),
    MistakeCase("penalty-scale", "2", "lambda_ / (2 * m)", "lambda_ / m"),
    MistakeCase("penalty-scale", "2", "lambda_ / (2 * m)", "lambda_ / 2"),
    MistakeCase("penalty-scale", "2", "lambda_ / (2 * m)", "lambda_ / 2 * m"),
    MistakeCase("penalty-one-matrix", "2", SQUARES, "np.sum(Theta1[:, 1:] ** 2)"),
    MistakeCase("penalty-one-matrix", "2", SQUARES, SQUARES.replace("Theta2", "Theta1")),
    MistakeCase("penalty-not-squared", "2", SQUARES, SQUARES.replace(" ** 2", "")),
    MistakeCase("penalty-not-squared", "2", SQUARES, SQUARES.replace(" ** 2)", ") ** 2")),
    MistakeCase("penalty-not-squared", "2", SQUARES, f"({SQUARES.replace(' ** 2', '')}) ** 2"),
    MistakeCase("sigmoid-gradient-of-activation", "345", "g * (1 - g)", "z * (1 - z)"),
    MistakeCase("sigmoid-gradient-malformed", "345", "g * (1 - g)", "g * sigmoid(1 - z)"),
    MistakeCase("sigmoid-gradient-malformed", "345", "g * (1 - g)", "g * (1 + g)"),
    MistakeCase("sigmoid-gradient-not-elementwise", "12345", "g * (1 - g)", "g @ (1 - g)"),
    MistakeCase(
        "output-delta-extra-derivative", "45", "a3 - Y\n", "(a3 - Y) * sigmoidGradient(z3)\n"
    ),
    MistakeCase("output-delta-sign", "45", "a3 - Y\n", "Y - a3\n"),
    MistakeCase(
        "derivative-at-activation", "45", "sigmoidGradient(z2)", "sigmoidGradient(a2[:, 1:])"
    ),
    MistakeCase("derivative-missing", "45", HIDDEN_DELTA, "(d3 @ Theta2)[:, 1:]"),
    MistakeCase("hidden-bias-wrong-end", "45", "Theta2)[:, 1:]", "Theta2)[:, :-1]"),
    MistakeCase(
        "hidden-bias-wrong-end", "45", HIDDEN_DELTA, "(d3 @ Theta2 * a2 * (1 - a2))[:, :-1]"
    ),
    MistakeCase("delta-through-gradient", "45", "d3 @ Theta2", "d3 @ (d3.T @ a2 / m)"),
    MistakeCase("gradient-scale", "45", "d2.T @ a1 / m", "d2.T @ a1"),
    MistakeCase("gradient-scale", "45", "d3.T @ a2 / m", "d3.T @ a2 / m / m"),
    MistakeCase("accumulator-overwritten", "45", "Delta2 += np", "Delta2 = np", LOOP_SUBMISSION),
    MistakeCase(
        "accumulator-overwritten", "45", GRADIENT_PENALTY, GRADIENT_PENALTY.replace("+=", "=")
    ),
    MistakeCase(
        "gradient-order", "45", "grad1.ravel(), grad2.ravel()", "grad1.T.ravel(), grad2.T.ravel()"
    ),
    MistakeCase(
        "gradient-order", "45", "grad1.ravel(), grad2.ravel()", "grad2.ravel(), grad1.ravel()"
    ),
    MistakeCase(
        "bias-gradient-missing", "45", "d3.T @ a2 / m", "d3.T @ a2 / m * (np.arange(len(a2.T)) > 0)"
    ),
    MistakeCase("gradient-penalty-missing", "5", BOTH_PENALTIES, "pass"),
    MistakeCase(
        "gradient-penalty-includes-bias", "5", BOTH_PENALTIES, BOTH_PENALTIES.replace("[:, 1:]", "")
    ),
    MistakeCase(
        "gradient-penalty-wrong-slice",
        "5",
        BOTH_PENALTIES,
        BOTH_PENALTIES.replace("[:, 1:]", "[1:]"),
    ),
    MistakeCase(
        "gradient-penalty-scale", "5", BOTH_PENALTIES, BOTH_PENALTIES.replace("/ m", "/ (2 * m)")
    ),
    MistakeCase(
        "gradient-penalty-scale", "5", GRADIENT_PENALTY, GRADIENT_PENALTY.replace(" / m", "")
    ),
    MistakeCase("gradient-penalty-wrong-values", "5", GRADIENT_PENALTY, GRADIENT_PENALTY + " ** 2"),
    MistakeCase(
        "gradient-penalty-wrong-values", "5", GRADIENT_PENALTY, GRADIENT_PENALTY + ".sum()"
    ),
    MistakeCase(
        "gradient-penalty-wrong-values", "5", GRADIENT_PENALTY, "grad1[:, 1:] += lambda_ / m"
    ),
    MistakeCase(
        "gradient-penalty-wrong-values",
        "5",
        GRADIENT_PENALTY,
        GRADIENT_PENALTY.replace("Theta1", "grad1"),
    ),
]
ONE_CASE_PER_CODE = list(
    {case.code: case for case in MISTAKE_CASES if case.original == CORRECT_SUBMISSION}.values()
)


def get_failed_part_numbers(report):
    """Return a string such as "45" for a JSON report."""
    numbered = enumerate(report["parts"], start=1)
    return "".join(str(number) for number, part in numbered if part["status"] != "pass")


def sample_cases(cases, offset=0, stride=6):
    """Return every `stride`-th case, or all of them if ALL_MISTAKE_CASES is set."""
    return cases if os.environ.get("ALL_MISTAKE_CASES") else cases[offset % stride :: stride]
