"""A linear layer with a temperature, followed by sparsemax."""

import numpy as np

from grader import Assignment, Function, Part


def apply_sparsemax(x, W, temperature):
    """Return out and a cache. With z = x @ W / temperature, out = maximum(z - tau, 0).

    tau is the threshold of each row for which that row of out sums to 1.
    """
    z = x @ W / temperature
    ordered = np.sort(z, axis=1)[:, ::-1]
    candidates = (np.cumsum(ordered, axis=1) - 1) / np.arange(1, z.shape[1] + 1)
    out = np.maximum(z - candidates.max(axis=1, keepdims=True), 0)
    return out, (x, W, temperature, z, out)


def backprop_sparsemax(dout, cache):
    """Return dx, dW and the scalar dtemperature."""
    x, W, temperature, z, out = cache
    support = out > 0
    mean = np.sum(dout * support, axis=1, keepdims=True) / support.sum(axis=1, keepdims=True)
    dscores = support * (dout - mean) / temperature
    return dscores @ W.T, x.T @ dscores, -np.sum(dscores * z)


def draw_inputs(draw):
    return {"x": draw.normal((4, 3)), "W": draw.normal((3, 5)) / 2, "temperature": 1.6}


forward = Function(apply_sparsemax, ["out"], cache="cache")
backward = Function(backprop_sparsemax, ["dx", "dW", "dtemperature"], forward=forward)
parts = [
    Part("forward", "Projection onto the simplex", 40, forward, draw_inputs),
    Part("linear", "Input and weight gradients", 40, backward, draw_inputs, ["dx", "dW"]),
    Part("temperature", "Temperature gradient", 20, backward, draw_inputs, ["dtemperature"]),
]
assignment = Assignment("sparsemax_layer", parts)
