import numpy as np


def normalize_vector(vector):
    length = np.sqrt(np.sum(vector**2))
    return vector / length, length


def run_spectral_forward(x, W, b, u):
    left, left_length = normalize_vector(W.dot(u))
    right, sigma = normalize_vector(left.dot(W))
    W_sn = W / sigma
    out = x.dot(W_sn) + b
    return out, (x, W, W_sn, u, left, left_length, right, sigma)


def run_spectral_backward(dout, cache):
    x, W, W_sn, u, left, left_length, right, sigma = cache
    db = np.sum(dout, axis=0)
    dx = dout.dot(W_sn.T)
    dW_sn = x.T.dot(dout)
    dsigma = -np.sum(dW_sn * W_sn) / sigma
    dW = dW_sn / sigma
    dW += dsigma * np.outer(left, right)
    dleft = dsigma * W.dot(right)
    projector = np.eye(len(left)) - np.outer(left, left)
    dW += np.outer(projector.dot(dleft) / left_length, u)
    return dx, dW, db
