"""Converts between the arrays of x that are checked, called blocks, and one flat float64 vector."""

from collections.abc import Collection, Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
lazy from numpy.typing import NDArray

from grader.arrays import Array, LeafPath
from grader.gradcheck.result import Index
from grader.gradcheck.structure import format_path, is_model, list_ancestors, replace_leaves
from grader.gradcheck.tensors import (
    FLOAT64_EPSILON,
    convert_like,
    convert_to_real_array,
    get_epsilon,
    write_in_place,
)

type Vector = NDArray[np.float64]


class Block(NamedTuple):
    """One array or number of x.

    Attributes:
        path: the keys, indices and attributes that lead to it in x.
        span: its slice of the flat vector.
        dtype: the dtype in which f receives it.
        leaf: the caller's own object.
        is_in_model: whether it belongs to an object that f receives itself, and not as a copy.
    """

    path: LeafPath
    span: slice
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    leaf: Any
    is_in_model: bool

    @property
    def size(self) -> int:
        return int(self.span.stop - self.span.start)

    @property
    def name(self) -> str:
        """The value of `BlockCheck.name`, such as "W" or "layers[0].W"."""
        return format_path("" if self.path and isinstance(self.path[0], str) else "x", self.path)

    @property
    def key(self) -> Hashable | None:
        """The value of `GradientCheck.block`: None for all of x, else one key or a longer path."""
        path = tuple(str(key) if isinstance(key, str) else key for key in self.path)
        return path if len(path) > 1 else next(iter(path), None)

    def unravel_index(self, flat_index: int) -> Index:
        """Convert an index of the flat vector to an index of this array."""
        index = tuple(map(int, np.unravel_index(flat_index - self.span.start, self.shape)))
        return index[0] if len(index) == 1 else index

    def extract_array(self, point: Vector) -> Array:
        """Return a copy of this block's entries in `point`."""
        return point[self.span].astype(self.dtype).reshape(self.shape)


class Layout:
    """The position of some leaves of x in a flat vector. The other leaves are constants.

    Attributes:
        x: all entries of those leaves, as one vector.
        blocks: the leaves that are not empty, in the order of that vector.
    """

    def __init__(self, x: Any, leaves: Mapping[LeafPath, Any]) -> None:
        self._root = x
        self.blocks: list[Block] = []
        arrays = [np.empty(0)]
        size = 0
        for path, leaf in leaves.items():
            array = convert_to_real_array(leaf)
            if array is None:
                name = format_path("x", path)
                raise TypeError(f"{name} must hold real numbers, not {leaf!r:.60}.")
            if not array.size:
                continue
            is_low_precision = get_epsilon(array.dtype) > FLOAT64_EPSILON
            dtype = array.dtype if is_low_precision else np.dtype(np.float64)
            is_in_model = any(map(is_model, list_ancestors(x, path)))
            span = slice(size, size + array.size)
            self.blocks.append(Block(path, span, array.shape, dtype, leaf, is_in_model))
            arrays.append(array.ravel())
            size += array.size
        self.x: Vector = np.concatenate(arrays, dtype=np.float64)
        self._low_precision_blocks = [block for block in self.blocks if block.dtype != np.float64]

    def get_block(self, flat_index: int) -> Block:
        return next(block for block in self.blocks if flat_index < block.span.stop)

    def round_to_dtypes(self, point: Vector) -> Vector:
        """Round `point` in place to values that the dtypes of x can represent, and return it."""
        for block in self._low_precision_blocks:
            point[block.span] = point[block.span].astype(block.dtype)
        return point

    def build_argument(self, point: Vector, shared_paths: Collection[LeafPath] = ()) -> Any:
        """Return `point` with the structure of x, in new arrays that f may modify.

        The blocks of a model, and those at `shared_paths`, are written into x itself.
        """
        new_leaves, rebound_leaves = {}, {}
        for block in self.blocks:
            is_shared = block.is_in_model or block.path in shared_paths
            if is_shared and not write_in_place(block.leaf, block.extract_array(point)):
                rebound_leaves[block.path] = convert_like(block.extract_array(point), block.leaf)
            if not block.is_in_model:
                new_leaves[block.path] = convert_like(block.extract_array(point), block.leaf)
        root = replace_leaves(self._root, rebound_leaves, in_place=True)
        return replace_leaves(root, new_leaves)
