import numpy as np


def run_step(previous, x, W, b, V, M):
    h = np.tanh(x @ W + b)
    potential = np.exp(h @ V)
    prior = np.ones(len(M)) if previous is None else previous @ M
    message = prior * potential
    return message, {"previous": previous, "h": h, "potential": potential, "message": message}


def compute_loss(W, b, V, A, X, y):
    M = np.exp(A)
    message = None
    caches = []
    loss = 0.0
    for t, x in enumerate(X):
        message, cache = run_step(message, x, W, b, V, M)
        caches.append(cache)
        loss -= np.log(cache["potential"][y[t]])
        if t > 0:
            loss -= A[y[t - 1], y[t]]
    partition = message.sum()
    loss += np.log(partition)

    dW, db, dV, dA = (np.zeros_like(parameter) for parameter in (W, b, V, A))
    dmessage = np.ones(len(A)) / partition
    for t in reversed(range(len(X))):
        cache = caches.pop()
        demission = dmessage * cache["message"]
        demission[y[t]] -= 1
        dV += np.outer(cache["h"], demission)
        delta = (V @ demission) * (1 - np.square(cache["h"]))
        dW += np.outer(X[t], delta)
        db += delta
        if t > 0:
            dprior = dmessage * cache["potential"]
            dA += np.outer(cache["previous"], dprior) * M
            dA[y[t - 1], y[t]] -= 1
            dmessage = M @ dprior
    return loss, dW, db, dV, dA
