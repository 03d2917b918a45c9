import numpy as np


def apply_sigmoid(z):
    return 1 / (1 + np.exp(-z))


def simulate_neurons(currents, decay_logits, threshold, sharpness):
    T, N, H = currents.shape
    beta = apply_sigmoid(decay_logits)
    mem = np.zeros((T + 1, N, H))
    out = np.zeros((T + 1, N, H))
    for t in range(1, T + 1):
        mem[t] = beta * mem[t - 1] - threshold * out[t - 1] + currents[t - 1]
        out[t] = apply_sigmoid((mem[t] - threshold) * sharpness)
    return out[1:], (mem, out[1:], beta, threshold, sharpness)


def backprop_neurons(dspikes, cache):
    mem, out, beta, threshold, sharpness = cache
    slope = sharpness * out * (1 - out)
    carry = beta - threshold * slope
    dmem = dspikes * slope
    for t in range(len(out) - 2, -1, -1):
        dmem[t] += carry[t] * dmem[t + 1]
    dbeta = np.einsum("tnh,tnh->h", dmem, mem[:-1])
    return dmem, dbeta * (beta - beta**2)
