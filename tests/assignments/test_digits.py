"""The bundled digits and weights, and the course's .mat files."""

import hashlib

import numpy as np
import pytest
from scipy.io import savemat

from grader.assignments import course_files, digits
from grader.assignments.course_files import find_course_weights, load_dataset
from grader.assignments.digits import load_bundled_digits, load_bundled_weights
from grader.assignments.network import Network
from grader.errors import GraderError


def test_bundled_digits_equal_the_course_data():
    X, y = load_bundled_digits()
    assert X.shape == (5000, 400)
    assert X.sum() == pytest.approx(262678.260160, abs=1e-6)
    assert y.tolist() == np.repeat([9, *range(9)], 500).tolist()


def test_bundled_weights_classify_the_digits():
    X, y = load_bundled_digits()
    _, a = Network().forward(load_bundled_weights(), X)
    assert np.mean(a[3].argmax(axis=1) == y) >= 0.97


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:-1] + bytes([data[-1] ^ 1]), lambda data: data[:-3], lambda data: b""],
    ids=["flipped bit", "truncated", "empty"],
)
def test_damaged_fixture_is_rejected(damage, tmp_path, monkeypatch):
    (tmp_path / "weights.npy").write_bytes(
        damage((digits.FIXTURES_DIRECTORY / "weights.npy").read_bytes())
    )
    monkeypatch.setattr(digits, "FIXTURES_DIRECTORY", tmp_path)
    with pytest.raises(GraderError, match="missing or damaged"):
        load_bundled_weights.__wrapped__()


@pytest.fixture
def course_matrices(monkeypatch):
    """Substitute the bundled weights for the course's, which may not be redistributed."""
    Theta1, Theta2 = load_bundled_weights()
    digests = [
        (hashlib.sha256(theta.tobytes("F")).hexdigest(), theta.nbytes) for theta in (Theta1, Theta2)
    ]
    monkeypatch.setattr(course_files, "COURSE_MATRIX_DIGESTS", digests)
    return {"Theta2": Theta2, "Theta1": Theta1}


@pytest.mark.parametrize("subdirectory", [".", "data", "Data"])
@pytest.mark.parametrize("is_compressed", [True, False])
def test_course_weights_are_found_beside_the_submission(
    subdirectory, is_compressed, course_matrices, tmp_path
):
    (tmp_path / subdirectory).mkdir(exist_ok=True)
    savemat(
        tmp_path / subdirectory / "ex4weights.mat", course_matrices, do_compression=is_compressed
    )
    dataset = load_dataset(None, find_course_weights(tmp_path))
    assert "the course's ex4weights.mat" in dataset.note
    np.testing.assert_equal(dataset.thetas, load_bundled_weights())


@pytest.mark.parametrize(
    "variables",
    [
        pytest.param({"Theta2": np.ones((10, 26))}, id="other values"),
        pytest.param({"padding": np.ones(2**15)}, id="file too large"),
        pytest.param({f"extra{index}": 1 for index in range(8)}, id="too many variables"),
    ],
)
def test_other_weights_file_is_ignored(variables, course_matrices, tmp_path):
    savemat(tmp_path / "ex4weights.mat", variables | course_matrices | variables)
    assert find_course_weights(tmp_path) is None


def test_fixtures_with_saturated_outputs_are_rejected(tmp_path):
    Theta1, Theta2 = load_bundled_weights()
    savemat(tmp_path / "ex4weights.mat", {"Theta1": Theta1, "Theta2": np.abs(Theta2) * 10})
    with pytest.raises(GraderError, match="exactly 0 or 1"):
        load_dataset(tmp_path, None)
