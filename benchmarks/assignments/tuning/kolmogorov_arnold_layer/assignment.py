"""A Kolmogorov-Arnold layer with Chebyshev polynomials and a SiLU base branch."""

import numpy as np

from grader import Assignment, Function, Part


def apply_kan_layer(x, coefficients, base):
    """Return out and a cache. x is (N, D), coefficients is (D, M, K), and base is (D, M).

    out[n, m] is the sum over d and k of coefficients[d, m, k] * T_k(tanh(x[n, d])), plus
    ((x * sigmoid(x)) @ base)[n, m]. T_0(t) = 1, T_1(t) = t, and
    T_k(t) = 2 * t * T_(k-1)(t) - T_(k-2)(t). K is at least 2.
    """
    t = np.tanh(x)
    T = np.polynomial.chebyshev.chebvander(t, coefficients.shape[2] - 1)
    s = 1 / (1 + np.exp(-x))
    out = np.einsum("ndk,dmk->nm", T, coefficients) + (x * s) @ base
    return out, (x, coefficients, base, t, T, s)


def backprop_kan_layer(dout, cache):
    """Return dx, dcoefficients and dbase."""
    x, coefficients, base, t, T, s = cache
    dT = np.einsum("nm,dmk->ndk", dout, coefficients)
    # (1 - t**2) * T_k'(t) = k * (T_(k-1)(t) - t * T_k(t)).
    slopes = np.arange(1, T.shape[2]) * (T[:, :, :-1] - t[:, :, None] * T[:, :, 1:])
    dx = np.sum(dT[:, :, 1:] * slopes, axis=2) + dout @ base.T * s * (1 + x * (1 - s))
    return dx, np.einsum("nm,ndk->dmk", dout, T), (x * s).T @ dout


def draw_inputs(draw):
    shapes = {"x": (4, 3), "coefficients": (3, 2, 5), "base": (3, 2)}
    return {name: draw.normal(shape) * 0.8 for name, shape in shapes.items()}


forward = Function(apply_kan_layer, ["out"], cache="cache")
backward = Function(backprop_kan_layer, ["dx", "dcoefficients", "dbase"], forward=forward)
parts = [
    Part("forward", "Forward pass", 30, forward, draw_inputs),
    Part("weights", "Weight gradients", 30, backward, draw_inputs, ["dcoefficients", "dbase"]),
    Part("input", "Input gradient", 40, backward, draw_inputs, ["dx"]),
]
assignment = Assignment("kolmogorov_arnold_layer", parts)
