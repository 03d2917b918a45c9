"""A residual block with a GELU approximation."""

import numpy as np


def forward(x, W_in, b_in, W_out):
    hidden = x @ W_in + b_in
    gate = 1 / (1 + np.exp(-1.702 * hidden))
    activated = hidden * gate
    return x + activated @ W_out, (x, hidden, gate, activated, W_in, W_out)


def backward(upstream, cache):
    x, hidden, gate, activated, W_in, W_out = cache
    g_W_out = activated.T @ upstream
    g_activated = upstream @ W_out.T
    derivative = gate + 1.702 * hidden * gate * (1 - gate)
    g_hidden = g_activated * derivative
    g_b_in = g_hidden.sum(axis=0)
    g_W_in = x.T @ g_hidden
    g_x = upstream + g_hidden @ W_in.T
    return g_x, g_W_in, g_b_in, g_W_out


rng = np.random.default_rng(10)
LAYER = forward, backward, *map(rng.standard_normal, [(5, 3), (3, 4), 4, (4, 3)])
