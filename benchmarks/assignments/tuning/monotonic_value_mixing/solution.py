import numpy as np


def run_mixer_forward(q, states, U, B, v):
    state_dim, agent_count, embed_dim = U.shape
    w_flat = states @ U.reshape(state_dim, -1)
    w1 = np.abs(w_flat).reshape(-1, agent_count, embed_dim)
    pre = (q[:, None, :] @ w1)[:, 0] + states @ B
    hidden = np.maximum(pre, 0) + np.minimum(np.exp(pre) - 1, 0)
    q_tot = np.sum(hidden * np.abs(v), axis=1)
    return q_tot, (q, states, v, w_flat, w1, hidden)


def run_mixer_backward(dtotal, cache):
    q, states, v, w_flat, w1, hidden = cache
    upstream = dtotal[:, None]
    dv = np.sign(v) * np.sum(upstream * hidden, axis=0)
    dhidden = upstream * np.abs(v)
    dpre = np.where(hidden > 0, dhidden, dhidden * (hidden + 1))
    dB = states.T @ dpre
    dq = np.sum(w1 * dpre[:, None, :], axis=2)
    dw1 = q[:, :, None] * dpre[:, None, :]
    dw_flat = dw1.reshape(w_flat.shape) * np.sign(w_flat)
    dU = (states.T @ dw_flat).reshape(-1, *w1.shape[1:])
    return dq, dU, dB, dv
