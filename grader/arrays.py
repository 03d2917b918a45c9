"""Array types, and operations on arrays that are nested in mappings, lists and tuples."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
lazy from numpy.typing import NDArray

type Array = NDArray[Any]
type Inputs = Mapping[str, Any]  # the arguments of a reference function, by parameter name
type Outputs = dict[str, Array]  # its results, by output name
type LeafPath = tuple[Hashable, ...]  # the keys and indices that lead to a leaf

_CONTAINER_TYPES = (list, tuple, dict, Mapping)
_TILE_ROW_COUNT = 512


def iter_leaves(
    value: Any, path: LeafPath = (), *, max_depth: float = math.inf, max_length: float = math.inf
) -> Iterator[tuple[LeafPath, Any]]:
    """Yield the path and value of each leaf. A container beyond either limit counts as a leaf."""
    is_container = not isinstance(value, np.ndarray) and isinstance(value, _CONTAINER_TYPES)
    if not is_container or len(path) >= max_depth or len(value) > max_length:
        yield path, value
        return
    for key, item in enumerate(value) if isinstance(value, list | tuple) else value.items():
        yield from iter_leaves(item, (*path, key), max_depth=max_depth, max_length=max_length)


def map_leaves(function: Callable[[Any], Any], value: Any, *, tuples_as_lists: bool = False) -> Any:
    """Return the containers of `value`, rebuilt around `function(leaf)`."""
    if isinstance(value, np.ndarray) or not isinstance(value, _CONTAINER_TYPES):
        return function(value)
    if not isinstance(value, list | tuple):
        return {
            key: map_leaves(function, item, tuples_as_lists=tuples_as_lists)
            for key, item in value.items()
        }
    items = [map_leaves(function, item, tuples_as_lists=tuples_as_lists) for item in value]
    if tuples_as_lists or isinstance(value, list):
        return items
    return type(value)(*items) if hasattr(value, "_fields") else tuple(items)


def list_leaves(value: Any) -> list[Array | None]:
    """Return each leaf as an array, or as None if it is neither an array nor a number."""
    return [convert_leaf(leaf) for _, leaf in iter_leaves(value)]


def list_arrays(value: Any) -> list[Array]:
    """Return the numeric leaves as arrays."""
    return [array for array in list_leaves(value) if array is not None]


def are_equal(first: Any, second: Any) -> bool:
    """Return whether two nested values have the same types, shapes and entries."""
    if first is second or type(first) is not type(second):
        return first is second
    if isinstance(first, dict):
        return are_equal(list(first.items()), list(second.items()))
    if isinstance(first, list | tuple):
        return len(first) == len(second) and all(map(are_equal, first, second, strict=True))
    if isinstance(first, np.ndarray) and first.dtype != second.dtype:
        return False
    return np.array_equal(first, second)


def convert_leaf(leaf: Any) -> Array | None:
    if isinstance(leaf, np.ndarray):
        return leaf
    return np.asarray(leaf) if isinstance(leaf, np.number | int | float) else None


def find_distinct_values(array: Array) -> Array:
    """Return them in order. Without the counts, `np.unique` takes 12 ms to import `numpy.ma`."""
    return np.unique(array, return_counts=True)[0]


def copy_column_major(array: Array) -> Array:
    """Return `array.copy("F")`. Tiles that fit the cache make it twice as fast for the digits."""
    copy = np.empty_like(array, order="F")
    for start in range(0, len(array), _TILE_ROW_COUNT):
        copy[start : start + _TILE_ROW_COUNT] = array[start : start + _TILE_ROW_COUNT]
    return copy


def reshape_like(array: Array, like: Array) -> Array:
    """Return `array` in the shape of `like` if they differ only in axes of length 1."""
    return array.reshape(like.shape) if array.squeeze().shape == like.squeeze().shape else array


def unroll(matrices: Sequence[Array], order: Any = "C") -> Array:
    return np.concatenate([matrix.ravel(order) for matrix in matrices])


def roll(vector: Array, shapes: Sequence[tuple[int, ...]], order: Any = "C") -> list[Array]:
    """Reverse `unroll`."""
    flat, start, matrices = vector.ravel(), 0, []
    for shape in shapes:
        end = start + math.prod(shape)
        matrices.append(flat[start:end].reshape(shape, order=order))
        start = end
    return matrices


def describe_shape(array: Array) -> str:
    if array.ndim == 1:
        return f"a vector of {array.size}"
    return "×".join(map(str, array.shape)) or "one number"
