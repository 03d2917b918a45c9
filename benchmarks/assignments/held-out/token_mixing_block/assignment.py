"""The token-mixing block of an MLP-Mixer, with RMS normalization and a residual connection."""

import numpy as np

from grader import Assignment, Function, Part


def run_mixer_forward(x, gain, W1, W2):
    """Return out and a cache. x is (N, T, C), gain is (C,), W1 is (H, T) and W2 is (T, H).

    u = gain * x / sqrt(mean(x**2) + 1e-5), with the mean over C. For each example,
    out = x + W2 @ gelu(W1 @ u), with the approximation gelu(z) = z * sigmoid(1.702 * z).
    """
    rms = np.sqrt(np.mean(x**2, axis=2, keepdims=True) + 1e-5)
    n = x / rms
    z = W1 @ (gain * n)
    s = 1 / (1 + np.exp(-1.702 * z))
    return x + W2 @ (z * s), (gain, W1, W2, rms, n, z, s)


def run_mixer_backward(dout, cache):
    """Return dx, dgain, dW1 and dW2."""
    gain, W1, W2, rms, n, z, s = cache
    dz = W2.T @ dout * s * (1 + 1.702 * z * (1 - s))
    du = W1.T @ dz
    dn = du * gain
    dx = dout + (dn - n * np.mean(dn * n, axis=2, keepdims=True)) / rms
    dW1, dW2 = np.einsum("nhc,ntc->ht", dz, gain * n), np.einsum("ntc,nhc->th", dout, z * s)
    return dx, np.sum(du * n, axis=(0, 1)), dW1, dW2


def draw_inputs(draw):
    shapes = {"x": (2, 4, 3), "gain": 3, "W1": (5, 4), "W2": (4, 5)}
    return {name: draw.normal(shape) * 0.8 for name, shape in shapes.items()}


forward = Function(run_mixer_forward, ["out"], cache="cache")
backward = Function(run_mixer_backward, ["dx", "dgain", "dW1", "dW2"], forward=forward)
parts = [
    Part("forward", "Forward pass", 25, forward, draw_inputs),
    Part("weights", "Mixing weight gradients", 35, backward, draw_inputs, ["dW1", "dW2"]),
    Part("gain", "Gain gradient", 15, backward, draw_inputs, ["dgain"]),
    Part("input", "Input gradient", 25, backward, draw_inputs, ["dx"]),
]
assignment = Assignment("token_mixing_block", parts)
