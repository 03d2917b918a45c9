"""Each rule that leads from a wrong result, or an exception, to the line at fault."""

import pytest
from support.core import (
    BY_COLUMNS,
    EX4,
    LOOPS,
    VECTORIZED,
    edit_source,
    grade_source,
    ignores_matrix_warning,
)

pytestmark = ignores_matrix_warning

# Names every step, and computes some in helpers.
STEPWISE = """
def sigmoid(z):
    return 1 / (1 + np.exp(-z))

def sigmoidGradient(z):
    return sigmoid(z) * (1 - sigmoid(z))

def add_bias(A):
    padded = np.column_stack([np.ones(len(A)), A])
    return padded

def compute_penalty(Theta1, Theta2, lambda_, m):
    squares = np.sum(Theta1[:, 1:] ** 2)
    squares = squares + np.sum(Theta2[:, 1:] ** 2)
    penalty = lambda_ / (2 * m) * squares
    return penalty

def send_back(error, Theta, z):
    weighted = error @ Theta[:, 1:]
    result = weighted * sigmoidGradient(z)
    return result

def nnCostFunction(nn_params, input_layer_size, hidden_layer_size, num_labels, X, y, lambda_):
    cut = hidden_layer_size * (input_layer_size + 1)
    Theta1 = nn_params[:cut].reshape(hidden_layer_size, -1)
    Theta2 = nn_params[cut:].reshape(num_labels, -1)
    m = len(X)
    Y = np.eye(num_labels)[y]
    a1 = add_bias(X)
    z2 = a1 @ Theta1.T
    a2 = sigmoid(z2)
    a2 = add_bias(a2)
    z3 = a2 @ Theta2.T
    h = sigmoid(z3)
    positive = -Y * np.log(h)
    negative = -(1 - Y) * np.log(1 - h)
    losses = positive + negative
    total = np.sum(losses)
    J = total / m
    reg = compute_penalty(Theta1, Theta2, lambda_, m)
    J = J + reg
    delta3 = h - Y
    delta2 = send_back(delta3, Theta2, z2)
    Delta1 = delta2.T @ a1
    Delta2 = delta3.T @ a2
    grad1 = Delta1 / m
    grad2 = Delta2 / m
    reg1 = lambda_ / m * Theta1
    reg2 = lambda_ / m * Theta2
    reg1[:, 0] = 0
    reg2[:, 0] = 0
    grad1 = grad1 + reg1
    grad2 = grad2 + reg2
    grad = np.concatenate([grad1.ravel(), grad2.ravel()])
    return J, grad
"""

# Sums entry by entry, and uses few of the usual names.
NESTED_LOOPS = """
def sigmoid(z):
    return 1 / (1 + np.exp(-z))

def sigmoidGradient(z):
    return sigmoid(z) * (1 - sigmoid(z))

def nnCostFunction(nn_params, input_layer_size, hidden_layer_size, num_labels, X, y, lambda_):
    cut = hidden_layer_size * (input_layer_size + 1)
    Theta1 = nn_params[:cut].reshape(hidden_layer_size, -1)
    Theta2 = nn_params[cut:].reshape(num_labels, -1)
    m = len(X)
    Y = np.eye(num_labels)[y]
    inputs = np.column_stack([np.ones(m), X])
    net = inputs @ Theta1.T
    hidden = sigmoid(net)
    padded = np.column_stack([np.ones(m), hidden])
    scores = padded @ Theta2.T
    p = sigmoid(scores)
    total = 0
    for i in range(m):
        loss = 0
        for k in range(num_labels):
            term = -Y[i, k] * np.log(p[i, k]) - (1 - Y[i, k]) * np.log(1 - p[i, k])
            loss = loss + term
        total = total + loss
    J = total / m
    squares = np.sum(Theta1[:, 1:] ** 2) + np.sum(Theta2[:, 1:] ** 2)
    J = J + lambda_ / (2 * m) * squares
    sum1 = np.zeros(Theta1.shape)
    sum2 = np.zeros(Theta2.shape)
    for t in range(m):
        d3 = p[t] - Y[t]
        d2 = Theta2.T @ d3
        d2 = d2[1:]
        d2 = d2 * sigmoidGradient(net[t])
        share1 = np.outer(d2, inputs[t])
        share2 = np.outer(d3, padded[t])
        sum1 = sum1 + share1
        sum2 = sum2 + share2
    grad1 = sum1 / m
    grad2 = sum2 / m
    grad1[:, 1:] = grad1[:, 1:] + lambda_ / m * Theta1[:, 1:]
    grad2[:, 1:] = grad2[:, 1:] + lambda_ / m * Theta2[:, 1:]
    return J, np.concatenate([grad1.ravel(), grad2.ravel()])
"""

