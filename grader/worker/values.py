"""Conversions between the objects that a submission handles and the plain values on the wire."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from numbers import Number
from types import SimpleNamespace
from typing import Any

import numpy as np

from grader.arrays import iter_leaves, map_leaves

MAX_SEPARATE_RESULTS = 16  # a longer list is an array of numbers
MAX_NAMED_RESULTS = 128  # in a dict, such as the gradients of a deep network
MAX_NESTING_DEPTH = 4
MAX_TEXT_LENGTH = 40
# Mutation shows on the small probes, so larger arrays are neither copied nor compared.
MAX_SNAPSHOT_SIZE = 50_000
RAGGED_LIST = "a ragged list"


def to_serializable(value: object, depth: int = 0) -> Any:
    """Return nested lists and dicts of float arrays. Other objects become a short description."""
    if type(value) is np.ndarray and value.dtype == float:
        return value
    if value is None or isinstance(value, str):
        return value and value[:MAX_TEXT_LENGTH]
    if fields := getattr(type(value), "__dataclass_fields__", None):
        value = {name: getattr(value, name, None) for name in fields}
    elif isinstance(value, SimpleNamespace):
        value = vars(value)
    if isinstance(value, Mapping):
        is_named = len(value) <= MAX_NAMED_RESULTS and all(isinstance(key, str) for key in value)
        if is_named and depth < MAX_NESTING_DEPTH:
            return {str(key): to_serializable(item, depth + 1) for key, item in value.items()}
        items = _convert_sequence(tuple(value.values()), depth)
        is_keyed = isinstance(items, list) and all(isinstance(key, str | int) for key in value)
        return dict(zip(map(str, value), items, strict=True)) if is_keyed else items
    if isinstance(value, list | tuple):
        return _convert_sequence(value, depth)
    if isinstance(value, Number) or hasattr(value, "__array__"):
        array = np.asarray(value)
        if array.dtype.kind == "c":
            return np.where(array.imag == 0, array.real, np.nan)
        if array.dtype.kind in "biuf":
            return array.astype(float, copy=False)
        if array.dtype.kind == "O" and array.ndim:
            return _convert_sequence(list(array), depth)
    return f"a {type(value).__name__}"


def _convert_sequence(items: Sequence[object], depth: int) -> Any:
    """Convert a list of numbers or of rows to one array, and a tuple of results item by item."""
    if depth == MAX_NESTING_DEPTH:
        return "a deeply nested list"
    first = items[0] if items else None
    is_row = isinstance(first, list) and all(isinstance(entry, Number) for entry in first[:2])
    is_numeric_list = isinstance(items, list) and (is_row or isinstance(first, Number))
    is_long = len(items) > MAX_SEPARATE_RESULTS
    if is_numeric_list or is_long:
        try:
            return np.array(items, dtype=float)
        except ValueError, TypeError:
            if is_long:
                return RAGGED_LIST
    return [to_serializable(item, depth + 1) for item in items]


def convert_to_matrices(arguments: Sequence[object]) -> list[object]:
    """Convert only two-dimensional arrays, since an optimizer always passes its vector flat."""
    return [
        value.view(np.matrix) if isinstance(value, np.ndarray) and value.ndim == 2 else value
        for value in arguments
    ]


def convert_to_dataframes(arguments: Sequence[Any], indices: Sequence[int]) -> Sequence[object]:
    """Convert the arrays at `indices` to a DataFrame or a Series."""
    if not indices:
        return arguments
    pandas = import_module("pandas")  # the submission's dependency, not the grader's
    type_by_ndim = {1: pandas.Series, 2: pandas.DataFrame}
    return [
        type_by_ndim[value.ndim](value)
        if index in indices and getattr(value, "ndim", 0) in type_by_ndim
        else value
        for index, value in enumerate(arguments)
    ]


def take_snapshot(value: Any) -> list[Any]:
    """Return a record of the numbers in `value` that can be compared with `==`."""
    return [_snapshot_leaf(leaf) for _, leaf in iter_leaves(value, max_depth=MAX_NESTING_DEPTH)]


def _snapshot_leaf(leaf: Any) -> Any:
    if isinstance(leaf, np.ndarray) and leaf.size <= MAX_SNAPSHOT_SIZE:
        return leaf.shape, leaf.tobytes()
    return leaf if isinstance(leaf, int | float) else None


def find_mutated_arguments(arguments: Sequence[object], snapshots: Sequence[Any]) -> list[int]:
    return [
        index
        for index, (argument, snapshot) in enumerate(zip(arguments, snapshots, strict=True))
        if take_snapshot(argument) != snapshot
    ]


def copy_value(value: Any) -> Any:
    """Return `value` as a worker would receive it: a deep copy with lists in place of tuples."""
    return map_leaves(_copy_leaf, value, tuples_as_lists=True)


def _copy_leaf(leaf: Any) -> Any:
    if not isinstance(leaf, np.ndarray):
        return leaf
    is_shared = leaf.size > MAX_SNAPSHOT_SIZE and not leaf.flags.writeable
    return leaf if is_shared else leaf.copy("K")
