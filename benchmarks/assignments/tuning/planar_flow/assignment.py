"""One layer of a planar normalizing flow, with its log-determinant."""

import numpy as np

from grader import Assignment, Function, Part


def run_flow_forward(z, u, w, b):
    """Return out, log_det and a cache. z is (N, D), u and w are (D,), and u @ w > -1.

    out[n] = z[n] + u * tanh(w @ z[n] + b). log_det[n] is the logarithm of the determinant of the
    Jacobian of out[n] with respect to z[n].
    """
    h = np.tanh(z @ w + b)
    det = 1 + (1 - h**2) * (u @ w)
    return z + np.outer(h, u), np.log(det), (z, u, w, h, det)


def run_flow_backward(dout, dlog_det, cache):
    """Return dz, du, dw and db."""
    z, u, w, h, det = cache
    ddet = dlog_det / det
    dinner = ddet @ (1 - h**2)
    da = (dout @ u - 2 * h * ddet * (u @ w)) * (1 - h**2)
    return dout + np.outer(da, w), h @ dout + dinner * w, da @ z + dinner * u, da.sum()


def draw_inputs(draw):
    return {
        "z": draw.normal((5, 3)),
        "u": draw.signed(0.2, 0.5, 3),
        "w": draw.signed(0.3, 0.6, 3),
        "b": 0.35,
    }


forward = Function(run_flow_forward, ["out", "log_det"], cache="cache")
backward = Function(run_flow_backward, ["dz", "du", "dw", "db"], forward=forward)
parts = [
    Part("forward", "Forward pass", 30, forward, draw_inputs),
    Part("input", "Input gradient", 30, backward, draw_inputs, ["dz"]),
    Part("parameters", "Parameter gradients", 40, backward, draw_inputs, ["du", "dw", "db"]),
]
assignment = Assignment("planar_flow", parts)
