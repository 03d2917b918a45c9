"""End to end: correct code passes under every convention, and wrong code under none."""

import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import SUBMISSIONS, get_codes, get_statuses, write_variant
from support.conventions import (
    COMMON_WRAPPERS,
    HARDCODE_EXAMPLE_COUNT,
    PARAMETERS,
    SIZES,
    write_wrapped,
)
from support.mistake_cases import ONE_CASE_PER_CODE, get_failed_part_numbers, sample_cases

# A wrapper reorders a gradient again, so a mistake in the order fails but cannot be identified.
ORDER_CODES = ("gradient-order", "reshape-mismatch")
ORDER_CASES = [case for case in ONE_CASE_PER_CODE if case.code in ORDER_CODES]
VALUE_CASES = [case for case in ONE_CASE_PER_CODE if case.code not in ORDER_CODES]
RARE_WRAPPERS = {
    "the matrices in a list": """
def cost(thetas, X, y, lamda):
    first, second = thetas
    sizes = first.shape[1] - 1, len(first), len(second)
    J, g = solve_course(unroll(thetas), *sizes, X, y, lamda)
    return J, list(split_matrices(g, *sizes))""",
    "np.matrix arguments": f"""
def nnCostFunction({PARAMETERS}):
    return solve_course(nn_params, {SIZES}, X.A, np.ravel(y), lambda_)""",
    "examples in columns": f"""
def nnCostFunction({PARAMETERS}):
    return solve_course(nn_params, {SIZES}, X.T, y.argmax(axis=0), lambda_)""",
    "with_gradient=True": f"""
def nnCostFunction({PARAMETERS}, with_gradient=False):
    J, g = solve_course({PARAMETERS})
    return (J, g) if with_gradient else J""",
    "returnGrad=False": f"""
def nnCostFunction({PARAMETERS}, returnGrad):
    J, g = solve_course({PARAMETERS})
    return g if returnGrad else J""",
    "mode='slope'": f"""
def nnCostFunction({PARAMETERS}, mode="value"):
    J, g = solve_course({PARAMETERS})
    if mode == "value":
        return J
    elif mode == "slope":
        return g""",
    "the matrices in a dict": """
def unpack(named):
    return named["W1"], named['W2']

def cost(params, X, y, lam):
    first, second = unpack(params)
    sizes = first.shape[1] - 1, len(first), len(second)
    J, g = solve_course(unroll([first, second]), *sizes, X, y, lam)
    return J, {"dW2": split_matrices(g, *sizes)[1], "dW1": split_matrices(g, *sizes)[0]}""",
    "pandas arguments": f"""
def nnCostFunction({PARAMETERS}):
    return solve_course(nn_params, {SIZES}, X.values, y.to_numpy() - 1, lambda_)""",
    "the grader's own values for X, y": f"""
X, y = np.load("digits.npy"), np.load("labels.npy")

def nnCostFunction(nn_params, {SIZES}, lambda_):
    return solve_course({PARAMETERS})""",
    "the input size counts the bias": f"""
def nnCostFunction({PARAMETERS}):
    input_layer_size, X = input_layer_size - 1, X[:, 1:]
    return solve_course({PARAMETERS})""",
    "cost(w, a, b, c, X, y, z)": """
def cost(w, a, b, c, X, y, z):
    return solve_course(w, c, a, b, X, y, z)""",
    "cost(theta)": """
import scipy.io
data = scipy.io.loadmat("ex4data1.mat")
X, y, lam = data["X"], data["y"], 1
n_inputs, n_hidden, n_classes = X.shape[1], 25, 10

def cost(theta):
    return solve_course(theta, n_inputs, n_hidden, n_classes, X, y.ravel() - 1, lam)""",
    "nnCostFunction(nn_params": f"""
def nnCostFunction({PARAMETERS}):
    J, g = solve_course(nn_params, {SIZES}, X, y, 0)
    J_reg, g_reg = solve_course({PARAMETERS})
    return (J, *split_matrices(g, {SIZES}), J_reg, *split_matrices(g_reg, {SIZES}))""",
}


