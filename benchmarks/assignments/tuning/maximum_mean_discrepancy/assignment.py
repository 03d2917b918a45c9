"""Domain adaptation by the unbiased estimate of the squared maximum mean discrepancy."""

import numpy as np

from grader import Assignment, Function, Part


def compute_discrepancy(W, b, source, target, sigma):
    """Return loss, dW and db. Both domains are encoded as tanh(x @ W + b).

    With k(u, v) = exp(-|u - v|**2 / (2 * sigma**2)), the loss is the mean of k over pairs of
    distinct source rows, plus that over distinct target rows, minus twice that over mixed pairs.
    """
    m, n = len(source), len(target)
    X = np.vstack([source, target])
    H = np.tanh(X @ W + b)
    coefficients = np.full((m + n, m + n), -1 / (m * n))
    coefficients[:m, :m] = 1 / (m * (m - 1))
    coefficients[m:, m:] = 1 / (n * (n - 1))
    np.fill_diagonal(coefficients, 0)
    offsets = H[:, None] - H
    terms = coefficients * np.exp(-np.sum(offsets**2, axis=2) / (2 * sigma**2))
    dZ = -2 / sigma**2 * np.einsum("ij,ijh->ih", terms, offsets) * (1 - H**2)
    return terms.sum(), X.T @ dZ, dZ.sum(axis=0)


def draw_inputs(draw):
    return {
        "W": draw.normal((3, 2)) / 2,
        "b": draw.normal(2) / 2,
        "source": draw.normal((4, 3)),
        "target": draw.normal((5, 3)) + 0.8,
        "sigma": 0.7,
    }


loss = Function(compute_discrepancy, ["loss", "dW", "db"], gradient_of=["W", "b"])
parts = [
    Part("loss", "Unbiased estimate", 40, loss, draw_inputs, ["loss"]),
    Part("gradient", "Encoder gradients", 60, loss, draw_inputs, ["dW", "db"]),
]
assignment = Assignment("maximum_mean_discrepancy", parts)
