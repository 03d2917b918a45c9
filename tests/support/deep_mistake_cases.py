"""Each known mistake as an edit of the example solution of `deep`, with a part that must fail."""

from support import SUBMISSIONS
from support.mistake_cases import MistakeCase

DEEP_SUBMISSION = SUBMISSIONS / "deep" / "vectorised.py"

# Fragments of that solution.
TARGETS = "np.eye(classes)[y]"
LAYER = "np.column_stack([np.ones(m), h])"
LOSS = "np.sum(-Y * np.log(h) - (1 - Y) * np.log(1 - h)) / m"
SQUARES = "theta[:, 1:] ** 2"
SLOPE = "a * (1 - a)"
GRADIENT = "delta.T @ layers[at] / m"
PENALTY = "grad[:, 1:] += lambda_ / m * thetas[at][:, 1:]"
SHAPE = "reshape(outputs, inputs + 1"

DEEP_MISTAKE_CASES = [
    MistakeCase(*fields, DEEP_SUBMISSION)
    for fields in [
        ("raw-labels", "1", TARGETS, "y"),
        ("label-lost", "1", TARGETS, "1.0 * (y[:, None] == np.arange(1, classes + 1))"),
        ("target-not-cleared", "1", TARGETS, f"np.maximum.accumulate({TARGETS})"),
        ("reshape-mismatch", "1", SHAPE, f"{SHAPE}, order='C' if start else 'F'"),
        ("bias-last", "1", LAYER, "np.column_stack([h, np.ones(m)])"),
        ("bias-zero", "1", LAYER, LAYER.replace("ones", "zeros")),
        ("bias-squashed", "1", "np.ones(m)", "np.full(m, sigmoid(1) if layers else 1)"),
        ("sigmoid-twice", "1", "    cost =", "    h = sigmoid(h)\n    cost ="),
        ("sigmoid-mirrored", "1", "np.exp(-z)", "np.exp(z)"),
        ("cost-full-product", "1", LOSS, LOSS.replace(" *", ".T @")),
        ("cost-scale", "1", LOSS, LOSS.replace("/ m", "/ (m - 1)")),
        ("cost-sign", "1", LOSS, f"-{LOSS}"),
        ("cost-true-class-only", "1", LOSS, "np.sum(-Y * np.log(h)) / m"),
        ("cost-squared-error", "1", LOSS, "np.sum((h - Y) ** 2) / (2 * m)"),
        ("cost-log-offset", "1", LOSS, LOSS.replace("h)", "h + 1e-3)")),
        ("cost-not-scalar", "1", LOSS, LOSS.replace(")) / m", "), axis=0) / m")),
        ("example-skipped", "1", LOSS, LOSS.replace("sum(", "sum((").replace(" / m", "[1:]) / m")),
        ("penalty-missing", "2", SQUARES, "0"),
        ("penalty-includes-bias", "2", SQUARES, "theta ** 2"),
        ("penalty-wrong-slice", "2", SQUARES, "theta[1:] ** 2"),
        ("penalty-scale", "2", "lambda_ / (2 * m)", "lambda_ / m"),
        ("penalty-one-matrix", "2", "for theta in thetas)", "for theta in thetas[1:])"),
        ("penalty-not-squared", "2", SQUARES, "theta[:, 1:]"),
        ("sigmoid-gradient-malformed", "4", SLOPE, "a * (1 + a)"),
        ("output-delta-extra-derivative", "3", "h - Y\n", "(h - Y) * h * (1 - h)\n"),
        ("output-delta-sign", "3", "h - Y\n", "Y - h\n"),
        ("derivative-at-activation", "4", SLOPE, "sigmoid(a) * (1 - sigmoid(a))"),
        ("derivative-missing", "4", SLOPE, "1"),
        ("hidden-bias-wrong-end", "4", "thetas[at])[:, 1:]", "thetas[at])[:, :-1]"),
        ("delta-through-gradient", "4", "delta @ thetas[at]", "delta @ grad"),
        ("gradient-scale", "3", GRADIENT, GRADIENT.removesuffix(" / m")),
        ("accumulator-overwritten", "3", GRADIENT, "np.outer(delta[-1], layers[at][-1]) / m"),
        ("gradient-order", "3", "grad.ravel()", "grad.T.ravel()"),
        ("bias-gradient-missing", "3", PENALTY, f"{PENALTY}; grad[:, 0] = 0"),
        ("gradient-penalty-missing", "5", PENALTY, "pass"),
        ("gradient-penalty-includes-bias", "5", PENALTY, PENALTY.replace("[:, 1:]", "")),
        ("gradient-penalty-wrong-slice", "5", PENALTY, PENALTY.replace("[:, 1:]", "[1:]")),
        ("gradient-penalty-scale", "5", PENALTY, f"{PENALTY} / 2"),
        ("gradient-penalty-wrong-values", "5", PENALTY, f"{PENALTY} ** 2"),
    ]
]