@pytest.mark.parametrize("path", sorted(SUBMISSIONS.glob("*.*")), ids=lambda path: path.name)
def test_example_submission_gets_full_marks(path, grade, seeds):
    for seed in seeds:
        report = grade(path, seed=seed)
        assert (report["score"], get_codes(report)) == (100, []), seed
        assert report["gradient_check"]["verdict"] != "wrong", seed


@pytest.mark.parametrize("description", [*COMMON_WRAPPERS, *RARE_WRAPPERS])
def test_convention_is_detected_and_reported(description, grade, tmp_path):
    report = grade(write_wrapped(tmp_path, (COMMON_WRAPPERS | RARE_WRAPPERS)[description]))
    assert (report["score"], get_codes(report)) == (100, [])
    assert description in " ".join(report["conventions"])


@pytest.mark.parametrize("description", COMMON_WRAPPERS)
def test_mistake_is_identified_under_each_convention(description, grade, tmp_path):
    for case in sample_cases(VALUE_CASES, list(COMMON_WRAPPERS).index(description), 8):
        report = grade(write_wrapped(tmp_path, COMMON_WRAPPERS[description], (case.old, case.new)))
        assert get_failed_part_numbers(report) == case.failed_parts, case
        assert case.code in get_codes(report), case


@pytest.mark.parametrize("description", COMMON_WRAPPERS)
@pytest.mark.parametrize("case", ORDER_CASES, ids=lambda case: case.code)
def test_order_mistake_fails_under_each_convention(case, description, grade, tmp_path):
    report = grade(write_wrapped(tmp_path, COMMON_WRAPPERS[description], (case.old, case.new)))
    assert get_failed_part_numbers(report) == case.failed_parts


def test_out_of_memory_under_a_wrong_convention_is_ignored(grade, tmp_path):
    # Flat labels, which are tried first, broadcast into 5,000 × 5,000 × 10 numbers.
    targets = "np.eye(num_labels)[(y + np.zeros((m, 1), int))]"
    changes = ("np.eye(num_labels)[y]", f"{targets}.sum(axis=1)"), HARDCODE_EXAMPLE_COUNT
    assert grade(write_variant(tmp_path, *changes), memory=512)["score"] == 100


def test_regularised_results_are_diagnosed_if_both_versions_are_returned(grade, tmp_path):
    wrapper = RARE_WRAPPERS["nnCostFunction(nn_params"]
    report = grade(write_wrapped(tmp_path, wrapper, ("lambda_ / (2 * m)", "lambda_ / 2 * m")))
    assert (get_failed_part_numbers(report), get_codes(report)) == ("2", ["penalty-scale"])


def test_result_in_a_reused_buffer_is_copied(grade, tmp_path):
    wrapper = f"""
buffer = np.zeros(20000)

def nnCostFunction({PARAMETERS}):
    J, g = solve_course({PARAMETERS})
    buffer[: len(g)] = g
    return J, np.broadcast_to(buffer[: len(g)], g.shape)"""
    assert grade(write_wrapped(tmp_path, wrapper), strict=True)["score"] == 100


@pytest.mark.parametrize(
    "result",
    [
        "Result(J, g)",
        "SimpleNamespace(gradient=g, cost=J)",
        "J, {2: second, 1: first}",
        "{'cost': J, 'delta2': X, 'Theta2_grad': second, 'delta1': y, 'Theta1_grad': first}",
    ],
)
def test_named_results_are_accepted_in_any_order(result, grade, tmp_path):
    wrapper = f"""
from dataclasses import dataclass
from types import SimpleNamespace

@dataclass(frozen=True, slots=True)
class Result:
    cost: float
    gradient: np.ndarray

def nnCostFunction({PARAMETERS}):
    J, g = solve_course({PARAMETERS})
    first, second = split_matrices(g, {SIZES})
    return {result}"""
    assert grade(write_wrapped(tmp_path, wrapper))["score"] == 100
    report = grade(write_wrapped(tmp_path, wrapper, ("d3 = a3 - Y", "d3 = Y - a3")))
    assert (get_failed_part_numbers(report), get_codes(report)) == ("45", ["output-delta-sign"])


