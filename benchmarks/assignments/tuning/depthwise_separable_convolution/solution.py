import numpy as np


def run_forward(x, K, P, b):
    C, H, W = x.shape
    k = K.shape[1]
    conv = np.zeros((C, H - k + 1, W - k + 1))
    for c in range(C):
        for i in range(H - k + 1):
            for j in range(W - k + 1):
                conv[c, i, j] = np.sum(x[c, i : i + k, j : j + k] * K[c])
    act = np.minimum(np.maximum(conv, 0), 6).reshape(C, -1)
    out = P.dot(act) + b.reshape(-1, 1)
    return out.reshape(-1, H - k + 1, W - k + 1), (x, K, P, conv, act)


def run_backward(dout, cache):
    x, K, P, conv, act = cache
    k = K.shape[1]
    dout_flat = dout.reshape(dout.shape[0], -1)
    db = np.sum(dout_flat, axis=1)
    dP = dout_flat.dot(act.T)
    dconv = P.T.dot(dout_flat).reshape(conv.shape)
    dconv[conv <= 0] = 0
    dconv[conv >= 6] = 0
    dx = np.zeros(x.shape)
    dK = np.zeros(K.shape)
    for c in range(conv.shape[0]):
        for i in range(conv.shape[1]):
            for j in range(conv.shape[2]):
                dK[c] += dconv[c, i, j] * x[c, i : i + k, j : j + k]
                dx[c, i : i + k, j : j + k] += dconv[c, i, j] * K[c]
    return dx, dK, dP, db
