import numpy as np


def compute_filterbank_loss(low, band, signal, window, target):
    size = window.size
    offsets = np.arange(size) - size // 2
    X = np.array([signal[i : i + size] * window for i in range(signal.size - size + 1)])
    covariance = X.T @ X / X.shape[0]

    # A band-pass filter is a low-pass filter modulated to the centre frequency.
    width = np.abs(band)
    centre = low + width / 2
    phase = 2 * np.pi * np.outer(centre, offsets)
    envelope = 2 * width[:, None] * np.sinc(np.outer(width, offsets))
    filters = envelope * np.cos(phase)
    projected = filters @ covariance
    power = (projected * filters).sum(axis=1)
    residual = np.log(power) - target

    g_filters = 2 * (residual / power).reshape(-1, 1) * projected
    g_centre = -2 * np.pi * (g_filters * envelope * np.sin(phase)) @ offsets
    g_envelope = g_filters * np.cos(phase)
    g_width = (2 * g_envelope * np.cos(np.pi * np.outer(width, offsets))).sum(axis=1)
    g_band = (g_width + g_centre / 2) * band / width
    return 0.5 * residual @ residual, g_centre, g_band
