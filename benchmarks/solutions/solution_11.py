import numpy as np


def sigmoid(z: np.ndarray) -> np.ndarray:
    return 0.5 * (1 + np.tanh(z / 2))


def sigmoid_gradient(z: np.ndarray) -> np.ndarray:
    return 0.25 * (1 - np.tanh(z / 2) ** 2)


def nn_cost_function(params, input_size, hidden_size, label_count, X, y, lam=0.0):
    m = len(y)
    offset = hidden_size * (input_size + 1)
    theta1 = params[:offset].reshape(hidden_size, -1)
    theta2 = params[offset:].reshape(label_count, -1)
    b1, W1 = theta1[:, 0], theta1[:, 1:]
    b2, W2 = theta2[:, 0], theta2[:, 1:]

    Z1 = X @ W1.T + b1
    A1 = sigmoid(Z1)
    logits = A1 @ W2.T + b2

    # Cross-entropy from the logits avoids log(0).
    rows = np.arange(m)
    loss = (np.logaddexp(0, logits).sum() - logits[rows, y].sum()) / m
    loss += lam / (2 * m) * (np.linalg.norm(W1) ** 2 + np.linalg.norm(W2) ** 2)

    dlogits = sigmoid(logits)
    dlogits[rows, y] -= 1
    dlogits /= m
    dW2 = np.einsum("ik,ij->kj", dlogits, A1) + lam / m * W2
    db2 = dlogits.sum(axis=0)
    dZ1 = dlogits @ W2
    dZ1 *= sigmoid_gradient(Z1)
    dW1 = dZ1.T @ X + lam / m * W1
    db1 = dZ1.sum(axis=0)

    grad = np.empty(params.size)
    grad[:offset] = np.column_stack([db1, dW1]).ravel()
    grad[offset:] = np.column_stack([db2, dW2]).ravel()
    return loss, grad
