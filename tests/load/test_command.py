"""End-to-end grading of the file layouts, formats and encodings that learners submit."""

import json

import nbformat
import pytest
from support import run_grader, run_json_report
from support.batch import write_tree

NUMPY_IMPORT = "import numpy as np\n"
SIGMOID = "def sigmoid(z):\n    return 1 / (1 + np.exp(-z))\n"
SIGMOID_GRADIENT = "def sigmoidGradient(z):\n    return sigmoid(z) * (1 - sigmoid(z))\n"
COST = """\
def nnCostFunction(nn_params, input_layer_size, hidden_layer_size, num_labels, X, y, lambda_):
    split = hidden_layer_size * (input_layer_size + 1)
    Theta1 = nn_params[:split].reshape(hidden_layer_size, -1)
    Theta2 = nn_params[split:].reshape(num_labels, -1)
    m = len(X)
    a1 = np.insert(X, 0, 1, axis=1)
    a2 = np.insert(sigmoid(a1 @ Theta1.T), 0, 1, axis=1)
    h = sigmoid(a2 @ Theta2.T)
    Y = np.eye(num_labels)[y]
    R1, R2 = (np.insert(Theta[:, 1:], 0, 0, axis=1) for Theta in (Theta1, Theta2))
    J = -np.sum(Y * np.log(h) + (1 - Y) * np.log(1 - h))
    J += lambda_ / 2 * (np.sum(R1**2) + np.sum(R2**2))
    d2 = ((h - Y) @ Theta2 * a2 * (1 - a2))[:, 1:]
    grad = np.append(d2.T @ a1 + lambda_ * R1, (h - Y).T @ a2 + lambda_ * R2)
    return J / m, grad / m
"""
SOLUTION = NUMPY_IMPORT + SIGMOID + SIGMOID_GRADIENT + COST
TRAINING_SCRIPT = """\
import a_plotting_package
from scipy.io import loadmat
data = loadmat('ex4data1.mat')
X, y = data['X'], data['y']
input('Press enter')
while True:
    pass
"""


def insert_line(line):
    """Return `SOLUTION` with `line` inserted into the cost function."""
    return SOLUTION.replace("    m = len(X)\n", f"    m = len(X)\n    {line}\n")


def format_notebook(*sources):
    cells = [nbformat.v4.new_markdown_cell("Title"), *map(nbformat.v4.new_code_cell, sources)]
    return json.dumps(nbformat.v4.new_notebook(cells=cells), indent=1)


def format_version_3_notebook(source):
    worksheet = nbformat.v3.new_worksheet(cells=[nbformat.v3.new_code_cell(source)])
    return nbformat.v3.writes_json(nbformat.v3.new_notebook(worksheets=[worksheet]))


@pytest.fixture
def grade_files(grade, tmp_path):
    """Return a function that writes files, and returns the JSON report for the first one."""
    return lambda files: grade(write_tree(tmp_path, files) / next(iter(files)), root=tmp_path)


CORRECT_SUBMISSIONS = {
    "script code": {"ex4.py": TRAINING_SCRIPT + SOLUTION + "nnCostFunction = nnCostFunction(X)\n"},
    "a file for each function": {
        "ex4/nnCostFunction.py": NUMPY_IMPORT + "from ex2.sigmoid import sigmoid\n" + COST,
        "ex4/sigmoidGradient.py": "from sigmoid import *\n" + SIGMOID_GRADIENT,
        "ex2/sigmoid.py": NUMPY_IMPORT + SIGMOID + TRAINING_SCRIPT,
    },
    "relative import": {
        "net/cost.py": "from .parts import *\n" + COST,
        "net/parts.py": NUMPY_IMPORT + SIGMOID + SIGMOID_GRADIENT,
    },
    "handout": {
        "ex4.py": (NUMPY_IMPORT + SIGMOID_GRADIENT + COST).replace("sigmoid(", "utils.sigmoid(")
    },
    "installed package": {
        "ex4.py": "from scipy.special import expit as sigmoid\n"
        + NUMPY_IMPORT
        + SIGMOID_GRADIENT
        + COST
    },
    "side-effect import": {"ex4.py": "import numpy.matlib\n" + insert_line("np.matlib.eye(2)")},
    "global data": {
        "ex4.py": TRAINING_SCRIPT + "m = X.shape[0]\n" + SOLUTION.replace("    m = len(X)\n", "")
    },
    "Python 2": {"ex4.py": insert_line("print 'examples:', m") + "print 'done'\nfor in\n"},
    "Windows": {"Übung 4.PY": ("\ufeff" + SOLUTION.replace("    ", "\t").replace("\n", "\r\n"))},
    "GBK": {"ex4.py": insert_line("# 样本数").encode("gbk")},
    "UTF-16": {"ex4.py": SOLUTION.encode("utf-16")},
    "named numpy.py": {"numpy.py": SOLUTION},
    "notebook": {
        "ex4.ipynb": format_notebook(
            "%pylab inline\n!pip install plots",
            "def nnCostFunction(): pass",
            "%%time\n" + SIGMOID_GRADIENT + COST,
            "Notes, typed (by mistake into a code cell",
            TRAINING_SCRIPT,
            SIGMOID,
        )
    },
    "version 3 notebook": {"ex4.ipynb": format_version_3_notebook(SOLUTION)},
    "notebook saved as a script": {"ex4.py": format_notebook(SOLUTION)},
}


@pytest.mark.parametrize("files", CORRECT_SUBMISSIONS.values(), ids=CORRECT_SUBMISSIONS)
def test_correct_submission_gets_full_marks(grade_files, files):
    report = grade_files(files)
    assert report["score"] == report["max_score"], report["findings"]


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("m = m +", "syntax-error"),
        ("m = np.float(m)", "removed-api"),
        ("m = len(table)", "undefined-name"),
        ("a_plotting_package.show()", "missing-module"),
        ("input()", "blocked"),
    ],
)
def test_error_in_last_definition_is_reported_at_its_cell_and_line(grade_files, line, code):
    content = format_notebook(
        TRAINING_SCRIPT + "table = open('t.csv')", SOLUTION, insert_line(line)
    )
    report = grade_files({"ex4.ipynb": content})
    statuses = {part["id"]: part["status"] for part in report["parts"]}
    assert (statuses["feedforward"], statuses["sigmoid_gradient"]) == ("error", "pass")
    findings = [
        (finding["code"], finding["cell"], finding["line"]) for finding in report["findings"]
    ]
    assert (code, 4, 11) in findings


@pytest.mark.parametrize(
    ("content", "reason"),
    [("", "empty"), (format_notebook(SOLUTION)[:500], "cut off"), ("<!DOCTYPE html>", "web page")],
    ids=["empty", "cut off", "web page"],
)
def test_unreadable_file_gets_no_mark(tmp_path, content, reason):
    (tmp_path / "ex4.ipynb").write_text(content)
    result = run_grader("run", tmp_path / "ex4.ipynb", "--output", tmp_path / "report.json")
    report = json.loads((tmp_path / "report.json").read_text())
    assert (result.returncode, report["score"]) == (2, None)
    assert report["findings"][0]["code"] == "unreadable"
    assert reason in result.stderr


def test_another_solution_in_the_directory_is_not_graded(tmp_path):
    files = {"mine.py": NUMPY_IMPORT + SIGMOID, "nnCostFunction.py": SOLUTION, "utils.py": SOLUTION}
    assert run_json_report(write_tree(tmp_path, files) / "mine.py")["score"] == 0
