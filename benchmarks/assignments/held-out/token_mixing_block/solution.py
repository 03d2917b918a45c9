import numpy as np


def run_mixer_forward(x, gain, W1, W2):
    N, T, C = x.shape
    inv_rms = (np.mean(x * x, axis=-1, keepdims=True) + 1e-5) ** -0.5
    normed = x * inv_rms * gain
    rows = normed.transpose(0, 2, 1).reshape(N * C, T)
    pre = rows @ W1.T
    sig = 1 / (1 + np.exp(-1.702 * pre))
    hidden = pre * sig
    mixed = (hidden @ W2.T).reshape(N, C, T).transpose(0, 2, 1)
    return x + mixed, (x, gain, W1, W2, inv_rms, rows, sig, hidden)


def run_mixer_backward(dout, cache):
    x, gain, W1, W2, inv_rms, rows, sig, hidden = cache
    N, T, C = x.shape
    dmixed = dout.transpose(0, 2, 1).reshape(N * C, T)
    dW2 = dmixed.T @ hidden
    dpre = (dmixed @ W2) * (sig + 1.702 * hidden * (1 - sig))
    dW1 = dpre.T @ rows
    dnormed = (dpre @ W1).reshape(N, C, T).transpose(0, 2, 1)
    dgain = np.sum(dnormed * x * inv_rms, axis=(0, 1))
    dinv_rms = np.sum(dnormed * gain * x, axis=-1, keepdims=True)
    dx = dout + dnormed * gain * inv_rms - dinv_rms * inv_rms**3 * x / C
    return dx, dgain, dW1, dW2
