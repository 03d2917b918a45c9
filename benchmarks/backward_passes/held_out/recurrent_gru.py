"""A gated recurrent unit that returns its last state."""

import numpy as np


def logistic(value):
    return 0.5 + 0.5 * np.tanh(value / 2)


def forward(sequence, state, Uz, Ur, Un, W):
    history = []
    for token in sequence:
        drive = token @ W
        update = logistic(drive + state @ Uz)
        reset = logistic(drive + state @ Ur)
        candidate = np.tanh(drive + (reset * state) @ Un)
        history.append((token, state, update, reset, candidate))
        state = update * state + (1 - update) * candidate
    return state, (history, Uz, Ur, Un, W)


def backward(dstate, cache):
    history, Uz, Ur, Un, W = cache
    dUz, dUr, dUn, dW = (np.zeros_like(matrix) for matrix in (Uz, Ur, Un, W))
    dsequence = []
    for token, state, update, reset, candidate in reversed(history):
        dn = dstate * (1 - update) * (1 - candidate**2)
        dgated = dn @ Un.T
        dz = dstate * (state - candidate) * update * (1 - update)
        dr = dgated * state * reset * (1 - reset)
        dUn += (reset * state).T @ dn
        dUz += state.T @ dz
        dUr += state.T @ dr
        ddrive = dn + dz + dr
        dW += token.T @ ddrive
        dsequence.insert(0, ddrive @ W.T)
        dstate = dstate * update + dgated * reset + dz @ Uz.T + dr @ Ur.T
    return np.stack(dsequence), dstate, dUz, dUr, dUn, dW


rng = np.random.default_rng(16)
shapes = [(3, 2, 2), (2, 3), (3, 3), (3, 3), (3, 3), (2, 3)]
LAYER = forward, backward, *(0.8 * rng.normal(size=shape) for shape in shapes)
