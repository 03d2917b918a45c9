"""An LSTM over a short sequence."""

import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def forward(xs, W, b):
    H = len(b) // 4
    h, c, steps, outputs = np.zeros(H), np.zeros(H), [], []
    for x in xs:
        z = np.concatenate([x, h])
        a = W @ z + b
        i, f, o, g = sigmoid(a[:H]), sigmoid(a[H : 2 * H]), sigmoid(a[2 * H : -H]), np.tanh(a[-H:])
        c_prev, c = c, f * c + i * g
        h = o * np.tanh(c)
        steps.append((z, i, f, o, g, c_prev, c))
        outputs.append(h)
    return np.array(outputs), (steps, W, H)


def backward(dout, cache):
    steps, W, H = cache
    dW, db, dxs = np.zeros_like(W), np.zeros(4 * H), []
    dh_next, dc_next = np.zeros(H), np.zeros(H)
    for t in range(len(steps) - 1, -1, -1):
        z, i, f, o, g, c_prev, c = steps[t]
        dh = dout[t] + dh_next
        tanh_c = np.tanh(c)
        dc = dc_next + dh * o * (1 - tanh_c**2)
        da_o = dh * tanh_c * o * (1 - o)
        da_i = dc * g * i * (1 - i)
        da_f = dc * c_prev * f * (1 - f)
        da_g = dc * i * (1 - g * g)
        da = np.concatenate([da_i, da_f, da_o, da_g])
        dW += np.outer(da, z)
        db += da
        dz = W.T @ da
        dxs.append(dz[:-H])
        dh_next = dz[-H:]
        dc_next = dc * f
    return np.array(dxs[::-1]), dW, db


rng = np.random.default_rng(6)
LAYER = forward, backward, *(0.7 * rng.normal(size=shape) for shape in [(3, 2), (12, 5), 12])
