"""A function that needs other code of the program to run before it, or forwards `*args`."""

import numpy as np
import pytest
from support import get_codes
from support.conventions import PARAMETERS, write_wrapped
from support.mistake_cases import get_failed_part_numbers
from support.own_calls import ARGUMENTS, FROM_ZERO, LOAD_DATA, get_basis, write_notebook
from support.python_loader import load_files

DEFINITIONS = """
import numpy as np
def forward(X, Theta1): return X @ Theta1
def cost(h, y): return float(np.sum(h - y))
X, y, Theta1 = np.load("X.npy"), np.load("y.npy"), np.load("Theta1.npy")
"""
VALUES = {"X": np.ones((2, 3)), "Theta1": np.ones((3, 1)), "y": np.ones((2, 1))}
COMPOSED_CALLS = {
    "top level": "h = forward(X, Theta1)\nprint(cost(h, y))",
    "in the argument": "cost(y=y, h=forward(X, Theta1))",
    "inline": "z = X @ Theta1 + 1\nz -= 1\noutput = z\ncost(output, y)",
    "global weights": "def predict(X): return X @ Theta1\ncost(predict(X), y)",
    "main": "def main():\n    h = forward(X, Theta1)\n    cost(h, y)",
    "training loop": """
def train(X, y, Theta1):
    for epoch in range(9):
        h = forward(X, Theta1)
        Theta1 -= 0.1 * h
        if epoch % 3 == 0:
            print(cost(h, y))""",
    "subset": "cost(forward(X[:1], Theta1), y[:1])",
    "random subset": "rows = np.random.choice(2, 1)\ncost(forward(X[rows, :], Theta1), y[rows])",
    "batches": "for i in range(2):\n    cost(forward(X[i : i + 1], Theta1), y[i : i + 1])",
    "sliced weights": "cost(X[:, 1:] @ Theta1[1:] + Theta1[:1], y)",
    "no call": "",
}
PLAIN_CALLS = {
    "no product": "cost(X + Theta1, y)",
    "helper": "def total(X, y, Theta1): return cost(forward(X, Theta1), y) / 2",
    "one example": "for i in range(2):\n    cost(forward(X[i], Theta1), y[i])",
    "loop variable": "for X in batches:\n    cost(forward(X, Theta1), y)",
    "update": "def step(X, w):\n    w -= X @ w\n    return w\ncost(step(X, Theta1), y)",
    "its own result": "def fit(X, w): return X @ w * cost(w, 0)\ncost(fit(X, Theta1), y)",
    "loaded value": "other = np.load('h.npy')\ncost(forward(X, Theta1) + other, y)",
}


def get_signature(program, name):
    return next(signature for signature in program.functions if signature.name == name)


@pytest.mark.parametrize("form", COMPOSED_CALLS)
def test_activations_come_from_the_learners_forward_pass(form):
    program = load_files(DEFINITIONS + COMPOSED_CALLS[form])
    signature = get_signature(program, "cost")
    arguments = [VALUES[name] for name in signature.parameters]
    global_values = {name: VALUES[name] for name in signature.data_globals}
    assert signature.computed_parameters == ["h"]
    assert program.call(signature.key, arguments, global_values) == 4


@pytest.mark.parametrize("form", PLAIN_CALLS)
def test_other_arguments_leave_the_signature_as_it_is(form):
    program = load_files(DEFINITIONS + PLAIN_CALLS[form])
    assert get_signature(program, "cost").parameters == ["h", "y"]


@pytest.mark.parametrize(
    ("bias", "failed_parts", "findings"), [(1, "345", []), (0, "12345", [("bias-zero", 2, 2)])]
)
def test_cost_of_activations_is_graded_with_its_forward_pass(
    bias, failed_parts, findings, grade, tmp_path
):
    definitions = f"""import numpy as np
def sigmoid(z):
    return 1 / (1 + np.exp(-z))
def compute_cost(h, Y, Theta1, Theta2, lam):
    penalty = lam / 2 * (np.sum(Theta1[:, 1:] ** 2) + np.sum(Theta2[:, 1:] ** 2))
    return (penalty - np.sum(Y * np.log(h) + (1 - Y) * np.log(1 - h))) / len(Y)
{LOAD_DATA}
Theta1, Theta2, Y = weights["Theta1"], weights["Theta2"], np.eye(10)[y.ravel() - 1]"""
    forward = f"""a2 = sigmoid(np.insert(X, 0, 1, axis=1) @ Theta1.T)
a2 = np.insert(a2, 0, {bias}, axis=1)
h = sigmoid(a2 @ Theta2.T)"""
    call = "compute_cost(h, Y, Theta1, Theta2, 1)"
    report = grade(write_notebook(tmp_path, definitions, forward, call))
    assert (get_failed_part_numbers(report), get_basis(report)) == (failed_parts, "call")
    cost_findings = [item for item in report["findings"] if "feedforward" in item["parts"]]
    assert [(item["code"], item["cell"], item["line"]) for item in cost_findings] == findings


