"""Correct programs whose sizes or structure differ from the course's."""

import json

import pytest
from support import CORRECT_SUBMISSION, get_codes, write_variant
from support.conventions import PARAMETERS, SIZES, write_wrapped
from support.mistake_cases import get_failed_part_numbers
from support.own_calls import (
    CALL,
    FROM_ZERO,
    LOAD_DATA,
    READS_GLOBAL_Y,
    TAKES_ONE_HOT,
    TARGETS,
    get_basis,
    write_notebook,
    write_program,
)

SPLIT = FROM_ZERO + "X, y = X[:1200], y[:1200]\n" + CALL
HARDCODES_SPLIT = ("m = X.shape[0]", "m = 1200")
OWN_SIZES = {
    "examples": (SPLIT, HARDCODES_SPLIT, "1,200 examples"),
    "hidden units": (
        FROM_ZERO + "nnCostFunction(np.zeros(16450), 400, 40, 10, X, y, 1)",
        ("    m = X.shape[0]\n", "    m = X.shape[0]\n    assert hidden_layer_size == 40\n"),
        "400, 40 and 10",
    ),
}


@pytest.mark.parametrize(("script", "change", "sizes"), OWN_SIZES.values(), ids=OWN_SIZES)
def test_code_may_hardcode_the_sizes_of_its_own_call(script, change, sizes, grade, tmp_path):
    report = grade(write_program(tmp_path, script, change))
    assert (report["score"], get_codes(report, "warning")) == (100, ["hardcoded-size"])
    assert sizes in report["findings"][0]["message"]


def test_size_that_no_call_has_is_a_mistake(grade, tmp_path):
    assert grade(write_variant(tmp_path, HARDCODES_SPLIT))["score"] == 5


def test_mistake_is_found_at_the_sizes_of_the_call(grade, tmp_path):
    change = ("Theta1[:, 1:] ** 2", "Theta1 ** 2")
    report = grade(write_program(tmp_path, SPLIT, HARDCODES_SPLIT, change))
    assert get_failed_part_numbers(report) == "2"


STRUCTURES = {
    "nested in main": f"""
def main():
    def nnCostFunction({PARAMETERS}):
        return solve_course(nn_params, {SIZES}, X, y, FACTOR * lambda_)
""",
    "closure": """
def make_cost(X, y, lambda_, sizes):
    strength = FACTOR * lambda_
    def cost(params):
        return solve_course(params, *sizes, X, y, strength)
    return cost
""",
    "dict of settings": """
def nnCostFunction(nn_params, X, y, config):
    return solve_course(nn_params, *config["layers"], X, y, FACTOR * config["lambda"])
""",
    "dict with a key for each size": """
def cost(theta, X, y, hp):
    sizes = hp["input_size"], hp["hidden_size"], hp["num_labels"]
    return solve_course(theta, *sizes, X, y, FACTOR * hp["alpha"])
""",
    "weights in the instance": """
class Network:
    def __init__(self, Theta1, Theta2):
        self.matrices = [Theta1, Theta2]

    def cost(self, X, y, lam):
        first, second = self.matrices
        sizes = first.shape[1] - 1, len(first), len(second)
        return solve_course(unroll(self.matrices), *sizes, X, y, FACTOR * lam)
""",
}


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize(("factor", "failed_parts"), [("1", ""), ("2", "25")])
def test_structure_is_graded(structure, factor, failed_parts, grade, tmp_path):
    report = grade(write_wrapped(tmp_path, STRUCTURES[structure].replace("FACTOR", factor)))
    assert get_failed_part_numbers(report) == failed_parts


