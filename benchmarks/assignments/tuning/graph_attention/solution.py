import numpy as np


def run_forward(X, W, a_self, a_neighbor, A):
    Z = np.dot(X, W)
    left = np.dot(Z, a_self).reshape(-1, 1)
    right = np.dot(Z, a_neighbor).reshape(1, -1)
    raw = left + right
    scores = np.where(A == 1, np.maximum(raw, 0.2 * raw), -1e9)
    alpha = np.exp(scores - np.max(scores, axis=1, keepdims=True))
    alpha /= np.sum(alpha, axis=1, keepdims=True)
    out = np.dot(alpha, Z)
    return out, (X, W, a_self, a_neighbor, Z, raw, alpha)


def run_backward(dout, cache):
    X, W, a_self, a_neighbor, Z, raw, alpha = cache
    dZ = np.dot(alpha.T, dout)
    weighted = np.dot(dout, Z.T) * alpha
    dscores = weighted - alpha * np.sum(weighted, axis=1, keepdims=True)
    dscores[raw < 0] *= 0.2
    dleft = np.sum(dscores, axis=1)
    dright = np.sum(dscores, axis=0)
    da_self = np.dot(Z.T, dleft)
    da_neighbor = np.dot(Z.T, dright)
    dZ += dleft[:, None] * a_self
    dZ += dright[:, None] * a_neighbor
    return np.dot(dZ, W.T), np.dot(X.T, dZ), da_self, da_neighbor
