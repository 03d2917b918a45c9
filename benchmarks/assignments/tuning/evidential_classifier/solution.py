import numpy as np


def compute_evidential_loss(W, b, X, y, penalty):
    N = X.shape[0]
    logits = X.dot(W) + b
    alpha = 1 + np.log(1 + np.exp(logits))
    strength = alpha.sum(axis=1)[:, None]
    prob = alpha / strength
    onehot = np.zeros_like(prob)
    onehot[np.arange(N), y] = 1
    impurity = 1 - np.sum(prob**2, axis=1)[:, None]
    risk = np.sum((prob - onehot) ** 2) + np.sum(impurity / (strength + 1))
    wrong_evidence = np.sum(alpha - 1) - np.sum(alpha[np.arange(N), y] - 1)
    loss = (risk + penalty * wrong_evidence) / N

    dprob = 2 * (prob - onehot) - 2 * prob / (strength + 1)
    dalpha = (dprob - np.sum(dprob * prob, axis=1)[:, None]) / strength
    dalpha -= impurity / (strength + 1) ** 2
    dalpha += penalty * (onehot == 0)
    dlogits = dalpha * (1 - np.exp(1 - alpha)) / N
    return loss, X.T.dot(dlogits), np.sum(dlogits, axis=0)
