"""Backpropagation of the squared error, and gradient descent with a stopping rule."""

from functools import cache, lru_cache, partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from grader.arrays import Array
from grader.assignments.classifier import CORRECT_HELPERS, HANDOUTS
from grader.assignments.network import format_layer_sizes
from grader.assignments.squared_error.mistakes import (
    BACKPROP_MISTAKES,
    DESCENT_MISTAKES,
    ERROR_MISTAKES,
    INFINITE_LOOP_MISTAKE,
    STOPPING_MISTAKES,
)
from grader.assignments.squared_error.reference import (
    ThresholdNetwork,
    Weights,
)
from grader.spec import Assignment, Draw, FallbackProbe, Function, Part, Probe

WEIGHT_NAMES = Weights._fields
# Distinct sizes come first. With equal sizes a transposed matrix runs, and gives wrong values.
BACKPROP_SIZES = ((4, 5, 3), (3, 3, 3), (2, 4, 1))
TRAIN_SIZES = (2, 4, 3)
EXAMPLE_COUNT = 5
EPOCH_COUNT = 4
# The minimum ratio between epsilon and any gradient norm, far above float32 rounding error.
EPSILON_MARGIN = 1.01
# Omitting an array with this fraction of the gradient's norm lowers the norm by 2%, past epsilon.
MIN_NORM_FRACTION = 0.2
# Each array changes by this fraction of its norm in every epoch: a hundred times the tolerance.
MIN_RELATIVE_UPDATE = 0.01

_reference = ThresholdNetwork()


class Descent(NamedTuple):
    """A training problem, and the gradient norms that the reference passes through."""

    initial_weights: Weights
    X: Array
    Y: Array
    eta: float
    batch: bool
    norms: list[float]  # of the mean gradient, after 0, 1, … epochs

    def build_probe(
        self, epsilon: float, max_epochs: int, fallback: FallbackProbe | None = None
    ) -> Probe:
        inputs = {
            **self.initial_weights._asdict(),
            "X": self.X,
            "Y": self.Y,
            "eta": self.eta,
            "epsilon": epsilon,
            "max_epochs": max_epochs,
            "batch": self.batch,
        }
        label = (
            f"{'batch' if self.batch else 'stochastic'} descent with epsilon = {epsilon:.3g} and"
            f" max_epochs = {max_epochs}, from a gradient norm of {self.norms[0]:.3g}"
        )
        return Probe(inputs, label, fallback=fallback)

    def get_epsilon(self, epoch_count: int) -> float:
        """Return an epsilon that stops the descent after `epoch_count` epochs."""
        return self.norms[epoch_count] * EPSILON_MARGIN


def draw_backprop_probes(draw: Draw) -> list[Probe]:
    probes = []
    for sizes in BACKPROP_SIZES[:1] if draw.is_seeded else BACKPROP_SIZES:
        weights, X, Y = _draw_problem(draw, sizes, 1)
        inputs = {**weights._asdict(), "x": X[0], "y": Y[0]}
        probes.append(Probe(inputs, f"a {format_layer_sizes(sizes)} network"))
    return probes


def draw_descent_probes(draw: Draw, batch: bool) -> list[Probe]:
    """Return a probe that both stopping rules end at the same epoch, with a fallback for each.

    A mistake in one stopping rule therefore does not cost the parts for the descent.
    """
    descent = _draw_descent(draw.seed, batch)
    epsilon = descent.get_epsilon(EPOCH_COUNT)
    epsilon_only = FallbackProbe(cache(lambda: descent.build_probe(epsilon, EPOCH_COUNT + 2)))
    count_only = FallbackProbe(cache(lambda: descent.build_probe(1e-12, EPOCH_COUNT, epsilon_only)))
    return [descent.build_probe(epsilon, EPOCH_COUNT, count_only)]


def draw_stopping_probes(draw: Draw) -> list[Probe]:
    """Return probes that each add one requirement, since the first failure names the mistake.

    In each, the other rule would stop the descent soon after, so one wrong rule causes no timeout.
    """

    def list_probes(descent: Descent) -> list[Probe]:
        return [
            # Stops immediately, however the norm is computed.
            descent.build_probe(100.0, EPOCH_COUNT),
            # Stops immediately, unless the computed norm is too large.
            descent.build_probe(descent.get_epsilon(0), 1),
            # Continues, unless the computed norm is too small.
            descent.build_probe(descent.norms[0] / EPSILON_MARGIN, 2),
            # Stops at max_epochs.
            descent.build_probe(descent.get_epsilon(EPOCH_COUNT), 2),
            # Stops at epsilon after two epochs.
            descent.build_probe(descent.get_epsilon(2), EPOCH_COUNT + 2),
        ]

    batch_probes = list_probes(_draw_descent(draw.seed, True))
    stochastic_probes = list_probes(_draw_descent(draw.seed, False))
    probes = [*pair for pair in zip(batch_probes, stochastic_probes, strict=True)]
    # The last two need both the descent and the norm, so they suffice against stored answers.
    return probes[-2:] if draw.is_seeded else probes


