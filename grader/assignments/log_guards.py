"""Guards against log(0), such as log(h + 1e-5), as accepted variants of the classifier.

On the digits such a guard moves the cost as far as a skipped example does, so no tolerance can
separate the two. The guard's size is measured instead, on saturated outputs.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np

from grader.arrays import Array
from grader.assignments.classifier import Classifier
from grader.assignments.network import CROSS_ENTROPY
from grader.spec import Probe
from grader.spec.function import ProbeCaller, Variant

MAX_EPSILON = 1.01e-5  # in float32, `1.00001 - h` adds 1.0014e-5
# With this z, h is 1e-13 from 0 or 1: negligible beside a guard, and finite without one.
SATURATED_Z = 30.0
MIN_EPSILON = 1e-9  # a smaller guard is within every tolerance

# Takes h and the epsilons for log(h) and log(1 - h), and returns the two logarithms' arguments.
type Guard = Callable[[Array, float, float], tuple[Array, Array]]

GUARDS: tuple[Guard, ...] = (
    lambda h, low, high: (h + low, 1 - h + high),
    lambda h, low, high: (np.maximum(h, low), np.maximum(1 - h, high)),
    lambda h, low, high: (h + low, np.maximum(1 - h, high)),
    lambda h, low, high: (np.maximum(h, low), 1 - h + high),
    # h + epsilon in both logarithms. The floor keeps the reference finite.
    lambda h, low, high: (h + low, np.maximum(1 - h - low, np.finfo(float).tiny)),
    # The rescaling of h to [epsilon, 1 - epsilon].
    lambda h, low, high: (h * (1 - low - high) + low, (1 - h) * (1 - low - high) + high),
)


class _ClippedClassifier(Classifier):
    """Clips h itself, so that the gradient changes too."""

    def __init__(self, low: float, high: float) -> None:
        super().__init__()
        self._limits = low, 1 - high

    def activate_output(self, z: Array) -> Array:
        return np.clip(self.sigmoid(z), *self._limits)


def fit_log_guards(probe: Probe, call: ProbeCaller) -> Iterator[Variant]:
    """Yield each form of guard, with the epsilons that the submission shows at `probe`'s sizes."""
    low, high = (_measure_epsilon(_saturate_outputs(probe, sign), call) for sign in (-1, 1))
    if 0 < max(low, high) <= MAX_EPSILON:
        yield from _build_variants(low, high)


@lru_cache(16)  # calls are cached by the probe's identity
def _saturate_outputs(probe: Probe, sign: int) -> Probe:
    """Return `probe` without a penalty, and with every output near 0 (`sign` -1) or near 1."""
    *thetas, last_theta = probe.inputs["thetas"]
    saturated = np.zeros_like(last_theta)
    saturated[:, 0] = sign * SATURATED_Z
    inputs = {**probe.inputs, "thetas": [*thetas, saturated], "lambda_": 0.0}
    return Probe(inputs, f"{probe.label}, saturated")


def _measure_epsilon(probe: Probe, call: ProbeCaller) -> float:
    """Return 0 for no guard. Each output on the wrong side adds -log(epsilon) to the cost."""
    cost, last_theta = call(probe).get("J"), probe.inputs["thetas"][-1]
    if cost is None or cost.size != 1:
        return 0.0
    targets = Classifier().encode_targets(probe.inputs["y"], len(last_theta))
    wrong_output_count = (targets != (last_theta[:, 0] > 0)).sum() / len(targets)
    epsilon = float(np.exp(-cost.item() / wrong_output_count))
    # Rounded, so that equal guards share the variants and their cached outputs.
    return float(f"{epsilon:.2e}") if epsilon >= MIN_EPSILON else 0.0


@lru_cache(16)
def _build_variants(low: float, high: float) -> list[Variant]:
    def build_variant(guard: Guard) -> Variant:
        def compute_terms(h: Array, Y: Array) -> Array:
            positive, negative = guard(h, low, high)
            return np.asarray(-Y * np.log(positive) - (1 - Y) * np.log(negative))

        return Classifier(CROSS_ENTROPY._replace(terms=compute_terms)).nnCostFunction

    return [*map(build_variant, GUARDS), _ClippedClassifier(low, high).nnCostFunction]
