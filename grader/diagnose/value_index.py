"""Looking an array up among the landmarks, in any layout and at any plausible scale."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import accumulate, permutations
from math import prod
from operator import mul
from typing import NamedTuple

import numpy as np

from grader.arrays import Array
from grader.diagnose.landmarks import Landmark, list_landmarks, list_scales
from grader.diagnose.reference_trace import ReferenceNode

# Relative. It allows for float32, and for a tiny constant inside a logarithm.
ARRAY_TOLERANCE = 1e-5
# A single number is compared with thousands of entries, and must not match one by chance.
ENTRY_TOLERANCE = 1e-7
ROUNDING_TOLERANCE = 1e-12
MAX_PERMUTED_AXES = 4

type Shape = tuple[int, ...]


class ValueMatch(NamedTuple):
    landmark: Landmark
    scale: float  # the array is this multiple of the landmark
    slice_count: int = 0  # if set, the array is one of this many slices of the landmark
    is_padded: bool = False  # the array has a first row or column that the landmark lacks

    @property
    def is_exact(self) -> bool:
        return abs(self.scale - 1) <= ARRAY_TOLERANCE and not self.is_padded


class Layout(NamedTuple):
    landmark: Landmark
    axes: tuple[int, ...]  # the permutation of the landmark's axes
    array: Array


class _Table(NamedTuple):
    directions: Array  # one unit vector in each row
    norms: Array
    matches: list[ValueMatch]


class ValueIndex:
    """A shape in this class has no axes of length 1."""

    def __init__(self, nodes: Sequence[ReferenceNode]) -> None:
        self.nodes, self.landmarks = nodes, list_landmarks(nodes)
        self._scales = list_scales(nodes)
        self._landmarks_by_shape: defaultdict[Shape, list[Landmark]] = defaultdict(list)
        for landmark in self.landmarks:
            self._landmarks_by_shape[landmark.array.squeeze().shape].append(landmark)
        self._get_table = cache(self._build_table)

    def find_match(self, array: Array, is_in_loop: bool = False) -> ValueMatch | None:
        """Return the best match. Only inside a loop may a number be one entry of an array."""
        array = array.squeeze()
        match = self._search_table(array, is_in_loop)
        for axis in range(array.ndim) if not match else ():
            trimmed = drop_first(array, axis)
            if trimmed.size > 1 and (padded := self._search_table(trimmed.squeeze(), is_in_loop)):
                return padded._replace(is_padded=True)
        return match

    def has_entries(self, array: Array) -> bool:
        """Return whether each non-integer entry occurs in some landmark, at one scale."""
        entries = np.abs(array[array != np.round(array)])
        if not (entries.size and self._sorted_entries.size):
            return False
        scaled = np.outer(self._scales, entries[:: entries.size // 64 + 1])
        indices = np.searchsorted(self._sorted_entries, scaled * (1 - ENTRY_TOLERANCE))
        nearest = self._sorted_entries.take(indices, mode="clip")
        return bool((np.abs(nearest / scaled - 1) <= ENTRY_TOLERANCE).all(axis=1).any())

    def has_entry(self, number: float) -> bool:
        """Return whether some landmark has `number` or its negative, up to rounding."""
        bounds = abs(number) * (1 + np.array([-ROUNDING_TOLERANCE, ROUNDING_TOLERANCE]))
        start, stop = np.searchsorted(self._sorted_entries, bounds)
        return bool(start < stop)

    def is_plausible_scale(self, scales: Array) -> Array:
        errors = np.abs(np.abs(scales)[..., None] / self._scales - 1)
        return np.asarray((errors <= ARRAY_TOLERANCE).any(axis=-1))

    def iter_layouts(self, shape: Shape) -> Iterator[Layout]:
        """Yield each landmark that has `shape` once its axes are permuted, and perhaps merged."""
        for landmark_shape, landmarks in self._landmarks_by_shape.items():
            for axes in _list_permutations(landmark_shape, shape):
                for landmark in landmarks:
                    array = landmark.array.squeeze().transpose(axes).reshape(shape)
                    yield Layout(landmark, axes, array)

    @cached_property
    def _sorted_entries(self) -> Array:
        entries: Array = np.concatenate([[], *(item.array.ravel() for item in self.landmarks)])
        entries = np.abs(entries)
        entries.sort()
        return entries

    def _search_table(self, array: Array, is_in_loop: bool) -> ValueMatch | None:
        norm = np.linalg.norm(array)
        if not 0 < norm < np.inf:
            return None
        table = self._get_table(array.shape)
        projections = table.directions @ array.ravel()
        rows = np.flatnonzero(np.abs(projections) >= norm * (1 - ARRAY_TOLERANCE**2 / 2))
        scales = projections[rows] / table.norms[rows]
        is_plausible = self.is_plausible_scale(scales)
        matches = [
            table.matches[row]._replace(scale=scale)
            for row, scale in zip(rows[is_plausible], scales[is_plausible].tolist(), strict=True)
            if is_in_loop or array.ndim or not table.matches[row].slice_count
        ]
        return min(matches, key=_rank_match, default=None)

    def _build_table(self, shape: Shape) -> _Table:
        layouts = list(self.iter_layouts(shape))
        blocks = [layout.array for layout in layouts]
        matches = [ValueMatch(layout.landmark, 1) for layout in layouts]
        # Many solutions leave out a first row or column, such as the bias units.
        wider_shapes = [(*shape[:a], shape[a] + 1, *shape[a + 1 :]) for a in range(len(shape))]
        for axis, wider_shape in enumerate(wider_shapes):
            for layout in self.iter_layouts(wider_shape):
                blocks.append(drop_first(layout.array, axis))
                matches.append(ValueMatch(layout.landmark, 1))
        for axis, slice_shape in enumerate([shape, *wider_shapes]):
            for landmark, slices in self._iter_slices(slice_shape):
                blocks.append(drop_first(slices, axis) if axis else slices)
                matches += [ValueMatch(landmark, 1, len(slices))] * len(slices)
        size = prod(shape)
        rows = np.concatenate([np.empty((0, size)), *(item.reshape(-1, size) for item in blocks)])
        norms = np.linalg.norm(rows, axis=1)
        return _Table(rows / np.where(norms, norms, 1)[:, None], norms, matches)

    def _iter_slices(self, shape: Shape) -> Iterator[tuple[Landmark, Array]]:
        for landmark_shape, landmarks in self._landmarks_by_shape.items():
            if len(landmark_shape) == len(shape) + 1:
                for count in set(landmark_shape):
                    for axes in _list_permutations(landmark_shape, (count, *shape)):
                        for landmark in landmarks:
                            yield landmark, landmark.array.squeeze().transpose(axes)


def drop_first(array: Array, axis: int) -> Array:
    return array[(*[slice(None)] * axis, slice(1, None))]


def _rank_match(match: ValueMatch) -> tuple[bool, ...]:
    landmark = match.landmark
    is_derived = bool(landmark.derivation)
    return not match.is_exact, bool(match.slice_count), is_derived, not landmark.node.output_name


def _list_permutations(source: Shape, target: Shape) -> list[tuple[int, ...]]:
    """Return the orders of the axes of `source` in which merging neighbours gives `target`."""
    if prod(source) != prod(target):
        return []
    axes = range(len(source))
    boundaries = set(accumulate(target, mul))
    return [
        order
        for order in (permutations(axes) if len(source) <= MAX_PERMUTED_AXES else [tuple(axes)])
        if boundaries <= set(accumulate((source[axis] for axis in order), mul))
    ]
