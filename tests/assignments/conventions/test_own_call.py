"""The learner's own call settles the convention, so that no search explains a mistake away."""

import textwrap

import pytest
from support import CORRECT_SUBMISSION, SUBMISSIONS, get_codes, run_grader, write_variant
from support.conventions import PARAMETERS, SIZES, write_wrapped
from support.mistake_cases import LOOP_SUBMISSION, get_failed_part_numbers
from support.own_calls import (
    ARGUMENTS,
    CALL,
    COLUMN_ORDER_CHANGES,
    FROM_ZERO,
    LOAD_DATA,
    READS_GLOBAL_M,
    READS_GLOBAL_Y,
    TAKES_BIAS_COLUMN,
    TAKES_COURSE_LABELS,
    TAKES_EXAMPLES_IN_COLUMNS,
    TAKES_LABELS_FROM_ONE,
    TAKES_ONE_HOT,
    TARGETS,
    get_basis,
    write_notebook,
    write_program,
)
from support.sandbox import linux_only

NETWORK_PARTS = "1245"
OBJECTIVE = f"lambda p: nnCostFunction(p, {ARGUMENTS})"
CALL_FORMS = {
    "top level": CALL,
    "keywords": "print(nnCostFunction(params, 400, 25, 10, lambda_=1, y=y, X=X)[0])",
    "main": f"def main():\n    {CALL}\nif __name__ == '__main__':\n    main()",
    "uncalled main": f"def main():\n    {CALL}",
    "loop": "for strength in (0, 1):\n    nnCostFunction(params, 400, 25, 10, X, y, strength)",
    "bare except": f"try:\n    {CALL}except:\n    pass",
    "lambda": f"shorthand = {OBJECTIVE}\nshorthand(params)",
    "partial": """
from functools import partial
shorthand = partial(nnCostFunction, input_layer_size=400, hidden_layer_size=25, num_labels=10)
shorthand(params, X=X, y=y, lambda_=1)""",
    "method": f"""
class Experiment:
    def run(self):
        return nnCostFunction(params, {ARGUMENTS})

experiment = Experiment()
experiment.run()""",
    "gradient descent": f"for epoch in range(10**9):\n    {CALL}    params -= 0.1 * grad",
    "minimize": f"""
from scipy.optimize import minimize
result = minimize(fun=nnCostFunction, x0=params, args=({ARGUMENTS}), method="TNC", jac=True)""",
    "minimize with a lambda": f"""
from scipy import optimize
result = optimize.minimize({OBJECTIVE}, params, jac=True, callback=print)""",
    "minimize with jac": f"""
import scipy.optimize as op
slope = lambda p, *rest: nnCostFunction(p, *rest)[1]
result = op.minimize(lambda p, *rest: 0, params, ({ARGUMENTS}), "CG", jac=slope)""",
    **{
        name: f"import scipy.optimize\nscipy.optimize.{name}(nnCostFunction, params, {rest})"
        for name, rest in {
            "fmin_cg": f"args=({ARGUMENTS})",
            "fmin_bfgs": f"None, ({ARGUMENTS})",
            "fmin_tnc": f"args=({ARGUMENTS}), maxfun=50",
            "fmin_l_bfgs_b": f"args=[{ARGUMENTS}]",
            "fmin_ncg": f"fprime=None, args=({ARGUMENTS})",
        }.items()
    },
    "star import": f"from scipy.optimize import *\nfmin_cg({OBJECTIVE}, params)",
    "progress bar": f"from tqdm.auto import trange\nfor _ in trange(3, desc='J'):\n    {CALL}",
    "argparse": """
import argparse
parser = argparse.ArgumentParser()
parser.add_argument("--strength", default=1.0)
nnCostFunction(params, 400, 25, 10, X, y, parser.parse_args().strength)""",
    "prompt": "nnCostFunction(params, 400, 25, 10, X, y, float(input('lambda? ')))",
    "import in a function": f"""
def main():
    if True:
        from scipy.optimize import fmin_cg
    fmin_cg({OBJECTIVE}, params)
main()""",
}


