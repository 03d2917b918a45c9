"""Finds a wrong entry of the gradient, given a direction with a discrepancy."""

import math
from typing import NamedTuple

import numpy as np

from grader.gradcheck.derivative import (
    MAX_STEP,
    SIGNIFICANCE_FACTOR,
    DerivativeEstimate,
    DerivativeEstimator,
)

# f has less curvature along one entry than along all together, so a single entry allows a step
# that is larger by this factor, and therefore more precise.
ENTRY_STEP_FACTOR = 3.3
# Choosing between two halves needs only the leading digit of a derivative.
BISECTION_RELATIVE_TOLERANCE = 0.05
# A round of the weighted search that keeps more than this fraction of the candidates is too
# imprecise to be faster than bisection.
MAX_REMAINING_FRACTION = 0.6


class EntryEstimate(NamedTuple):
    """An estimate of the error in one entry of the gradient."""

    flat_index: int
    correction: float  # the true partial derivative minus the given one
    error: float  # a bound on the error of `correction`
    is_on_kink: bool

    @property
    def is_significant(self) -> bool:
        return abs(self.correction) > SIGNIFICANCE_FACTOR * self.error


def estimate_entry(
    estimator: DerivativeEstimator, flat_index: int, scale: float, step: float
) -> EntryEstimate | None:
    """Perturb one entry by `scale`·`step` or less. Return None without a finite estimate."""
    direction = np.zeros(estimator.objective.x.size)
    direction[flat_index] = scale
    estimate = estimator.estimate_derivative(direction, step)
    if estimate is None:
        return None
    effective_scale = float(estimator.compute_effective_direction(estimate)[flat_index])
    if not effective_scale:
        return None
    correction = estimate.value / effective_scale
    if not math.isfinite(correction):
        return None
    error = estimate.error / abs(effective_scale)
    return EntryEstimate(flat_index, correction, error, estimate.is_on_kink)


def estimate_component(
    estimator: DerivativeEstimator, discrepancy: DerivativeEstimate, flat_index: int
) -> EntryEstimate | None:
    """Estimate one entry, with a scale and step derived from those of `discrepancy`."""
    step = min(ENTRY_STEP_FACTOR * discrepancy.step, MAX_STEP)
    return estimate_entry(estimator, flat_index, float(discrepancy.direction[flat_index]), step)


def locate_wrong_entry(
    estimator: DerivativeEstimator, discrepancy: DerivativeEstimate
) -> EntryEstimate | None:
    """Return an entry that contributes substantially to `discrepancy`, or None.

    The searches run in order of their cost. The last one's entry need only be significant.
    """
    # Half of what each of n equally wrong entries with random signs would contribute.
    min_contribution = abs(discrepancy.value) / (2 * math.sqrt(discrepancy.direction.size))
    entry = None
    for search in (_search_by_index_weights, _select_largest_entry, _search_by_bisection):
        flat_index = search(estimator, discrepancy)
        if flat_index is None:
            entry = None
            continue
        entry = estimate_component(estimator, discrepancy, flat_index)
        if entry is None or not entry.is_significant:
            entry = None
        elif abs(entry.correction * discrepancy.direction[flat_index]) >= min_contribution:
            break
    return entry


def _search_by_index_weights(
    estimator: DerivativeEstimator, discrepancy: DerivativeEstimate
) -> int | None:
    """Return the index of a single wrong entry, or None if the search does not converge.

    The direction is multiplied by weights that rise linearly from −1 to 1. A single wrong entry
    multiplies the derivative by its weight, which identifies its index.
    """
    start, stop = 0, discrepancy.direction.size
    while stop - start > 1:
        weights = np.linspace(-1, 1, stop - start)
        direction = np.zeros(discrepancy.direction.size)
        direction[start:stop] = discrepancy.direction[start:stop] * weights
        weighted = estimator.estimate_derivative(direction, discrepancy.step)
        if weighted is None:
            return None
        half_width = (stop - start - 1) / 2
        center = start + half_width * (1 + weighted.value / discrepancy.value)
        index_error = half_width * (weighted.error + discrepancy.error) / abs(discrepancy.value)
        radius = max(0.5, index_error)
        if not start - radius <= center <= stop - 1 + radius:
            return None
        new_start = max(start, math.ceil(center - radius))
        new_stop = min(stop, math.floor(center + radius) + 1)
        if new_stop - new_start > max(1, (stop - start) * MAX_REMAINING_FRACTION):
            return None
        start, stop = new_start, new_stop
    return start


def _select_largest_entry(estimator: DerivativeEstimator, discrepancy: DerivativeEstimate) -> int:
    """Return the index of the largest scaled entry, which is likely wrong if most entries are."""
    return int(np.abs(estimator.objective.gradient * discrepancy.direction).argmax())


def _search_by_bisection(
    estimator: DerivativeEstimator, discrepancy: DerivativeEstimate
) -> int | None:
    """Return the index reached by always keeping the half that contributes more."""
    start, stop = 0, discrepancy.direction.size
    total = discrepancy.value
    while stop - start > 1:
        middle = (start + stop) // 2
        direction = np.zeros(discrepancy.direction.size)
        direction[start:middle] = discrepancy.direction[start:middle]
        tolerance = BISECTION_RELATIVE_TOLERANCE * abs(total)
        first_half = estimator.estimate_derivative(direction, discrepancy.step, tolerance)
        if first_half is None:
            return None
        if abs(first_half.value) >= abs(total - first_half.value):
            stop, total = middle, first_half.value
        else:
            start, total = middle, total - first_half.value
    return start