CONFIRMATION = "With that line corrected, the result is right."
COST = "np.sum(-Y * np.log(a3) - (1 - Y) * np.log(1 - a3)) / m"
PENALTY = "lambda_ / (2 * m) * squares"
HIDDEN_DELTA = "(d3 @ Theta2)[:, 1:] * sigmoidGradient(z2)"
NAMED_LOGARITHM = (
    f"cost = {COST}",
    f"log_h = np.log(a3)\n    cost = {COST.replace('np.log(a3)', 'log_h')}",
)
TARGETS_IN_A_LOOP = (
    "Y = np.eye(num_labels)[y]",
    "Y = np.zeros((m, num_labels))\n    for i in range(m):\n        Y[i, y[i]] = 1",
)
NAMED_GRADIENT_PENALTY = (
    "grad1[:, 1:] += lambda_ / m * Theta1[:, 1:]",
    "reg = lambda_ / m * Theta1[:, 1:]\n    grad1[:, 1:] += reg",
)


def parametrize_edits(cases):
    """Each case is a source, the (old, new) edit that is at fault, and any harmless edits."""
    parameters = [(source, fault, rest) for source, fault, *rest in cases.values()]
    return pytest.mark.parametrize(("source", "fault", "edits"), parameters, ids=list(cases))


def assert_fault_is_located(source, fault, edits):
    """Assert that the findings on written code point only at the line that `fault` changes."""
    correct_source = edit_source(source, *edits)
    line = correct_source[: correct_source.index(fault[0])].count("\n") + 1
    findings = grade_source(edit_source(correct_source, fault)).findings
    assert {item.line for item in findings if item.line and item.code != "not-written"} == {line}


@parametrize_edits(
    {
        "activation": (VECTORIZED, ("sigmoid(z2)]", "np.tanh(z2)]")),
        "inside a helper": (VECTORIZED, ("g = sigmoid(z)", "g = np.tanh(z)")),
        "last line of a helper": (VECTORIZED, ("g * (1 - g)", "g * (1 + g)")),
        "helper in a loop": (LOOPS, ("np.exp(-z)", "np.exp(z)")),
        "integer targets": (VECTORIZED, ("np.eye(num_labels)[y]", "np.outer(y, [1] * num_labels)")),
        "cost is an array": (VECTORIZED, ("np.log(1 - a3)) / m", "np.log(1 - a3), axis=0) / m")),
        "order of the result": (VECTORIZED, ("grad1.ravel(), grad2.", "grad1.T.ravel(), grad2.T.")),
        "sign of the penalty": (VECTORIZED, ("J = cost + ", "J = cost - ")),
        "bias unit dropped": (VECTORIZED, (HIDDEN_DELTA, "(d3 @ Theta2 * a2 * (1 - a2))[:, :-1]")),
        "penalty overwrites": (VECTORIZED, ("grad1[:, 1:] +=", "grad1[:, 1:] =")),
        "unscaled penalty": (VECTORIZED, ("+= lambda_ / m * Theta1", "+= Theta1")),
        "z for its slope": (STEPWISE, ("weighted * sigmoidGradient(z)", "weighted * z")),
        "z for its slope in a loop": (NESTED_LOOPS, ("sigmoidGradient(net[t])", "net[t]")),
        "after an unusual but harmless value": (
            VECTORIZED,
            ("a3 - Y", "(a3 - Y) * (1 - tanh)"),
            ("a3 = sigmoid(z3)", "tanh = np.tanh(z3 / 2)\n    a3 = (1 + tanh) / 2"),
        ),
        "after a computed activation named z": (
            VECTORIZED,
            ("a3 - Y", "z3 + Y"),
            ("a3 = sigmoid(z3)", "z3 = 1 / (1 + np.exp(-z3))\n    a3 = z3"),
        ),
        "after a correct logarithm": (VECTORIZED, ("-Y * log_h", "-log_h"), NAMED_LOGARITHM),
        "in a cost without deltas or z": (
            VECTORIZED,
            ("-Y * log_h", "-log_h"),
            NAMED_LOGARITHM,
            ("z3 = a2 @ Theta2.T\n    a3 = sigmoid(z3)", "a3 = 1 / (1 + np.exp(-a2 @ Theta2.T))"),
            ("    d3 =", "    return J\n    d3 ="),
        ),
        "in a gradient without a named delta": (
            VECTORIZED,
            ("(a3 - Y).T", "(log_h - Y).T"),
            NAMED_LOGARITHM,
            ("    d3 = a3 - Y\n", ""),
            ("d3", "(a3 - Y)"),
        ),
        "after outputs named y_hat": (
            VECTORIZED,
            ("np.sum(-np.eye(num_labels)[y] *", "np.sum(-0.5 *"),
            ("    Y = np.eye(num_labels)[y]\n", ""),
            ("Y", "np.eye(num_labels)[y]"),
            ("a3", "y_hat"),
        ),
        "known mistake beside an unusual value": (
            VECTORIZED,
            ("Theta1[:, 1:] ** 2", "Theta1 ** 2"),
            ("    cost = np", "    bits = np"),
            ("np.log(1 - a3)) / m", "np.log(1 - a3)) / m / np.log(2)"),
            ("J = cost", "J = bits * np.log(2)"),
        ),
    }
)
def test_first_unmatched_value(source, fault, edits):
    assert_fault_is_located(source, fault, edits)