@pytest.mark.parametrize("form", CALL_FORMS)
def test_each_form_of_call_settles_the_labels(form, grade, tmp_path):
    script = FROM_ZERO + CALL_FORMS[form]
    report = grade(write_program(tmp_path, script))
    assert (report["score"], get_basis(report)) == (100, "call")
    report = grade(write_program(tmp_path, script, TAKES_LABELS_FROM_ONE))
    assert get_failed_part_numbers(report) == NETWORK_PARTS


def test_call_in_a_notebook_is_reported_with_its_cell(grade, tmp_path):
    cells = CORRECT_SUBMISSION.read_text(), LOAD_DATA, FROM_ZERO, f"%matplotlib inline\n{CALL}"
    report = grade(write_notebook(tmp_path, *cells))
    assert report["score"] == 100
    assert "as in your call on line 2 of cell 4" in report["conventions"][0]


@pytest.mark.parametrize(
    ("driver_name", "header", "body"),
    [
        ("work/ex4.py", "from network import nnCostFunction", "{}"),
        ("work/ex4.py", "from network import *", "def ex4():\n{}"),
        ("work/ex4.py", "import os, network\nnnCostFunction = network.nnCostFunction", "{}"),
        ("ex4.py", "from work.network import nnCostFunction", "{}"),
    ],
    ids=["script", "uncalled function", "module attribute", "parent directory"],
)
def test_call_in_a_driver_settles_the_labels(driver_name, header, body, grade, tmp_path):
    (tmp_path / "work").mkdir()
    script = textwrap.indent(LOAD_DATA + FROM_ZERO + CALL, "    " if "def" in body else "")
    (tmp_path / driver_name).write_text(f"import numpy as np\n{header}\n{body.format(script)}")
    report = grade(write_variant(tmp_path, name="work/network.py"), root=str(tmp_path))
    assert report["score"] == 100
    assert report["conventions"][0].endswith(f"of {driver_name}")
    path = write_variant(tmp_path, TAKES_LABELS_FROM_ONE, name="work/network.py")
    assert get_failed_part_numbers(grade(path, root=str(tmp_path))) == NETWORK_PARTS