def test_methods_of_a_class_are_graded(grade, tmp_path):
    wrapper = f"""
class Network:
    def __init__(self, {SIZES}):
        self.sizes = {SIZES}

    def sigmoid_prime(self, z):
        return helper(z)

    def cost(self, nn_params, X, y, lambda_):
        return solve_course(nn_params, *self.sizes, X, y, lambda_)"""
    assert grade(write_wrapped(tmp_path, wrapper, ("sigmoidGradient", "helper")))["score"] == 100


@pytest.mark.parametrize(
    ("print_statement", "score"), [("print 'done'", 100), ("print('done')", 5)]
)
def test_map_returns_a_list_only_in_python_2(print_statement, score, grade, tmp_path):
    path = write_variant(
        tmp_path, ("[y]", "[map(int, y)]"), ("import numpy", f"{print_statement}\nimport numpy")
    )
    assert grade(path)["score"] == score


def test_strict_accepts_only_the_convention_and_name_of_the_starter(grade, tmp_path):
    assert grade(SUBMISSIONS / "vectorised.py", strict=True)["score"] == 100
    assert grade(SUBMISSIONS / "loops.py", strict=True)["score"] == 5
    renamed = write_variant(tmp_path, ("nnCostFunction", "nn_cost_function"))
    assert get_statuses(grade(renamed, strict=True)) == [
        "missing",
        "missing",
        "pass",
        "missing",
        "missing",
    ]


def test_cost_and_gradient_must_use_the_same_order(grade, tmp_path):
    gradient = COMMON_WRAPPERS["weights column by column"].replace("nnCostFunction", "gradient")
    cost = f"\ndef cost({PARAMETERS}):\n    return solve_course({PARAMETERS})[0]"
    assert (
        get_failed_part_numbers(
            grade(write_wrapped(tmp_path, gradient.replace("return J, ", "return ") + cost))
        )
        == "45"
    )


def test_named_function_takes_precedence_over_a_correct_one(grade, tmp_path):
    wrapper = f"""
def other_cost({PARAMETERS}):
    return solve_course({PARAMETERS})

def nnCostFunction({PARAMETERS}):
    J, g = solve_course({PARAMETERS})
    return 2 * J, g"""
    path = write_wrapped(tmp_path, wrapper)
    assert get_failed_part_numbers(grade(path)) == "12"
    assert grade(path, function="other_cost")["score"] == 100


def test_network_gradient_is_not_selected_as_sigmoid_gradient(grade, tmp_path):
    gradient = f"\ndef gradient({PARAMETERS}):\n    return solve_course({PARAMETERS})"
    report = grade(write_wrapped(tmp_path, gradient, ("sigmoidGradient", "helper")))
    assert (get_statuses(report)[2], get_codes(report)) == ("missing", ["not-written"])


def test_numerical_gradient_is_not_selected(grade, tmp_path):
    wrapper = f"""
def cost({PARAMETERS}):
    return solve_course({PARAMETERS})[0]

def numerical_gradient({PARAMETERS}):
    return solve_course({PARAMETERS})[1]"""
    assert get_statuses(grade(write_wrapped(tmp_path, wrapper)))[3:] == ["missing", "missing"]


def test_uncallable_function_is_reported_with_the_expected_signature(grade, tmp_path):
    report = grade(write_wrapped(tmp_path, "\ndef nnCostFunction(network):\n    return 1, 2"))
    (finding,) = report["findings"]
    assert get_statuses(report) == ["error", "error", "pass", "error", "error"]
    assert finding["code"] == "cannot-call"
    assert "nnCostFunction(network)" in finding["message"]
    assert f"nnCostFunction({PARAMETERS})" in finding["hint"]


@settings(max_examples=12, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    order=st.permutations(PARAMETERS.split(", ")),
    base=st.integers(0, 1),
    seed=st.integers(0, 2**40),
)
def test_any_argument_order_passes_on_any_seed(order, base, seed, grade, tmp_path):
    call = f"solve_course(nn_params, {SIZES}, X, y - {base}, lambda_)"
    path = write_wrapped(tmp_path, f"\ndef nnCostFunction({', '.join(order)}):\n    return {call}")
    assert grade(path, seed=seed)["score"] == 100