ACTIVATION_FUNCTIONS = f"""import numpy as np
def forward(Theta1, Theta2, X):
    a2 = 1 / (1 + np.exp(-np.insert(X, 0, 1, axis=1) @ Theta1.T))
    return a2, 1 / (1 + np.exp(-np.insert(a2, 0, 1, axis=1) @ Theta2.T))
def cost(h, Y, Theta1, Theta2, lam, m):
    penalty = lam / 2 * (np.sum(Theta1[:, 1:] ** 2) + np.sum(Theta2[:, 1:] ** 2))
    return (penalty - np.sum(Y * np.log(h) + (1 - Y) * np.log(1 - h))) / m
{LOAD_DATA}
Theta1, Theta2, Y = weights["Theta1"], weights["Theta2"], np.eye(10)[y.ravel() - 1]
"""
SUBSET_CALL = "_, h = forward(Theta1, Theta2, X[::2])\ncost(h, Y[{}], Theta1, Theta2, 1, 2500)"


@pytest.mark.parametrize(
    ("script", "score", "basis"),
    [
        ("", 45, "search"),
        (SUBSET_CALL.format("::2"), 45, "call"),
        (SUBSET_CALL.format(":2500"), 0, "call"),
    ],
    ids=["no call", "subset", "labels of other examples"],
)
def test_cost_of_activations_needs_no_call_on_all_examples(script, score, basis, grade, tmp_path):
    report = grade(write_notebook(tmp_path, ACTIVATION_FUNCTIONS, script))
    assert (report["score"], get_basis(report)) == (score, basis)


@pytest.mark.parametrize(
    ("script", "parameters"),
    [
        ("scaled = X / 255\ncost(forward(scaled, Theta1), y)", ["Theta1", "scaled", "y"]),
        ("a = forward(X, Theta1)\ncost(forward(a, Theta1), y)", ["Theta1", "X", "y"]),
        ("a, b = X / 255, Theta1.T\ncost(forward(a, b), y)", ["Theta1", "X", "y"]),
    ],
)
def test_data_preparation_is_no_part_of_the_forward_pass(script, parameters):
    assert get_signature(load_files(DEFINITIONS + script), "cost").parameters == parameters


SIZES = "input_layer_size, hidden_layer_size, num_labels"
COMPUTED_ARGUMENTS = {
    "weights": (f"vec, {SIZES}, X, y", "params + np.exp(X @ params[:400])[0], 400, 25, 10, X, y"),
    "labels": (f"p, {SIZES}, X, truth", "params, 400, 25, 10, X, np.int64(X @ params[:400] > 0)"),
}


@pytest.mark.parametrize("form", COMPUTED_ARGUMENTS)
def test_function_with_its_own_forward_pass_is_graded_as_declared(form, grade, tmp_path):
    parameters, arguments = COMPUTED_ARGUMENTS[form]
    program = f"""
def compute_cost({parameters}, lambda_):
    return solve_course({parameters}, lambda_)
{LOAD_DATA}{FROM_ZERO}
compute_cost(params, {ARGUMENTS})
compute_cost({arguments}, 1)"""
    report = grade(write_wrapped(tmp_path, program))
    assert report["score"] == 100
    assert report["conventions"][0].startswith(f"compute_cost({parameters}, lambda_)")


@pytest.mark.parametrize(
    ("name", "call"), [("objective", f"objective(params, {ARGUMENTS})"), ("nnCostFunction", "")]
)
def test_loss_on_a_subset_does_not_replace_the_cost_function(name, call, grade, tmp_path):
    program = f"""
def {name}({PARAMETERS}):
    return solve_course({PARAMETERS})

def cost(h, Y, lam):
    return -np.sum(Y * np.log(h) + (1 - Y) * np.log(1 - h)) / len(Y)
{LOAD_DATA}{FROM_ZERO}{call}
Theta1, Theta2, Y = weights["Theta1"], weights["Theta2"], np.eye(10)[y]
a2 = sigmoid(np.insert(X[:100], 0, 1, axis=1) @ Theta1.T)
cost(sigmoid(np.insert(a2, 0, 1, axis=1) @ Theta2.T), Y[:100], 0)"""
    assert grade(write_wrapped(tmp_path, program))["score"] == 100


def test_objective_gets_a_copy_of_the_point_for_the_gradient():
    program = load_files("""
from scipy.optimize import fmin_cg
history = []
def cost(p):
    p[0] = 0
    history.append(1)
def gradient(p): return p + len(history)
fmin_cg(cost, [1.0], gradient)""")
    assert program.call("gradient", [np.ones(1)], {}) == 2


def test_wrappers_that_forward_to_each_other_have_no_parameters():
    program = load_files("def f(*args): return g(*args)\ndef g(*args): return f(*args)")
    assert get_signature(program, "f").parameters == []


@pytest.mark.parametrize("call", ["nnCostFunction(p, *args)", "forward_all(p, *args)", "pass"])
def test_gradient_may_be_passed_through_a_global(call, grade, tmp_path):
    program = f"""
def nnCostFunction({PARAMETERS}):
    global gradient
    J, gradient = solve_course({PARAMETERS})
    return J

forward_all = lambda *values: nnCostFunction(*values)

def get_gradient(p, *args):
    {call}
    return gradient
{LOAD_DATA}{FROM_ZERO}
scipy.optimize.fmin_cg(nnCostFunction, params, get_gradient, ({ARGUMENTS}))"""
    report = grade(write_wrapped(tmp_path, program))
    assert (report["score"], get_codes(report)) == (100, [])
