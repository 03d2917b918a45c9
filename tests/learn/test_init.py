"""`grader init`, through the command."""

import nbformat
import pytest
from support import get_statuses, needs_octave, run_grader, run_json_report

from grader.cli import run_command

ASSIGNMENT_SOURCE = '''
import numpy as np
from grader import Assignment, Function, Part

def ridge(w, X):
    """Square the projections."""
    return np.sum((X @ w) ** 2), 2 * X.T @ X @ w

def draw_inputs(draw):
    return {"w": draw.normal(3), "X": draw.normal((5, 3))}

function = Function(ridge, ["J", "dw"], ["w"])
assignment = Assignment("ridge", [
    Part("cost", "The cost\\nraise SystemExit", 1, function, draw_inputs, ["J"]),
    Part("slope", "The slope", 2, function, draw_inputs, ["dw"]),
])
'''
FILE_NAMES = ["start.py", "start.ipynb", pytest.param("my start.m", marks=needs_octave)]


@pytest.mark.parametrize("name", FILE_NAMES)
@pytest.mark.parametrize("assignment", ["ex4", "deep", "squared-error"])
def test_every_part_of_a_starter_is_missing(grade, tmp_path, assignment, name):
    path = tmp_path / "new" / name
    assert run_command(["init", str(path), "--assignment", assignment]) == 0
    report = grade(path, assignment=assignment)
    assert set(get_statuses(report)) == {"missing"}
    assert report["findings"][0]["source"].startswith(("def ", "function "))


@pytest.mark.parametrize("name", FILE_NAMES)
def test_stubs_of_a_custom_assignment_omit_the_reference(grade, tmp_path, name):
    assignment = tmp_path / "ridge.py"
    assignment.write_text(ASSIGNMENT_SOURCE)
    path = tmp_path / "work" / name
    assert run_command(["init", str(path), "--assignment", str(assignment)]) == 0
    text = path.read_text(encoding="utf-8")
    assert "ridge(w, X)" in text
    assert "The slope (2 points)" in text
    assert "Square the projections." in text
    assert "@ w" not in text
    assert get_statuses(grade(path, assignment=assignment)) == ["missing"] * 2


@pytest.mark.parametrize(
    ("assignment", "name", "handouts"),
    [("layers", "start.py", []), ("l-layer", "start.ipynb", ["dnn_utils.py"])],
)
def test_layer_starter_is_unwritten_and_has_its_handouts(
    grade, tmp_path, assignment, name, handouts
):
    assert run_grader("init", tmp_path / name, "--assignment", assignment).returncode == 0
    assert {path.name for path in tmp_path.iterdir()} == {name, *handouts}
    assert set(get_statuses(grade(tmp_path, assignment=assignment))) == {"missing"}


def test_default_starter_is_a_script_whose_completed_part_passes(tmp_path):
    assert "grader run submission.py" in run_grader("init", cwd=tmp_path).stdout
    path = tmp_path / "submission.py"
    source = path.read_text("utf-8").replace("np.zeros(np.shape(z))", "sigmoid(z) * sigmoid(-z)")
    path.write_text(source, "utf-8")
    assert get_statuses(run_json_report(path)) == [
        "missing",
        "missing",
        "pass",
        "missing",
        "missing",
    ]


def test_notebook_has_instructions_function_cells_and_a_check(tmp_path):
    run_grader("init", tmp_path / "a.ipynb")
    notebook = nbformat.read(tmp_path / "a.ipynb", 4)
    nbformat.validate(notebook)
    assert [cell.cell_type for cell in notebook.cells] == ["markdown"] + ["code"] * 5
    assert notebook.cells[-1].source.endswith("grader.check(nnCostFunction, sigmoidGradient)")


@needs_octave
def test_octave_files_are_named_after_their_functions(grade, tmp_path):
    run_grader("init", tmp_path / "nnCostFunction.m")
    names = {path.name for path in tmp_path.iterdir()}
    assert names == {"nnCostFunction.m", "sigmoidGradient.m", "sigmoid.m"}
    assert set(get_statuses(grade(tmp_path))) == {"missing"}


@pytest.mark.parametrize(
    ("requested_name", "existing_name"),
    [("a.py", "a.py"), ("nnCostFunction.m", "sigmoidGradient.m")],
)
def test_nothing_is_written_if_any_file_exists(tmp_path, requested_name, existing_name):
    (tmp_path / existing_name).write_text("original")
    result = run_grader("init", tmp_path / requested_name)
    assert result.returncode == 2
    assert existing_name in result.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        existing_name: "original"
    }


def test_path_needs_a_known_suffix_or_a_trailing_slash(tmp_path):
    result = run_grader("init", "week5.txt", cwd=tmp_path)
    assert result.returncode == 2
    assert ".py, .ipynb or .m" in result.stderr
    assert "or in / for a new directory" in result.stderr
    assert not list(tmp_path.iterdir())
    assert run_grader("init", "week5/", cwd=tmp_path).returncode == 0
    assert (tmp_path / "week5" / "submission.py").is_file()
