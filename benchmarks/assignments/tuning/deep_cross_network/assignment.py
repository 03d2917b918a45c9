"""Click prediction with the cross layers of a deep and cross network."""

import numpy as np

from grader import Assignment, Function, Part


def compute_click_loss(W, B, v, X, clicks):
    """Return loss, dW, dB and dv. W and B are (L, D), with one row for each cross layer.

    For an example x_0, layer k computes x_{k+1} = x_0 * (x_k @ W[k]) + B[k] + x_k. The loss is the
    mean binary cross-entropy between sigmoid(x_L @ v) and clicks.
    """
    states = [X]
    for w, b in zip(W, B, strict=True):
        states.append(X * (states[-1] @ w)[:, None] + b + states[-1])
    logits = states[-1] @ v
    loss = np.mean(np.logaddexp(0, logits) - clicks * logits)
    dlogits = (1 / (1 + np.exp(-logits)) - clicks) / len(X)
    dstate = np.outer(dlogits, v)
    dW, dB = np.zeros_like(W), np.zeros_like(B)
    for k in reversed(range(len(W))):
        ds = np.sum(dstate * X, axis=1)
        dW[k], dB[k] = ds @ states[k], dstate.sum(0)
        dstate = dstate + np.outer(ds, W[k])
    return loss, dW, dB, dlogits @ states[-1]


def draw_inputs(draw):
    shapes = {"W": (3, 4), "B": (3, 4), "v": 4, "X": (6, 4)}
    arrays = {name: draw.uniform(-0.8, 0.8, shape) for name, shape in shapes.items()}
    return arrays | {"clicks": draw.labels(2, 6)}


loss = Function(compute_click_loss, ["loss", "dW", "dB", "dv"], ["W", "B", "v"])
parts = [
    Part("loss", "Loss", 30, loss, draw_inputs, ["loss"]),
    Part("output", "Output gradient", 20, loss, draw_inputs, ["dv"]),
    Part("cross", "Cross layer gradients", 50, loss, draw_inputs, ["dW", "dB"]),
]
assignment = Assignment("deep_cross_network", parts)
