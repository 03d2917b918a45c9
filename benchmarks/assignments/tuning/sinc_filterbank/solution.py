import numpy as np


def design_lowpass(cutoff, taps):
    response = 2 * cutoff * np.sinc(2 * cutoff * taps)
    derivative = 2 * np.cos(2 * np.pi * cutoff * taps)
    return response, derivative


def compute_filterbank_loss(low, band, signal, window, target):
    half = (len(window) - 1) // 2
    taps = np.arange(-half, half + 1)
    loss = 0
    dlow = np.zeros(len(low))
    dband = np.zeros(len(low))
    for f in range(len(low)):
        lower, lower_slope = design_lowpass(low[f], taps)
        upper, upper_slope = design_lowpass(low[f] + abs(band[f]), taps)
        y = np.correlate(signal, window * (upper - lower), mode="valid")
        feature = np.log(np.dot(y, y) / len(y))
        loss += 0.5 * (feature - target[f]) ** 2

        dy = (feature - target[f]) * 2 * y / np.dot(y, y)
        dkernel = np.correlate(signal, dy, mode="valid")
        dlow[f] = np.dot(dkernel, window * (upper_slope - lower_slope))
        dwidth = np.dot(dkernel, window * upper_slope)
        dband[f] = dwidth if band[f] > 0 else -dwidth
    return loss, dlow, dband
