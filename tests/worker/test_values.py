"""Converting a submission's objects to plain values, and detecting changed arguments."""

from dataclasses import make_dataclass
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest
from support.core import ignores_matrix_warning

from grader.arrays import map_leaves
from grader.worker.values import (
    convert_to_matrices,
    copy_value,
    find_mutated_arguments,
    take_snapshot,
    to_serializable,
)


def array(*entries):
    return np.array(entries, float)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (None, None),
        (3, np.array(3.0)),
        (np.float32([1, 2]), array(1, 2)),
        (np.array([1 + 0j, 1j]), array(1, np.nan)),
        ([1, 2], array(1, 2)),
        ([[1, 2], [3, 4]], array([1, 2], [3, 4])),
        ((1, 2), [np.array(1.0), np.array(2.0)]),
        ([1, array(2, 3)], [np.array(1.0), array(2, 3)]),
        (tuple(range(17)), np.arange(17.0)),
        (np.array([Fraction(1, 2)]), array(0.5)),
        ({"J": 1}, {"J": np.array(1.0)}),
        (SimpleNamespace(J=1), {"J": np.array(1.0)}),
        (make_dataclass("Result", ["J"])(1), {"J": np.array(1.0)}),
        ("x" * 100, "x" * 40),
        (iter([]), "a list_iterator"),
        ([[0] * length for length in range(17)], "a ragged list"),
    ],
)
def test_to_serializable(value, expected):
    actual = to_serializable(value)
    np.testing.assert_equal(actual, expected)
    assert map_leaves(type, actual) == map_leaves(type, expected)


def test_list_that_contains_itself_is_cut_off():
    cyclic = []
    cyclic.append(cyclic)
    assert to_serializable(cyclic) == [[[["a deeply nested list"]]]]


@ignores_matrix_warning
def test_only_two_dimensional_arrays_become_matrices():
    converted = convert_to_matrices([np.ones(2), np.ones((2, 2)), 3])
    assert list(map(type, converted)) == [np.ndarray, np.matrix, int]


def test_mutation_is_detected_in_nested_arguments():
    arguments = [array(np.nan), [array(1, 2)], {"rate": 0.5}, 3]
    snapshots = list(map(take_snapshot, arguments))
    assert find_mutated_arguments(arguments, snapshots) == []
    arguments[1][0][1] = 0
    arguments[2]["rate"] = 0.25
    assert find_mutated_arguments(arguments, snapshots) == [1, 2]


def test_copy_shares_only_large_read_only_arrays():
    arrays = [np.zeros(size) for size in (3, 3, 100_000, 100_000)]
    arrays[1].flags.writeable = arrays[3].flags.writeable = False
    is_shared = list(map(np.shares_memory, copy_value(arrays), arrays, strict=True))
    assert is_shared == [False, False, False, True]
