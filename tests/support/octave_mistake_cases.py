"""Each known mistake as an edit of the Octave example solution, with the parts that must fail."""

from support import SUBMISSIONS
from support.mistake_cases import MistakeCase

OCTAVE_SOLUTION = {
    "nnCostFunction.m": (SUBMISSIONS / "octave" / "nnCostFunction.m").read_text(),
    "sigmoidGradient.m": "function g = sigmoidGradient(z)\ns = sigmoid(z);\ng = s .* (1 - s);\n",
    "sigmoid.m": "function g = sigmoid(z)\ng = 1 ./ (1 + exp(-z));\n",
}

# Fragments of that solution.
TARGETS = "(y == 1:num_labels)"
HIDDEN_LAYER = "[ones(m, 1), sigmoid(z2)]"
LOSS = "-sum(sum(Y .* log(h) + (1 - Y) .* log(1 - h))) / m"
SQUARES = "sum(W1(:) .^ 2) + sum(W2(:) .^ 2)"
SLOPE = "s .* (1 - s)"
PENALTY = "lambda * W1"
FIRST_RESHAPE = "hidden_layer_size, input_layer_size + 1);"

OCTAVE_MISTAKE_CASES = [
    MistakeCase(*fields)
    for fields in [
        ("label-lost", "1245", TARGETS, "(y == 0:num_labels - 1)"),
        ("label-lost", "1245", TARGETS, "(y - 1 == 1:num_labels)"),
        ("raw-labels", "1245", TARGETS, "y"),
        ("raw-labels", "1245", TARGETS, "repmat(y, 1, num_labels)"),
        ("target-not-cleared", "1245", TARGETS, f"(cumsum({TARGETS}) > 0)"),
        ("reshape-mismatch", "1245", FIRST_RESHAPE, "input_layer_size + 1, hidden_layer_size)';"),
        ("shape-mismatch", "1245", "[ones(m, 1), X]", "X"),
        ("bias-last", "1245", "[ones(m, 1), X]", "[X, ones(m, 1)]"),
        ("bias-zero", "1245", HIDDEN_LAYER, HIDDEN_LAYER.replace("ones", "zeros")),
        ("bias-squashed", "1245", HIDDEN_LAYER, "sigmoid([ones(m, 1), z2])"),
        ("sigmoid-twice", "1245", "sigmoid(a2 * Theta2')", "sigmoid(sigmoid(a2 * Theta2'))"),
        ("sigmoid-mirrored", "1245", "exp(-z)", "exp(z)"),
        ("cost-full-product", "12", LOSS, LOSS.replace(" .*", "' *")),
        ("cost-scale", "12", LOSS, LOSS.replace("/ m", "/ (m - 1)")),
        ("cost-sign", "12", LOSS, LOSS.removeprefix("-")),
        ("cost-true-class-only", "12", LOSS, "-sum(sum(Y .* log(h))) / m"),
        ("cost-squared-error", "12", LOSS, "sum(sum((h - Y) .^ 2)) / (2 * m)"),
        ("cost-log-offset", "12", LOSS, LOSS.replace("h)", "h + 1e-3)")),
        ("cost-not-scalar", "12", LOSS, LOSS.replace("sum(sum", "sum(")),
        ("example-skipped", "12", LOSS, LOSS.replace("h)))", "h), 2)(2:end))")),
        ("penalty-missing", "2", SQUARES, "0"),
        ("penalty-includes-bias", "2", SQUARES, SQUARES.replace("W", "Theta")),
        ("penalty-wrong-slice", "2", "W1(:)", "Theta1(2:end, :)(:)"),
        ("penalty-scale", "2", "lambda / (2 * m)", "lambda / 2 * m"),
        ("penalty-one-matrix", "2", SQUARES, SQUARES.replace("W2", "W1")),
        ("penalty-not-squared", "2", SQUARES, SQUARES.replace(" .^ 2", "")),
        ("sigmoid-gradient-of-activation", "345", SLOPE, "z .* (1 - z)"),
        ("sigmoid-gradient-malformed", "345", SLOPE, "s .* (1 + s)"),
        ("sigmoid-gradient-not-elementwise", "12345", SLOPE, "s * (1 - s)"),
        ("output-delta-extra-derivative", "45", "h - Y;", "(h - Y) .* h .* (1 - h);"),
        ("output-delta-sign", "45", "h - Y;", "Y - h;"),
        ("derivative-at-activation", "45", "Gradient(z2)", "Gradient(a2(:, 2:end))"),
        ("derivative-missing", "45", " .* sigmoidGradient(z2)", ""),
        ("hidden-bias-wrong-end", "45", "3 * Theta2(:, 2:end)", "3 * Theta2(:, 1:end - 1)"),
        ("delta-through-gradient", "45", "delta3 * Theta2", "delta3 * (delta3' * a2 / m)"),
        ("gradient-scale", "45", "delta2' * a1", "m * delta2' * a1"),
        ("accumulator-overwritten", "45", "delta2' * a1", "delta2(m, :)' * a1(m, :)"),
        ("gradient-order", "45", "Theta1_grad(:);", "Theta1_grad'(:);"),
        ("bias-gradient-missing", "45", "delta3' * a2", "delta3' * [zeros(m, 1), a2(:, 2:end)]"),
        ("gradient-penalty-missing", "5", f" + {PENALTY}", ""),
        ("gradient-penalty-includes-bias", "5", PENALTY, "lambda * Theta1"),
        ("gradient-penalty-wrong-slice", "5", PENALTY, "lambda * [0 * W1(1, :); Theta1(2:end, :)]"),
        ("gradient-penalty-scale", "5", PENALTY, f"{PENALTY} / 2"),
        ("gradient-penalty-wrong-values", "5", PENALTY, f"{PENALTY} .^ 2"),
    ]
]
