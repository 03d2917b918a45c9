import numpy as np


def embed_example(x, W, b):
    return np.tanh(np.dot(x, W) + b)


def accumulate_gradients(grads, x, embedding, upstream):
    delta = upstream * (1 - embedding) * (1 + embedding)
    grads["W"] += np.outer(x, delta)
    grads["b"] += delta


def compute_episode_loss(W, b, Xs, ys, Xq, yq, temperature):
    groups = [Xs[ys == k] for k in range(max(ys) + 1)]
    C = np.array([embed_example(group, W, b).mean(axis=0) for group in groups])
    grads = {"W": np.zeros(W.shape), "b": np.zeros(b.shape)}
    grad_C = np.zeros(C.shape)
    total = 0.0
    for x, label in zip(Xq, yq, strict=True):
        e = embed_example(x, W, b)
        # The squared norm of e is constant across classes and cancels in the softmax.
        scores = (2 * C.dot(e) - (C * C).sum(axis=1)) / temperature
        partition = np.exp(scores).sum()
        total += np.log(partition) - scores[label]
        error = np.exp(scores) / partition
        error[label] -= 1
        error *= 2 / temperature
        accumulate_gradients(grads, x, e, error.dot(C))
        for k in range(len(C)):
            grad_C[k] += error[k] * (e - C[k])
    for k, group in enumerate(groups):
        for x in group:
            accumulate_gradients(grads, x, embed_example(x, W, b), grad_C[k] / len(group))
    n = len(yq)
    return total / n, grads["W"] / n, grads["b"] / n
