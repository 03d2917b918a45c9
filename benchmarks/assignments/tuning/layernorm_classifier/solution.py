import numpy as np


def compute_loss(gamma, beta, W, b, X, y, eps):
    N, D = X.shape
    mu = np.sum(X, axis=1, keepdims=True) / D
    centered = X - mu
    var = np.sum(centered**2, axis=1, keepdims=True) / D
    inv_std = 1.0 / np.sqrt(var + eps)
    normalized = centered * inv_std
    features = normalized * gamma + beta

    scores = features.dot(W) + b
    exp_scores = np.exp(scores - scores.max(axis=1, keepdims=True))
    probs = exp_scores / exp_scores.sum(axis=1, keepdims=True)
    loss = -np.mean(np.log(probs[np.arange(N), y]))

    dscores = probs.copy()
    dscores[np.arange(N), y] -= 1
    dscores /= N
    dW = features.T.dot(dscores)
    db = np.sum(dscores, axis=0)
    dfeatures = dscores.dot(W.T)
    dgamma = np.sum(normalized * dfeatures, axis=0)
    dbeta = np.sum(dfeatures, axis=0)

    # Backpropagate through the variance and the mean.
    dnormalized = gamma * dfeatures
    dvar = -0.5 * np.sum(dnormalized * centered, axis=1, keepdims=True) * inv_std**3
    dcentered = dnormalized * inv_std + 2.0 * centered * dvar / D
    dmu = -np.sum(dcentered, axis=1, keepdims=True)
    dX = dcentered + dmu / D
    return loss, dgamma, dbeta, dW, db, dX