COLUMN_WEIGHT_CHANGES = (
    ("nn_params[:cut]", "nn_params[:cut, 0]"),
    ("nn_params[cut:]", "nn_params[cut:, 0]"),
)
TARGET_EXPRESSIONS = (
    "np.eye(num_labels)[y - 1]",
    "np.eye(num_labels)[y[:, 0]]",
    "np.eye(num_labels)[y[0] - 1]",
    "y",
    "y.T",
)
EXAMPLE_EXPRESSIONS = ("X", "X.T", "X[:, 1:]", "X[1:].T")


@settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    labels=st.sampled_from(TARGET_EXPRESSIONS),
    examples=st.sampled_from(EXAMPLE_EXPRESSIONS),
    in_a_column=st.booleans(),
    bias_counted=st.booleans(),
    order=st.sampled_from("CF"),
)
def test_any_combination_of_options_passes_with_unrecognised_size_names(
    labels, examples, in_a_column, bias_counted, order, grade, tmp_path
):
    changes = []
    if in_a_column:
        changes += COLUMN_WEIGHT_CHANGES
    if bias_counted:
        changes.append(("input_layer_size + 1", "input_layer_size"))
    path = write_variant(
        tmp_path,
        *changes,
        ("np.eye(num_labels)[y]", labels),
        ("    m = X", f"    X = {examples}\n    m = X"),
        (".ravel()", f".ravel({order!r})"),
    )
    source = re.sub(r"(reshape\(.*)\)", rf"\1, order={order!r})", path.read_text(encoding="utf-8"))
    for name, short in zip(SIZES.split(", "), "abc", strict=True):
        source = source.replace(name, short)
    path.write_text(source, encoding="utf-8")
    assert grade(path)["score"] == 100


@pytest.mark.parametrize("statement", ["while True: pass", "import os; os._exit(3)"])
def test_timeout_or_exit_under_an_unused_convention_is_ignored(statement, grade, tmp_path):
    wrapper = f"""
def nnCostFunction({PARAMETERS}):
    if y.ndim == 2 and y.shape[1] > 1:
        {statement}
    return solve_course(nn_params, {SIZES}, X, y[:, 0] - 1, lambda_)"""
    assert grade(write_wrapped(tmp_path, wrapper), timeout=4)["score"] == 100


def test_regularised_version_is_found_beside_an_unregularised_one(grade, tmp_path):
    wrapper = f"""
def nnCostFunction({PARAMETERS}):
    return solve_course(nn_params, {SIZES}, X, y, 0)

def nnCostFunctionReg({PARAMETERS}):
    return solve_course({PARAMETERS})"""
    assert grade(write_wrapped(tmp_path, wrapper))["score"] == 100


@pytest.mark.parametrize(
    "wrapper",
    [
        "def ошибка(веса, вход, скрытый, классы, данные, метки, штраф):\n"
        "    return solve_course(веса, вход, скрытый, классы, данные, метки, штраф)",
        "def cost(p, shapes, X, y, lam):\n"
        "    return solve_course(p, shapes[0][1] - 1, shapes[0][0], shapes[1][0], X, y, lam)",
        "def cost(p, n, h, K, X, y, lam):\n    return solve_course(p, n - 1, h, K, X, y, lam)",
        "def cost(p, X, y, lam):\n"
        "    return solve_course(p, 400, 25, 10, X.reshape(len(y), 401)[:, 1:], y, lam)",
    ],
    ids=["another language", "shapes", "short names", "flattened X"],
)
def test_unusual_parameter_names_pass(wrapper, grade, tmp_path):
    assert grade(write_wrapped(tmp_path, wrapper))["score"] == 100


def test_cost_that_matches_by_chance_does_not_decide_the_convention(grade, tmp_path):
    """Read row by row, this solution's cost is within the tolerance on this seed's first probe."""
    change = "np.append(1, sigmoid(z2))", "np.append(sigmoid(z2), 1)"
    report = grade(write_variant(tmp_path, change, original=SUBMISSIONS / "loops.py"), seed=124)
    assert "column by column" in report["conventions"][0]
    assert get_codes(report) == ["bias-last"]
