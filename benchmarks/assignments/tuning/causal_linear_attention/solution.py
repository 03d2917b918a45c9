import numpy as np


def run_forward(Q, K, V, decay):
    q = np.maximum(Q, 0) + np.exp(np.minimum(Q, 0))
    k = np.maximum(K, 0) + np.exp(np.minimum(K, 0))
    state = np.zeros((K.shape[1], V.shape[1]))
    key_sum = np.zeros(K.shape[1])
    out = np.zeros(V.shape)
    history = []
    for t in range(len(Q)):
        state = decay * state + np.outer(k[t], V[t])
        key_sum = decay * key_sum + k[t]
        out[t] = q[t] @ state / (q[t] @ key_sum)
        history.append((state, key_sum))
    return out, (Q, K, V, q, k, history, decay)


def run_backward(dout, cache):
    Q, K, V, q, k, history, decay = cache
    dq, dk, dV = np.zeros(Q.shape), np.zeros(K.shape), np.zeros(V.shape)
    dstate, dkey_sum = 0, 0
    for t in reversed(range(len(Q))):
        state, key_sum = history[t]
        denominator = q[t] @ key_sum
        dnumerator = dout[t] / denominator
        ddenominator = -(q[t] @ state) @ dout[t] / denominator**2
        dq[t] = state @ dnumerator + ddenominator * key_sum
        dstate = decay * dstate + np.outer(q[t], dnumerator)
        dkey_sum = decay * dkey_sum + ddenominator * q[t]
        dk[t] = dstate @ V[t] + dkey_sum
        dV[t] = k[t] @ dstate
    return dq * np.where(Q > 0, 1, q), dk * np.where(K > 0, 1, k), dV
