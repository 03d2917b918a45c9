import numpy as np
from scipy.special import expit, log_softmax


def compute_ranking_loss(W, v, X, order, top_k):
    ranked = np.take(X, order, axis=0)
    z1 = np.matmul(ranked, W)
    a1 = np.maximum(z1, 0) + np.log(1 + np.exp(-np.abs(z1)))
    utility = np.matmul(a1, v)
    available = np.triu(np.ones((top_k, len(order)))) == 1
    log_p = log_softmax(np.where(available, utility, -1e9), axis=1)
    target = np.eye(top_k, len(order))
    J = -np.trace(log_p)
    delta2 = np.sum(np.exp(log_p) - target, axis=0)
    delta1 = expit(z1) * v * delta2.reshape(-1, 1)
    v_grad = np.matmul(a1.T, delta2)
    W_grad = np.matmul(ranked.T, delta1)
    return J, W_grad, v_grad
