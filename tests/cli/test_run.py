"""`grader run` from end to end: the report, the exit status, and the choice of submission."""

import json
import shutil

import pytest
from support import (
    CORRECT_SUBMISSION,
    REPOSITORY,
    SUBMISSIONS,
    get_codes,
    get_statuses,
    needs_octave,
    run_grader,
    run_json_report,
    write_variant,
)
from support.core import SMALL_EX4

import grader
from grader.cli import run_command

WRONG_SUBMISSION = SUBMISSIONS / "wrong/bias_penalised.py"


def test_report_of_a_correct_submission_fits_24_lines():
    result = run_grader("run", CORRECT_SUBMISSION)
    assert (result.returncode, result.stderr) == (0, "")
    assert len(result.stdout.splitlines()) <= 24
    for text in ("100/100", "expected 0.2", "agrees with finite differences", "labels from 0"):
        assert text in result.stdout


def test_json_report_has_the_scores_and_the_finding():
    result = run_grader("run", WRONG_SUBMISSION, "--format", "json")
    report = json.loads(result.stdout)
    assert result.returncode == 1  # the default pass score is the maximum
    assert grader.grade(WRONG_SUBMISSION).seed == report["seed"]
    expected = {"schema": 1, "assignment": "ex4", "score": 85, "max_score": 100}
    assert expected.items() <= report.items()
    assert [(part["id"], part["max_score"]) for part in report["parts"]] == [
        ("feedforward", 30),
        ("regularized_cost", 15),
        ("sigmoid_gradient", 5),
        ("backprop", 40),
        ("regularized_gradient", 10),
    ]
    (finding,) = report["findings"]
    expected = {"code": "penalty-includes-bias", "severity": "error", "cell": None, "line": 29}
    assert expected.items() <= finding.items()


@pytest.mark.parametrize(
    ("pass_score", "expected_status"), [("85", 0), ("85.5", 1), ("101", 2), ("nan", 2)]
)
def test_pass_score_overrides_the_format_default_and_is_validated_first(
    tmp_path, pass_score, expected_status
):
    output = tmp_path / "result.json"
    output.write_text("earlier")
    options = "--pass-score", pass_score, "--format", "classroom50", "--output", output
    assert run_grader("run", WRONG_SUBMISSION, *options).returncode == expected_status
    assert (output.read_text() == "earlier") == (expected_status == 2)


def test_default_seed_depends_on_every_imported_file(grade, tmp_path):
    submission = write_variant(tmp_path, ("import numpy as np", "from helpers import np"))
    (tmp_path / "helpers.py").write_text("import numpy as np")
    first_report = run_json_report(submission)
    assert grade(submission) == first_report
    (tmp_path / "helpers.py").write_text("import numpy as np  # changed")
    assert grade(submission)["seed"] != first_report["seed"]
    assert run_json_report(submission, "--seed", 7)["seed"] == 7


def test_python_api_returns_a_frozen_report():
    report = grader.grade(WRONG_SUBMISSION)
    assert report.score == 85
    with pytest.raises(AttributeError):
        report.parts = ()
    with pytest.raises(grader.GraderError, match="no file"):
        grader.grade("absent.py")


def test_printed_output_comes_from_one_call_with_the_selected_convention(grade, tmp_path):
    submission = write_variant(tmp_path, ("d3 = a3 - Y", "d3 = Y - a3; print(d3.shape)"))
    assert grade(submission)["printed"] == "(11, 3)\n"


def test_syntax_error_is_reported_with_its_line(tmp_path):
    submission = write_variant(tmp_path, ("d3 = a3 - Y", "d3 = a3 -* Y"))
    result = run_grader("run", submission, "--output", tmp_path / "report.json")
    report = json.loads((tmp_path / "report.json").read_text(encoding="utf-8"))
    assert result.returncode == 1
    assert get_statuses(report) == ["error", "error", "pass", "error", "error"]
    (finding,) = report["findings"]
    assert (finding["code"], finding["line"]) == ("syntax-error", 32)


