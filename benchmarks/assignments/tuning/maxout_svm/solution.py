import numpy as np


def compute_loss(W, b, V, X, y, mask, keep):
    N = X.shape[0]
    rows = np.arange(N)
    z = np.einsum("nd,kdh->nkh", X, W) + b
    argmax = np.argmax(z, axis=1)
    h = np.max(z, axis=1)
    dropped = h * mask / keep
    scores = dropped @ V
    margins = np.maximum(0, scores - scores[rows, y][:, None] + 1)
    margins[rows, y] = 0
    loss = np.sum(margins**2) / N

    dscores = 2 * margins / N
    dscores[rows, y] = -dscores.sum(axis=1)
    dV = dropped.T @ dscores
    dh = (dscores @ V.T) * mask / keep
    dz = np.zeros_like(z)
    np.put_along_axis(dz, argmax[:, None, :], dh[:, None, :], axis=1)
    dW = np.einsum("nd,nkh->kdh", X, dz)
    db = dz.sum(axis=0)
    return loss, dW, db, dV
