"""A complex dense layer with the modReLU activation, on real and imaginary parts."""

import numpy as np

from grader import Assignment, Function, Part


def run_complex_forward(x_re, x_im, A, B, bias):
    """Return out_re, out_im and a cache. All arguments and results are real.

    With z = (x_re + i * x_im) @ (A + i * B), out = max(abs(z) + bias, 0) * z / abs(z).
    """
    re, im = x_re @ A - x_im @ B, x_re @ B + x_im @ A
    r = np.hypot(re, im)
    gain = np.maximum(r + bias, 0) / r
    return gain * re, gain * im, (x_re, x_im, A, B, bias, re, im, r, gain)


def run_complex_backward(dout_re, dout_im, cache):
    """Return dx_re, dx_im, dA, dB and dbias."""
    x_re, x_im, A, B, bias, re, im, r, gain = cache
    dgain = (dout_re * re + dout_im * im) * (gain > 0)
    radial = -dgain * bias / r**3
    dre, dim = gain * dout_re + radial * re, gain * dout_im + radial * im
    dA, dB = x_re.T @ dre + x_im.T @ dim, x_re.T @ dim - x_im.T @ dre
    return dre @ A.T + dim @ B.T, dim @ A.T - dre @ B.T, dA, dB, np.sum(dgain / r, axis=0)


def draw_inputs(draw):
    shapes = {"x_re": (5, 3), "x_im": (5, 3), "A": (3, 4), "B": (3, 4)}
    inputs = {name: draw.normal(shape) * 0.7 for name, shape in shapes.items()}
    return inputs | {"bias": draw.uniform(-1.1, -0.4, 4)}


forward = Function(run_complex_forward, ["out_re", "out_im"], cache="cache")
backward = Function(run_complex_backward, ["dx_re", "dx_im", "dA", "dB", "dbias"], forward=forward)
parts = [
    Part("forward", "Forward pass", 25, forward, draw_inputs),
    Part("bias", "Bias gradient", 15, backward, draw_inputs, ["dbias"]),
    Part("weights", "Weight gradients", 30, backward, draw_inputs, ["dA", "dB"]),
    Part("input", "Input gradients", 30, backward, draw_inputs, ["dx_re", "dx_im"]),
]
assignment = Assignment("complex_modrelu_layer", parts)
