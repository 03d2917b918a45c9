import numpy as np


def build_jacobian(u):
    length = np.linalg.norm(u)
    direction = u / length
    return (np.eye(u.size) - np.outer(direction, direction)) / length


def backpropagate_normalization(dE, U):
    dU = np.zeros(U.shape)
    for i in range(len(U)):
        dU[i] = build_jacobian(U[i]) @ dE[i]
    return dU


def embed_example(x, W1, b1, W2):
    h = np.tanh(W1.T @ x + b1)
    u = W2.T @ h
    return u / np.linalg.norm(u), (x, h, u)


def compute_loss(W1, b1, W2, anchors, positives, negatives, margin):
    dW1, db1, dW2 = np.zeros_like(W1), np.zeros_like(b1), np.zeros_like(W2)
    losses = []
    triplet_count = len(anchors)
    for i in range(triplet_count):
        a, cache_a = embed_example(anchors[i], W1, b1, W2)
        p, cache_p = embed_example(positives[i], W1, b1, W2)
        n, cache_n = embed_example(negatives[i], W1, b1, W2)
        # For unit vectors, the squared distance is 2 minus twice the dot product.
        odds = np.exp(2 * (a @ n - a @ p) + margin)
        losses.append(np.log1p(odds))

        scale = 2 * odds / (1 + odds) / triplet_count
        branches = [(n - p, cache_a), (-a, cache_p), (a, cache_n)]
        for direction, (x, h, u) in branches:
            du = build_jacobian(u) @ (scale * direction)
            dW2 += np.outer(h, du)
            delta = W2 @ du
            delta *= 1 - h * h
            dW1 += np.outer(x, delta)
            db1 += delta
    return np.mean(losses), dW1, db1, dW2
