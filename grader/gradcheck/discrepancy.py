"""Tests all entries of the gradient at once, along a few random directions.

A discrepancy is a significant derivative of the remainder. It is reported only if a second
estimate reproduces it.
"""

import math
from typing import NamedTuple

import numpy as np

from grader.gradcheck.derivative import (
    MAX_STEP,
    NOISE_GAIN,
    NOISE_MARGIN,
    SIGNIFICANCE_FACTOR,
    DerivativeEstimate,
    DerivativeEstimator,
)
from grader.gradcheck.directions import DirectionSampler
from grader.gradcheck.layout import Vector
from grader.gradcheck.objective import compute_norm
from grader.gradcheck.tensors import FLOAT32_EPSILON

# Errors in several entries can cancel along one direction, but very rarely along three.
DIRECTION_COUNT = 3
# The reported resolution, divided by the largest single error that is consistent with the
# estimates. It allows for the significance test, and for errors that partly cancel.
RESOLUTION_MARGIN = 2 * SIGNIFICANCE_FACTOR
# Not a power of STEP_RATIO, so that the confirming estimate shares no point with the first.
CONFIRMATION_STEP_FACTOR = 0.71
# A float32 term can be constant over a small step, but not over a step that should change it by
# this many of its spacings.
MIN_FLOAT32_SPACINGS = 50
# A further direction may have this multiple of the first one's error before its step is reduced.
ERROR_GROWTH_LIMIT = 1.5
# Each discrepancy that is not confirmed raises the noise level at least fourfold.
MAX_CONFIRMATION_ATTEMPTS = 3


class DirectionalCheck(NamedTuple):
    """Derivative estimates along random directions of one scale.

    Attributes:
        resolutions: the smallest error in each entry that every estimate would detect.
        has_discrepancy: whether an estimate is significant. In the result of `check_directions`,
            it is the last one.
    """

    scale: Vector
    estimates: tuple[DerivativeEstimate, ...] = ()
    resolutions: Vector | float = 0.0
    has_discrepancy: bool = False

    @property
    def resolution(self) -> float:
        return float(np.max(self.resolutions))


def check_directions(
    estimator: DerivativeEstimator, sampler: DirectionSampler, max_resolution: float = math.inf
) -> DirectionalCheck | None:
    """Search for a reproducible discrepancy. Return None if all directions leave f's domain.

    The search stops early once its resolution is known to exceed `max_resolution`.
    """
    if estimator.objective.problem.is_batched and max_resolution == math.inf:
        estimator.prefetch_estimates(_predict_estimates(estimator, sampler))
    for _ in range(MAX_CONFIRMATION_ATTEMPTS):
        check = _check_both_scales(estimator, sampler, max_resolution)
        if check is None or not check.has_discrepancy:
            return check
        if _confirm_discrepancy(estimator, check.estimates[-1]):
            return check
    assert check is not None
    return check._replace(resolutions=math.inf, has_discrepancy=False)


def add_direction(
    estimator: DerivativeEstimator, sampler: DirectionSampler, check: DirectionalCheck
) -> DirectionalCheck:
    """Return `check` extended by an estimate along one more direction of its scale."""
    direction = sampler.draw_direction(check.scale)
    # Reuse the last step, except on a kink, which is only detected while the step shrinks.
    if check.estimates and not check.estimates[-1].is_on_kink:
        step = check.estimates[-1].step
    else:
        step = estimator.choose_initial_step(direction)
    # The worst direction determines the resolution, so a finer estimate than that is wasted.
    tolerance = ERROR_GROWTH_LIMIT * check.estimates[0].error if check.estimates else 0.0
    estimate = estimator.estimate_derivative(direction, step, tolerance)
    if estimate is None:
        return check._replace(resolutions=math.inf)
    components = np.abs(estimator.compute_effective_direction(estimate))
    uncertainty = estimate.error if estimate.is_significant else estimate.upper_bound
    resolutions = max(RESOLUTION_MARGIN * uncertainty, math.ulp(0)) / components
    return DirectionalCheck(
        scale=check.scale,
        estimates=(*check.estimates, estimate),
        resolutions=np.maximum(check.resolutions, resolutions),
        has_discrepancy=check.has_discrepancy or estimate.is_significant,
    )


def predict_resolution(noise_level: float, scale: float) -> float:
    """Return the finest resolution that directions of a uniform `scale` can reach."""
    noise_error = NOISE_MARGIN * NOISE_GAIN * noise_level / MAX_STEP
    return RESOLUTION_MARGIN * noise_error / (scale / 2)


