import numpy as np


def compute_score_loss(W, b, V, X):
    N = X.shape[0]
    loss = 0
    dW = np.zeros_like(W)
    db = np.zeros_like(b)
    dV = np.zeros_like(V)
    for x in X:
        h = np.tanh(x @ W + b)
        D = np.diag(1 - h * h)
        score = h @ V
        jacobian = W @ D @ V
        loss += 0.5 * score @ score + np.trace(jacobian)
        dh = V @ score - 2 * h * np.diag(V @ W)
        da = D @ dh
        dV += np.outer(h, score) + D @ W.T
        dW += np.outer(x, da) + V.T @ D
        db += da
    return loss / N, dW / N, db / N, dV / N
