"""Band-pass sinc filters with learned cutoff frequencies and log-energy features."""

import numpy as np

from grader import Assignment, Function, Part


def compute_filterbank_loss(low, band, signal, window, target):
    """Return loss, dlow and dband. window has an odd length, and n counts taps from its centre.

    With high = low + abs(band), filter f is window times
    2 * high[f] * np.sinc(2 * high[f] * n) - 2 * low[f] * np.sinc(2 * low[f] * n).
    Feature f is the log of the mean square of the valid cross-correlation of signal with filter f.
    The loss is half the sum of the squared differences between the features and target.
    """
    n = np.arange(len(window)) - len(window) // 2
    f1, f2 = low[:, None], (low + np.abs(band))[:, None]
    H = (2 * f2 * np.sinc(2 * f2 * n) - 2 * f1 * np.sinc(2 * f1 * n)) * window
    frames = np.lib.stride_tricks.sliding_window_view(signal, len(window))
    Y = H @ frames.T
    energy = np.mean(Y**2, axis=1)
    error = np.log(energy) - target
    dY = 2 * Y * (error / energy)[:, None] / len(frames)
    dH = dY @ frames * window
    df2 = np.sum(dH * 2 * np.cos(2 * np.pi * f2 * n), axis=1)
    df1 = -np.sum(dH * 2 * np.cos(2 * np.pi * f1 * n), axis=1)
    return np.sum(error**2) / 2, df1 + df2, df2 * np.sign(band)


def draw_inputs(draw):
    return {
        "low": draw.uniform(0.03, 0.25, 4),
        "band": draw.signed(0.08, 0.2, 4),
        "signal": draw.normal(16),
        "window": np.hamming(7),
        "target": draw.normal(4),
    }


loss = Function(compute_filterbank_loss, ["loss", "dlow", "dband"], gradient_of=["low", "band"])
parts = [
    Part("loss", "Feature loss", 40, loss, draw_inputs, ["loss"]),
    Part("band", "Bandwidth gradient", 30, loss, draw_inputs, ["dband"]),
    Part("low", "Lower cutoff gradient", 30, loss, draw_inputs, ["dlow"]),
]
assignment = Assignment("sinc_filterbank", parts)
