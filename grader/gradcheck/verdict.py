"""Turns the derivative estimates of one objective into a verdict."""

import math
from typing import NamedTuple

import numpy as np

from grader.gradcheck.derivative import MAX_STEP, DerivativeEstimate, DerivativeEstimator
from grader.gradcheck.directions import DirectionSampler
from grader.gradcheck.discrepancy import (
    DIRECTION_COUNT,
    RESOLUTION_MARGIN,
    DirectionalCheck,
    add_direction,
    check_directions,
)
from grader.gradcheck.layout import Vector
from grader.gradcheck.noise import NoiseEstimate, estimate_noise
from grader.gradcheck.objective import Objective
from grader.gradcheck.result import BlockCheck

# The checker is part of every `grader run`, which seldom needs these modules.
lazy from grader.gradcheck.localization import (
    EntryEstimate,
    estimate_component,
    estimate_entry,
    locate_wrong_entry,
)
lazy from grader.gradcheck.messages import (
    build_nonfinite_result,
    build_unsure_result,
    build_wrong_result,
)
lazy from grader.gradcheck.patterns import ErrorPattern, PatternMatcher, classify_single_entry

# A discrepancy below this fraction of the gradient's scale may have the reason "slight".
# log(p + 1e-7) changes a gradient by a relative 1e-7/p, which is below this for p above 1%.
MAX_SLIGHT_DISCREPANCY = 1e-5
# Cancellation makes the same guard a larger part of a small entry or block.
MAX_SLIGHT_PARTIAL_DISCREPANCY = 1e-3
# A single number has no other entries to compare with. An f that calls an iterative solver is
# off by about this much at its default tolerance.
MAX_SLIGHT_SCALAR_DISCREPANCY = 1e-8
# Kinks of opposite sign can cancel. Once one is detected, an entry counts as wrong only if its
# correction is this multiple of its error bound.
KINK_SIGNIFICANCE_FACTOR = 1000
# Along one direction, many small errors can look like a single wrong entry (1 in 1,500 checks with
# a guarded logarithm). A second direction tells them apart. It is skipped after this many
# evaluations, so that locating a single wrong entry takes at most 60.
MAX_EVALUATIONS_BEFORE_EXTRA_DIRECTION = 48
# A zero entry has no scale of its own. It gets one that changes f by at most this multiple of f,
# which matters for the zero weight of a feature in the hundred thousands.
MAX_ZERO_SCALE_CHANGE = 10

UNLOCATED_RESULT = BlockCheck("", "wrong", "unlocated", "The gradient is wrong.")


class Agreement(NamedTuple):
    """No discrepancy was found. Whether that means "right" depends on the resolution.

    Attributes:
        resolutions: the smallest error in each entry that would have been found.
        is_slight: whether there is a discrepancy below these, of the kind that a guard causes.
    """

    check: DirectionalCheck
    resolutions: Vector
    is_slight: bool = False

    @property
    def resolution(self) -> float:
        return float(self.resolutions.max())


