import numpy as np


def compute_tree_loss(E, W, b, U, words, children, labels):
    n, m, d = len(words), len(children), E.shape[1]
    h = np.zeros((n + m, d))
    h[:n] = E[words]
    inputs = np.zeros((m, 2 * d))
    for k in range(m):
        left, right = children[k]
        inputs[k] = np.concatenate([h[left], h[right]])
        h[n + k] = np.tanh(inputs[k] @ W + b)
    scores = h[n:] @ U
    probs = np.exp(scores - scores.max(axis=1, keepdims=True))
    probs /= probs.sum(axis=1, keepdims=True)
    loss = -np.sum(np.log(probs[np.arange(m), labels]))

    dscores = probs.copy()
    dscores[np.arange(m), labels] -= 1
    dU = h[n:].T @ dscores
    dh = np.zeros_like(h)
    dh[n:] = dscores @ U.T
    delta = np.zeros((m, d))
    for k in range(m - 1, -1, -1):
        left, right = children[k]
        delta[k] = dh[n + k] * (1 - h[n + k] ** 2)
        dinput = delta[k] @ W.T
        dh[left] += dinput[:d]
        dh[right] += dinput[d:]
    dW = inputs.T @ delta
    db = delta.sum(axis=0)
    dE = np.zeros_like(E)
    np.add.at(dE, words, dh[:n])
    return loss, dE, dW, db, dU
