"""Estimates the noise in f near x, from the residuals of a cubic fit to closely spaced samples.

After Moré and Wild, "Estimating Computational Noise" (2011).
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.linalg import lstsq  # not on first use, for which a worker would be waiting

from grader.gradcheck.directions import DirectionSampler
from grader.gradcheck.layout import Vector
from grader.gradcheck.objective import Objective, compute_norm, infer_epsilon
from grader.gradcheck.tensors import FLOAT32_EPSILON, FLOAT64_EPSILON

# In units of the window's width. Unevenly spaced, because rounding errors at evenly spaced points
# can be correlated and look smooth.
SAMPLE_OFFSETS = (-0.9731, -0.6180, -0.2897, 0.1732, 0.4472, 0.7549, 1.0)
FIT_DEGREE = 3
DESIGN_MATRIX = np.array([0.0, *SAMPLE_OFFSETS])[:, None] ** np.arange(FIT_DEGREE + 1)

# About 100 float32 spacings, yet so narrow that a cubic fits a smooth f to the last digit.
INITIAL_WIDTH = 1e-5
# A few dozen float64 spacings. In a narrower window, the sample points would coincide.
MIN_WIDTH = 5e-15
# The ratio of successive widths when the window is narrowed.
NARROWING_FACTOR = 1e-3
# For an f that is constant in the initial window. The widths grow slowly, so that the first
# observed change is a single quantization step.
WIDENING_SEQUENCE = (1e-5, 3e-4, 5e-3, 0.05)
# The noise of a sum of many terms is some tens of rounding errors of its result. Noise above this
# many rounding errors has another cause.
MAX_ROUNDING_MULTIPLE = 100
# The standard deviation of rounding errors, in grid spacings. A single rounding gives 0.29, and
# f usually rounds several times.
ROUNDING_NOISE_FACTOR = 0.5
# The standard deviation of the fitted slope is about 2·noise/width, so this allows for ten.
FIT_ERROR_FACTOR = 20
# The range of a smooth f over a window is far more than this multiple of its noise.
MIN_SIGNAL_TO_NOISE = 1000


class NoiseEstimate(NamedTuple):
    """The noise in f near x.

    Attributes:
        level: the standard deviation of the noise.
        nonsmooth_distance: a distance from x over which f was not smooth, or not defined.
        dominates_signal: whether the noise is far above rounding errors, and comparable to the
            variation of f near x.
        curvature_ratio: the second-order term of f over the first, if that is above 1, as it is
            near a minimum.
        suggests_discrepancy: whether the remainder had a slope in the samples.
    """

    level: float
    nonsmooth_distance: float = math.inf
    dominates_signal: bool = False
    curvature_ratio: float = 1.0
    suggests_discrepancy: bool = False

    def drop_geometry(self) -> NoiseEstimate:
        """Return the part that holds for other entries of x."""
        return NoiseEstimate(self.level, dominates_signal=self.dominates_signal)


class WindowFit(NamedTuple):
    """A cubic fit to the remainder at points within `width` of x, along one direction."""

    width: float
    noise_level: float
    rounding_noise: float  # the part of noise_level that the number format explains
    value_range: float  # the maximum of f minus its minimum
    slope: float  # the linear coefficient of the fit
    curvature: float  # the magnitude of the quadratic coefficient, or 0 if noise may explain it

    @property
    def slope_error(self) -> float:
        return FIT_ERROR_FACTOR * self.noise_level / self.width

    @property
    def exceeds_rounding(self) -> bool:
        return self.noise_level > MAX_ROUNDING_MULTIPLE * self.rounding_noise


def estimate_noise(objective: Objective, sampler: DirectionSampler) -> NoiseEstimate | None:
    """Return the noise in f, or None if no window around x lies within f's domain."""
    direction = sampler.draw_direction(sampler.relative_scale)
    width = max(INITIAL_WIDTH, 8 * objective.x_epsilon)
    nonsmooth_distance = math.inf
    while (fit := _fit_window(objective, direction, width)) is None:
        nonsmooth_distance = width * compute_norm(direction)
        width *= math.sqrt(NARROWING_FACTOR)
        if _is_too_narrow(objective, width):
            return None
    if not fit.value_range:
        return NoiseEstimate(_estimate_by_widening(objective, sampler, fit), nonsmooth_distance)
    return _estimate_by_narrowing(objective, direction, fit, nonsmooth_distance)


def _estimate_by_widening(objective: Objective, sampler: DirectionSampler, fit: WindowFit) -> float:
    """Return the noise level of a locally constant f, which may be coarsely quantized."""
    direction = sampler.draw_direction(np.maximum(sampler.relative_scale, 1.0))
    for width in WIDENING_SEQUENCE:
        fit = _fit_window(objective, direction, width) or fit
        if fit.value_range:
            return fit.noise_level
    # A constant is indistinguishable from a float32 value that is too large to register a change.
    if float(np.float32(objective.value)) == objective.value:
        return max(fit.noise_level, FLOAT32_EPSILON * abs(objective.value) / 2)
    return fit.noise_level