@parametrize_edits(
    {
        "cost not averaged": (VECTORIZED, (COST, COST.removesuffix(" / m"))),
        "cost not averaged after a loop": (LOOPS, ("J = J / m", "J = J")),
        "gradient not averaged": (VECTORIZED, ("d2.T @ a1 / m", "d2.T @ a1")),
        "gradient copied, not averaged": (STEPWISE, ("Delta1 / m", "Delta1")),
        "penalty not added": (VECTORIZED, (f"cost + {PENALTY}", "cost")),
        "penalty not added to the gradient": (STEPWISE, ("grad1 + reg1", "grad1")),
        "penalty not scaled in a helper": (STEPWISE, (f"penalty = {PENALTY}", "penalty = squares")),
        "division absent from a loop": (
            LOOPS,
            (
                "J += (-target @ np.log(h) - (1 - target) @ np.log(1 - h)) / m",
                "J += -target @ np.log(h) - (1 - target) @ np.log(1 - h)",
            ),
            ("J += -target", "J += (-target"),
            ("np.log(1 - h)", "np.log(1 - h)) / m"),
            ("    J = J / m\n", ""),
        ),
        "second of two returned gradients": (
            STEPWISE,
            ("Delta2 / m", "Delta2"),
            ("return J, grad", "return J, grad1, grad2"),
        ),
        "unscaled sum of terms is added": (
            VECTORIZED,
            ("lambda_ / (2 * m) * (first + second)", "first + second"),
            (
                "squares = np.sum(Theta1[:, 1:] ** 2) + ",
                "first = np.sum(Theta1[:, 1:] ** 2)\n    second = ",
            ),
            (
                f"J = cost + {PENALTY}",
                "reg = lambda_ / (2 * m) * (first + second)\n    J = cost + reg",
            ),
        ),
        "unscaled term is added to a slice": (
            VECTORIZED,
            ("reg = lambda_ / m", "reg = lambda_"),
            NAMED_GRADIENT_PENALTY,
        ),
        "unscaled term is added to a quotient": (
            STEPWISE,
            (f"penalty = {PENALTY}", "penalty = lambda_ * squares"),
            ("    J = total / m\n", ""),
            ("J + reg", "total / m + reg"),
        ),
        "unscaled term is scaled wrongly": (
            VECTORIZED,
            ("+= reg / m", "+= reg / (m + 1)"),
            NAMED_GRADIENT_PENALTY,
            ("reg = lambda_ / m", "reg = lambda_"),
            ("+= reg", "+= reg / m"),
        ),
        "sums by example are reduced wrongly": (
            VECTORIZED,
            ("np.mean(losses)", "np.max(losses)"),
            TARGETS_IN_A_LOOP,
            ("cost = np.sum", "losses = np.sum"),
            ("np.log(1 - a3)) / m", "np.log(1 - a3), axis=1)\n    cost = np.mean(losses)"),
        ),
        "sum overwritten": (LOOPS, ("Delta1 += ", "Delta1 = ")),
        "sum overwritten by a copy": (NESTED_LOOPS, ("total + loss", "loss")),
    }
)
def test_incomplete_value(source, fault, edits):
    assert_fault_is_located(source, fault, edits)