def _draw_problem(draw: Draw, sizes: tuple[int, int, int], m: int) -> tuple[Weights, Array, Array]:
    """Return weights, X and Y such that no unit is saturated and no output is near its target."""
    input_count, hidden_count, output_count = sizes
    weights = Weights(
        V=draw.signed(0.2, 0.6, (input_count, hidden_count)),
        gamma=draw.signed(0.2, 0.5, hidden_count),
        W=draw.signed(0.5, 1.2, (hidden_count, output_count)),
        theta=draw.signed(0.3, 0.8, output_count),
    )
    X = draw.signed(0.2, 0.9, (m, input_count))
    offset = draw.signed(0.5, 1, input_count)
    if m > 1:  # with inputs centred on zero, the examples' gradients for V would cancel
        X += offset
    _, a = _reference.forward(_reference.build_thetas(weights), X)
    noise = draw.uniform(0, 0.2, (m, output_count))
    return weights, X, np.where(a[3].mean(axis=0) < 0.5, 1 - noise, noise)


@lru_cache(8)
def _draw_descent(seed: int, batch: bool) -> Descent:
    """Draw problems until every array affects the norm, and the norm falls in every epoch."""
    draw = Draw(seed)
    while True:
        weights, X, Y = _draw_problem(draw, TRAIN_SIZES, EXAMPLE_COUNT)
        array_norms = np.array([*map(np.linalg.norm, _reference.compute_gradient(weights, X, Y))])
        if array_norms.min() < MIN_NORM_FRACTION * np.linalg.norm(array_norms):
            continue
        eta = round(float(draw.uniform(1.6, 1.9) if batch else draw.uniform(0.6, 0.8)), 2)
        trajectory = [weights]
        for _ in range(EPOCH_COUNT):
            *_, updated = _reference.run_epoch(trajectory[-1], X, Y, eta, batch)
            trajectory.append(updated)
        norms = [_reference.compute_gradient_norm(point, X, Y) for point in trajectory]
        is_falling = all(later * EPSILON_MARGIN**3 < earlier for earlier, later in pairwise(norms))
        if is_falling and all(_is_large_update(*pair) for pair in pairwise(trajectory)):
            return Descent(weights, X, Y, eta, batch, norms)


def _is_large_update(before: Weights, after: Weights) -> bool:
    return all(
        np.linalg.norm(new - old) > MIN_RELATIVE_UPDATE * np.linalg.norm(old)
        for old, new in zip(before, after, strict=True)
    )


backprop = Function(
    _reference.backprop,
    outputs=["E", "dV", "dgamma", "dW", "dtheta"],
    gradient_of=WEIGHT_NAMES,
    mistakes=[*BACKPROP_MISTAKES, *ERROR_MISTAKES],
    correct_helpers=CORRECT_HELPERS,
)
train = Function(
    _reference.train,
    outputs=[*WEIGHT_NAMES, "epochs"],
    mistakes=[*DESCENT_MISTAKES, *STOPPING_MISTAKES, *BACKPROP_MISTAKES],
    correct_helpers=CORRECT_HELPERS,
    timeout_mistake=INFINITE_LOOP_MISTAKE,
)
draw_stochastic_probes = partial(draw_descent_probes, batch=False)
draw_batch_probes = partial(draw_descent_probes, batch=True)

assignment = Assignment(
    "squared-error",
    [
        Part("error", "The error E", 10, backprop, draw_backprop_probes, ["E"]),
        Part("output_layer", "Output layer", 20, backprop, draw_backprop_probes, ["dW", "dtheta"]),
        Part("hidden_layer", "Hidden layer", 25, backprop, draw_backprop_probes, ["dV", "dgamma"]),
        Part(
            "stochastic",
            "Stochastic descent",
            15,
            train,
            draw_stochastic_probes,
            WEIGHT_NAMES,
            builds_on="hidden_layer",
        ),
        Part(
            "batch",
            "Batch descent",
            15,
            train,
            draw_batch_probes,
            WEIGHT_NAMES,
            builds_on="hidden_layer",
        ),
        Part("stopping", "Stopping rule", 15, train, draw_stopping_probes, builds_on="stochastic"),
    ],
    handouts=HANDOUTS,
    starters=Path(__file__).parents[1] / "starters" / "squared-error",
)
