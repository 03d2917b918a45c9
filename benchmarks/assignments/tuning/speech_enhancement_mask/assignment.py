"""A time-frequency mask trained with the scale-invariant signal-to-distortion ratio."""

import numpy as np

from grader import Assignment, Function, Part


def compute_enhancement_loss(W, b, noisy, clean):
    """Return loss, dW and db. The rows of noisy and clean are frames of samples.

    With X = rfft(noisy) per frame, the mask is sigmoid(log(1 + abs(X)) @ W + b) and the estimate
    is irfft(mask * X). Over all samples, s is the orthogonal projection of the estimate on clean.
    The loss is -10 * log10(sum(s**2) / sum((estimate - s)**2)). The frame length is even.
    """
    length = noisy.shape[1]
    X = np.fft.rfft(noisy)
    F = np.log1p(np.abs(X))
    mask = 1 / (1 + np.exp(-(F @ W + b)))
    estimate = np.fft.irfft(mask * X)
    s = np.sum(estimate * clean) / np.sum(clean**2) * clean
    e = estimate - s
    loss = -10 * np.log10(np.sum(s**2) / np.sum(e**2))
    destimate = 20 / np.log(10) * (e / np.sum(e**2) - s / np.sum(s**2))
    dmask = np.real(np.conj(np.fft.rfft(destimate)) * X) / length
    dmask[:, 1:-1] *= 2
    dZ = dmask * mask * (1 - mask)
    return loss, F.T @ dZ, dZ.sum(axis=0)


def draw_inputs(draw):
    clean = draw.normal((3, 8))
    noisy = clean + 0.6 * draw.normal((3, 8))
    return {"W": draw.normal((5, 5)) * 0.3, "b": draw.normal(5) / 2, "noisy": noisy, "clean": clean}


loss = Function(compute_enhancement_loss, ["loss", "dW", "db"], gradient_of=["W", "b"])
parts = [
    Part("loss", "Scale-invariant loss", 40, loss, draw_inputs, ["loss"]),
    Part("gradients", "Mask estimator gradients", 60, loss, draw_inputs, ["dW", "db"]),
]
assignment = Assignment("speech_enhancement_mask", parts)