ONE_HOT = "y = np.eye(10)[y.ravel() - 1]\n"
ADD_BIAS = "X = np.insert(X, 0, 1, axis=1)\n"
COLUMN_ORDER = "params = np.r_[weights['Theta1'].ravel('F'), weights['Theta2'].ravel('F')]\n"
THETA2_FIRST = "params = np.r_[weights['Theta2'].ravel(), weights['Theta1'].ravel()]\n"
SPLIT = "X, y = X[:4000], y[:4000]\n"
SHUFFLE = "order = np.random.permutation(5000)\nX = X[order]\n"
# The changes to the function, the preparation that suits them, and one that does not.
SETTLED_FORMS = {
    "label range": ([TAKES_LABELS_FROM_ONE], "y = y.ravel()\n", FROM_ZERO),
    "labels from 0": ([], FROM_ZERO, "y = y.ravel()\n"),
    "label shape": ([TAKES_COURSE_LABELS], "", "y = y.ravel()\n"),
    "label dtype": ([], FROM_ZERO, "y = y.ravel() - 1.0\n"),
    "y % 10": ([], "y = y.ravel() % 10\n", "y = y.ravel() % 9\n"),
    "one-hot": ([TAKES_ONE_HOT], ONE_HOT, ""),
    "one-hot as labels": (
        [(TARGETS, "np.eye(num_labels)[list(y)]\n    int(y[0])")],
        FROM_ZERO,
        ONE_HOT.replace("(10)", "(10, dtype=int)"),
    ),
    "transposed one-hot": ([(TARGETS, "y.T")], ONE_HOT + "y = y.T\n", ONE_HOT),
    "one-hot with a lost class": ([TAKES_ONE_HOT], ONE_HOT, "y = 1.0 * (y == np.arange(10))\n"),
    "bias column": ([TAKES_BIAS_COLUMN], FROM_ZERO + ADD_BIAS, FROM_ZERO),
    "no bias column": ([], FROM_ZERO, FROM_ZERO + ADD_BIAS),
    "bias column first": (
        [TAKES_BIAS_COLUMN],
        FROM_ZERO + ADD_BIAS,
        FROM_ZERO + "X = np.c_[X, np.ones(5000)]\n",
    ),
    "bias column of ones": (
        [TAKES_BIAS_COLUMN],
        FROM_ZERO + ADD_BIAS,
        FROM_ZERO + "X = np.insert(X, 0, 0, axis=1)\n",
    ),
    "orientation": ([TAKES_EXAMPLES_IN_COLUMNS], FROM_ZERO + "X = X.T\n", FROM_ZERO),
    "column order": (COLUMN_ORDER_CHANGES, FROM_ZERO + COLUMN_ORDER, FROM_ZERO),
    "row order": ([], FROM_ZERO, FROM_ZERO + COLUMN_ORDER),
    "global Y": ([READS_GLOBAL_Y], "Y = np.eye(10)[y.ravel() - 1]\n", "Y = np.zeros((5000, 10))\n"),
    "global m": ([READS_GLOBAL_M], FROM_ZERO + "m = len(X)\n", FROM_ZERO + "m = X.shape[1]\n"),
    "m of a split": (
        [READS_GLOBAL_M, ("np.ones(m)", "np.ones(len(X))")],
        FROM_ZERO + SPLIT + "m = len(X)\n",
        FROM_ZERO + "m = len(X)\n" + SPLIT,
    ),
    "label range of a split": ([], FROM_ZERO + SPLIT, "y = y.ravel()\n" + SPLIT),
    "one-hot of a split": ([TAKES_ONE_HOT], ONE_HOT + SPLIT, "y = np.zeros((5000, 10))\n" + SPLIT),
    "shuffle": ([], FROM_ZERO + SHUFFLE + "y = y[order]\n", FROM_ZERO + SHUFFLE),
    "shuffle in place": (
        [],
        FROM_ZERO + "for array in X, y:\n    np.random.seed(1)\n    np.random.shuffle(array)\n",
        FROM_ZERO + "np.random.shuffle(X)\n",
    ),
    "order of the matrices": ([], FROM_ZERO, FROM_ZERO + THETA2_FIRST),
    "order of each matrix": ([], FROM_ZERO, FROM_ZERO + COLUMN_ORDER.replace("'F'", "", 1)),
    "output argument": ([], "np.mod(y, 10, y)\ny = y[:, 0]\n", "np.mod(y, 9, y)\ny = y[:, 0]\n"),
    "put_along_axis": (
        [READS_GLOBAL_Y],
        "Y = np.zeros((5000, 10))\nnp.put_along_axis(Y, y - 1, 1, axis=1)\n",
        "Y = np.zeros((5000, 10))\nnp.put_along_axis(Y, y % 9, 1, axis=1)\n",
    ),
}


@pytest.mark.parametrize("form", SETTLED_FORMS)
def test_function_passes_only_if_it_suits_its_call(form, grade, tmp_path):
    changes, suitable, unsuitable = SETTLED_FORMS[form]
    report = grade(write_program(tmp_path, suitable + CALL, *changes))
    assert (report["score"], get_basis(report)) == (100, "call")
    report = grade(write_program(tmp_path, unsuitable + CALL, *changes))
    assert get_failed_part_numbers(report) == NETWORK_PARTS


WRONG_CALLS = {
    "sizes last": ([], "params, X, y, 400, 25, 10, 1", "the inputs X as `input_layer_size`"),
    "examples as y": ([], "params, 400, 25, 10, X[:4000], X[4000:], 1", "examples, not labels"),
    "labels of other rows": ([], "params, 400, 25, 10, X[::600], y, 1", "not hold their labels"),
    "reshape for transpose": (
        [TAKES_EXAMPLES_IN_COLUMNS],
        "params, 400, 25, 10, X[::2].reshape(400, -1), y[::2], 1",
        "reshaped to (400, 2500), not transposed",
    ),
    "reshape of scaled examples": (
        [TAKES_EXAMPLES_IN_COLUMNS],
        "params, 400, 25, 10, (2 * X - X.mean(0)).reshape(400, -1, order='F'), y, 1",
        "reshaped to (400, 5000), not transposed",
    ),
}


