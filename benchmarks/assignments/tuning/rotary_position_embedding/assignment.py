"""A linear projection followed by a rotary position embedding with learned frequencies."""

import numpy as np

from grader import Assignment, Function, Part


def rotate_features(x, W, frequencies, offset):
    """Return out and a cache. x is (N, T, D), W is (D, 2 * K), and frequencies is (K,).

    At time t, features 2 * k and 2 * k + 1 of x @ W are rotated counterclockwise by the angle
    (t + offset) * frequencies[k].
    """
    q = x @ W
    positions = np.arange(x.shape[1]) + offset
    angles = np.outer(positions, frequencies)
    cos, sin = np.cos(angles), np.sin(angles)
    even, odd = q[..., ::2], q[..., 1::2]
    out = np.stack([even * cos - odd * sin, even * sin + odd * cos], axis=-1).reshape(q.shape)
    return out, (x, W, positions, cos, sin, out)


def backprop_rotation(dout, cache):
    """Return dx, dW and dfrequencies."""
    x, W, positions, cos, sin, out = cache
    deven, dodd = dout[..., ::2], dout[..., 1::2]
    dq = np.stack([deven * cos + dodd * sin, dodd * cos - deven * sin], axis=-1).reshape(out.shape)
    dangles = np.sum(dodd * out[..., ::2] - deven * out[..., 1::2], axis=0)
    return dq @ W.T, np.einsum("ntd,nth->dh", x, dq), positions @ dangles


def draw_inputs(draw):
    x, W = draw.normal((2, 4, 5)), draw.normal((5, 6)) / 2
    return {"x": x, "W": W, "frequencies": draw.uniform(0.1, 1, 3), "offset": 2}


forward = Function(rotate_features, ["out"], cache="cache")
backward = Function(backprop_rotation, ["dx", "dW", "dfrequencies"], forward=forward)
parts = [
    Part("forward", "Forward pass", 30, forward, draw_inputs),
    Part("projection", "Projection gradients", 40, backward, draw_inputs, ["dx", "dW"]),
    Part("frequencies", "Frequency gradient", 30, backward, draw_inputs, ["dfrequencies"]),
]
assignment = Assignment("rotary_position_embedding", parts)
