import numpy as np


def compute_risk(a, label):
    # The Dirichlet second moment is E[p_k**2] = a_k * (a_k + 1) / (s * (s + 1)).
    s = a.sum()
    numerator = a @ (a + 1)
    denominator = s * (s + 1)
    value = 1 - 2 * a[label] / s + numerator / denominator
    gradient = (2 * a + 1) / denominator - numerator * (2 * s + 1) / denominator**2
    gradient += 2 * a[label] / s**2
    gradient[label] -= 2 / s
    return value, gradient


def compute_evidential_loss(W, b, X, y, penalty):
    losses, deltas = [], []
    for i in range(len(y)):
        exponentials = np.exp(W.T @ X[i] + b)
        e = np.log1p(exponentials)
        value, gradient = compute_risk(e + 1, y[i])
        for k in range(len(e)):
            if k != y[i]:
                value += penalty * e[k]
                gradient[k] += penalty
        losses.append(value)
        deltas.append(gradient * exponentials / (exponentials + 1))
    deltas = np.array(deltas)
    return {"loss": np.mean(losses), "dW": X.T @ deltas / len(y), "db": deltas.mean(axis=0)}
