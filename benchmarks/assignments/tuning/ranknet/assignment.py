"""RankNet: a pairwise ranking loss for the documents of one query."""

import numpy as np

from grader import Assignment, Function, Part


def compute_ranking_loss(W1, b1, w2, X, relevance, sigma):
    """Return the loss, dW1, db1 and dw2. Each row of X is a document.

    The scores are s = sigmoid(X @ W1 + b1) @ w2. The loss is the mean of
    log(1 + exp(-sigma * (s[i] - s[j]))) over the pairs with relevance[i] > relevance[j].
    """
    H = 1 / (1 + np.exp(-(X @ W1 + b1)))
    s = H @ w2
    mask = relevance[:, None] > relevance[None, :]
    margins = sigma * (s[:, None] - s[None, :])
    loss = np.sum(mask * np.logaddexp(0, -margins)) / mask.sum()
    lambdas = -sigma * mask / (1 + np.exp(margins)) / mask.sum()
    ds = lambdas.sum(axis=1) - lambdas.sum(axis=0)
    dZ = np.outer(ds, w2) * H * (1 - H)
    return loss, X.T @ dZ, dZ.sum(axis=0), H.T @ ds


def draw_inputs(draw):
    shapes = {"W1": (4, 5), "b1": 5, "w2": 5, "X": (7, 4)}
    arrays = {name: draw.normal(shape) for name, shape in shapes.items()}
    return arrays | {"relevance": draw.labels(3, 7), "sigma": 1.3}


outputs = ["loss", "dW1", "db1", "dw2"]
loss = Function(compute_ranking_loss, outputs, gradient_of=["W1", "b1", "w2"])
parts = [
    Part("loss", "Pairwise loss", 30, loss, draw_inputs, ["loss"]),
    Part("output", "Output layer gradient", 30, loss, draw_inputs, ["dw2"]),
    Part("hidden_layer", "Hidden layer gradients", 40, loss, draw_inputs, ["dW1", "db1"]),
]
assignment = Assignment("ranknet", parts)
