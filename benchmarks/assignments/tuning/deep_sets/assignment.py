"""Permutation-invariant regression on padded sets of different sizes."""

import numpy as np

from grader import Assignment, Function, Part


def compute_set_loss(W1, b1, W2, points, sizes, targets):
    """Return loss, dW1, db1 and dW2. Set i is points[i, :sizes[i]]; other rows are padding.

    Each element is encoded as elu(x @ W1 + b1), where elu(z) is z for z > 0 and exp(z) - 1
    otherwise. The prediction is concatenate([mean, maximum]) @ W2, with both statistics taken
    over the set's encodings. loss = sum((prediction - targets)**2) / (2 * len(sizes)).
    """
    valid = (np.arange(points.shape[1]) < sizes[:, None])[:, :, None]
    Z = points @ W1 + b1
    H = np.where(Z > 0, Z, np.expm1(Z))
    maximum = np.max(np.where(valid, H, -2), axis=1)
    pooled = np.hstack([np.sum(H * valid, axis=1) / sizes[:, None], maximum])
    residual = pooled @ W2 - targets
    dY = residual / len(sizes)
    dmean, dmaximum = np.hsplit(dY @ W2.T, 2)
    dH = (dmean / sizes[:, None])[:, None] + dmaximum[:, None] * (maximum[:, None] == H)
    dZ = valid * dH * np.where(Z > 0, 1, H + 1)
    loss = np.sum(residual**2) / (2 * len(sizes))
    return loss, np.einsum("nsd,nsh->dh", points, dZ), dZ.sum(axis=(0, 1)), pooled.T @ dY


def draw_inputs(draw):
    shapes = {"W1": (2, 3), "b1": 3, "W2": (6, 2), "points": (4, 5, 2), "targets": (4, 2)}
    arrays = {name: draw.normal(shape) * 0.8 for name, shape in shapes.items()}
    return arrays | {"sizes": np.full(4, 5)}


def draw_padded_inputs(draw):
    return draw_inputs(draw) | {"sizes": draw.labels(4, 4) + 2}


outputs = ["loss", "dW1", "db1", "dW2"]
loss = Function(compute_set_loss, outputs, gradient_of=["W1", "b1", "W2"])
parts = [
    Part("loss", "Loss", 25, loss, draw_inputs, ["loss"]),
    Part("readout", "Readout gradient", 15, loss, draw_inputs, ["dW2"]),
    Part("encoder", "Encoder gradients", 35, loss, draw_inputs, ["dW1", "db1"]),
    Part("padding", "Padded sets", 25, loss, draw_padded_inputs, builds_on="encoder"),
]
assignment = Assignment("deep_sets", parts)
