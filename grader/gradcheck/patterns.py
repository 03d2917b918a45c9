"""Classifies the error in a gradient: one entry, a constant factor, a swap or a transpose.

Each pattern implies a correction to the gradient, and matches if that correction explains every
derivative estimate. Testing a correction needs no evaluation of f, because the estimates are
linear in the gradient.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grader.gradcheck.derivative import SIGNIFICANCE_FACTOR, DerivativeEstimate, DerivativeEstimator
from grader.gradcheck.layout import Vector
from grader.gradcheck.localization import EntryEstimate
from grader.gradcheck.objective import Objective

# A correction may leave a residual of this many error bounds: half of a significant one.
MAX_RESIDUAL_FACTOR = SIGNIFICANCE_FACTOR / 2
# It must also explain this fraction of the estimates. Otherwise almost any correction would match
# a barely significant discrepancy.
MIN_EXPLAINED_FRACTION = 0.9


class ErrorPattern(NamedTuple):
    """How a gradient is wrong."""

    reason: str  # "entry", "entries", "factor", "swap", "order" or "flat"
    factor: float | None = None  # given / expected
    factor_error: float = 0.0
    swapped_index: int | None = None  # the flat index of the other entry of a swap


class PatternMatcher:
    """Treats derivative estimates as linear equations in the correction to the gradient."""

    def __init__(
        self, estimator: DerivativeEstimator, estimates: Sequence[DerivativeEstimate]
    ) -> None:
        self._gradient = estimator.objective.gradient
        self._objective = estimator.objective
        self._directions = np.array(list(map(estimator.compute_effective_direction, estimates)))
        self._values = np.array([estimate.value for estimate in estimates])
        self._errors = np.array([estimate.error for estimate in estimates])

    def is_explained_by_entry(self, entry: EntryEstimate) -> bool:
        """Return whether correcting `entry` alone explains every estimate."""
        components = self._directions[:, entry.flat_index]
        residuals = np.abs(self._values - entry.correction * components)
        errors = self._errors + entry.error * np.abs(components)
        return bool((residuals <= MAX_RESIDUAL_FACTOR * errors).all())

    def match_pattern(self, entry: EntryEstimate | None) -> ErrorPattern | None:
        """Return the first matching pattern. `entry` is a wrong entry, if one is known."""
        block = self._objective.block
        if block is None or not self._objective.is_whole_block:
            return None
        if self._is_explained_by(-(self._directions @ self._gradient)):
            return ErrorPattern("flat")
        if pattern := self._match_factor():
            return pattern
        if entry is not None and (pattern := self._match_swap(entry)):
            return pattern
        if not self._gradient.any():  # as if it was never assigned
            return ErrorPattern("factor", factor=0.0)
        return self._match_order(block.shape)

    def _is_explained_by(self, predicted_values: Vector) -> bool:
        residuals = np.abs(self._values - predicted_values)
        max_total_residual = (1 - MIN_EXPLAINED_FRACTION) * np.abs(self._values).sum()
        is_within_errors = (residuals <= MAX_RESIDUAL_FACTOR * self._errors).all()
        return bool(residuals.sum() <= max_total_residual and is_within_errors)

    def _match_factor(self) -> ErrorPattern | None:
        projections = self._directions @ self._gradient
        # Weighted least squares for: true gradient = (1 + coefficient) · given gradient.
        weighted_projections = projections / self._errors
        total_weight = float(weighted_projections @ weighted_projections)
        if len(projections) < 2 or not 0 < total_weight < math.inf:
            return None
        coefficient = float(weighted_projections @ (self._values / self._errors)) / total_weight
        coefficient_error = total_weight**-0.5
        if abs(1 + coefficient) <= SIGNIFICANCE_FACTOR * coefficient_error:
            return None  # the true gradient may be zero, so the factor is undefined
        if not self._is_explained_by(coefficient * projections):
            return None
        factor = 1 / (1 + coefficient)
        return ErrorPattern("factor", factor, coefficient_error * factor**2)

    def _match_swap(self, entry: EntryEstimate) -> ErrorPattern | None:
        """Match an exchange of `entry` with another entry, which then has its true value."""
        actual = self._gradient[entry.flat_index]
        distances = np.abs(self._gradient - actual - entry.correction)
        candidates = np.flatnonzero(distances <= MAX_RESIDUAL_FACTOR * entry.error)
        if not candidates.size:
            return None
        # Several entries may have that value, so select the one that best explains the estimates.
        differences = self._directions[:, [entry.flat_index]] - self._directions[:, candidates]
        predicted_values = differences * (self._gradient[candidates] - actual)
        best_column = int(np.abs(predicted_values - self._values[:, None]).sum(axis=0).argmin())
        if not self._is_explained_by(predicted_values[:, best_column]):
            return None
        return ErrorPattern("swap", swapped_index=int(candidates[best_column]))

    def _match_order(self, shape: tuple[int, ...]) -> ErrorPattern | None:
        """Match a matrix that was transposed, or flattened by columns and reshaped by rows."""
        actual = self._gradient
        for reordered in (actual.reshape(shape, order="F"), actual.reshape(shape).T):
            correction = reordered.ravel() - actual
            if self._is_explained_by(self._directions @ correction):
                return ErrorPattern("order")
        return None


def classify_single_entry(objective: Objective, entry: EntryEstimate) -> ErrorPattern:
    """Return the pattern for one wrong entry, with a factor if it is a whole block of size 1."""
    actual = float(objective.gradient[entry.flat_index])
    expected = actual + entry.correction
    is_expected_nonzero = abs(expected) > SIGNIFICANCE_FACTOR * entry.error
    is_scalar = objective.is_whole_block and objective.x.size == 1
    if not is_scalar or not actual or not is_expected_nonzero:
        return ErrorPattern("entry")
    factor = actual / expected
    return ErrorPattern("entry", factor, abs(factor * entry.error / expected))
