import numpy as np
from scipy.special import expit


def advance_state(token, h, rate, Ws, B):
    # exp(-softplus(z)) equals sigmoid(-z).
    gate = expit(-token.dot(Ws))
    step = -np.log(gate)
    retained = gate**rate * h
    signal = token.dot(B)
    return retained + step * signal, (token, gate, step, retained, signal)


def run_scan_forward(x, h0, log_rate, Ws, B, C):
    rate = np.exp(log_rate)
    h, history, outputs = h0, [], []
    for token in x:
        h, record = advance_state(token, h, rate, Ws, B)
        history.append((h, record))
        outputs.append(h.dot(C))
    return np.stack(outputs), (history, rate, Ws, B, C)


def run_scan_backward(dy, cache):
    history, rate, Ws, B, C = cache
    g_Ws, g_B, g_C = (np.zeros(matrix.shape) for matrix in (Ws, B, C))
    g_h, g_rate = np.zeros(rate.size), np.zeros(rate.size)
    g_tokens = []
    for (h, record), g_out in zip(history[::-1], dy[::-1], strict=True):
        token, gate, step, retained, signal = record
        g_C += np.outer(h, g_out)
        g_h += C.dot(g_out)
        g_rate -= g_h * retained * step
        g_z = g_h * (signal - rate * retained)
        g_z *= 1 - gate
        g_Ws += np.outer(token, g_z)
        g_B += np.outer(token, g_h * step)
        g_tokens.insert(0, Ws.dot(g_z) + B.dot(g_h * step))
        g_h *= gate**rate
    return np.stack(g_tokens), g_h, g_rate * rate, g_Ws, g_B, g_C
