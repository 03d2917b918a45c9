"""Measures the true gradient of f with respect to each value of the forward pass.

That gradient is the value's adjoint. Adding a small multiple of a random direction to the value
changes f by the adjoint's inner product with that direction. A value of the backward pass is that
adjoint if it has the same inner products.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from grader.arrays import Array
from grader.checker.deadline import Deadline
from grader.checker.recording import Value
from grader.gradcheck.directions import DirectionSampler
from grader.gradcheck.tensors import convert_like, convert_to_real_array, get_epsilon, is_tensor
from grader.trace.expressions import ExpressionSite

# One direction gives a factor, and the others confirm it.
DIRECTION_COUNT = 3
# Of a subexpression in a long loop, only this many of the first and last values are measured.
MAX_OCCURRENCES = 8

type Change = Callable[[int, ExpressionSite, Any], Any]


class Match(NamedTuple):
    """A value of the backward pass is `factor` times the adjoint of `forward_value`."""

    forward_value: Value
    factor: float


class Modifier:
    """An observer that passes each value, with its index and site, through `change`."""

    def __init__(self) -> None:
        self.change: Change | None = None
        self.index = 0

    def observe(self, site: ExpressionSite, item: Any) -> Any:
        self.index += 1
        return self.change(self.index - 1, site, item) if self.change else item

    def run[T](self, call: Callable[[], T], change: Change) -> T:
        self.index, self.change = 0, change
        try:
            return call()
        finally:
            self.change = None


class Precision(NamedTuple):
    """The relative step of a central difference, and the relative error of its result."""

    step: float
    tolerance: float


def get_precision(epsilon: float) -> Precision:
    # The step is below the optimal ∛ε, since a ReLU's kink within it spoils the estimate.
    return Precision(epsilon ** (1 / 3) / 4, 3 * epsilon ** (1 / 3))


@cache
def get_directions(size: int) -> Array:
    """Return the same directions for all values of a size, so that a reshape changes nothing."""
    sampler = DirectionSampler(np.ones(size), seed=size)
    return np.array([sampler.draw_direction(sampler.uniform_scale) for _ in range(DIRECTION_COUNT)])


def compute_projections(array: Array) -> Array:
    projections: Array = get_directions(array.size) @ array.ravel()
    return projections


def add_array(item: Any, array: Array) -> Any:
    """Return `item` plus `array`, in the type and dtype of `item`."""
    entries = convert_to_real_array(item)
    assert entries is not None
    return item + convert_like(array.reshape(entries.shape).astype(entries.dtype), item)


class AdjointTable:
    """The adjoints of the forward values, projected onto `get_directions`.

    Args:
        end_index: the number of observations in f. Later values are from the call of grad, which
            may repeat the forward pass.

    Attributes:
        forward_values: the values that f depends on.
    """

    def __init__(
        self,
        values: list[Value],
        end_index: int,
        evaluate: Callable[[Change], float],
        epsilon: float,
        deadline: Deadline,
    ) -> None:
        self._evaluate, self._deadline = evaluate, deadline
        self._step, self.tolerance = get_precision(epsilon)
        self._values_by_size: dict[int, list[Value]] = defaultdict(list)
        self._local_slopes: dict[int, list[float]] = {}  # by the size of the values
        self._projections: dict[Value, Array] = {}
        self.forward_values = self._find_forward_values(values)
        read_counts = Counter(value.original for value in self.forward_values)
        values_by_site: dict[Any, list[Value]] = defaultdict(list)
        for value in self.forward_values:
            # The only read of a value has the same adjoint as that value.
            is_redundant = read_counts[value.original] == 1 and _is_computed(value.origin)
            if value.index < end_index and not (value.original and is_redundant):
                values_by_site[value.site].append(value)
        half = MAX_OCCURRENCES // 2
        for occurrences in values_by_site.values():
            for value in dict.fromkeys(occurrences[:half] + occurrences[-half:]):
                assert value.array is not None
                self._values_by_size[value.array.size].append(value)

    def find_matches(self, array: Array) -> list[Match]:
        """Return the forward values whose adjoint is a multiple of `array`, exact ones first."""
        given = compute_projections(array)
        norm = np.linalg.norm(given)
        matches = []
        for value in self._values_by_size[array.size] if 0 < norm < np.inf else ():
            expected = self.get_projections(value)
            factor = float(given @ expected / (expected @ expected))
            if abs(factor - 1) <= self.tolerance:
                factor = 1.0
            is_parallel = np.linalg.norm(given - factor * expected) <= 2 * self.tolerance * norm
            # Any two numbers are multiples of each other.
            if is_parallel and (array.size > 1 or factor == 1):
                matches.append(Match(value, factor))
        return sorted(matches, key=lambda match: match.factor != 1)

    def get_projections(self, value: Value) -> Array:
        """Return those of the adjoint of `value`, or NaN if the time is over."""
        assert value.array is not None
        if value not in self._projections:
            step = self._get_step(value)
            self._projections[value] = np.array(
                [
                    (self._nudge(value, step * row) - self._nudge(value, -step * row)) / (2 * step)
                    for row in get_directions(value.array.size)
                ]
            )
        return self._projections[value]

    def is_local_derivative(self, array: Array) -> bool:
        """Return whether `array` is the entrywise derivative of one forward value by another."""
        direction, weights = get_directions(array.size)[:2]
        if array.size not in self._local_slopes:
            slopes = self._local_slopes[array.size] = []
            for value in self._values_by_size[array.size]:
                step = self._get_step(value)
                after = self._project_later_values(value, step * direction, weights)
                before = self._project_later_values(value, -step * direction, weights)
                slopes += [(after[key] - before[key]) / (2 * step) for key in after.keys() & before]
        errors = np.subtract(self._local_slopes[array.size], weights @ (array.ravel() * direction))
        # One direction is compared with many slopes, so the tolerance is finer than usual.
        tolerance = self.tolerance / 10 * np.linalg.norm(array)
        return bool((np.abs(errors) < tolerance).any())

    def _find_forward_values(self, values: Iterable[Value]) -> list[Value]:
        """Return the values of each subexpression that changes f if they all are perturbed."""
        candidates = [value for value in values if value.site and value.is_float]
        unchanged_result = self._evaluate(lambda index, site, item: item)
        is_forward: dict[Any, bool] = {}
        for value in candidates:
            if value.site not in is_forward:
                is_forward[value.site] = not self._deadline.has_passed and (
                    self._evaluate(_build_perturbation(value.site)) != unchanged_result
                )
        return [value for value in candidates if is_forward[value.site]]

    def _get_step(self, value: Value) -> float:
        assert value.array is not None
        magnitudes = np.abs(value.array[np.isfinite(value.array)])
        relative_step = max(self._step, get_precision(get_epsilon(value.array.dtype)).step)
        return relative_step * (float(magnitudes.mean()) if magnitudes.any() else 1.0)

    def _nudge(self, value: Value, change: Array) -> float:
        if self._deadline.has_passed:
            return np.nan
        return self._evaluate(
            lambda index, site, item: add_array(item, change) if index == value.index else item
        )

    def _project_later_values(
        self, value: Value, change: Array, weights: Array
    ) -> dict[int, float]:
        projections = {}

        def nudge_and_project(index: int, site: ExpressionSite, item: Any) -> Any:
            if index == value.index:
                return add_array(item, change)
            array = convert_to_real_array(item) if index > value.index and is_tensor(item) else None
            if array is not None and array.size == weights.size:
                projections[index] = float(weights @ array.ravel())
            return item

        if not self._deadline.has_passed:
            self._evaluate(nudge_and_project)
        return projections


def _is_computed(value: Value) -> bool:
    return value.site is not None and bool(value.site.operands)


def _build_perturbation(perturbed_site: ExpressionSite | None) -> Change:
    def perturb(index: int, site: ExpressionSite, item: Any) -> Any:
        array = convert_to_real_array(item) if site is perturbed_site else None
        if array is None or array.dtype.kind != "f" or not array.size:
            return item
        return add_array(
            item, 0.01 * get_directions(array.size)[0] * (np.abs(array).ravel() + 0.01)
        )

    return perturb