@pytest.mark.parametrize("form", WRONG_CALLS)
def test_wrong_arguments_are_reported_at_the_call(form, grade, tmp_path):
    changes, arguments, phrase = WRONG_CALLS[form]
    path = write_program(tmp_path, f"{FROM_ZERO}nnCostFunction({arguments})", *changes)
    report = grade(path)
    (finding,) = report["findings"]
    assert (get_failed_part_numbers(report), finding["code"]) == (NETWORK_PARTS, "wrong-input")
    assert phrase in finding["message"]
    assert finding["line"] == len(path.read_text().splitlines())


UNUSUAL_CALLS = {
    "a draft": ([], f"nnCostFunction(params, 400, 25, 10, y, X, 1)\n{CALL}"),
    "surplus labels": ([(TARGETS, f"{TARGETS}[:m]")], CALL.replace("X, y", "X[:1200], y")),
    "flattened targets": (
        [(TARGETS, "y.reshape(m, num_labels)")],
        CALL.replace("X, y", "X, np.eye(10)[y].ravel()"),
    ),
    "few transposed examples": (
        [TAKES_EXAMPLES_IN_COLUMNS],
        CALL.replace("X, y", "X[::25].T, y[::25]"),
    ),
    "a reshape that is undone": (
        [("    m = X.shape[0]\n", "    X = X.reshape(X.shape[::-1])\n    m = X.shape[0]\n")],
        CALL.replace("X, y", "X.reshape(400, -1), y"),
    ),
}


@pytest.mark.parametrize("form", UNUSUAL_CALLS)
def test_unusual_call_keeps_its_marks_if_the_result_is_right(form, grade, tmp_path):
    changes, script = UNUSUAL_CALLS[form]
    assert grade(write_program(tmp_path, FROM_ZERO + script, *changes))["score"] == 100


def test_catching_the_exception_does_not_excuse_the_only_call(grade, tmp_path):
    script = f"try:\n    {CALL.replace('X, y', 'y, X')}except ValueError:\n    pass"
    report = grade(write_program(tmp_path, FROM_ZERO + script))
    assert (get_failed_part_numbers(report), get_codes(report)) == (NETWORK_PARTS, ["wrong-input"])


@pytest.mark.parametrize(
    ("arguments", "matrices", "failed_parts"),
    [
        ("W1, W2.T", "Theta1, Theta2.T", ""),
        ("W2, W1", "Theta1, Theta2", NETWORK_PARTS),
        ("W1.reshape(401, 25), W2.reshape(26, 10)", "Theta1.T, Theta2.T", NETWORK_PARTS),
    ],
)
def test_call_settles_the_layout_of_separate_matrices(
    arguments, matrices, failed_parts, grade, tmp_path
):
    program = f"""
def cost(Theta1, Theta2, X, y, lambda_):
    first, second = {matrices}
    sizes = X.shape[1], len(first), len(second)
    return solve_course(unroll([first, second]), *sizes, X, y, lambda_)
{LOAD_DATA}{FROM_ZERO}
W1, W2 = weights["Theta1"], weights["Theta2"]
cost({arguments}, X, y, 1)"""
    assert get_failed_part_numbers(grade(write_wrapped(tmp_path, program))) == failed_parts


def test_matrices_may_be_numbered_from_zero_and_have_ten_rows(grade, tmp_path):
    program = f"""
def cost(W0, W1, X, y, lambda_):
    X = X.reshape(len(X), -1)
    return solve_course(unroll([W0, W1]), X.shape[1], len(W0), len(W1), X, y, lambda_)
{LOAD_DATA}{FROM_ZERO}
cost(np.zeros((10, 401)), np.zeros((10, 11)), X.reshape(-1, 20, 20), y, 1)"""
    assert grade(write_wrapped(tmp_path, program), function="cost")["score"] == 100


