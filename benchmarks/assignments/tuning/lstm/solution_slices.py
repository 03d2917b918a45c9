import numpy as np


def sigmoid(v):
    return 1 / (1 + np.exp(-v))


def step(x, prev_h, prev_c, Wx, Wh, b):
    H = prev_h.shape[1]
    a = x.dot(Wx) + prev_h.dot(Wh) + b
    gate_i = sigmoid(a[:, :H])
    gate_f = sigmoid(a[:, H : 2 * H])
    gate_o = sigmoid(a[:, 2 * H : 3 * H])
    gate_g = np.tanh(a[:, 3 * H :])
    next_c = gate_f * prev_c + gate_i * gate_g
    return next_c, gate_i, gate_f, gate_o, gate_g


def lstm_forward(x, prev_h, prev_c, Wx, Wh, b):
    next_c, _, _, gate_o, _ = step(x, prev_h, prev_c, Wx, Wh, b)
    next_h = gate_o * np.tanh(next_c)
    return next_h, next_c


def lstm_backward(dnext_h, dnext_c, x, prev_h, prev_c, Wx, Wh, b):
    next_c, i, f, o, g = step(x, prev_h, prev_c, Wx, Wh, b)
    tanh_c = np.tanh(next_c)
    dc = dnext_c + (1 - tanh_c * tanh_c) * o * dnext_h
    dprev_c = dc * f
    da_i = dc * g * i * (1 - i)
    da_f = dc * prev_c * f * (1 - f)
    da_o = dnext_h * tanh_c * o * (1 - o)
    da_g = dc * i * (1 - g**2)
    da = np.concatenate((da_i, da_f, da_o, da_g), axis=1)
    dx = np.dot(da, Wx.T)
    dprev_h = np.dot(da, Wh.T)
    dWx = np.dot(x.T, da)
    dWh = np.dot(prev_h.T, da)
    db = np.sum(da, axis=0)
    return dx, dprev_h, dprev_c, dWx, dWh, db
