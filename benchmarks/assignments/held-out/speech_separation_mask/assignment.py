"""Mask-based source separation trained with the scale-invariant signal-to-distortion ratio."""

import numpy as np

from grader import Assignment, Function, Part


def compute_separation_loss(M, D, frames, target):
    """Return loss, dM and dD. frames is (T, F), M is (F, F), D is (F, L) and target is (T * L,).

    The estimate is (sigmoid(frames @ M) * frames) @ D, flattened in row-major order and minus its
    mean. target has a zero mean. With s the projection of the estimate onto target, the loss is
    -10 * log10(|s|**2 / |estimate - s|**2).
    """
    mask = 1 / (1 + np.exp(-frames @ M))
    masked = mask * frames
    wave = (masked @ D).ravel()
    estimate = wave - wave.mean()
    s = (estimate @ target) / (target @ target) * target
    e = estimate - s
    loss = -10 * np.log10((s @ s) / (e @ e))
    G = (20 / np.log(10) * (e / (e @ e) - s / (s @ s))).reshape(len(frames), -1)
    return loss, frames.T @ (G @ D.T * masked * (1 - mask)), masked.T @ G


def draw_inputs(draw):
    frames, D = draw.normal((5, 4)), draw.normal((4, 3))
    target = (frames @ D).ravel() + draw.normal(15)
    return {
        "M": draw.normal((4, 4)) * 0.6,
        "D": D,
        "frames": frames,
        "target": target - target.mean(),
    }


loss = Function(compute_separation_loss, ["loss", "dM", "dD"], ["M", "D"])
parts = [
    Part("loss", "Negative SI-SDR", 30, loss, draw_inputs, ["loss"]),
    Part("decoder", "Decoder gradient", 40, loss, draw_inputs, ["dD"]),
    Part("mask", "Mask gradient", 30, loss, draw_inputs, ["dM"]),
]
assignment = Assignment("speech_separation_mask", parts)
