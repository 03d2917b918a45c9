"""`grader.check` gives a program the marks that `grader run` gives it."""

import runpy

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient
from scipy.io import savemat
from support import CORRECT_SUBMISSION
from support.conventions import COMMON_WRAPPERS, PARAMETERS, SIZES, write_wrapped
from support.sandbox import linux_only

from grader import check
from grader.assignments.digits import load_bundled_digits

LOAD_DATA = """
import scipy.io
data = scipy.io.loadmat("ex4data1.mat")
X, y = data["X"], data["y"].ravel()
"""
CALL = "nnCostFunction(np.zeros(10285), 400, 25, 10, X, {labels}, 1)"
SHIFTS_LABELS = f"""
def nnCostFunction({PARAMETERS}):
    return solve_course(nn_params, {SIZES}, X, y - 1, lambda_)
"""
# The code that follows the example submission, and the score.
PROGRAMS = {
    "mode string": (
        f"""
def nnCostFunction({PARAMETERS}, mode="value"):
    J, g = solve_course({PARAMETERS})
    if mode == "value":
        return J
    elif mode == "slope":
        return g""",
        100,
    ),
    "global rebound after the call": (
        f"""
costs = []
def nnCostFunction({PARAMETERS}):
    costs.append(lambda_)
    return solve_course({PARAMETERS})
{LOAD_DATA}{CALL.format(labels="y - 1")}
costs = np.array(costs)""",
        100,
    ),
    "dict keys": (
        """
def nnCostFunction(params, X, y, lam):
    first, second = params["W1"], params["W2"]
    sizes = first.shape[1] - 1, len(first), len(second)
    return solve_course(unroll([first, second]), *sizes, X, y, lam)""",
        100,
    ),
    "data frames": (
        f"""
def nnCostFunction({PARAMETERS}):
    return solve_course(nn_params, {SIZES}, X.values, y.to_numpy() - 1, lambda_)""",
        100,
    ),
    "data in globals": (
        f"""{LOAD_DATA}
transposed = X.T
def nnCostFunction(nn_params, {SIZES}, lambda_):
    return solve_course(nn_params, {SIZES}, transposed.T, y - 1, lambda_)""",
        100,
    ),
    "constructor": (
        f"""
class Network:
    def __init__(self, {SIZES}):
        self.sizes = {SIZES}

    def cost(self, nn_params, X, y, lambda_):
        return solve_course(nn_params, *self.sizes, X, y, lambda_)

nnCostFunction = Network(400, 25, 10).cost""",
        100,
    ),
    "own call fits": (LOAD_DATA + SHIFTS_LABELS + CALL.format(labels="y"), 100),
    "own call shifts twice": (LOAD_DATA + SHIFTS_LABELS + CALL.format(labels="y - 1"), 5),
    "cost of activations": (
        f"""
def forward(nn_params, {SIZES}, X):
    first, second = split_matrices(nn_params, {SIZES})
    return nn_params, X, sigmoid(X @ first[:, 1:].T)

def nnCostFunction(cache, {SIZES}, y, lambda_):
    return solve_course(cache[0], {SIZES}, cache[1], y - 1, lambda_)
{LOAD_DATA}
nn_params, {SIZES} = np.zeros(10285), 400, 25, 10
nnCostFunction(forward(nn_params, {SIZES}, X), {SIZES}, y, 1)""",
        100,
    ),
    "column-major": (COMMON_WRAPPERS["weights column by column"], 100),
}


@pytest.fixture(scope="module")
def data_directory(tmp_path_factory):
    directory, digits = tmp_path_factory.mktemp("data"), load_bundled_digits()
    labels = np.reshape(digits.y + 1, (-1, 1)).astype(int)
    savemat(directory / "ex4data1.mat", {"X": digits.X, "y": labels})
    return directory


@pytest.mark.parametrize(("wrapper", "expected_score"), PROGRAMS.values(), ids=PROGRAMS)
def test_script_gets_the_same_marks(
    wrapper, expected_score, grade, data_directory, tmp_path, monkeypatch
):
    monkeypatch.chdir(data_directory)
    path, namespace = write_wrapped(tmp_path, wrapper), {}
    exec(compile(path.read_text(encoding="utf-8"), path, "exec"), namespace)
    originals = dict(namespace)
    report = check(namespace["nnCostFunction"], namespace["sigmoidGradient"], seed=1)
    assert (report.score, grade(path, seed=1)["score"]) == (expected_score, expected_score)
    assert [name for name, value in originals.items() if namespace[name] is not value] == []


@pytest.mark.parametrize(
    "body",
    [
        "return solve(None, *args)[1]",
        f"p, {SIZES}, X, y, lam = args\n    return solve_course(p, {SIZES}, X, y, lam)[1]",
    ],
    ids=["forwarded", "unpacked"],
)
def test_gradient_function_may_take_only_variadic_arguments(body, tmp_path):
    program = f"""
def nnCostFunction(p, {SIZES}, X, y, lam):
    return solve_course(p, {SIZES}, X, y, lam)[0]

def gradient(*args):
    {body}"""
    namespace = runpy.run_path(str(write_wrapped(tmp_path, program)))
    functions = [namespace[name] for name in ("nnCostFunction", "gradient", "sigmoidGradient")]
    assert check(*functions).score == 100


def test_call_in_an_earlier_cell_settles_the_convention(data_directory):
    definition = CORRECT_SUBMISSION.read_text().replace("[y]", "[y - 1]")
    show_score = "import grader\nr = grader.check(nnCostFunction, sigmoidGradient)\nprint(r.score)"
    show_score += "\nprint(r.conventions[0])"
    texts = [definition, LOAD_DATA, CALL.format(labels="y - 1"), show_score, definition, show_score]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, texts)))
    NotebookClient(
        notebook, timeout=200, resources={"metadata": {"path": data_directory}}
    ).execute()
    for cell in notebook.cells[3], notebook.cells[5]:
        score, convention = "".join(output.text for output in cell.outputs[1:]).splitlines()
        assert score == "5"
        assert "line 1 of Cell In[3]" in convention


@linux_only
def test_following_the_call_repeats_no_side_effect(tmp_path):
    log_file = tmp_path / "log"
    main = f"""
def main():
    np.zeros(1).tofile({str(log_file)!r})
    X, y = np.zeros((2, 400)), np.ones(2, int)
    {CALL.format(labels="y")}

main()"""
    namespace = runpy.run_path(str(write_wrapped(tmp_path, SHIFTS_LABELS + main)))
    log_file.unlink()
    assert check(namespace["nnCostFunction"], namespace["sigmoidGradient"]).score == 100
    assert not log_file.exists()
