import numpy as np


def compute_cosine(p, q):
    pp, qq = p.dot(p), q.dot(q)
    length = np.sqrt(pp * qq)
    cos = p.dot(q) / length
    return cos, q / length - cos * p / pp, p / length - cos * q / qq


def compute_redundancy_loss(W, b, X1, X2, lambda_):
    dim = len(b)
    first = [np.tanh(X1.dot(W[:, k]) + b[k]) for k in range(dim)]
    second = [np.tanh(X2.dot(W[:, k]) + b[k]) for k in range(dim)]
    cost = 0
    dW = np.zeros_like(W)
    db = np.zeros_like(b)
    for i in range(dim):
        for j in range(dim):
            cos, dcos_p, dcos_q = compute_cosine(first[i], second[j])
            if i == j:
                cost += (cos - 1) ** 2
                factor = 2 * (cos - 1)
            else:
                cost += lambda_ * cos**2
                factor = 2 * lambda_ * cos
            delta1 = factor * dcos_p * (1 - first[i] ** 2)
            delta2 = factor * dcos_q * (1 - second[j] ** 2)
            dW[:, i] += delta1.dot(X1)
            dW[:, j] += delta2.dot(X2)
            db[i] += delta1.sum()
            db[j] += delta2.sum()
    return cost, dW, db
