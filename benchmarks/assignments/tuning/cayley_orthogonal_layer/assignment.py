"""An orthogonal layer from the Cayley transform, with a periodic activation."""

import numpy as np

from grader import Assignment, Function, Part


def run_cayley_forward(x, M, alpha):
    """Return out and a cache. x is (N, D), M is (D, D) and alpha is (D,).

    With S = M - M.T and Q = inv(I + S) @ (I - S), z = x @ Q and
    out = z + sin(alpha * z)**2 / alpha.
    """
    identity = np.eye(len(M))
    S = M - M.T
    inverse = np.linalg.inv(identity + S)
    Q = inverse @ (identity - S)
    z = x @ Q
    return z + np.sin(alpha * z) ** 2 / alpha, (x, alpha, inverse, Q, z)


def run_cayley_backward(dout, cache):
    """Return dx, dM and dalpha."""
    x, alpha, inverse, Q, z = cache
    wave = np.sin(2 * alpha * z)
    dz = dout * (1 + wave)
    dalpha = np.sum(dout * (z * wave / alpha - (np.sin(alpha * z) / alpha) ** 2), axis=0)
    dS = -inverse.T @ x.T @ dz @ (np.eye(len(Q)) + Q).T
    return dz @ Q.T, dS - dS.T, dalpha


def draw_inputs(draw):
    return {
        "x": draw.normal((6, 4)),
        "M": draw.normal((4, 4)) * 0.4,
        "alpha": draw.uniform(0.5, 1.8, 4),
    }


forward = Function(run_cayley_forward, ["out"], cache="cache")
backward = Function(run_cayley_backward, ["dx", "dM", "dalpha"], forward=forward)
parts = [
    Part("forward", "Forward pass", 25, forward, draw_inputs),
    Part("input", "Input gradient", 20, backward, draw_inputs, ["dx"]),
    Part("frequency", "Frequency gradient", 20, backward, draw_inputs, ["dalpha"]),
    Part("rotation", "Rotation gradient", 35, backward, draw_inputs, ["dM"]),
]
assignment = Assignment("cayley_orthogonal_layer", parts)
