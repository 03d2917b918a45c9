import numpy as np


def run_scan_forward(x, h0, log_rate, Ws, B, C):
    T = x.shape[0]
    A = -np.exp(log_rate)
    z = x @ Ws
    delta = np.log(1 + np.exp(z))
    A_bar = np.exp(delta * A)
    u = x @ B
    h = np.zeros((T, len(h0)))
    state = h0
    for t in range(T):
        state = A_bar[t] * state + delta[t] * u[t]
        h[t] = state
    y = h @ C
    return y, (x, h0, Ws, B, C, A, z, delta, A_bar, u, h)


def run_scan_backward(dy, cache):
    x, h0, Ws, B, C, A, z, delta, A_bar, u, h = cache
    dC = h.T @ dy
    dh = np.zeros_like(h)
    dnext = np.zeros_like(h0)
    for t in reversed(range(x.shape[0])):
        dh[t] = dy[t] @ C.T + dnext
        dnext = A_bar[t] * dh[t]

    h_prev = np.vstack([h0, h[:-1]])
    dA_bar = dh * h_prev
    ddelta = dA_bar * A_bar * A + dh * u
    dA = np.sum(dA_bar * A_bar * delta, axis=0)
    dlog_rate = dA * A
    dz = ddelta * np.exp(z) / (1 + np.exp(z))
    du = dh * delta
    dWs = x.T @ dz
    dB = x.T @ du
    dx = du @ B.T + dz @ Ws.T
    return dx, dnext, dlog_rate, dWs, dB, dC