@pytest.mark.parametrize(
    ("parameters", "order", "arguments", "failed_parts"),
    [
        ("W, V, X, y", 1, "", ""),
        ("W, X, y, V", 1, "", ""),
        ("V, D, T, W", -1, "Theta2, X, y, Theta1", ""),
        ("W, V, X, y", 1, "Theta2, Theta1, X, y", NETWORK_PARTS),
    ],
    ids=["no call", "not adjacent", "last layer first", "swapped"],
)
def test_matrices_may_have_unnumbered_names(
    parameters, order, arguments, failed_parts, grade, tmp_path
):
    data = "D, T" if "D" in parameters else "X, y"
    program = f"""
def cost({parameters}, lambda_):
    J, vector = solve_course(unroll([W, V]), W.shape[1] - 1, len(W), len(V), {data}, lambda_)
    return J, *[vector[: W.size].reshape(W.shape), vector[W.size :].reshape(V.shape)][::{order}]
{LOAD_DATA}{FROM_ZERO}
Theta1, Theta2 = weights["Theta1"], weights["Theta2"]
{arguments and f"cost({arguments}, 1)"}"""
    report = grade(write_wrapped(tmp_path, program), function="cost")
    assert get_failed_part_numbers(report) == failed_parts


SOLVE_WITH_MATRICES = "solve_course(unroll([W, V]), W.shape[1] - 1, len(W), len(V), X, y, lambda_)"
GLOBAL_MATRICES = f"""
def cost(X, y, lambda_):
    return {SOLVE_WITH_MATRICES}
"""
INSTANCE_MATRICES = f"""
class Network:
    def __init__(self, W, V):
        self.W, self.V = W, V

    def cost(self, X, y, lambda_):
        W, V = self.W, self.V
        return {SOLVE_WITH_MATRICES}
"""
MATRICES = 'weights["Theta1"], weights["Theta2"]'
FREE_MATRICES = {
    "globals": (GLOBAL_MATRICES, f"W, V = {MATRICES}\ncost(X, y, 1)", ""),
    "globals, no call": (GLOBAL_MATRICES, f"W, V = {MATRICES}", ""),
    "globals, swapped": (GLOBAL_MATRICES, f"V, W = {MATRICES}\ncost(X, y, 1)", NETWORK_PARTS),
    "globals, wrong labels": (
        GLOBAL_MATRICES,
        f"W, V = {MATRICES}\ncost(X, y + 1, 1)",
        NETWORK_PARTS,
    ),
    "constructor": (INSTANCE_MATRICES, f"net = Network({MATRICES})\nnet.cost(X, y, 1)", ""),
    "constructor, no call": (INSTANCE_MATRICES, "", ""),
    "constructor, swapped": (
        INSTANCE_MATRICES,
        f"net = Network(*[{MATRICES}][::-1])\nnet.cost(X, y, 1)",
        NETWORK_PARTS,
    ),
}


@pytest.mark.parametrize("form", FREE_MATRICES)
def test_shapes_identify_matrices_in_globals_or_a_constructor(form, grade, tmp_path):
    definition, script, failed_parts = FREE_MATRICES[form]
    report = grade(write_wrapped(tmp_path, definition + LOAD_DATA + FROM_ZERO + script))
    assert get_failed_part_numbers(report) == failed_parts


def test_hint_for_a_missing_gradient_has_the_functions_own_parameters(grade, tmp_path):
    path = tmp_path / "submission.py"
    path.write_text(f"""import numpy as np
{LOAD_DATA}
def cost(h, Y):
    return -np.sum(Y * np.log(h) + (1 - Y) * np.log(1 - h)) / len(Y)

Theta1, Theta2 = {MATRICES}
Y = np.eye(10)[y.ravel() - 1]
a2 = 1 / (1 + np.exp(-np.c_[np.ones(len(X)), X] @ Theta1.T))
h = 1 / (1 + np.exp(-np.c_[np.ones(len(X)), a2] @ Theta2.T))
print(cost(h, Y))
""")
    [hint] = [item["hint"] for item in grade(path)["findings"] if "backprop" in item["parts"]]
    assert hint.startswith("It is called like this: cost(h, Y). This signature works too: J, grad")


DECREMENT = "    y -= 1"
REPEATED_CALLS = {
    "two statements": (DECREMENT, 2 * CALL, NETWORK_PARTS),
    "optimizer": (DECREMENT, CALL_FORMS["minimize"], NETWORK_PARTS),
    "a copy": (DECREMENT, "other = y.copy()\n" + CALL + CALL.replace("X, y", "X, other"), ""),
    "two branches": (DECREMENT, f"if len(X):\n    {CALL}else:\n    {CALL}", ""),
    "idempotent": ("    y -= y.min()", 2 * CALL, ""),
}


