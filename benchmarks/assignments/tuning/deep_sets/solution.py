import numpy as np


def compute_set_loss(W1, b1, W2, points, sizes, targets):
    batch_size, max_size, input_dim = points.shape
    width = W1.shape[1]
    padding = np.arange(max_size)[None, :] >= sizes[:, None]
    pre = points.dot(W1) + b1
    slope = np.exp(np.minimum(pre, 0))
    phi = np.maximum(pre, 0) + slope - 1
    weights = ~padding / sizes[:, None]
    average = np.einsum("bs,bsh->bh", weights, phi)
    argmax = np.argmax(phi - 1e9 * padding[:, :, None], axis=1)
    rows, columns = np.indices(argmax.shape)
    summary = np.concatenate((average, phi[rows, argmax, columns]), axis=1)
    diff = summary.dot(W2) - targets
    loss = 0.5 * np.mean(np.sum(diff**2, axis=1))

    dW2 = summary.T.dot(diff) / batch_size
    dsummary = diff.dot(W2.T) / batch_size
    dphi = weights[:, :, None] * dsummary[:, None, :width]
    dphi[rows, argmax, columns] += dsummary[:, width:]
    dpre = (dphi * slope).reshape(-1, width)
    dW1 = points.reshape(-1, input_dim).T.dot(dpre)
    return loss, dW1, dpre.sum(axis=0), dW2