ZEROS = "Y = np.zeros((5000, 10))\n"
PREPARATIONS = {
    "helper that writes through rows": (
        "def fill(table):\n    for row, label in zip(table, y):\n        row[label - 1] = 1\n"
        f"{ZEROS}fill(Y)\n{CALL}",
        READS_GLOBAL_Y,
    ),
    "iterator that writes": (
        "y = y.ravel()\nfor label in np.nditer(y, op_flags=['readwrite']):\n"
        f"    label[...] = label - 1\n{CALL}",
    ),
    "loop over plot axes": (
        f"import matplotlib.pyplot as plt\n{ZEROS}figure, axes = plt.subplots(2, 5)\n"
        f"for k, axis in enumerate(axes.flat):\n    Y[:, k] = y[:, 0] == k + 1\n{CALL}",
        READS_GLOBAL_Y,
    ),
    "method of an imported class": (
        f"from holder import Holder\nh = Holder(y)\nh.encode()\ny = h.labels\n{CALL}",
        TAKES_ONE_HOT,
    ),
    "optional targets": (
        FROM_ZERO + CALL,
        ("X, y, lambda_):", "X, y, lambda_, Y=None):"),
        (f"Y = {TARGETS}", f"Y = ({TARGETS}.T if Y is None else Y).T"),
    ),
}
HOLDER = """import numpy as np
class Holder:
    def __init__(self, labels):
        self.labels = labels
    def encode(self):
        self.labels = np.eye(10)[self.labels.ravel() - 1]
"""


@pytest.mark.parametrize("preparation", PREPARATIONS)
def test_preparation_is_followed(preparation, grade, tmp_path):
    (tmp_path / "holder.py").write_text(HOLDER)
    report = grade(write_program(tmp_path, *PREPARATIONS[preparation]))
    assert (report["score"], get_basis(report)) == (100, "call")


CHECKS_BEFORE_THE_CALL = f"""
def compute_norm(X):
    return float(X[0] @ X[0])

def check(count):
    for _ in range(count):
        compute_norm(X)
    {CALL}
"""


@pytest.mark.parametrize(("count", "basis"), [(24, "call"), (200, "search")])
def test_long_numerical_check_before_the_call_is_not_run(count, basis, grade, tmp_path):
    report = grade(write_program(tmp_path, f"{FROM_ZERO}{CHECKS_BEFORE_THE_CALL}check({count})"))
    assert (report["score"], get_basis(report)) == (100, basis)


def test_network_may_be_trained_on_fewer_classes(grade, tmp_path):
    call = "nnCostFunction(np.zeros(10103), 400, 25, 3, X[500:2000], y[500:2000], 1)"
    assert grade(write_program(tmp_path, FROM_ZERO + call))["score"] == 100


@pytest.mark.parametrize(("counts", "score"), [((1, 2, 4, 3), 100), ((1, 2, 3, 4), 5)])
def test_cells_may_have_been_run_in_another_order(counts, score, grade, tmp_path):
    path = write_notebook(tmp_path, CORRECT_SUBMISSION.read_text(), LOAD_DATA, CALL, FROM_ZERO)
    notebook = json.loads(path.read_text())
    for cell, count in zip(notebook["cells"], counts, strict=True):
        cell["execution_count"] = count
    path.write_text(json.dumps(notebook))
    report = grade(path, memory=512)
    assert (report["score"], get_basis(report)) == (score, "call")


def test_driver_gets_the_marks_of_the_module_that_it_imports(grade, tmp_path):
    write_variant(tmp_path, name="network.py")
    driver = tmp_path / "ex4.py"
    header = "import numpy as np\nfrom network import nnCostFunction\n"
    driver.write_text(header + LOAD_DATA + FROM_ZERO + CALL)
    assert grade(driver)["score"] == 100


def test_gradient_of_separate_matrices_may_be_unrolled_by_columns(grade, tmp_path):
    wrapper = """
def cost(Theta1, Theta2, X, y, lam):
    sizes = Theta1.shape[1] - 1, len(Theta1), len(Theta2)
    J, g = solve_course(unroll([Theta1, Theta2]), *sizes, X, y, lam)
    return J, np.concatenate([matrix.ravel("F") for matrix in split_matrices(g, *sizes)])"""
    assert grade(write_wrapped(tmp_path, wrapper))["score"] == 100
