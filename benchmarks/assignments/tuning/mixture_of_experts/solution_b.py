import numpy as np


def compute_gate(G, x):
    e = np.exp(G.T.dot(x))
    return e / e.sum()


def compute_mixture_loss(G, E, X, Y, balance):
    n, k = len(X), len(E)
    all_gates = [compute_gate(G, x) for x in X]
    importance = sum(all_gates) / n
    gate_grad = np.zeros_like(G)
    expert_grad = np.zeros_like(E)
    squared_error = 0
    for x, target, g in zip(X, Y, all_gates, strict=True):
        candidates = np.array([x.dot(expert) for expert in E])
        diff = g.dot(candidates) - target
        squared_error += diff.dot(diff)
        for j in range(k):
            expert_grad[j] += g[j] * np.outer(x, diff) / n
        jacobian = np.diag(g) - np.outer(g, g)
        from_error = jacobian.dot(candidates.dot(diff))
        from_penalty = 2 * k * jacobian.dot(importance)
        gate_grad += np.outer(x, from_error + balance * from_penalty) / n
    total = squared_error / n / 2 + balance * k * (importance**2).sum()
    return total, gate_grad, expert_grad
