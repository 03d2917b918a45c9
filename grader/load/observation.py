"""Describe a value that the learner's program passes to its function, in a bounded size."""

from contextlib import suppress
from typing import Any

import numpy as np

from grader.arrays import Array
from grader.load.program import MAX_SENT_ARRAY_SIZE, ObservedValue

MAX_FINGERPRINT_COUNT = 500


def observe_value(value: Any) -> ObservedValue:
    """Describe a number or an array. Of any other object, only the type is kept."""
    type_name = type(value).__name__
    if isinstance(value, int | float | list) or hasattr(value, "__array__"):
        with suppress(ValueError, TypeError):  # a ragged list
            array = np.asarray(value)
            if array.dtype.kind in "biuf":
                is_large = array.size > MAX_SENT_ARRAY_SIZE
                entries = array[np.ix_(*[[0, -1]] * array.ndim)] if is_large else array
                return ObservedValue(
                    type_name,
                    array.shape,
                    array.dtype.name,
                    entries.astype(float),
                    fingerprints=_sample_fingerprints(array) if array.ndim == 2 else None,
                    reshape_order=find_reshape_order(array) if array.ndim == 2 else "",
                )
    return ObservedValue(type_name)


def get_sample_slice(row_count: int) -> slice:
    return slice(None, None, max(1, row_count // MAX_FINGERPRINT_COUNT))


def compute_fingerprints(rows: Array) -> Array:
    """Return a number that identifies each row, in any order of the columns."""
    fingerprints: Array = np.einsum("ij,ij->i", rows, rows, dtype=float)
    return fingerprints


def _sample_fingerprints(matrix: Array) -> Array:
    return compute_fingerprints(matrix[get_sample_slice(len(matrix))])


def find_reshape_order(matrix: Array) -> str:
    """Return the order, "C" or "F", of a reshape that `matrix` got in place of a transpose, or "".

    The order is that for the tall orientation of `matrix`. The evidence is a constant first
    feature, such as a corner pixel or a bias unit, which stays constant under any scaling of the
    features. A reshape moves it out of the first column. grader_follow.m has the same test.
    """
    rows = matrix.T if len(matrix) < matrix.shape[1] else matrix
    if rows.size and (rows[:, 0] == 1).all():  # a bias column may be added after the reshape
        rows = rows[:, 1:]
    if not rows.size or (rows[:, 0] == rows[0, 0]).all():
        return ""
    features = {"C": rows.flat[: len(rows)], "F": rows.T.flat[:: rows.shape[1]]}
    return next((order for order, entries in features.items() if (entries == entries[0]).all()), "")