@parametrize_edits(
    {
        "sigmoid omitted": (VECTORIZED, ("sigmoid(z2)]", "z2]")),
        "sigmoid omitted, usual name": (VECTORIZED, ("a3 = sigmoid(z3)", "a3 = z3")),
        "sigmoid omitted, unusual name": (NESTED_LOOPS, ("np.ones(m), hidden", "np.ones(m), net")),
        "activation named z": (
            VECTORIZED,
            ("z2 = a1 @ Theta1.T\n    d3", "z2 = a2[:, 1:]\n    d3"),
            ("    d3 =", "    z2 = a1 @ Theta1.T\n    d3 ="),
        ),
        "targets omitted": (VECTORIZED, ("a3 - Y", "a3")),
        "outputs omitted": (VECTORIZED, ("a3 - Y", "Y")),
        "slope omitted": (VECTORIZED, (HIDDEN_DELTA, "(d3 @ Theta2)[:, 1:]")),
        "slope omitted in a loop": (LOOPS, ("[1:] * sigmoidGradient(z2)", "[1:]")),
        "slope omitted in a helper": (STEPWISE, ("weighted * sigmoidGradient(z)", "weighted")),
        "part of the penalty": (VECTORIZED, (" + np.sum(Theta2[:, 1:] ** 2)", "")),
    }
)
def test_correct_value_in_the_wrong_role(source, fault, edits):
    assert_fault_is_located(source, fault, edits)


@parametrize_edits(
    {
        "last example": (LOOPS, ("range(m)", "range(m - 1)")),
        "first example": (LOOPS, ("range(m)", "range(1, m)")),
        "second loop": (NESTED_LOOPS, ("for t in range(m)", "for t in range(1, m)")),
        "break": (LOOPS, ("pass", "break"), ("(delta3, a2)\n", "(delta3, a2)\n        pass\n")),
        "conditional break": (
            LOOPS,
            ("pass", "if t == 3: break"),
            ("(delta3, a2)\n", "(delta3, a2)\n        pass\n"),
        ),
    }
)
def test_loop_that_skips_an_example(source, fault, edits):
    assert_fault_is_located(source, fault, edits)


@parametrize_edits(
    {
        "raising line itself": (VECTORIZED, ("a2 @ Theta2.T", "a2 @ Theta2")),
        "raising line in a loop": (LOOPS, ("np.outer(delta2, a1)", "np.outer(a1, delta2)")),
        "raising line after another value": (NESTED_LOOPS, ("padded @ ", "hidden @ ")),
        "earlier wrong value": (VECTORIZED, ("a3 = sigmoid(z3)", "a3 = sigmoid(a2)")),
        "raising line after a slice": (NESTED_LOOPS, ("Gradient(net[t])", "Gradient(padded[t])")),
        "copy of a helper's result": (STEPWISE, ("z2 = a1 @ Theta1.T", "z2 = a1")),
        "copy named z": (VECTORIZED, ("z2 = a1 @ Theta1.T", "z2 = Theta1.T")),
        "copy named z in a loop": (LOOPS, ("z2 = Theta1 @ a1", "z2 = a1")),
        "raising line after a clip without effect": (
            VECTORIZED,
            ("a2 @ Theta2.T", "a2 @ Theta2"),
            ("    z3 =", "    a2 = np.clip(a2, 0, 1)\n    z3 ="),
        ),
        "raising line after a converted size": (
            VECTORIZED,
            ("np.ones(m), X", "np.ones(m), X.T"),
            ("    Y =", "    m = int(m)\n    Y ="),
        ),
        "hidden bias column omitted": (
            VECTORIZED,
            ("np.column_stack([np.ones(m), sigmoid(z2)])", "sigmoid(z2)"),
        ),
        "bias unit omitted in a loop": (LOOPS, ("np.append(1, sigmoid(z2))", "sigmoid(z2)")),
        "assignment without effect": (STEPWISE, ("a2 = add_bias(a2)", "a2 = a2")),
        "slice without effect": (NESTED_LOOPS, ("d2 = d2[1:]", "d2 = d2[0:]")),
    }
)
def test_cause_of_an_exception(source, fault, edits):
    assert_fault_is_located(source, fault, edits)


def test_loop_that_does_not_enclose_the_short_sum_is_not_reported():
    source = edit_source(
        NESTED_LOOPS,
        TARGETS_IN_A_LOOP,
        (
            "    for i in range(m):\n        loss = 0",
            "    i = 0\n    while (i := i + 1) < m:\n        loss = 0",
        ),
        ("for k in range(num_labels):\n            term = ", "k = slice(None)\n        term = "),
        ("    loss = loss + term", "loss = term.sum()"),
    )
    [finding] = grade_source(source).findings
    assert (finding.code, finding.source) == ("example-skipped", "i = 0")


