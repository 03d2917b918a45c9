import numpy as np


def compute_similarity(u, v):
    return np.exp(-np.dot(u - v, u - v))


def compute_loss(W, b, A, X, y):
    m = len(X)
    features = [np.tanh(x @ W + b) for x in X]
    points = [h @ A for h in features]
    g_points = np.zeros((m, A.shape[1]))
    loss = 0.0
    for i in range(m):
        weights = {j: compute_similarity(points[i], points[j]) for j in range(m) if j != i}
        total = sum(weights.values())
        positive = sum(w for j, w in weights.items() if y[j] == y[i])
        loss += np.log(total) - np.log(positive)
        for j, w in weights.items():
            coefficient = -w / total
            if y[j] == y[i]:
                coefficient += w / positive
            term = 2 * coefficient * (points[i] - points[j])
            g_points[i] += term
            g_points[j] -= term
    gW, gb, gA = np.zeros_like(W), np.zeros_like(b), np.zeros_like(A)
    for i, h in enumerate(features):
        gA += np.outer(h, g_points[i])
        delta = (A @ g_points[i]) * (1 - h) * (1 + h)
        gW += np.outer(X[i], delta)
        gb += delta
    return loss / m, gW / m, gb / m, gA / m
