"""The short check of an expensive function."""

import numpy as np
import pytest

from grader.gradcheck import check_batched_gradient

X = dict(zip("ab", np.random.default_rng(0).normal(size=(2, 50)), strict=True))
SMALL_BLOCK_SCALE = 1e-3


def compute_values(points):
    return [np.sin(x["a"]).sum() + SMALL_BLOCK_SCALE * np.sin(x["b"]).sum() for x in points]


def check_with_error(error, f=compute_values):
    gradient = {"a": np.cos(X["a"]), "b": SMALL_BLOCK_SCALE * np.cos(X["b"])}
    gradient["b"][7] += error
    return check_batched_gradient(f, gradient, X, locate=True, is_expensive=True)


def test_correct_gradient_takes_six_evaluations_beside_the_first():
    result = check_with_error(0)
    assert (result.verdict, result.evaluations) == ("right", 7)


def test_resolution_bounds_an_error_that_passes():
    assert check_with_error(2e-9).resolution > 2e-9 + check_with_error(0).resolution


@pytest.mark.parametrize("error", [1e-6, 1, np.nan])
def test_wrong_entry_of_a_small_block_is_located(error):
    result = check_with_error(error)
    assert (result.verdict, result.block, result.index) == ("wrong", "b", 7)


def test_noisy_function_gets_the_full_check():
    result = check_with_error(0, lambda points: np.round(compute_values(points), 10))
    assert result.verdict == "right"
    assert result.evaluations > 7
