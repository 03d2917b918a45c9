import numpy as np


def list_predecessors(symbols, s):
    if s >= 2 and symbols[s] != symbols[s - 2]:
        return [s, s - 1, s - 2]
    return [s, s - 1] if s >= 1 else [s]


def compute_ctc_loss(W, b, frames, transcript):
    symbols = [0]
    for character in transcript:
        symbols += [int(character), 0]
    T, S = len(frames), len(symbols)
    # Row 0 is the initial state, before the first frame.
    a = np.zeros((T + 1, S))
    a[0, 0] = 1.0
    outputs = []
    for t in range(T):
        e = np.exp(W.T @ frames[t] + b)
        outputs.append(e / e.sum())
        for s in range(S):
            for r in list_predecessors(symbols, s):
                a[t + 1, s] += a[t, r] * outputs[t][symbols[s]]
    p = a[T, S - 1] + a[T, S - 2]

    da = np.zeros((T + 1, S))
    da[T, S - 2 :] = -1 / p
    gW, gb = np.zeros_like(W), np.zeros_like(b)
    for t in reversed(range(T)):
        y = outputs[t]
        dy = np.zeros_like(y)
        for s in range(S):
            for r in list_predecessors(symbols, s):
                dy[symbols[s]] += da[t + 1, s] * a[t, r]
                da[t, r] += da[t + 1, s] * y[symbols[s]]
        du = y * (dy - dy @ y)
        gW += np.outer(frames[t], du)
        gb += du
    return -np.log(p), gW, gb