@pytest.mark.parametrize("form", REPEATED_CALLS)
def test_changed_labels_lose_marks_only_if_a_later_call_is_wrong(form, grade, tmp_path):
    statement, script, failed_parts = REPEATED_CALLS[form]
    change = READS_GLOBAL_M[0], f"{statement}\n{READS_GLOBAL_M[0]}"
    path = write_program(tmp_path, f"y = y.ravel()\n{script}", change)
    report = grade(path)
    (finding,) = report["findings"]
    assert (get_failed_part_numbers(report), finding["code"]) == (failed_parts, "mutates-arguments")
    assert path.read_text().splitlines()[finding["line"] - 1] == statement


@pytest.mark.parametrize(
    ("setup", "statement", "script", "failed_parts"),
    [
        ("global y", "y = y - 1", "cost(params, 0)\ncost(params, 1)", NETWORK_PARTS),
        ("view = y[:]", "view -= 1", "for lam in 0, 1:\n    cost(params, lam)", NETWORK_PARTS),
        ("global y", "y -= y.min()", "cost(params, 0)\ncost(params, 1)", ""),
    ],
    ids=["assigned", "through a view", "idempotent"],
)
def test_changed_global_labels_lose_marks_only_if_a_later_call_is_wrong(
    setup, statement, script, failed_parts, grade, tmp_path
):
    program = f"""
def cost(theta, lam):
    {setup}
    {statement}
    return solve_course(theta, {SIZES}, X, y, lam)
{LOAD_DATA}y = y.ravel()
{SIZES} = 400, 25, 10
{script}"""
    report = grade(write_wrapped(tmp_path, program))
    findings = [(finding["code"], finding["source"]) for finding in report["findings"]]
    assert get_failed_part_numbers(report) == failed_parts
    assert findings == ([("mutates-arguments", statement)] if failed_parts else [])


@pytest.mark.parametrize("call", [CALL, ""], ids=["call", "no call"])
@pytest.mark.parametrize(
    ("change", "statement"),
    [(READS_GLOBAL_Y, "Y = np.zeros((len(y), 10))"), (READS_GLOBAL_M, "m = 400")],
    ids=["Y", "m"],
)
def test_wrong_global_is_reported_at_its_assignment(change, statement, call, grade, tmp_path):
    path = write_program(tmp_path, f"{FROM_ZERO}{statement}\n{call}", change)
    report = grade(path)
    (finding,) = report["findings"]
    assert (get_failed_part_numbers(report), finding["code"]) == (NETWORK_PARTS, "wrong-input")
    assert path.read_text().splitlines()[finding["line"] - 1] == statement


@pytest.mark.parametrize(
    ("preparation", "failed_parts"), [("y = y.ravel() % 10\n", ""), (FROM_ZERO, NETWORK_PARTS)]
)
def test_uint8_scalar_is_widened_as_in_numpy_1(preparation, failed_parts, grade, tmp_path):
    """The example with loops subtracts 1 from each label, which gives 255 for a uint8 0."""
    path = write_program(tmp_path, COLUMN_ORDER + preparation + CALL, original=LOOP_SUBMISSION)
    report = grade(path)
    assert (get_failed_part_numbers(report), get_basis(report)) == (failed_parts, "call")


UNFOLLOWABLE_SCRIPTS = {
    "no call": "",
    "another file format": f"y = np.load('recoded.npy')\n{CALL}",
    "another data file": f"y = scipy.io.loadmat('mine.mat')['digit']\n{CALL}",
    "an exception": f"y = y.no_such_method()\n{CALL}",
    "trained weights": f"from scipy.optimize import fmin\nparams = fmin(sum, params)\n{CALL}",
    "other data": "nnCostFunction(np.zeros(38), 3, 5, 3, np.ones((5, 3)), np.ones(5, int), 0)",
}


@pytest.mark.parametrize("reason", UNFOLLOWABLE_SCRIPTS)
def test_report_says_what_the_search_assumed(reason, grade, tmp_path):
    report = grade(write_program(tmp_path, UNFOLLOWABLE_SCRIPTS[reason], TAKES_LABELS_FROM_ONE))
    assert (report["score"], get_basis(report)) == (100, "search")
    assert "labels from 1" in report["conventions"][0]


