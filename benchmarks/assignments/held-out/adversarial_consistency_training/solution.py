import numpy as np


def compute_softmax(scores):
    shifted = np.exp(scores - np.max(scores, axis=1, keepdims=True))
    return shifted / np.sum(shifted, axis=1, keepdims=True)


def backpropagate_softmax(dprobs, probs):
    return probs * (dprobs - np.sum(dprobs * probs, axis=1, keepdims=True))


def compute_robust_loss(W, b, delta, X, y, beta):
    N = X.shape[0]
    X_adv = X + delta
    clean = compute_softmax(X.dot(W) + b)
    adv = compute_softmax(X_adv.dot(W) + b)
    log_ratio = np.log(clean / adv)
    loss = -np.sum(np.log(clean[np.arange(N), y])) / N
    loss += beta * np.sum(clean * log_ratio) / N

    dclean = beta * (log_ratio + 1) / N
    dclean[np.arange(N), y] -= 1 / (N * clean[np.arange(N), y])
    dadv = -beta * clean / adv / N
    dscores = backpropagate_softmax(dclean, clean)
    dscores_adv = backpropagate_softmax(dadv, adv)
    dW = X.T.dot(dscores) + X_adv.T.dot(dscores_adv)
    db = dscores.sum(axis=0) + dscores_adv.sum(axis=0)
    return loss, dW, db, dscores_adv.dot(W.T)
