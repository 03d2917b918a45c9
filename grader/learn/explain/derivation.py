"""The numbers of `grader explain`: a small network's gradient, computed in three independent ways.

These are the chain rule along every path, the δ recursion, and a finite difference.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from grader.arrays import Array
from grader.assignments.network import CROSS_ENTROPY, SQUARED_ERROR, Evaluation, Loss, Network
from grader.assignments.probes import draw_small_probe
from grader.errors import GraderError
from grader.spec import Draw

# Beyond these limits the tables do not fit a screen, and one weight has over 20,000 paths.
MAX_LAYERS, MAX_UNITS = 6, 12
INPUT_DECIMALS = 2  # of the weights and inputs, so that a reader can recompute each sum
FINITE_DIFFERENCE_STEP = 1e-5  # balances rounding error against truncation error


class Criterion(NamedTuple):
    """A loss, with its formulas as text."""

    loss: Loss
    derivative: Callable[[float, float], float]  # ∂C/∂a, independent of the δ that it confirms
    cost_formula: str
    derivative_formula: str
    delta_formula: str


CRITERIA = {
    "cross-entropy": Criterion(
        CROSS_ENTROPY,
        derivative=lambda a, y: (a - y) / (a * (1 - a)),
        cost_formula="−y log(a) − (1 − y) log(1 − a)",
        derivative_formula="(a − y) / (a (1 − a))",
        delta_formula="a − y",
    ),
    "squared-error": Criterion(
        SQUARED_ERROR,
        derivative=lambda a, y: a - y,
        cost_formula="(a − y)² / 2",
        derivative_formula="a − y",
        delta_formula="(a − y) a (1 − a)",
    ),
}


class Weight(NamedTuple):
    """The position of one weight. Units count from 1, and unit 0 is a layer's bias unit."""

    layer: int
    target: int  # the unit in `layer + 1`
    source: int  # the unit in `layer`

    @property
    def matrix_index(self) -> tuple[int, int]:
        return self.target - 1, self.source


class Chain(NamedTuple):
    """One path from a weight to the cost, with the partial derivatives along it."""

    units: tuple[int, ...]  # one in each later layer
    factors: list[float]

    @property
    def product(self) -> float:
        return math.prod(self.factors)


class Derivation:
    """A random network with these layer `sizes`, and two evaluations of it.

    `example_evaluation` is on the first example alone, whose cost is C. `batch_evaluation` is on
    all the examples with the penalty, whose cost is J. Without `is_batched` there is one example
    and no penalty.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        loss_name: str,
        lambda_: float,
        seed: int,
        is_batched: bool = True,
    ) -> None:
        if not (2 <= len(sizes) <= MAX_LAYERS and all(1 <= size <= MAX_UNITS for size in sizes)):
            raise GraderError(
                f"--layers takes 2 to {MAX_LAYERS} sizes from 1 to {MAX_UNITS},"
                f" got {','.join(map(str, sizes))}."
            )
        self.sizes = dict(enumerate(sizes, start=1))
        self.output_layer = len(sizes)
        self.loss_name, self.criterion = loss_name, CRITERIA[loss_name]
        self.lambda_ = lambda_ if is_batched else 0.0
        self.m = _choose_example_count(sizes) if is_batched else 1
        self._network = Network(self.criterion.loss)

        inputs = draw_small_probe(Draw(seed), sizes, self.m, is_penalised=False).inputs
        thetas = [theta.round(INPUT_DECIMALS) for theta in inputs["thetas"]]
        self.theta = dict(enumerate(thetas, start=1))
        self.X, self.y = inputs["X"].round(INPUT_DECIMALS), inputs["y"]
        self.Y = self._network.encode_targets(self.y, sizes[-1])
        self.example_evaluation = self._evaluate(thetas, use_all_examples=False)
        self.batch_evaluation = self._evaluate(thetas, use_all_examples=True)

    def get_activations(self, layer: int) -> Array:
        """Return the first example's a, without the bias unit."""
        return self.example_evaluation.a[layer][0, -self.sizes[layer] :]

    def compute_sigmoid_gradient(self, layer: int) -> Array:
        """Return the first example's ∂a/∂z."""
        return self._network.sigmoid_gradient(self.example_evaluation.z[layer][0])

    def parse_weight(self, numbers: Sequence[int]) -> Weight:
        """Return the weight for the `numbers` of --weight, or raise GraderError."""
        if len(numbers) != len(Weight._fields):
            raise GraderError(f"--weight takes three numbers, LAYER,TO,FROM, got {len(numbers)}.")
        layer, target, source = numbers
        if layer not in self.theta:
            raise GraderError(
                f"--weight: LAYER goes from 1 to {self.output_layer - 1}, got {layer}."
            )
        if not (1 <= target <= self.sizes[layer + 1] and 0 <= source <= self.sizes[layer]):
            raise GraderError(
                f"--weight: in layer {layer}, TO goes from 1 to {self.sizes[layer + 1]}, and FROM"
                f" from 0, the bias unit, to {self.sizes[layer]}; got {target} and {source}."
            )
        return Weight(layer, target, source)

    def iter_chains(self, weight: Weight) -> Iterator[Chain]:
        """Yield every path from `weight` to C. No δ is used."""
        layers = range(weight.layer + 1, self.output_layer + 1)
        derivatives = {layer: self.compute_sigmoid_gradient(layer).tolist() for layer in layers}
        for later_units in product(*(range(1, self.sizes[layer] + 1) for layer in layers[1:])):
            units = dict(zip(layers, (weight.target, *later_units), strict=True))
            factors = [float(self.example_evaluation.a[weight.layer][0, weight.source])]
            for layer, unit in units.items():
                factors.append(derivatives[layer][unit - 1])
                if layer < self.output_layer:
                    factors.append(float(self.theta[layer][units[layer + 1] - 1, unit]))
            output_index = units[self.output_layer] - 1
            output = self.get_activations(self.output_layer)[output_index]
            target = self.Y[0, output_index]
            factors.append(self.criterion.derivative(output, target))
            yield Chain(tuple(units.values()), factors)

    def compute_example_gradients(self, weight: Weight) -> Array:
        """Return each example's ∂C/∂w, as δ times a."""
        delta = self.batch_evaluation.delta[weight.layer + 1][:, weight.target - 1]
        return np.asarray(delta * self.batch_evaluation.a[weight.layer][:, weight.source])

    def compute_finite_difference(self, weight: Weight, use_all_examples: bool) -> float:
        """Return a central-difference estimate of ∂J/∂w, or of ∂C/∂w for the first example."""

        def compute_cost(offset: float) -> float:
            thetas = {layer: theta.copy() for layer, theta in self.theta.items()}
            thetas[weight.layer][weight.matrix_index] += offset
            return float(self._evaluate(list(thetas.values()), use_all_examples).cost)

        step = FINITE_DIFFERENCE_STEP
        return (compute_cost(step) - compute_cost(-step)) / (2 * step)

    def _evaluate(self, thetas: Sequence[Array], use_all_examples: bool) -> Evaluation:
        if use_all_examples:
            return self._network.evaluate(thetas, self.X, self.Y, self.lambda_)
        return self._network.evaluate(thetas, self.X[:1], self.Y[:1], 0)


def _choose_example_count(sizes: Sequence[int]) -> int:
    """Return an m that covers every class, and differs from each layer size with or without bias.

    The shape of a traced array then shows which axis holds the examples.
    """
    m = max(3, sizes[-1])
    while m in sizes or m - 1 in sizes:
        m += 1
    return m