# If one of these ran, it would block or raise, and the call after it would not be followed.
SIDE_EFFECTS = {
    "plot": "import matplotlib.pyplot as plt\nfigure, axes = plt.subplots()\nplt.show()\n",
    "prompt": "input('Press Enter')\n",
}
TOP_LEVEL_EFFECTS = {
    "training": "theta = np.zeros(400)\nwhile True:\n    theta -= X[0]\n",
    "file write": "with open(OUTPUT, 'w') as file:\n    file.write('done')\nnp.save(OUTPUT, X)\n",
}


@pytest.mark.parametrize("effect", SIDE_EFFECTS | TOP_LEVEL_EFFECTS)
def test_side_effect_before_the_call_does_not_run(effect, grade, tmp_path):
    output_path = tmp_path / "output.npy"
    statements = (SIDE_EFFECTS | TOP_LEVEL_EFFECTS)[effect]
    script = f"OUTPUT = {str(output_path)!r}\n{FROM_ZERO}{statements}{CALL}"
    report = grade(write_program(tmp_path, script))
    assert (report["score"], get_basis(report), output_path.exists()) == (100, "call", False)


@pytest.mark.parametrize("effect", SIDE_EFFECTS)
def test_side_effect_in_main_has_a_stand_in(effect, grade, tmp_path):
    body = textwrap.indent(SIDE_EFFECTS[effect] + CALL, "    ")
    report = grade(write_program(tmp_path, f"{FROM_ZERO}def main():\n{body}main()"))
    assert (report["score"], get_basis(report)) == (100, "call")


@pytest.mark.parametrize(
    "statements",
    [
        "warm_up(np.zeros(400))\n",
        "theta = np.zeros(400)\nwhile True:\n    theta -= X[0]\n",
        "while input('Continue? ') != 'yes':\n    pass\n",
        "np.save('checkpoint.npy', X)\n",
    ],
    ids=["training", "training loop", "menu", "file write"],
)
def test_main_is_not_followed_through_a_side_effect(statements, grade, tmp_path):
    warm_up = "def warm_up(theta):\n    while True:\n        theta -= X[0]\n"
    body = textwrap.indent(statements + CALL, "    ")
    report = grade(write_program(tmp_path, f"{FROM_ZERO}{warm_up}def main():\n{body}main()"))
    assert (report["score"], get_basis(report)) == (100, "search")


DEMO = f"\ndef demo_cost({PARAMETERS}):\n    return solve_course({PARAMETERS})\n"
RAISING = f"\ndef nnCostFunction({PARAMETERS}):\n    return undefined_name\n"


def test_correct_demo_does_not_replace_a_function_that_raises(grade, tmp_path):
    report = grade(write_wrapped(tmp_path, DEMO + RAISING))
    assert (get_failed_part_numbers(report), get_codes(report)) == ("1245", ["undefined-name"])


def test_function_that_the_learner_calls_replaces_one_that_raises(grade, tmp_path):
    script = LOAD_DATA + FROM_ZERO + CALL.replace("nnCostFunction", "demo_cost")
    assert grade(write_wrapped(tmp_path, DEMO + RAISING + script))["score"] == 100


@pytest.mark.parametrize("unused_name", ["cost_draft", "nnCostFunction"])
@pytest.mark.parametrize(
    ("used_factor", "unused_factor", "failed_parts"), [(2, 1, "45"), (1, 2, "")]
)
def test_function_that_is_never_called_yields_to_one_that_is(
    unused_name, used_factor, unused_factor, failed_parts, grade, tmp_path
):
    definitions = "".join(
        f"\ndef {name}({PARAMETERS}):\n"
        f"    J, g = solve_course({PARAMETERS})\n    return J, {factor} * g\n"
        for name, factor in (("cost_fast", used_factor), (unused_name, unused_factor))
    )
    script = LOAD_DATA + FROM_ZERO + CALL.replace("nnCostFunction", "cost_fast")
    report = grade(write_wrapped(tmp_path, definitions + script))
    assert get_failed_part_numbers(report) == failed_parts


