"""A tanh recurrent network, with a helper for one step."""

import numpy as np


def forward(x, h0, Wx, Wh, b):
    states = [h0]
    for t in range(x.shape[1]):
        states.append(np.tanh(x[:, t] @ Wx + states[-1] @ Wh + b))
    return np.stack(states[1:], axis=1), (x, states, Wx, Wh)


def step_backward(dh, x, previous, h, Wx, Wh):
    da = dh * (1 - h**2)
    dx = da @ Wx.T
    dprevious = da @ Wh.T
    return dx, dprevious, x.T @ da, previous.T @ da, da.sum(axis=0)


def backward(dout, cache):
    x, states, Wx, Wh = cache
    dx, dWx, dWh = np.zeros_like(x), np.zeros_like(Wx), np.zeros_like(Wh)
    db = np.zeros(len(Wh))
    dnext = np.zeros_like(states[0])
    for t in reversed(range(x.shape[1])):
        dh = dout[:, t] + dnext
        dxt, dnext, dWxt, dWht, dbt = step_backward(dh, x[:, t], states[t], states[t + 1], Wx, Wh)
        dx[:, t] = dxt
        dWx += dWxt
        dWh += dWht
        db += dbt
    return dx, dnext, dWx, dWh, db


rng = np.random.default_rng(5)
shapes = [(2, 4, 3), (2, 3), (3, 3), (3, 3), 3]
LAYER = forward, backward, *(0.6 * rng.normal(size=shape) for shape in shapes)
