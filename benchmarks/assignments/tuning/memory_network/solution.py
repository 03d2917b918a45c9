import numpy as np


def apply_softmax(z):
    e = np.exp(z - z.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def compute_loss(A, B, C, W, stories, questions, y):
    N, S, V = stories.shape
    m = stories @ A
    c = stories @ C
    u = questions @ B
    p = apply_softmax(np.sum(m * u[:, None, :], axis=2))
    o = np.sum(p[:, :, None] * c, axis=1)
    probs = apply_softmax((o + u) @ W)
    loss = -np.mean(np.log(probs[np.arange(N), y]))

    dlogits = probs.copy()
    dlogits[np.arange(N), y] -= 1
    dlogits /= N
    dW = (o + u).T @ dlogits
    do = dlogits @ W.T
    dc = p[:, :, None] * do[:, None, :]
    dp = np.sum(c * do[:, None, :], axis=2)
    dscores = p * dp - p * np.sum(dp * p, axis=1, keepdims=True)
    dm = dscores[:, :, None] * u[:, None, :]
    du = do + np.sum(dscores[:, :, None] * m, axis=1)
    flat = stories.reshape(N * S, V)
    dA = flat.T @ dm.reshape(N * S, -1)
    dC = flat.T @ dc.reshape(N * S, -1)
    dB = questions.T @ du
    return loss, dA, dB, dC, dW