class Comparison:
    """Compares the gradient of one objective with finite differences.

    Args:
        noise: an estimate for more entries of the same sample, which saves making another.
        allows_slight: whether the gradient as a whole is known to differ slightly.
    """

    def __init__(
        self,
        objective: Objective,
        seed: int,
        noise: NoiseEstimate | None = None,
        allows_slight: bool = False,
    ) -> None:
        self.objective, self.noise, self._allows_slight = objective, noise, allows_slight
        self._initial_evaluation_count = objective.problem.evaluation_count
        max_zero_scales = None
        if not objective.x.all():
            max_zero_scales = MAX_ZERO_SCALE_CHANGE * np.abs(objective.value / objective.gradient)
        self.sampler = DirectionSampler(objective.x, seed, max_zero_scales)

    def compare(self, locate: bool, max_resolution: float = math.inf) -> Agreement | BlockCheck:
        """Return an agreement, or a result with the verdict "wrong" or "unsure".

        An agreement that is coarser than `max_resolution` may rest on a single direction.
        """
        objective = self.objective
        if not math.isfinite(objective.value):
            return build_unsure_result(objective, "domain")
        if not np.isfinite(objective.gradient).all():
            return self._classify_nonfinite_gradient()
        self.noise = self.noise or estimate_noise(objective, self.sampler)
        if self.noise is None:
            return build_unsure_result(objective, "domain")
        estimator = DerivativeEstimator(objective, self.noise)
        check = check_directions(estimator, self.sampler, max_resolution)
        self.noise = estimator.noise
        if check is None:
            return build_unsure_result(objective, "domain")
        if not check.has_discrepancy:
            return Agreement(check, np.broadcast_to(check.resolutions, objective.x.shape))
        if not locate and self._is_conclusive(estimator, check.estimates[-1]):
            return UNLOCATED_RESULT._replace(resolution=check.resolution)
        return self._classify_discrepancy(estimator, check)

    def _classify_nonfinite_gradient(self) -> BlockCheck:
        """Return "wrong" if f has a finite derivative at the first NaN or infinite entry."""
        objective, scale = self.objective, self.sampler.relative_scale
        index = int(np.isfinite(objective.gradient).argmin())
        actual = float(objective.gradient[index])
        # With a zero gradient, the derivative of the remainder is that of f.
        objective.gradient = np.zeros(objective.x.size)
        noise = estimate_noise(objective, self.sampler)
        if noise is None:
            return build_unsure_result(objective, "domain")
        estimator = DerivativeEstimator(objective, noise)
        step = estimator.choose_initial_step(scale)
        entry = estimate_entry(estimator, index, float(scale[index]), step)
        if entry is None:
            return build_unsure_result(objective, "domain")
        if entry.is_on_kink or (noise.dominates_signal and not entry.is_significant):
            return build_unsure_result(objective, "kink")
        return build_nonfinite_result(objective, entry, actual)

    def _classify_discrepancy(
        self, estimator: DerivativeEstimator, check: DirectionalCheck
    ) -> Agreement | BlockCheck:
        """Return "wrong" with a location and a pattern, unless f may be the cause."""
        objective, discrepancy = self.objective, check.estimates[-1]
        if estimator.noise.dominates_signal and estimator.is_function_flat(discrepancy):
            # f may oscillate faster than the spacing of x can resolve, as it does near a pole.
            return build_unsure_result(objective, "noise", noise_level=estimator.noise.level)
        if self._is_below(self._get_tolerance(), discrepancy):
            check = self._complete_directions(estimator, check, DIRECTION_COUNT)
            if all(self._is_below(self._get_tolerance(), item) for item in check.estimates):
                return _build_slight_agreement(check)
        entry = locate_wrong_entry(estimator, discrepancy)
        if _can_kink_explain(estimator, check, entry):
            return build_unsure_result(objective, "kink")

        extra_estimates: tuple[DerivativeEstimate, ...] = ()
        evaluation_count = objective.problem.evaluation_count - self._initial_evaluation_count
        if len(check.estimates) == 1 and evaluation_count < MAX_EVALUATIONS_BEFORE_EXTRA_DIRECTION:
            empty_check = DirectionalCheck(self.sampler.relative_scale)
            extra_estimates = add_direction(estimator, self.sampler, empty_check).estimates
        if entry is not None:
            matcher = PatternMatcher(estimator, check.estimates + extra_estimates)
            if matcher.is_explained_by_entry(entry):
                pattern = classify_single_entry(objective, entry)
                return build_wrong_result(objective, check.resolution, pattern, entry)

        check = self._complete_directions(estimator, check, DIRECTION_COUNT - len(extra_estimates))
        is_small = all(self._is_below(MAX_SLIGHT_DISCREPANCY, item) for item in check.estimates)
        if is_small and _affects_entries_evenly(estimator, discrepancy):
            return _build_slight_agreement(check)
        matcher = PatternMatcher(estimator, check.estimates + extra_estimates)
        pattern = matcher.match_pattern(entry) or ErrorPattern("entries")
        return build_wrong_result(objective, check.resolution, pattern, entry)

    def _complete_directions(
        self, estimator: DerivativeEstimator, check: DirectionalCheck, count: int
    ) -> DirectionalCheck:
        for _ in range(count - len(check.estimates)):
            check = add_direction(estimator, self.sampler, check)
        return check

    def _get_tolerance(self) -> float:
        """Return the relative discrepancy that is slight, whichever entries it affects."""
        if self._allows_slight:
            return MAX_SLIGHT_PARTIAL_DISCREPANCY
        return MAX_SLIGHT_SCALAR_DISCREPANCY if self.objective.sample.point.size == 1 else 0.0

    def _is_below(self, fraction: float, estimate: DerivativeEstimate) -> bool:
        gradient_scale = self.objective.compute_gradient_scale(estimate.direction)
        return abs(estimate.value) < fraction * gradient_scale

    def _is_conclusive(self, estimator: DerivativeEstimator, estimate: DerivativeEstimate) -> bool:
        """Return whether `estimate` is large and f has a smooth slope, so it proves an error."""
        is_small = self._is_below(max(MAX_SLIGHT_DISCREPANCY, self._get_tolerance()), estimate)
        is_rough = estimator.has_detected_kink or estimator.noise.dominates_signal
        return not (is_small or is_rough or estimator.is_function_flat(estimate))


def _build_slight_agreement(check: DirectionalCheck) -> Agreement:
    magnitude = max(abs(estimate.value) for estimate in check.estimates)
    # The smallest component of a direction is half of its scale.
    resolutions = np.maximum(check.resolutions, RESOLUTION_MARGIN * magnitude / (check.scale / 2))
    return Agreement(check, resolutions, is_slight=True)


def _can_kink_explain(
    estimator: DerivativeEstimator, check: DirectionalCheck, entry: EntryEstimate | None
) -> bool:
    """Return whether a kink was detected, and `entry` is not clearly wrong despite it."""
    if not estimator.has_detected_kink:
        return False
    if entry is not None:
        # Start again from MAX_STEP, because a kink is only detected while the step shrinks.
        scale = float(check.scale[entry.flat_index])
        entry = estimate_entry(estimator, entry.flat_index, scale, MAX_STEP)
    return entry is None or abs(entry.correction) < KINK_SIGNIFICANCE_FACTOR * entry.error


def _affects_entries_evenly(
    estimator: DerivativeEstimator, discrepancy: DerivativeEstimate
) -> bool:
    """Return whether the entries differ as they do with a guard or with rounding.

    Then two of the three largest differ, and a small one is nearly right too. A missing term is a
    larger part of a small entry.
    """
    gradient = estimator.objective.gradient
    largest_indices = np.abs(gradient * discrepancy.direction).argsort()[-3:]
    entries = [estimate_component(estimator, discrepancy, int(index)) for index in largest_indices]
    if sum(entry is None or abs(entry.correction) > entry.error for entry in entries) < 2:
        return False
    ascending_indices = np.abs(gradient).argsort()[gradient.size - np.count_nonzero(gradient) :]
    quartile_index = int(ascending_indices[(ascending_indices.size - 1) // 4])
    entry = estimate_component(estimator, discrepancy, quartile_index)
    max_correction = MAX_SLIGHT_PARTIAL_DISCREPANCY * abs(gradient[quartile_index])
    return entry is None or not entry.is_significant or abs(entry.correction) < max_correction