def test_missing_function_is_not_taken_from_a_sibling_file(grade, tmp_path):
    submission = write_variant(
        tmp_path, ("def sigmoidGradient(z)", "def helper(z)"), ("sigmoidGradient(z2)", "helper(z2)")
    )
    shutil.copy(CORRECT_SUBMISSION, tmp_path / "classmate.py")
    assert get_statuses(grade(submission)) == ["pass", "pass", "missing", "pass", "pass"]


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["absent.py"], "no file or directory absent.py"),
        ([REPOSITORY / "README.md"], "not a .py, .ipynb or .m file"),
        ([CORRECT_SUBMISSION, "--assignment", "ex5"], "ex5"),
        ([CORRECT_SUBMISSION, "--root", REPOSITORY / "docs"], f"--root {REPOSITORY / 'docs'}"),
        ([CORRECT_SUBMISSION, "--fixtures", REPOSITORY / "docs"], "neither ex4data1.mat"),
        ([CORRECT_SUBMISSION, "--pass-score", 101], "101 is above the maximum score of 100"),
        ([SUBMISSIONS / "wrong"], "bias_penalised.py (85/100), slope_at_activation.py (50/100)"),
    ],
)
def test_usage_error_prints_one_line_and_exits_with_2(arguments, expected_message, capsys):
    exit_status = run_command(["run", *map(str, arguments)])
    stdout, stderr = capsys.readouterr()
    assert (exit_status, stdout, stderr.count("\n")) == (2, "", 1)
    assert expected_message in stderr


def test_submission_is_found_in_a_subdirectory(tmp_path):
    (tmp_path / "ex4/.ipynb_checkpoints").mkdir(parents=True)
    shutil.copy(WRONG_SUBMISSION, tmp_path / "ex4/.ipynb_checkpoints")
    shutil.copy(CORRECT_SUBMISSION, tmp_path / "ex4/Mein Lösungsweg.PY")
    (tmp_path / "plots.py").write_text("def plot_cost(history): ...")
    assert run_json_report(tmp_path)["score"] == 100


def test_blank_starter_and_equivalent_copy_are_not_ambiguous(grade, tmp_path):
    run_grader("init", tmp_path / "submission.py")
    shutil.copy(CORRECT_SUBMISSION, tmp_path / "ex4.py")
    shutil.copy(SUBMISSIONS / "notebook.ipynb", tmp_path)
    assert grade(tmp_path)["score"] == 100


@needs_octave
def test_renamed_octave_file_is_preferred_to_a_blank_starter(grade, tmp_path):
    run_grader("init", tmp_path / "nnCostFunction.m")
    shutil.copy(SUBMISSIONS / "octave/sigmoidGradient.m", tmp_path)
    shutil.copy(SUBMISSIONS / "octave/nnCostFunction.m", tmp_path / "nnCostFunction_final.m")
    assert grade(tmp_path, assignment=SMALL_EX4)["score"] == 100


@needs_octave
def test_octave_file_named_after_the_function_is_preferred(grade, tmp_path):
    shutil.copytree(SUBMISSIONS / "octave", tmp_path, dirs_exist_ok=True)
    (tmp_path / "nnCostFunction_old.m").write_text("function J = nnCostFunction(p)\n  J = 0;\nend")
    assert grade(tmp_path, assignment=SMALL_EX4)["score"] == 100


def test_symlink_that_leaves_the_root_is_rejected(tmp_path):
    (tmp_path / "ex4.py").symlink_to(CORRECT_SUBMISSION)
    result = run_grader("run", tmp_path / "ex4.py")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert "link to a file" in result.stderr


def test_file_above_the_size_limit_is_reported_as_too_large(tmp_path):
    with (tmp_path / "huge.ipynb").open("wb") as file:
        file.truncate(2**31)
    result = run_grader("run", tmp_path / "huge.ipynb", "--output", tmp_path / "report.json")
    report = json.loads((tmp_path / "report.json").read_text())
    assert (result.returncode, report["score"], get_codes(report)) == (2, None, ["too-large"])


@pytest.mark.parametrize(
    "scaling", ["/ len(X) ** 2 - h[0, 0] / 100", "/ len(X) + np.sum(Theta2**2)"]
)
def test_broadcasting_convention_does_not_decide_the_status(grade, scaling, tmp_path):
    submission = tmp_path / "cost_only.py"
    submission.write_text(f"""
import numpy as np

def nnCostFunction(nn_params, input_layer_size, hidden_layer_size, num_labels, X, y, lambda_):
    cut = hidden_layer_size * (input_layer_size + 1)
    Theta1 = nn_params[:cut].reshape(hidden_layer_size, -1)
    Theta2 = nn_params[cut:].reshape(num_labels, -1)
    hidden = 1 / (1 + np.exp(-np.insert(X, 0, 1, axis=1) @ Theta1.T))
    h = 1 / (1 + np.exp(-np.insert(hidden, 0, 1, axis=1) @ Theta2.T))
    Y = np.eye(num_labels)[y]
    return np.sum(-Y * np.log(h) - (1 - Y) * np.log(1 - h)) {scaling}
""")
    report = grade(submission)
    assert report["parts"][0]["status"] == "fail"
    assert "in a column" not in report["conventions"][0]