def _estimate_by_narrowing(
    objective: Objective, direction: Vector, fit: WindowFit, nonsmooth_distance: float
) -> NoiseEstimate:
    """Separate noise from a kink or high curvature, whose residuals vanish in a narrower window."""
    gradient_scale = objective.compute_gradient_scale(direction)
    accepted_fit = fit
    while fit.exceeds_rounding:
        width = fit.width * NARROWING_FACTOR
        if _is_too_narrow(objective, width):
            break
        narrow_fit = _fit_window(objective, direction, width)
        if narrow_fit is None or not narrow_fit.value_range:
            break
        if _has_float32_noise(objective, fit) and _has_float32_noise(objective, narrow_fit):
            objective.value_epsilon = max(objective.value_epsilon, FLOAT32_EPSILON)
            break
        fit = narrow_fit
        if fit.noise_level > accepted_fit.noise_level / FIT_ERROR_FACTOR:
            # The residuals persist, so they are noise.
            noise_level = max(accepted_fit.noise_level, fit.noise_level)
            accepted_fit = accepted_fit._replace(noise_level=noise_level)
            if gradient_scale * width * FIT_ERROR_FACTOR < fit.noise_level:
                break  # the noise already hides the linear term, so a narrower window is useless
        elif _is_smooth(objective, direction, fit, accepted_fit):
            nonsmooth_distance = accepted_fit.width * compute_norm(direction)
            accepted_fit = fit
    dominates_signal = (
        accepted_fit.exceeds_rounding
        and accepted_fit.value_range < MIN_SIGNAL_TO_NOISE * accepted_fit.noise_level
    )
    return NoiseEstimate(
        accepted_fit.noise_level,
        nonsmooth_distance,
        dominates_signal,
        curvature_ratio=max(1.0, accepted_fit.curvature / (gradient_scale or math.inf)),
        suggests_discrepancy=abs(accepted_fit.slope) > accepted_fit.slope_error,
    )


def _is_too_narrow(objective: Objective, width: float) -> bool:
    return width < max(MIN_WIDTH, objective.x_epsilon)


def _has_float32_noise(objective: Objective, fit: WindowFit) -> bool:
    """Return whether f(x) is 0 and the noise matches float32 rounding of the nearby values.

    Such noise shrinks with the window, so it would otherwise be mistaken for a kink.
    """
    rounding_multiple = fit.noise_level / fit.value_range / FLOAT32_EPSILON
    is_comparable = 1 / MAX_ROUNDING_MULTIPLE < rounding_multiple < MAX_ROUNDING_MULTIPLE
    return objective.value == 0 and is_comparable


def _is_smooth(
    objective: Objective, direction: Vector, narrow_fit: WindowFit, wide_fit: WindowFit
) -> bool:
    """Return whether the residuals vanish in `narrow_fit` because f is smooth there.

    They also vanish if a quantized term of f is constant over the narrow window.
    """
    gradient_scale = objective.compute_gradient_scale(direction)
    matches_gradient = (
        abs(narrow_fit.slope) < narrow_fit.slope_error < gradient_scale / FIT_ERROR_FACTOR
    )
    slopes_agree = (
        abs(narrow_fit.slope - wide_fit.slope) < wide_fit.slope_error < abs(wide_fit.slope) / 2
    )
    function_slope = float(objective.gradient @ direction) + narrow_fit.slope
    has_nonzero_slope = abs(function_slope) > narrow_fit.slope_error
    # Quantization comes from a float32 term, or from adding a tiny x to a number near 1.
    quantization_step = max(
        FLOAT32_EPSILON * abs(objective.value), FLOAT64_EPSILON * compute_norm(objective.gradient)
    )
    exceeds_quantization = wide_fit.noise_level > MAX_ROUNDING_MULTIPLE * quantization_step
    return matches_gradient or slopes_agree or (exceeds_quantization and has_nonzero_slope)


def _fit_window(objective: Objective, direction: Vector, width: float) -> WindowFit | None:
    """Sample f within `width` of x and fit a cubic. Return None if a sample is not finite."""
    steps = [offset * width for offset in SAMPLE_OFFSETS]
    objective.prefetch_values([(direction, step) for step in steps])
    values, remainders = [objective.value], [0.0]
    for step in steps:
        value, remainder = objective.evaluate_step(direction, step)
        if not math.isfinite(remainder):
            return None
        values.append(value)
        remainders.append(remainder)
    objective.value_epsilon = max(objective.value_epsilon, infer_epsilon(values[1:]))

    coefficients = lstsq(DESIGN_MATRIX, remainders, rcond=None)[0]
    residuals = remainders - DESIGN_MATRIX @ coefficients
    degrees_of_freedom = len(values) - FIT_DEGREE - 1
    residual_noise = compute_norm(residuals) / math.sqrt(degrees_of_freedom)
    spacing = max(_infer_grid_spacing(values), objective.value_epsilon * max(map(abs, values)))
    rounding_noise = ROUNDING_NOISE_FACTOR * spacing
    noise_level, quadratic_term = max(residual_noise, rounding_noise), abs(float(coefficients[2]))
    has_curvature = quadratic_term > MIN_SIGNAL_TO_NOISE * noise_level
    return WindowFit(
        width=width,
        noise_level=noise_level,
        rounding_noise=rounding_noise,
        value_range=max(values) - min(values),
        slope=float(coefficients[1]) / width,
        curvature=quadratic_term / width**2 if has_curvature else 0.0,
    )


def _infer_grid_spacing(values: list[float]) -> float:
    """Return the spacing of the grid that `values` lie on. Cancellation in f makes it coarse."""
    gaps = [high - low for low, high in pairwise(sorted(set(values)))]
    if len(gaps) < len(values) - 1:  # some values repeat, so adjacent ones are one spacing apart
        return min(gaps, default=0.0)
    return min(map(_get_lowest_set_bit, gaps))


def _get_lowest_set_bit(number: float) -> float:
    """Return the largest power of two of which `number` is an integer multiple."""
    numerator, denominator = number.as_integer_ratio()
    return (numerator & -numerator) / denominator
