"""Estimates the derivative of the remainder along one direction, with an error bound.

The remainder r(t) = f(x + tv) − f(x) − g·tv has derivative 0 at t = 0 if the gradient g is correct.
The odd part of r gives that derivative, by Richardson extrapolation of three central differences.
The even part of a smooth r starts at t², so a term in |t| indicates a kink.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from grader.gradcheck.layout import Vector
from grader.gradcheck.noise import MAX_ROUNDING_MULTIPLE, ROUNDING_NOISE_FACTOR, NoiseEstimate
from grader.gradcheck.objective import Objective, compute_norm
from grader.gradcheck.tensors import FLOAT32_EPSILON, FLOAT64_EPSILON

# The ratio of successive steps. At exactly 1/2, their rounding errors would be correlated.
STEP_RATIO = 0.4859
# The three steps of one estimate, as fractions of the largest.
STEP_FRACTIONS = (1.0, STEP_RATIO, STEP_RATIO**2)
# In units of the direction. Below 1, so that a relative step cannot change the sign of an entry.
MAX_STEP = 0.25
# Large enough that no later reduction of the step underflows.
MIN_INITIAL_STEP = 1e-100
# The error bound includes this many standard deviations of noise.
NOISE_MARGIN = 3
# The error bound includes this many rounding errors in each entry of the gradient.
GRADIENT_ROUNDING_MARGIN = 4
# An estimate is significant if it exceeds this multiple of its error bound.
SIGNIFICANCE_FACTOR = 4
# The truncation error is bounded by this multiple of the difference between two extrapolation
# orders. Where f'' is discontinuous, as in a Huber loss, the true multiple is 15.
TRUNCATION_MARGIN = 16
# An estimate has converged if its truncation error is at most this multiple of the rest of its
# error bound. Noise alone gives a ratio of about 1.
MAX_TRUNCATION_RATIO = 4
# A relative error that is below this, and grows as the step shrinks, is rounding noise.
NEGLIGIBLE_RELATIVE_ERROR = 1e-10
# The step index advances by this much after a point outside f's domain: a 37 times smaller step.
DOMAIN_INDEX_INCREMENT = 5
# It advances by at most this much after an unconverged estimate: a 660 times smaller step.
MAX_INDEX_INCREMENT = 9
# A term in |t| is a kink if it persists over this ratio of steps. For a smooth f it would fall
# 30,000-fold, and for noise it would rise.
MIN_KINK_STEP_RATIO = 8
# The noise level grows by at least this factor when an estimate contradicts it.
MIN_NOISE_GROWTH = 4
# Enough reductions to get from MAX_STEP to the spacing of float64.
MAX_STEP_REDUCTIONS = 12


def _compute_richardson_weights(first_power: int, second_power: int) -> list[float]:
    """Return weights for STEP_FRACTIONS that sum to 1 and cancel two powers of the step."""
    a, b = STEP_RATIO**first_power, STEP_RATIO**second_power
    return [weight / ((1 - a) * (1 - b)) for weight in (a * b, -a - b, 1.0)]


DERIVATIVE_WEIGHTS = _compute_richardson_weights(2, 4)
KINK_WEIGHTS = _compute_richardson_weights(1, 3)
LOWER_ORDER_WEIGHTS = [0.0, -(STEP_RATIO**2) / (1 - STEP_RATIO**2), 1 / (1 - STEP_RATIO**2)]
# The standard deviation of an estimate at step 1, for noise of standard deviation 1.
NOISE_GAIN = math.hypot(*np.divide(DERIVATIVE_WEIGHTS, STEP_FRACTIONS)) / math.sqrt(2)


class DerivativeEstimate(NamedTuple):
    """An estimate of the remainder's derivative, (true gradient − given gradient)·direction.

    Attributes:
        step: the largest of the three steps.
        error: a bound on the error of `value`, from truncation, noise and rounding.
        truncation_error: the part of `error` that comes from higher-order terms and kinks.
        kink_size: half the jump in f's derivative within the step.
        curvature: the magnitude of the remainder's t² coefficient.
        central_difference: the larger magnitude of the first two central differences. Noise
            affects it less than it affects `value`.
        is_on_kink: whether `kink_size` persisted as the step shrank.
    """

    direction: Vector
    step: float
    value: float
    error: float
    truncation_error: float
    kink_size: float
    curvature: float
    central_difference: float
    is_on_kink: bool = False

    @property
    def is_significant(self) -> bool:
        return abs(self.value) > SIGNIFICANCE_FACTOR * self.error

    @property
    def upper_bound(self) -> float:
        """The largest magnitude that the true value can have."""
        return abs(self.value) + self.error

    @property
    def implied_noise(self) -> float:
        """The noise level in f that would explain `truncation_error`."""
        return self.truncation_error * self.step / NOISE_GAIN


class DerivativeEstimator:
    """Estimates directional derivatives of one objective's remainder, with adaptive steps.

    Attributes:
        noise: the current noise estimate. It grows whenever a derivative estimate contradicts it.
        has_detected_kink: whether any estimate so far was on a kink.
    """

    def __init__(self, objective: Objective, noise: NoiseEstimate) -> None:
        self.objective = objective
        self.noise = noise
        self.has_detected_kink = False

    def choose_initial_step(self, direction: Vector) -> float:
        """Return the step h that balances noise (∝ 1/h) and truncation (∝ h⁴) for a typical f."""
        gradient_scale = self.objective.compute_gradient_scale(direction)
        if gradient_scale:
            # Near a minimum, the gradient understates the higher derivatives.
            derivative_scale = gradient_scale * self.noise.curvature_ratio
            relative_noise = max(self.noise.level / derivative_scale, FLOAT64_EPSILON / 100)
        else:
            relative_noise = math.inf
        balanced_step = 2 * relative_noise**0.2
        smooth_step = max(self.noise.nonsmooth_distance / compute_norm(direction), MIN_INITIAL_STEP)
        return float(min(balanced_step, smooth_step, MAX_STEP))

    def estimate_derivative(
        self, direction: Vector, step: float, tolerance: float = 0.0
    ) -> DerivativeEstimate | None:
        """Reduce `step` until f is smooth over it, or the error is at most `tolerance`.

        Return None if every step leaves f's domain.
        """
        history = self._reduce_step(direction, step, tolerance)
        if quantization_noise := self._detect_quantization_noise(history):
            self.increase_noise(quantization_noise)
            step = self.choose_initial_step(direction)
            history = self._reduce_step(direction, step, tolerance)
        return self._select_estimate(history) if history else None

    def prefetch_estimates(self, requests: Iterable[tuple[Vector, float]]) -> None:
        """Evaluate a batched f in one call for the first estimate at each direction and step."""
        self.objective.prefetch_values(
            (direction, sign * step * fraction)
            for direction, step in requests
            for fraction in STEP_FRACTIONS
            for sign in (1, -1)
        )

    def increase_noise(self, level: float) -> None:
        """Raise the noise level to `level`, or by MIN_NOISE_GROWTH if that is more."""
        self.noise = self.noise._replace(level=max(MIN_NOISE_GROWTH * self.noise.level, level))

    def is_function_flat(self, estimate: DerivativeEstimate) -> bool:
        """Return whether the derivative of f itself is indistinguishable from 0 in `estimate`.

        A bounded f also appears flat if the step is far too large for it.
        """
        function_derivative = self._project_gradient(estimate) + estimate.value
        return abs(function_derivative) <= SIGNIFICANCE_FACTOR * estimate.error

    def compute_effective_direction(self, estimate: DerivativeEstimate) -> Vector:
        """Return the direction that `estimate` measures after the rounding of its points."""
        effective_direction = np.zeros(estimate.direction.size)
        for weight, fraction in zip(DERIVATIVE_WEIGHTS, STEP_FRACTIONS, strict=True):
            step = estimate.step * fraction
            displacement = self.objective.compute_point(estimate.direction, step)
            displacement -= self.objective.compute_point(estimate.direction, -step)
            effective_direction += displacement * (weight / (2 * step))
        return effective_direction

    def _project_gradient(self, estimate: DerivativeEstimate) -> float:
        """Return the derivative of f along `estimate.direction` that the gradient predicts."""
        return float(self.objective.gradient @ estimate.direction)

    def _reduce_step(
        self, direction: Vector, initial_step: float, tolerance: float
    ) -> list[DerivativeEstimate]:
        """Return estimates at decreasing steps, up to the first one that is precise enough."""
        steps = _StepSequence(self.objective, self.noise.level, direction, initial_step)
        history: list[DerivativeEstimate] = []
        step_index = 0
        for _ in range(MAX_STEP_REDUCTIONS):
            estimate = steps.compute_estimate(step_index)
            if estimate is None:
                step_index += DOMAIN_INDEX_INCREMENT
                continue
            history.append(estimate)
            truncation_error = estimate.truncation_error
            noise_error = max(  # the lower limits keep truncation_error / noise_error finite
                estimate.error - truncation_error, truncation_error * FLOAT64_EPSILON, math.ulp(0)
            )
            has_converged = truncation_error <= MAX_TRUNCATION_RATIO * noise_error
            if has_converged or estimate.error <= tolerance:
                break
            function_derivative = abs(self._project_gradient(estimate) + estimate.value)
            if history[0].error < estimate.error < NEGLIGIBLE_RELATIVE_ERROR * function_derivative:
                self.increase_noise(estimate.implied_noise)
                break
            # truncation_error / noise_error falls as step⁵ for a smooth f. If the first reduction
            # was not enough, the step probably spans kinks, where the ratio falls more slowly.
            power = 5 if len(history) == 1 else 2
            increment = math.log(truncation_error / noise_error) / (power * -math.log(STEP_RATIO))
            step_index += max(1, min(round(increment), MAX_INDEX_INCREMENT))
        return history

    def _detect_quantization_noise(self, history: Sequence[DerivativeEstimate]) -> float:
        """Return the noise of a quantized term that biased the last estimate, or 0 if none did.

        Such a term is constant over a small step, which makes a correct gradient look wrong there.
        A larger step that contradicts the smallest is trusted, because truncation errors are very
        unlikely to make a wrong gradient look correct.
        """
        if not history or not history[-1].is_significant:
            return 0.0
        *earlier_estimates, last = history
        max_float32_noise = MAX_ROUNDING_MULTIPLE * FLOAT32_EPSILON * abs(self.objective.value)
        for estimate in earlier_estimates:
            disagrees = abs(estimate.value - last.value) > SIGNIFICANCE_FACTOR * estimate.error
            if disagrees and estimate.truncation_error * estimate.step < max_float32_noise:
                return estimate.implied_noise
            reference_size = min(abs(self._project_gradient(estimate)), abs(last.value))
            if estimate.central_difference < reference_size / SIGNIFICANCE_FACTOR:
                return estimate.implied_noise
        return 0.0

    def _select_estimate(self, history: Sequence[DerivativeEstimate]) -> DerivativeEstimate:
        """Return the most precise estimate that agrees with the last one, or the last on a kink."""
        *earlier_estimates, last = history
        for estimate in earlier_estimates:
            has_much_larger_step = estimate.step > MIN_KINK_STEP_RATIO * last.step
            has_similar_kink = estimate.kink_size / 2 < last.kink_size < estimate.kink_size * 2
            if has_much_larger_step and has_similar_kink:
                self.has_detected_kink = True
                return last._replace(is_on_kink=True, error=max(last.error, estimate.kink_size))
        candidates = [
            estimate for estimate in history if abs(estimate.value - last.value) <= last.error
        ]
        return min(candidates, key=lambda estimate: estimate.error)


class _SamplePair(NamedTuple):
    """The remainder r at the steps t and −t."""

    odd_part: float  # (r(t) − r(−t)) / 2t, the central difference
    even_part: float  # (r(t) + r(−t)) / 2t
    max_magnitude: float  # of f at the two points


class _StepSequence:
    """The steps initial_step·STEP_RATIO**step_index along one direction.

    Samples are cached, because estimates at nearby step indices share them.
    """

    def __init__(
        self, objective: Objective, noise_level: float, direction: Vector, initial_step: float
    ) -> None:
        self._objective = objective
        self._noise_level = noise_level
        self._direction = direction
        self._initial_step = initial_step
        self._pair_cache: dict[int, _SamplePair | None] = {}
        self._gradient_scale = objective.compute_gradient_scale(direction)
        # The norm of the perturbed entries of x, in units of the direction.
        self._x_norm = compute_norm(objective.x * (direction != 0)) / compute_norm(direction)

    def compute_estimate(self, step_index: int) -> DerivativeEstimate | None:
        """Extrapolate from three steps, starting at `step_index`. Return None if not finite."""
        pairs = self._get_pairs(range(step_index, step_index + len(STEP_FRACTIONS)))
        if pairs is None:
            return None
        odd_parts, even_parts, magnitudes = zip(*pairs, strict=True)
        step = self._get_step(step_index)
        value = _compute_weighted_sum(DERIVATIVE_WEIGHTS, odd_parts)
        lower_order_value = _compute_weighted_sum(LOWER_ORDER_WEIGHTS, odd_parts)
        kink_size = abs(_compute_weighted_sum(KINK_WEIGHTS, even_parts))
        truncation_error = TRUNCATION_MARGIN * abs(value - lower_order_value) + kink_size
        curvature = abs(even_parts[0] - even_parts[1]) / (step * (1 - STEP_RATIO))

        objective = self._objective
        rounding_noise = ROUNDING_NOISE_FACTOR * objective.value_epsilon * max(magnitudes)
        noise_error = NOISE_MARGIN * NOISE_GAIN * max(self._noise_level, rounding_noise) / step
        # The gradient is rounded too, and at best is exact for a point one rounding error from x.
        epsilon = max(objective.gradient_epsilon, objective.value_epsilon)
        sensitivity = self._gradient_scale + curvature * self._x_norm
        gradient_error = GRADIENT_ROUNDING_MARGIN * epsilon * sensitivity
        error = truncation_error + noise_error + gradient_error
        if not math.isfinite(error):
            return None
        return DerivativeEstimate(
            direction=self._direction,
            step=step,
            value=value,
            error=error,
            truncation_error=truncation_error,
            kink_size=kink_size,
            curvature=curvature,
            central_difference=max(abs(odd_parts[0]), abs(odd_parts[1])),
        )

    def _get_step(self, step_index: int) -> float:
        return self._initial_step * STEP_RATIO**step_index

    def _get_pairs(self, step_indices: range) -> list[_SamplePair] | None:
        """Return the samples at `step_indices`, or None at the first one outside f's domain."""
        steps = [self._get_step(index) for index in step_indices if index not in self._pair_cache]
        self._objective.prefetch_values(
            (self._direction, sign * step) for step in steps for sign in (1, -1)
        )
        pairs = []
        for index in step_indices:
            if index not in self._pair_cache:
                self._pair_cache[index] = self._sample_pair(self._get_step(index))
            pair = self._pair_cache[index]
            if pair is None:
                return None
            pairs.append(pair)
        return pairs

    def _sample_pair(self, step: float) -> _SamplePair | None:
        forward_value, forward_remainder = self._objective.evaluate_step(self._direction, step)
        if not math.isfinite(forward_remainder):
            return None
        backward_value, backward_remainder = self._objective.evaluate_step(self._direction, -step)
        if not math.isfinite(backward_remainder):
            return None
        return _SamplePair(
            odd_part=(forward_remainder - backward_remainder) / (2 * step),
            even_part=(forward_remainder + backward_remainder) / (2 * step),
            max_magnitude=max(abs(forward_value), abs(backward_value)),
        )


def _compute_weighted_sum(weights: Iterable[float], values: Iterable[float]) -> float:
    return sum(weight * value for weight, value in zip(weights, values, strict=True))
