import numpy as np


def compute_enhancement_loss(W, b, noisy, clean):
    output = np.zeros(noisy.shape)
    records = []
    for t, frame in enumerate(noisy):
        bins = np.fft.rfft(frame)
        inputs = np.log1p(abs(bins))
        m = 0.5 * (1 + np.tanh((inputs @ W + b) / 2))
        # Row k of components is the waveform of bin k alone.
        components = np.fft.irfft(np.diag(bins))
        output[t] = m @ components
        records.append((inputs, m, components))

    alpha = (output * clean).sum() / (clean * clean).sum()
    distortion = output - alpha * clean
    ratio = alpha**2 * (clean * clean).sum() / (distortion**2).sum()
    g_output = distortion / (distortion**2).sum() - clean / (output * clean).sum()
    g_output *= 20 * np.log10(np.e)

    g_W, g_b = np.zeros_like(W), np.zeros_like(b)
    for t, (inputs, m, components) in enumerate(records):
        delta = (components @ g_output[t]) * (m - m**2)
        g_W += np.outer(inputs, delta)
        g_b += delta
    return -10 * np.log10(ratio), g_W, g_b
