"""A layer of differentiable logic gates, each a learned mixture of four relaxed operations."""

import numpy as np

from grader import Assignment, Function, Part


def run_gate_forward(x, logits, left, right):
    """Return out with shape (N, G), and a cache. x is (N, D) in [0, 1], and logits is (G, 4).

    Gate g reads a = x[:, left[g]] and b = x[:, right[g]]. It mixes AND = a * b, OR = a + b - a * b,
    XOR = a + b - 2 * a * b and NAND = 1 - a * b with the weights softmax(logits[g]).
    """
    p = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
    a, b = x[:, left], x[:, right]
    operations = np.stack([a * b, a + b - a * b, a + b - 2 * a * b, 1 - a * b], axis=2)
    out = np.sum(operations * p, axis=2)
    return out, (x, left, right, p, operations, out)


def run_gate_backward(dout, cache):
    """Return dx and dlogits. Several gates may read the same input."""
    x, left, right, p, operations, out = cache
    dlogits = p * np.einsum("ng,ngk->gk", dout, operations - out[:, :, None])
    linear, product = p[:, 1] + p[:, 2], p @ np.array([1, -1, -2, -1])
    da, db = dout * (linear + product * x[:, right]), dout * (linear + product * x[:, left])
    identity = np.eye(x.shape[1])
    return da @ identity[left] + db @ identity[right], dlogits


def draw_inputs(draw):
    left = draw.labels(5, 6)
    right = (left + draw.integers(1, 5, 6)) % 5
    return {
        "x": draw.uniform(0, 1, (3, 5)),
        "logits": draw.normal((6, 4)),
        "left": left,
        "right": right,
    }


forward = Function(run_gate_forward, ["out"], cache="cache")
backward = Function(run_gate_backward, ["dx", "dlogits"], forward=forward)
parts = [
    Part("forward", "Forward pass", 30, forward, draw_inputs),
    Part("logits", "Gate selection gradient", 35, backward, draw_inputs, ["dlogits"]),
    Part("input", "Input gradient", 35, backward, draw_inputs, ["dx"]),
]
assignment = Assignment("logic_gate_layer", parts)