@pytest.mark.parametrize(
    ("second_fault", "expected"),
    [
        (("a3 - Y", "a3 - Y.ravel()[1:]"), "`a2` on line 24. The values that follow"),
        (("a3 - Y", "a3 - X"), "line 32. A change to it removes this error"),
    ],
)
def test_line_that_no_repair_confirms_is_a_lead(second_fault, expected):
    source = edit_source(VECTORIZED, ("sigmoid(z2)]", "z2]"), second_fault)
    trace = grade_source(source).findings[0].trace
    assert trace.startswith(f"A lead, not confirmed: look at {expected}")


def test_each_of_two_mistakes_has_its_own_line():
    source = edit_source(VECTORIZED, ("a3 - Y", "Y - a3"), (" * sigmoidGradient(z2)", ""))
    assert {finding.code: finding.source[:2] for finding in grade_source(source).findings} == {
        "output-delta-sign": "d3",
        "derivative-missing": "d2",
    }


def test_factor_that_two_lines_lack_is_blamed_on_the_first():
    source = edit_source(VECTORIZED, ("@ a1 / m", "@ a1"), ("@ a2 / m", "@ a2"))
    [finding] = grade_source(source).findings
    assert (finding.code, finding.source) == ("gradient-scale", "grad1 = d2.T @ a1")


def test_order_of_unrolling_is_blamed_on_its_line_beside_another_mistake():
    unscaled = [("@ a1 / m", "@ a1"), ("@ a2 / m", "@ a2"), ("+= lambda_ / m", "+= lambda_")]
    findings = grade_source(edit_source(VECTORIZED, *BY_COLUMNS[:2], *unscaled)).findings
    assert "ravel" in {item.code: item.source for item in findings}["gradient-order"]


def test_transposed_gradients_are_blamed_and_not_their_unrolling_or_the_unwritten_penalty():
    transposed = [("d2.T @ a1", "a1.T @ d2"), ("d3.T @ a2", "a2.T @ d3")]
    unwritten = [(f"grad{n}[:, 1:] += lambda_ / m * Theta{n}[:, 1:]", "") for n in (1, 2)]
    findings = grade_source(edit_source(VECTORIZED, *transposed, *unwritten)).findings
    assert [finding.source for finding in findings] == ["grad1 = a1.T @ d2 / m", ""]


def test_writes_through_two_views_give_a_lead():
    writes = "R1, R2 = Theta1, Theta2\n    R1[:, 0] = 0\n    R2[:, 0] = 0\n    m = "
    finding = grade_source(edit_source(VECTORIZED, ("m = X.", f"{writes}X."))).findings[0]
    assert finding.source == "R1[:, 0] = 0"


def test_code_for_5000_examples_is_traced_on_fewer():
    source = edit_source(
        VECTORIZED, ("X.shape[0]", "5000"), ("[y]", "[y.reshape(m)]"), ("a3 - Y", "Y - a3")
    )
    finding = grade_source(source, EX4).findings[0]
    assert (finding.code, finding.source) == ("output-delta-sign", "d3 = Y - a3")


DESCRIPTIONS = [
    (VECTORIZED, "g * (1 - g)", "z * (1 - z)", "Line 12 computes"),
    (VECTORIZED, "g * (1 - g)", "g * (1 + g)", "`g` is right; line 12 computes"),
    (VECTORIZED, "g = sigmoid(z)", "g = np.tanh(z)", "`g` on line 11 is"),
    (VECTORIZED, "sigmoid(z3)", "sigmoid(a2)", "`z2` and `a2` are right; `a3` on line 26 is"),
    (VECTORIZED, f"cost + {PENALTY}", "cost", "`a3` and `cost` are right; `J` on line 30 is"),
    (
        VECTORIZED,
        HIDDEN_DELTA,
        "z2 * sigmoidGradient(z2)",
        "`a1` and `z2` are right; `d2` on line 33 is",
    ),
    (STEPWISE, "add_bias(a2)", "a2", "`a1` and `z2` are right; `a2` on line 32 is"),
    (NESTED_LOOPS, "total / m", "total", "`loss` and `total` are right; `J` on line 27 is"),
]


@pytest.mark.parametrize(
    ("source", "old", "new", "expected"), DESCRIPTIONS, ids=[case[2] for case in DESCRIPTIONS]
)
def test_description_names_the_nearest_correct_values(source, old, new, expected):
    finding = grade_source(edit_source(source, (old, new))).findings[0]
    assert finding.trace == f"{expected} the first wrong value. {CONFIRMATION}"


def test_description_of_a_short_loop():
    [finding] = grade_source(edit_source(LOOPS, ("range(m)", "range(m - 1)"))).findings
    assert finding.trace == "With a change to line 24 alone, the result is right."
