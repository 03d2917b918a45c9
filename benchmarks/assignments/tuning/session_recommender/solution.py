import numpy as np


def compute_softmax(z):
    e = np.exp(z - np.max(z))
    return e / np.sum(e)


def compute_session_loss(E, W, rate, sessions, targets):
    n, length = sessions.shape
    ages = length - 1 - np.arange(length)
    recency = compute_softmax(-rate * ages)
    loss, drate = 0.0, 0.0
    dE, dW = np.zeros_like(E), np.zeros_like(W)
    for clicks, target in zip(sessions, targets, strict=True):
        memory = recency @ E[clicks]
        gate = np.tanh(memory @ W)
        last = E[clicks[-1]]
        probs = compute_softmax(E @ (gate * last))
        loss -= np.log(probs[target])

        probs[target] -= 1
        dE += np.outer(probs, gate * last)
        dquery = E.T @ probs
        dE[clicks[-1]] += dquery * gate
        dgate = dquery * last * (1 - gate**2)
        dW += np.outer(memory, dgate)
        dmemory = W @ dgate
        for t, item in enumerate(clicks):
            dE[item] += recency[t] * dmemory
            drate -= ages[t] * recency[t] * (dmemory @ (E[item] - memory))
    return loss / n, dE / n, dW / n, drate / n
