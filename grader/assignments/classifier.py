"""The regularised classifier that `ex4` and `deep` both grade."""

from collections.abc import Sequence

from grader.arrays import Array, Outputs
from grader.assignments.network import Evaluation, Network

HANDOUTS = {
    "utils.py": "import numpy as np\n\n\ndef sigmoid(z):\n    return 1 / (1 + np.exp(-z))\n",
    "sigmoid.m": "function g = sigmoid(z)\n  g = 1 ./ (1 + exp(-z));\nend\n",
}
# The sigmoid, and its derivative in terms of z and of a. See `Function.correct_helpers`.
CORRECT_HELPERS = (Network().sigmoid, Network().sigmoid_gradient, lambda a: a * (1 - a))
# Keyed by whether there are wrong entries in the bias column, and in the other columns.
REGION_DESCRIPTIONS = {
    (False, False): "is right",
    (True, False): "is off in the bias column only",
    (False, True): "is off outside the bias column",
    (True, True): "is off in the bias column and the rest",
}


class Classifier(Network):
    """The two graded functions, under the course's names."""

    def nnCostFunction(
        self, thetas: Sequence[Array], X: Array, y: Array, lambda_: float
    ) -> Outputs:
        evaluation = self.run_passes(thetas, X, y, lambda_)
        gradients = {
            f"Theta{layer}_grad": self.write_gradient(layer, gradient)
            for layer, gradient in evaluation.gradient.items()
        }
        return {"J": evaluation.cost} | gradients

    def sigmoidGradient(self, z: Array) -> Array:
        return self.sigmoid_gradient(z)

    def run_passes(self, thetas: Sequence[Array], X: Array, y: Array, lambda_: float) -> Evaluation:
        matrices = [self.read_matrix(layer, theta) for layer, theta in enumerate(thetas, start=1)]
        return self.evaluate(matrices, X, self.encode_targets(y, len(thetas[-1])), lambda_)

    # The calling convention does the unrolling. These two steps exist for mistakes in it.

    def read_matrix(self, layer: int, theta: Array) -> Array:
        return theta

    def write_gradient(self, layer: int, gradient: Array) -> Array:
        return gradient


def describe_error_region(error_masks: Outputs) -> str:
    """Return which gradient matrices are wrong, and whether in the bias column or elsewhere."""
    descriptions = [
        f"{name} {REGION_DESCRIPTIONS[bool(mask[:, 0].any()), bool(mask[:, 1:].any())]}"
        for name, mask in error_masks.items()
        if mask.ndim == 2
    ]
    return "; ".join(descriptions) + "." if descriptions else ""
