import numpy as np


def run_subnetwork(w, c, column):
    return np.clip(np.subtract.outer(column, c) * np.exp(w), 0, 1)


def compute_additive_loss(W, C, V, X, y, penalty):
    examples, features = X.shape
    hidden = [run_subnetwork(W[j], C[j], X[:, j]) for j in range(features)]
    outputs = [hidden[j] @ V[j] for j in range(features)]
    signs = 2 * y - 1
    margin = signs * sum(outputs)
    cost = np.log(1 + np.exp(-margin)).mean()
    error = -signs / (1 + np.exp(margin))
    grad_W, grad_C, grad_V = [], [], []
    for j in range(features):
        cost += penalty / features * np.mean(outputs[j] ** 2)
        upstream = (error + 2 * penalty / features * outputs[j]) / examples
        linear = (hidden[j] > 0) * (hidden[j] < 1)
        grad_V.append(upstream @ hidden[j])
        grad_W.append(V[j] * (upstream @ (linear * hidden[j])))
        grad_C.append(-V[j] * np.exp(W[j]) * (upstream @ linear))
    return cost, np.array(grad_W), np.array(grad_C), np.array(grad_V)
