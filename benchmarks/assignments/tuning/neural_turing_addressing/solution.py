import numpy as np


def compute_address(content, previous, gate, shift, gamma):
    identity = np.eye(len(content))
    up, down = np.roll(identity, 1, axis=1), np.roll(identity, -1, axis=1)
    circulant = shift[0] * up + shift[1] * identity + shift[2] * down
    change = content - previous
    gated = previous + gate * change
    shifted = circulant @ gated
    powered = np.power(shifted, gamma)
    cache = (change, gate, gamma, circulant, gated, shifted, powered)
    return powered / powered.sum(), cache


def backprop_address(dw, cache):
    change, gate, gamma, circulant, gated, shifted, powered = cache
    total = powered.sum()
    d_powered = dw / total - np.sum(dw * powered) / total**2
    d_gamma = np.sum(d_powered * powered * np.log(shifted))
    d_shifted = d_powered * gamma * np.power(shifted, gamma - 1)
    d_shift = np.array(
        [d_shifted @ np.roll(gated, -1), d_shifted @ gated, d_shifted @ np.roll(gated, 1)]
    )
    d_gated = circulant.T @ d_shifted
    d_content = gate * d_gated
    return d_content, d_gated - d_content, np.sum(d_gated * change), d_shift, d_gamma
