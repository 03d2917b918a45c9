"""The operations on nested arrays."""

from collections import namedtuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from support.core import WIRE_VALUES

from grader.arrays import (
    copy_column_major,
    describe_shape,
    iter_leaves,
    list_arrays,
    list_leaves,
    map_leaves,
    reshape_like,
    roll,
    unroll,
)

deterministic = settings(derandomize=True, deadline=None, database=None, max_examples=50)


@deterministic
@given(WIRE_VALUES)
def test_each_path_leads_to_its_leaf(value):
    for path, leaf in iter_leaves(value):
        item = value
        for key in path:
            item = item[key]
        assert item is leaf


@deterministic
@given(WIRE_VALUES)
def test_map_leaves_keeps_paths_and_order(value):
    expected = [(path, id(leaf)) for path, leaf in iter_leaves(value)]
    assert list(iter_leaves(map_leaves(id, value))) == expected


@deterministic
@given(st.lists(array_shapes(min_dims=0, max_side=4), min_size=1), st.sampled_from("CF"))
def test_roll_reverses_unroll(shapes, order):
    generator = np.random.default_rng(0)
    matrices = [generator.normal(size=shape) for shape in shapes]
    np.testing.assert_equal(roll(unroll(matrices, order), shapes, order), matrices)


def test_unroll_follows_the_order():
    matrices = [np.array([[1, 2], [3, 4]]), np.array([5])]
    assert unroll(matrices).tolist() == [1, 2, 3, 4, 5]
    assert unroll(matrices, "F").tolist() == [1, 3, 2, 4, 5]


def test_container_beyond_a_limit_is_a_leaf():
    value = [[1, 2, 3], [[4]]]
    assert [leaf for _, leaf in iter_leaves(value, max_depth=2)] == [1, 2, 3, [4]]
    assert [leaf for _, leaf in iter_leaves(value, max_length=2)] == [[1, 2, 3], 4]


def test_map_leaves_keeps_tuple_types_unless_lists_are_requested():
    Pair = namedtuple("Pair", "first second")
    assert repr(map_leaves(abs, Pair(-1, (-2,)))) == "Pair(first=1, second=(2,))"
    assert map_leaves(abs, Pair(-1, (-2,)), tuples_as_lists=True) == [1, [2]]


def test_non_numeric_leaves_are_none_or_omitted():
    value = frozendict(J=1.5, rest=("text", np.float32(2), None))
    assert list_leaves(value) == [1.5, None, 2, None]
    assert list_arrays(value) == [1.5, 2]


@pytest.mark.parametrize(
    ("shape", "like_shape", "expected"),
    [((3, 1), (3,), (3,)), ((1, 1), (), ()), ((2, 3), (3, 2), (2, 3)), ((6,), (2, 3), (6,))],
)
def test_reshape_like_changes_only_axes_of_length_one(shape, like_shape, expected):
    assert reshape_like(np.zeros(shape), np.zeros(like_shape)).shape == expected


@pytest.mark.parametrize(
    ("shape", "expected"), [((), "one number"), ((3,), "a vector of 3"), ((2, 3), "2×3")]
)
def test_describe_shape(shape, expected):
    assert describe_shape(np.zeros(shape)) == expected


@pytest.mark.parametrize("shape", [(0, 3), (1025,), (1025, 3), (513, 2, 3)])
def test_column_major_copy_has_the_values_and_type_of_its_source(shape):
    array = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    copy = copy_column_major(array)
    np.testing.assert_array_equal(copy, array, strict=True)
    assert copy.flags.f_contiguous and not np.shares_memory(copy, array)
