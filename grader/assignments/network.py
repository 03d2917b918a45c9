"""The reference: a sigmoid network of any depth, and backpropagation through it.

Layers are numbered as in the course: `a[1]` is the input, and `theta[l]` maps layer `l` to layer
`l + 1`, with the bias weights in column 0. Examples are rows.

Each step is a method, so that a `Mistake` can replace that step alone. Some steps take arguments
that only a mistake uses: with `layer`, for example, it can be limited to one weight matrix.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from grader.arrays import Array

type ArraysByLayer = dict[int, Array]


def sigmoid(z: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-z)))


class Loss(NamedTuple):
    terms: Callable[[Array, Array], Array]  # the element-wise loss of outputs h and targets Y
    delta: Callable[[Array, Array], Array]  # its derivative with respect to the output layer's z


CROSS_ENTROPY = Loss(
    terms=lambda h, Y: -Y * np.log(h) - (1 - Y) * np.log(1 - h),
    delta=lambda h, Y: h - Y,
)
SQUARED_ERROR = Loss(
    terms=lambda h, Y: (h - Y) ** 2 / 2,
    delta=lambda h, Y: (h - Y) * h * (1 - h),
)


class Evaluation(NamedTuple):
    """Every value of one forward pass and one backward pass."""

    z: ArraysByLayer
    a: ArraysByLayer  # with the bias unit in column 0, except in the output layer
    delta: ArraysByLayer
    cost: Array
    gradient: ArraysByLayer


class Network:
    def __init__(self, loss: Loss = CROSS_ENTROPY) -> None:
        self.loss = loss

    def evaluate(self, thetas: Sequence[Array], X: Array, Y: Array, lambda_: float) -> Evaluation:
        theta = dict(enumerate(thetas, start=1))
        m, last = len(X), len(theta) + 1
        z, a = self.forward(thetas, X)

        cost = self.average_losses(self.compute_losses(a[last], Y))
        for layer in theta:
            cost = cost + self.compute_penalty(layer, theta[layer], lambda_, m)

        delta = {last: self.compute_output_delta(a[last], Y)}
        for layer in range(last - 1, 1, -1):
            upstream = self.propagate_delta(layer, delta[layer + 1], theta[layer], a[layer])
            derivative = self.activation_derivative(layer, z[layer])
            delta[layer] = self.remove_bias(layer, upstream) * derivative

        gradient = {
            layer: self.compute_mean_gradient(layer, delta[layer + 1], a[layer])
            + self.compute_penalty_gradient(layer, theta[layer], lambda_, m)
            for layer in theta
        }
        return Evaluation(z, a, delta, cost, gradient)

    def forward(self, thetas: Sequence[Array], X: Array) -> tuple[ArraysByLayer, ArraysByLayer]:
        z, a = {}, {1: X}
        for layer, theta in enumerate(thetas, start=1):
            a[layer] = self.add_bias(layer, a[layer])
            z[layer + 1] = a[layer] @ theta.T
            activate = self.activate_output if layer == len(thetas) else self.sigmoid
            a[layer + 1] = activate(z[layer + 1])
        return z, a

    # The forward pass

    def encode_targets(self, y: Array, K: int) -> Array:
        """Return one-hot rows for `K` output units, or `y` as a column if `K` is 1."""
        return y.reshape(-1, 1).astype(float) if K == 1 else np.eye(K)[y]

    def add_bias(self, layer: int, a: Array) -> Array:
        return prepend_column(a, 1)

    def sigmoid(self, z: Array) -> Array:
        return sigmoid(z)

    def activate_output(self, z: Array) -> Array:
        return self.sigmoid(z)

    # The cost

    def compute_losses(self, h: Array, Y: Array) -> Array:
        return self.loss.terms(h, Y)

    def average_losses(self, losses: Array) -> Array:
        return np.asarray(losses.sum() / len(losses))

    def compute_penalty(self, layer: int, theta: Array, lambda_: float, m: int) -> Array:
        weights = self.select_penalised_weights(layer, theta)
        return np.asarray(lambda_ / (2 * m) * (weights**2).sum())

    def select_penalised_weights(self, layer: int, theta: Array) -> Array:
        return theta[:, 1:]

    # The backward pass

    def compute_output_delta(self, h: Array, Y: Array) -> Array:
        return self.loss.delta(h, Y)

    def propagate_delta(self, layer: int, delta: Array, theta: Array, a: Array) -> Array:
        """Return the loss's derivative with respect to `a`, given the next layer's `delta`."""
        return np.asarray(delta @ theta)

    def remove_bias(self, layer: int, upstream_gradient: Array) -> Array:
        return upstream_gradient[:, 1:]

    def activation_derivative(self, layer: int, z: Array) -> Array:
        return self.sigmoid_gradient(z)

    def sigmoid_gradient(self, z: Array) -> Array:
        g = self.sigmoid(z)
        return np.asarray(g * (1 - g))

    def compute_mean_gradient(self, layer: int, delta: Array, a: Array) -> Array:
        return np.asarray(delta.T @ a / len(a))

    def compute_penalty_gradient(self, layer: int, theta: Array, lambda_: float, m: int) -> Array:
        return np.asarray(lambda_ / m * self.zero_bias_column(layer, theta))

    def zero_bias_column(self, layer: int, theta: Array) -> Array:
        return prepend_column(theta[:, 1:], 0)


def prepend_column(matrix: Array, fill_value: float) -> Array:
    return np.concatenate([np.full((len(matrix), 1), fill_value, float), matrix], axis=1)


def get_layer_sizes(thetas: Sequence[Array]) -> list[int]:
    return [thetas[0].shape[1] - 1, *(len(theta) for theta in thetas)]


def format_layer_sizes(sizes: Iterable[int]) -> str:
    """Return the sizes as in "400-25-10"."""
    return "-".join(map(str, sizes))