def _predict_estimates(
    estimator: DerivativeEstimator, sampler: DirectionSampler
) -> list[tuple[Vector, float]]:
    """Return the directions and steps that `check_directions` uses if no step must be reduced."""
    scales = list(sampler.scales)
    directions = sampler.preview_directions(scales)
    steps = list(map(estimator.choose_initial_step, directions))
    if estimator.noise.suggests_discrepancy:
        return [(directions[0], steps[0] * factor) for factor in (1, CONFIRMATION_STEP_FACTOR)]
    finest_index = max(range(len(scales)), key=lambda index: steps[index] * scales[index].min())
    scales += [scales[finest_index]] * (DIRECTION_COUNT - 1)
    steps += [steps[finest_index]] * (DIRECTION_COUNT - 1)
    return list(zip(sampler.preview_directions(scales), steps, strict=True))


def _check_both_scales(
    estimator: DerivativeEstimator, sampler: DirectionSampler, max_resolution: float
) -> DirectionalCheck | None:
    """Test one direction in each scale, then more in the scale with the finer resolution."""
    checks = []
    for scale in sampler.scales:
        check = add_direction(estimator, sampler, DirectionalCheck(scale))
        if not check.estimates:
            continue
        checks.append(check)
        # If f appears flat, the scale may be too large for it, so the other scale is tested too.
        estimate = check.estimates[0]
        if check.has_discrepancy and not estimator.is_function_flat(estimate):
            break
        # At the largest step noise is the limit, which the other scale has too.
        if estimate.step == MAX_STEP and _is_futile(check, max_resolution):
            break
    passed_checks = [check for check in checks if not check.has_discrepancy]
    failed_checks = [check for check in checks if check.has_discrepancy]
    for check in reversed(failed_checks):
        if not any(_is_refuted_by(check.estimates[0], passed) for passed in passed_checks):
            return check
    if not passed_checks:
        return None
    finest_check = min(passed_checks, key=lambda check: check.resolution)
    for _ in range(0 if _is_futile(finest_check, max_resolution) else DIRECTION_COUNT - 1):
        finest_check = add_direction(estimator, sampler, finest_check)
        if finest_check.has_discrepancy:
            break
    return finest_check


def _is_futile(check: DirectionalCheck, max_resolution: float) -> bool:
    """Return whether further directions can neither reach `max_resolution` nor find an error."""
    estimate = check.estimates[0]
    return check.resolution > max_resolution and abs(estimate.value) <= estimate.error


def _is_refuted_by(discrepancy: DerivativeEstimate, passed_check: DirectionalCheck) -> bool:
    """Return whether `passed_check`, in the other scale, would have detected `discrepancy`."""
    if passed_check.resolution == math.inf:
        return False
    passed_estimate = passed_check.estimates[0]
    max_undetected = RESOLUTION_MARGIN**2 * passed_estimate.upper_bound
    scale_ratio = compute_norm(discrepancy.direction / passed_estimate.direction)
    return abs(discrepancy.value) > max_undetected * scale_ratio


def _confirm_discrepancy(estimator: DerivativeEstimator, discrepancy: DerivativeEstimate) -> bool:
    """Return whether `discrepancy` repeats at other steps. If not, raise the noise level."""
    direction, magnitude = discrepancy.direction, abs(discrepancy.value)
    # The discrepancy may be the derivative of a float32 term that was constant over the step.
    large_step = MIN_FLOAT32_SPACINGS * FLOAT32_EPSILON * abs(estimator.objective.value) / magnitude
    if discrepancy.step < large_step < MAX_STEP:
        coarse_estimate = estimator.estimate_derivative(direction, large_step, tolerance=math.inf)
        if coarse_estimate is not None and coarse_estimate.upper_bound < magnitude / 2:
            estimator.increase_noise(magnitude * large_step / MIN_FLOAT32_SPACINGS)
            return False
    repeated = estimator.estimate_derivative(direction, discrepancy.step * CONFIRMATION_STEP_FACTOR)
    if repeated is None:
        return False
    difference = abs(repeated.value - discrepancy.value)
    if difference < magnitude / SIGNIFICANCE_FACTOR and repeated.error < magnitude / 2:
        return True
    estimator.increase_noise(difference * discrepancy.step / NOISE_GAIN)
    return False
