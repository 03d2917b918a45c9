"""Evaluates the function under test, and its first-order Taylor remainder.

The remainder at a point p is f(p) − f(x) − gradient·(p − x). If the gradient is correct, the
remainder has derivative 0 at x in every direction.
"""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from grader.arrays import Array
from grader.gradcheck.layout import Block, Vector
from grader.gradcheck.problem import Problem, Sample
from grader.gradcheck.tensors import FLOAT32_EPSILON, FLOAT64_EPSILON, get_epsilon

# Round numbers such as 3.0 are exact in float32 by coincidence. A number with more significant
# bits than this seldom is, unless it was computed in float32.
MAX_ROUND_NUMBER_BITS = 16


class Objective:
    """f near a sample, as a function of all of its entries or of some of them.

    Args:
        indices: the entries of `block`, or else of the sample, that vary, if not all do.
        mirror_indices: for each of `indices`, an entry that always has the same value.

    Attributes:
        x, gradient: the entries that vary, and the given gradient with respect to them.
        value: f(x).
        x_epsilon, value_epsilon, gradient_epsilon: the machine epsilons of x, of f's values and of
            the gradient. The noise estimate raises the second if f computes in float32.
        block: the block that contains all of x, if one does.
        is_whole_block: whether x is that block.
    """

    def __init__(
        self,
        problem: Problem,
        sample: Sample,
        block: Block | None = None,
        indices: Array | None = None,
        mirror_indices: Array | None = None,
    ) -> None:
        self.problem, self.sample = problem, sample
        all_blocks = problem.layout.blocks
        blocks = [block] if block else all_blocks
        self.block = blocks[0] if len(blocks) == 1 else None
        self.is_whole_block = self.block is not None and indices is None
        self._is_restricted = indices is not None or len(blocks) < len(all_blocks)
        span = block.span if block else slice(0, sample.point.size)
        self._selection = span if indices is None else span.start + indices
        self._mirror = None if mirror_indices is None else span.start + mirror_indices
        self._prefetched: dict[tuple[bytes, float], tuple[Vector, float]] = {}
        self.x: Vector = sample.point[self._selection]
        self.gradient: Vector = sample.gradient[self._selection]
        if self._mirror is not None:
            is_off_diagonal = self._mirror != self._selection
            self.gradient = self.gradient + is_off_diagonal * sample.gradient[self._mirror]
        self.value, self.value_epsilon = sample.value, sample.value_epsilon
        self.x_epsilon = max(get_epsilon(block.dtype) for block in blocks)
        arrays = [sample.arrays[block.path] for block in blocks]
        self.gradient_epsilon = max(
            self.x_epsilon,
            infer_epsilon(sample.gradient[span]),
            *(get_epsilon(array.dtype) for array in arrays if array is not None),
        )

    def get_flat_index(self, index: int) -> int:
        """Convert an index of `x` to an index of the sample's point."""
        selection = self._selection
        return int(selection.start + index if isinstance(selection, slice) else selection[index])

    def compute_point(self, direction: Vector, step: float) -> Vector:
        """Return x + step·direction, rounded to the dtypes of x."""
        point = self.x + step * direction
        if self.x_epsilon == FLOAT64_EPSILON:
            return point
        if self.block is None:
            return self.problem.layout.round_to_dtypes(self._embed_point(point))[self._selection]
        return point.astype(self.block.dtype).astype(np.float64)

    def compute_gradient_scale(self, direction: Vector) -> float:
        """Return ‖gradient ∘ direction‖, the typical size of f's derivative along `direction`.

        Unlike gradient·direction, it cannot vanish by cancellation.
        """
        return compute_norm(self.gradient * direction)

    def prefetch_values(self, requests: Iterable[tuple[Vector, float]]) -> None:
        """Evaluate a batched f in one call at each direction and step, for `evaluate_step`."""
        if not self.problem.is_batched:
            return
        points = {
            key: self.compute_point(direction, step)
            for direction, step in requests
            if (key := (direction.tobytes(), step)) not in self._prefetched
        }
        if points:
            values = self.problem.evaluate_batch(list(map(self._embed_point, points.values())))
            self._prefetched.update(
                zip(points, zip(points.values(), values, strict=True), strict=True)
            )

    def evaluate_step(self, direction: Vector, step: float) -> tuple[float, float]:
        """Return f and the remainder at x + step·direction. Both are NaN outside f's domain."""
        if self._prefetched and (key := (direction.tobytes(), step)) in self._prefetched:
            point, value = self._prefetched.pop(key)
        else:
            point = self.compute_point(direction, step)
            value = self.problem.evaluate(self._embed_point(point))
        # After rounding, point − x differs from step·direction.
        return value, value - self.value - float(self.gradient @ (point - self.x))

    def _embed_point(self, point: Vector) -> Vector:
        if not self._is_restricted:
            return point
        full_point = self.sample.point.copy()
        full_point[self._selection] = point
        if self._mirror is not None:
            full_point[self._mirror] = point
        return full_point


def infer_epsilon(numbers: Vector | Sequence[float]) -> float:
    """Return float32's epsilon if `numbers` were converted from float32, else float64's."""
    array = np.asarray(numbers)
    if (array.astype(np.float32) != array).any():
        return FLOAT64_EPSILON
    shifted_mantissas = np.frexp(array)[0] * 2.0**MAX_ROUND_NUMBER_BITS
    has_more_bits = (shifted_mantissas != np.rint(shifted_mantissas)).any()
    return FLOAT32_EPSILON if has_more_bits else FLOAT64_EPSILON


def compute_norm(vector: Vector) -> float:
    """Return the Euclidean norm, rescaling if the squares would overflow or underflow."""
    squared_norm = float(vector @ vector)
    if 1e-280 < squared_norm < math.inf:
        return math.sqrt(squared_norm)
    max_magnitude = float(np.abs(vector).max())
    if 0 < max_magnitude < math.inf:
        return max_magnitude * compute_norm(vector / max_magnitude)
    return max_magnitude
