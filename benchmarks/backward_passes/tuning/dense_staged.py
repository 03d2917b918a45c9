"""A ReLU network with a softmax loss and weight decay, in one function."""

import numpy as np

rng = np.random.default_rng(0)
X, y = rng.normal(size=(6, 4)), rng.integers(3, size=6)


def compute_loss(params, decay=0.1):
    W1, b1, W2, b2 = params["W1"], params["b1"], params["W2"], params["b2"]
    n = len(X)
    z1 = X @ W1 + b1
    h = np.maximum(z1, 0)
    scores = h @ W2 + b2
    exps = np.exp(scores - scores.max(axis=1, keepdims=True))
    probs = exps / exps.sum(axis=1, keepdims=True)
    loss = -np.log(probs[range(n), y]).mean() + decay / 2 * (np.sum(W1**2) + np.sum(W2**2))
    # Backward pass
    dscores = probs.copy()
    dscores[range(n), y] -= 1
    dscores /= n
    dW2 = h.T @ dscores + decay * W2
    db2 = dscores.sum(axis=0)
    dh = dscores @ W2.T
    dz1 = dh * (z1 > 0)
    dW1 = X.T @ dz1
    dW1 += decay * W1
    db1 = np.sum(dz1, axis=0)
    return loss, {"W1": dW1, "b1": db1, "W2": dW2, "b2": db2}


shapes = {"W1": (4, 6), "b1": 6, "W2": (6, 3), "b2": 3}
GRADIENT = compute_loss, True, {name: rng.normal(size=shape) for name, shape in shapes.items()}
