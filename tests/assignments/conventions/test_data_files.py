"""The course's data stands in for a copy of it in any usual format."""

import pytest
from support import get_codes
from support.own_calls import (
    CALL,
    FROM_ZERO,
    READS_GLOBAL_Y,
    TAKES_BIAS_COLUMN,
    TAKES_LABELS_FROM_ONE,
    TAKES_ONE_HOT,
    get_basis,
    write_program,
)

UNPACK = "X, y = data['X'], data['y']"
LOADING_SCRIPTS = {
    "npy": "X, y = np.load('data/X.npy'), np.load('data/y_train.npy')",
    "npz": f"data = np.load('ex4data1.npz')\n{UNPACK}",
    "text": "X = np.loadtxt('X.csv', delimiter=',')\ny = np.loadtxt('labels.txt', dtype=int)",
    "pandas": "import pandas as pd\nX, y = (pd.read_csv(f'{v}.csv').to_numpy() for v in 'Xy')",
    "pickle": f"import pickle\nwith open('data.pkl', 'rb') as f: data = pickle.load(f)\n{UNPACK}",
    "renamed MAT file": f"from scipy.io import loadmat\ndata = loadmat('handwritten')\n{UNPACK}",
}


def grade_script(grade, directory, file_format, script, *changes):
    setup = f"\n{LOADING_SCRIPTS[file_format]}\nparams = np.zeros(10285)\n"
    return grade(write_program(directory, script, *changes, setup=setup))


@pytest.mark.parametrize("file_format", LOADING_SCRIPTS)
def test_labels_that_are_decremented_twice_are_wrong(file_format, grade, tmp_path):
    report = grade_script(grade, tmp_path, file_format, FROM_ZERO + CALL)
    assert (report["score"], get_basis(report)) == (100, "call")
    assert "assumed: your data files are copies" in report["conventions"][0]
    report = grade_script(grade, tmp_path, file_format, FROM_ZERO + CALL, TAKES_LABELS_FROM_ONE)
    assert report["score"] == 5


@pytest.mark.parametrize("changes", [[], [TAKES_LABELS_FROM_ONE], [TAKES_ONE_HOT]])
def test_copy_may_hold_the_labels_in_any_usual_form(changes, grade, tmp_path):
    assert grade_script(grade, tmp_path, "npy", CALL, *changes)["score"] == 100


@pytest.mark.parametrize(("file_format", "score"), [("npz", 5), ("renamed MAT file", 100)])
def test_only_a_renamed_archive_may_hold_the_bias_column(file_format, score, grade, tmp_path):
    report = grade_script(grade, tmp_path, file_format, FROM_ZERO + CALL, TAKES_BIAS_COLUMN)
    assert report["score"] == score


@pytest.mark.parametrize("call", [CALL, ""], ids=["call", "no call"])
def test_targets_computed_from_a_copy_are_not_replaced(call, grade, tmp_path):
    script = f"Y = np.zeros((len(y), 10))\n{call}"
    report = grade_script(grade, tmp_path, "npy", script, READS_GLOBAL_Y)
    assert (report["score"], get_codes(report)) == (5, ["wrong-input"])


def test_program_for_another_data_set_is_searched(grade, tmp_path):
    script = "nnCostFunction(np.zeros(19885), 784, 25, 10, X, y.ravel(), 1)"
    report = grade_script(grade, tmp_path, "npy", script)
    assert (report["score"], get_basis(report)) == (100, "search")
