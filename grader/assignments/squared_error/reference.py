"""The reference in the notation of Zhou Zhihua's *Machine Learning*.

A unit subtracts its threshold, so a threshold is a negated bias weight.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from grader.arrays import Array, unroll
from grader.assignments.network import SQUARED_ERROR, Evaluation, Network


class Weights(NamedTuple):
    """The parameters, or the gradients with respect to them."""

    V: Array
    gamma: Array
    W: Array
    theta: Array


class ThresholdNetwork(Network):
    def __init__(self) -> None:
        super().__init__(SQUARED_ERROR)

    # The graded functions

    def backprop(
        self, V: Array, gamma: Array, W: Array, theta: Array, x: Array, y: Array
    ) -> tuple[Array, Weights]:
        evaluation = self.run_passes(Weights(V, gamma, W, theta), x[None], y[None])
        return evaluation.cost, self.split_gradient(evaluation)

    def train(
        self,
        V: Array,
        gamma: Array,
        W: Array,
        theta: Array,
        X: Array,
        Y: Array,
        eta: float,
        epsilon: float,
        max_epochs: int,
        batch: bool,
    ) -> tuple[Weights, int]:
        weights, epochs = Weights(V, gamma, W, theta), 0
        while self.can_continue(epochs, max_epochs):
            if self.has_converged(epochs, self.compute_gradient_norm(weights, X, Y), epsilon):
                break
            *_, weights = self.run_epoch(weights, X, Y, eta, batch)
            epochs += 1
        return weights, epochs

    # Conversion to and from the matrices of `Network`

    def run_passes(self, weights: Weights, X: Array, Y: Array) -> Evaluation:
        return self.evaluate(self.build_thetas(weights), X, Y, 0)

    def compute_gradient(self, weights: Weights, X: Array, Y: Array) -> Weights:
        return self.split_gradient(self.run_passes(weights, X, Y))

    def build_thetas(self, weights: Weights) -> list[Array]:
        return [
            self.join_thresholds(1, weights.V, weights.gamma),
            self.join_thresholds(2, weights.W, weights.theta),
        ]

    def split_gradient(self, evaluation: Evaluation) -> Weights:
        dV, dgamma = self.split_thresholds(1, evaluation.gradient[1])
        dW, dtheta = self.split_thresholds(2, evaluation.gradient[2])
        return Weights(dV, dgamma, dW, dtheta)

    def join_thresholds(self, layer: int, matrix: Array, thresholds: Array) -> Array:
        return np.column_stack([-thresholds, matrix.T])

    def split_thresholds(self, layer: int, joined: Array) -> tuple[Array, Array]:
        return joined[:, 1:].T, -joined[:, 0]

    # Gradient descent

    def run_epoch(
        self, weights: Weights, X: Array, Y: Array, eta: float, batch: bool
    ) -> Iterator[Weights]:
        """Yield the weights after each update."""
        for rows in self.list_batches(len(X), batch):
            step_size = self.get_step_size(eta, len(X), batch)
            weights = self.update_weights(weights, X[rows], Y[rows], step_size)
            yield weights

    def list_batches(self, m: int, batch: bool) -> list[slice]:
        return [slice(m)] if batch else [slice(row, row + 1) for row in range(m)]

    def get_step_size(self, eta: float, m: int, batch: bool) -> float:
        return eta

    def update_weights(self, weights: Weights, X: Array, Y: Array, eta: float) -> Weights:
        pairs = zip(weights, self.compute_gradient(weights, X, Y), strict=True)
        return Weights(*(array - eta * gradient for array, gradient in pairs))

    # The stopping rule

    def can_continue(self, epochs: int, max_epochs: int) -> bool:
        return epochs < max_epochs

    def compute_gradient_norm(self, weights: Weights, X: Array, Y: Array) -> float:
        return float(np.linalg.norm(unroll(self.compute_gradient(weights, X, Y))))

    def has_converged(self, epochs: int, norm: float, epsilon: float) -> bool:
        return norm < epsilon
