"""Which digits and weights `grader run` uses: --fixtures, the submission's copy, or the bundled."""

import shutil

import numpy as np
import pytest
from scipy.io import loadmat, savemat
from support import CORRECT_SUBMISSION, REPOSITORY, run_grader, run_json_report, write_variant

from grader.assignments.digits import load_bundled_digits, load_bundled_weights
from grader.assignments.network import Network
from grader.errors import UsageError

COURSE_DIRECTORY = REPOSITORY.parent / "shared/course"
COURSE_COSTS = [0.287629, 0.383770]  # for λ = 0 and λ = 1, as the course's handout gives them


def get_costs(report):
    return [round(part["measurement"]["got"], 6) for part in report["parts"][:2]]


def write_weights(directory, content):
    """Write ex4weights.mat from raw bytes or from a dict of arrays."""
    if isinstance(content, bytes):
        (directory / "ex4weights.mat").write_bytes(content)
    else:
        savemat(directory / "ex4weights.mat", content)


def test_fixtures_option_supplies_the_weights_and_the_digits(tmp_path):
    X, y = load_bundled_digits()
    thetas = [theta / 2 for theta in load_bundled_weights()]
    write_weights(tmp_path, {"Theta1": thetas[0], "Theta2": thetas[1]})
    savemat(tmp_path / "ex4data1.mat", {"X": X / 2, "y": y[:, None] + 1})
    report = run_json_report(CORRECT_SUBMISSION, "--fixtures", tmp_path)
    expected_cost = Network().evaluate(thetas, X / 2, np.eye(10)[y], 0).cost
    assert (report["score"], get_costs(report)[0]) == (100, round(float(expected_cost), 6))
    assert "ex4weights.mat" in report["notes"][0]


def test_invalid_fixtures_are_an_error_and_not_a_zero_score(tmp_path):
    write_weights(tmp_path, b"<html>")
    result = run_grader("run", CORRECT_SUBMISSION, "--fixtures", tmp_path)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert "ex4weights.mat" in result.stderr


@pytest.mark.parametrize(
    "content", [b"", {"Theta1": np.ones((25, 401))}, {"Theta1": 1, "Theta2": 2}]
)
def test_empty_incomplete_or_misshapen_weights_are_a_usage_error(grade, content, tmp_path):
    write_weights(tmp_path, content)
    with pytest.raises(UsageError, match=r"ex4weights\.mat"):
        grade(CORRECT_SUBMISSION, fixtures=tmp_path)


@pytest.mark.parametrize(
    "content", [b"\x0f" * 999, {"Theta1": np.zeros((25, 401)), "Theta2": np.zeros((10, 26))}]
)
def test_unrecognized_weights_beside_a_submission_are_ignored(grade, content, tmp_path):
    write_weights(tmp_path, content)
    report = grade(write_variant(tmp_path))
    assert "grader's own" in report["notes"][0]
    assert get_costs(report) == get_costs(grade(CORRECT_SUBMISSION))


# The course's files may not be distributed. Without them these tests are not defined, because
# FORBID_SKIPS would turn a skip into a failure.
if COURSE_DIRECTORY.is_dir():

    def test_reference_reproduces_the_course_costs_and_accuracy():
        weights = loadmat(COURSE_DIRECTORY / "ex4weights.mat")
        thetas = [weights["Theta1"], weights["Theta2"]]
        X, y = load_bundled_digits()
        assert np.abs(X - loadmat(COURSE_DIRECTORY / "ex4data1.mat")["X"]).max() < 1e-13
        for lambda_, expected_cost in ((0, 0.287629), (1, 0.383770), (3, 0.576051)):
            result = Network().evaluate(thetas, X, np.eye(10)[y], lambda_)
            assert result.cost == pytest.approx(expected_cost, abs=5e-7)
        assert np.sum(result.a[3].argmax(axis=1) == y) == 4876

    @pytest.mark.parametrize("subdirectory", ["", "data", "Data"])
    def test_course_weights_beside_a_submission_are_used(grade, subdirectory, tmp_path):
        (tmp_path / subdirectory).mkdir(exist_ok=True)
        shutil.copy(COURSE_DIRECTORY / "ex4weights.mat", tmp_path / subdirectory)
        report = grade(write_variant(tmp_path))
        assert get_costs(report) == COURSE_COSTS
        assert "the course's" in report["notes"][0]

    def test_course_weights_are_recognized_after_saving_again(grade, tmp_path):
        weights = loadmat(COURSE_DIRECTORY / "ex4weights.mat")
        write_weights(tmp_path, {name: weights[name] for name in ("Theta2", "Theta1")})
        report = grade(write_variant(tmp_path))
        assert get_costs(report) == COURSE_COSTS
        assert "the course's" in report["notes"][0]

    def test_fixtures_option_accepts_the_course_files():
        report = run_json_report(CORRECT_SUBMISSION, "--fixtures", COURSE_DIRECTORY)
        assert get_costs(report) == COURSE_COSTS
