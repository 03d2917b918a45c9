"""A sum-product network over binary variables, with marginalization of missing values."""

import numpy as np

from grader import Assignment, Function, Part


def compute_circuit_loss(L, R, X, observed, split):
    """Return loss, dL and dR. L is (K, D), R is (K, K), and X and observed are binary (N, D).

    Leaf (k, d) is Bernoulli with the probability sigmoid(L[k, d]), and has the value 1 where
    observed is 0. left[k] is the product of the leaves with d < split, and right[k] that of the
    others. p = left @ W @ right, where W is the softmax of R over all of its entries.
    The loss is the mean of -log(p).
    """
    log_leaf = observed[:, None] * (X[:, None] * L - np.logaddexp(0, L))
    left, right = np.exp(log_leaf[..., :split].sum(2)), np.exp(log_leaf[..., split:].sum(2))
    W = np.exp(R) / np.exp(R).sum()
    joint = left[:, :, None] * W * right[:, None]
    p = joint.sum((1, 2))
    posterior = joint / p[:, None, None]
    flow = np.where(
        np.arange(X.shape[1]) < split, posterior.sum(2)[..., None], posterior.sum(1)[..., None]
    )
    dL = np.mean(flow * observed[:, None] * (1 / (1 + np.exp(-L)) - X[:, None]), axis=0)
    return -np.log(p).mean(), dL, W - posterior.mean(0)


def draw_inputs(draw):
    data = {
        "X": draw.integers(0, 2, (6, 5)) * 1.0,
        "observed": (draw.uniform(0, 1, (6, 5)) < 0.8) * 1.0,
    }
    return {"L": draw.normal((3, 5)), "R": draw.normal((3, 3))} | data | {"split": 2}


loss = Function(compute_circuit_loss, ["loss", "dL", "dR"], ["L", "R"])
parts = [
    Part("loss", "Marginal likelihood", 30, loss, draw_inputs, ["loss"]),
    Part("root", "Sum node gradient", 30, loss, draw_inputs, ["dR"]),
    Part("leaves", "Leaf gradient", 40, loss, draw_inputs, ["dL"]),
]
assignment = Assignment("sum_product_network", parts)
