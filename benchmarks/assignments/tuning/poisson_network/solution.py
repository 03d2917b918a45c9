import numpy as np


def compute_loss(W, b, v, X, counts, exposure, decay):
    n = X.shape[0]
    z = X.dot(W) + b
    h = np.log1p(np.exp(z))
    mu = exposure * np.exp(h.dot(v))
    data_loss = np.sum(mu - counts * np.log(mu)) / n
    penalty = 0.5 * decay * (np.sum(W * W) + v.dot(v))

    dmu = (1 - counts / mu) / n
    deta = dmu * mu
    dv = h.T.dot(deta) + decay * v
    dh = deta[:, None] * v[None, :]
    dz = dh * np.exp(z) / (1 + np.exp(z))
    dW = X.T.dot(dz) + decay * W
    db = np.sum(dz, axis=0)
    return data_loss + penalty, dW, db, dv
