import numpy as np


def compute_loss(W, b, L, X, y):
    N = len(y)
    left = 1.0 / (1.0 + np.exp(-X @ W - b))
    right = 1.0 - left
    path = np.column_stack(
        (
            left[:, 0] * left[:, 1],
            left[:, 0] * right[:, 1],
            right[:, 0] * left[:, 2],
            right[:, 0] * right[:, 2],
        )
    )
    leaf_probs = np.exp(L) / np.exp(L).sum(axis=1, keepdims=True)
    joint = path * leaf_probs[:, y].T
    likelihood = joint.sum(axis=1)
    loss = -np.log(likelihood).mean()

    posterior = joint / likelihood[:, None]
    targets = np.eye(L.shape[1])[y]
    dL = (posterior.sum(axis=0)[:, None] * leaf_probs - posterior.T @ targets) / N
    left_mass = posterior[:, 0] + posterior[:, 1]
    dz = np.zeros_like(left)
    dz[:, 0] = left[:, 0] - left_mass
    dz[:, 1] = left[:, 1] * left_mass - posterior[:, 0]
    dz[:, 2] = left[:, 2] * (1 - left_mass) - posterior[:, 2]
    dW = X.T @ dz / N
    db = dz.mean(axis=0)
    return loss, dW, db, dL
