"""A learned transform codec with additive quantization noise and a logistic entropy model."""

import numpy as np

from grader import Assignment, Function, Part


def compute_codec_loss(E, D, log_scale, X, noise, tradeoff):
    """Return loss, dE, dD and dlog_scale. The latent code is Y = X @ E + noise.

    With s = exp(log_scale), its probability is sigmoid((Y + 0.5) / s) - sigmoid((Y - 0.5) / s).
    The loss is the number of bits per row of X, plus tradeoff * mean((Y @ D - X)**2).
    """
    Y = X @ E + noise
    s = np.exp(log_scale)
    upper, lower = 1 / (1 + np.exp(-(Y + 0.5) / s)), 1 / (1 + np.exp(-(Y - 0.5) / s))
    p = upper - lower
    error = Y @ D - X
    loss = -np.log2(p).sum() / len(X) + tradeoff * np.mean(error**2)
    dp = -1 / (p * np.log(2) * len(X))
    da, db = dp * upper * (1 - upper) / s, -dp * lower * (1 - lower) / s
    derror = 2 * tradeoff * error / X.size
    dlog_scale = -np.sum(da * (Y + 0.5) + db * (Y - 0.5), axis=0)
    return loss, X.T @ (da + db + derror @ D.T), Y.T @ derror, dlog_scale


def draw_inputs(draw):
    weights = {
        "E": draw.normal((4, 3)) * 0.6,
        "D": draw.normal((3, 4)) * 0.6,
        "log_scale": draw.uniform(-0.4, 0.6, 3),
    }
    return weights | {
        "X": draw.normal((6, 4)),
        "noise": draw.uniform(-0.5, 0.5, (6, 3)),
        "tradeoff": 1.5,
    }


loss = Function(compute_codec_loss, ["loss", "dE", "dD", "dlog_scale"], ["E", "D", "log_scale"])
parts = [
    Part("loss", "Rate and distortion", 25, loss, draw_inputs, ["loss"]),
    Part("decoder", "Decoder gradient", 15, loss, draw_inputs, ["dD"]),
    Part("entropy", "Entropy model gradient", 30, loss, draw_inputs, ["dlog_scale"]),
    Part("encoder", "Encoder gradient", 30, loss, draw_inputs, ["dE"]),
]
assignment = Assignment("rate_distortion_codec", parts)
