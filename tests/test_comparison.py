"""When two arrays agree, and which entries differ."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from grader.comparison import compute_relative_error, find_wrong_entries, outputs_agree

deterministic = settings(derandomize=True, deadline=None, database=None, max_examples=60)
MATRICES = arrays(float, (2, 3), elements=st.integers(-1000, 1000).map(lambda entry: entry / 7))


@deterministic
@given(MATRICES, MATRICES, st.sampled_from([1e-6, -1, 1e6]))
def test_relative_error_does_not_depend_on_the_scale(actual, expected, scale):
    error = compute_relative_error(actual, expected)
    assert compute_relative_error(scale * actual, scale * expected) == pytest.approx(error)


@deterministic
@given(MATRICES.filter(np.any), st.floats(1e-6, 10))
def test_relative_error_of_a_multiple_is_its_distance_from_one(expected, distance):
    assert compute_relative_error((1 + distance) * expected, expected) == pytest.approx(distance)


@deterministic
@given(MATRICES, MATRICES, st.sampled_from([0, 1e-7, 1e-4, 1]))
def test_mask_is_empty_exactly_when_the_arrays_agree(expected, noise, amplitude):
    actual = expected + amplitude * noise
    do_agree = outputs_agree({"g": actual}, {"g": expected}, ["g"], 1e-4)
    assert find_wrong_entries(actual, expected, 1e-4).any() != do_agree


@pytest.mark.parametrize(
    "actual", [None, np.ones((2, 1)), np.array([1, np.nan]), np.array([1, np.inf])]
)
def test_incomparable_array_has_an_infinite_error(actual):
    assert compute_relative_error(actual, np.ones(2)) == np.inf


def test_expected_zeros_allow_only_rounding_error():
    assert compute_relative_error(np.full(2, 1e-15), np.zeros(2)) == 0
    assert compute_relative_error(np.full(2, 1e-9), np.zeros(2)) == np.inf


def test_large_output_does_not_hide_the_error_of_a_small_one():
    expected = {"J": np.array(1e9), "g": np.array(1.0)}
    actual = expected | {"g": np.array(2.0)}
    assert outputs_agree(actual, expected, ["J"], 1e-4)
    assert not outputs_agree(actual, expected, ["J", "g"], 1e-4)


def test_mask_has_nan_but_not_rounding_error_at_a_small_entry():
    mask = find_wrong_entries(np.array([1e-7, np.nan, 2, 1]), np.array([0, 1, 1, 1]), 1e-4)
    assert mask.tolist() == [False, True, True, False]


def test_every_entry_of_another_shape_is_wrong():
    assert find_wrong_entries(np.ones(3), np.ones(2), 1e-4).tolist() == [True, True]