@pytest.mark.parametrize(("labels", "failed_parts"), [("y - 1", ""), ("y % num_labels", "45")])
def test_gradient_must_give_each_label_the_output_that_the_cost_does(
    labels, failed_parts, grade, tmp_path
):
    program = f"""
def cost({PARAMETERS}):
    return solve_course(nn_params, {SIZES}, X, y - 1, lambda_)[0]

def gradient({PARAMETERS}):
    return solve_course(nn_params, {SIZES}, X, {labels}, lambda_)[1]
{LOAD_DATA}
scipy.optimize.fmin_cg(cost, params, gradient, (400, 25, 10, X, y.ravel(), 1))"""
    assert get_failed_part_numbers(grade(write_wrapped(tmp_path, program))) == failed_parts


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("20, 25, 10", "`input_layer_size` is 20, but each example has 400 pixels."),
        ("400, 26, 10", "`hidden_layer_size` is 26, but the weights are those of 25 hidden units."),
    ],
)
def test_wrong_layer_size_in_the_call_is_passed_on(arguments, message, grade, tmp_path):
    report = grade(write_program(tmp_path, FROM_ZERO + CALL.replace("400, 25, 10", arguments)))
    assert (report["score"], report["findings"][0]["message"]) == (5, message)


def test_call_that_needs_a_missing_library_has_no_mark(tmp_path):
    script = f"from mlxtend.preprocessing import one_hot\ny = one_hot(y.ravel() - 1)\n{CALL}"
    result = run_grader("run", write_program(tmp_path, script, TAKES_ONE_HOT))
    assert (result.returncode, result.stdout) == (2, "")
    assert "pip install mlxtend" in result.stderr


def test_optimizer_that_would_pass_a_flat_vector_gives_a_warning(grade, tmp_path):
    wrapper = f"""
from scipy.optimize import minimize

def nnCostFunction({PARAMETERS}):
    first, second = nn_params
    return solve_course(unroll([first, second]), {SIZES}, X, y, lambda_)

def train(start, *arguments):
    return minimize(nnCostFunction, start, args=arguments, jac=True)"""
    report = grade(write_wrapped(tmp_path, wrapper))
    assert (report["score"], get_codes(report, "warning")) == (100, ["optimizer-mismatch"])


def test_wrong_convention_that_exhausts_memory_costs_no_marks(grade, tmp_path):
    wrapper = f"""
def nnCostFunction({PARAMETERS}):
    X = X.reshape(5000, 400)
    if y.ndim == 1:
        np.ones((50_000, 50_000))
    return solve_course(nn_params, {SIZES}, X, y[:, 0], lambda_)"""
    report = grade(write_wrapped(tmp_path, wrapper), memory=512)
    assert (report["score"], get_codes(report)) == (100, [])


@linux_only
@pytest.mark.parametrize("condition", ["y.ndim == 1", "True"])
def test_search_has_less_memory_unless_the_function_needs_it(condition, grade, tmp_path):
    wrapper = f"""
def nnCostFunction({PARAMETERS}):
    X = X.reshape(5000, 400)
    if {condition}:
        np.empty(1500 * 2**20, np.uint8)
    if y.ndim == 1:
        print("allocated")
    return solve_course(nn_params, {SIZES}, X, y[:, 0], lambda_)"""
    report = grade(write_wrapped(tmp_path, wrapper))
    assert report["score"] == 100
    assert ("allocated" in report["printed"]) == (condition == "True")


def test_list_of_sizes_is_passed_under_an_unknown_name(grade, tmp_path):
    wrapper = """
def cost(theta, topology, X, y, lam):
    return solve_course(theta, *topology, X, y, lam)"""
    assert grade(write_wrapped(tmp_path, wrapper))["score"] == 100


def test_global_input_size_is_not_taken_to_count_the_bias(tmp_path, grade):
    change = "HIDDEN_SIZE * (INPUT_SIZE + 1)", "HIDDEN_SIZE * INPUT_SIZE"
    report = grade(write_variant(tmp_path, change, original=SUBMISSIONS / "split_functions.py"))
    assert report["score"] == 5
