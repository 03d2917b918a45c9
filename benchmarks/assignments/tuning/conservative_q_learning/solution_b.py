import numpy as np
from scipy.special import log_softmax


def backpropagate(W2, state, hidden, grad_q):
    grad_hidden = np.where(hidden > 0, W2 @ grad_q, 0)
    return np.outer(state, grad_hidden), np.outer(hidden, grad_q)


def compute_offline_loss(W1, W2, batch, next_q, gamma, alpha):
    count = len(next_q)
    total, grad_1, grad_2 = 0, 0, 0
    for t in range(count):
        state, action = batch["states"][t], batch["actions"][t]
        y = batch["rewards"][t]
        if not batch["done"][t]:
            y += gamma * max(next_q[t])
        hidden = np.maximum(0, state @ W1)
        q = hidden @ W2
        # The penalty is the cross-entropy of the logged action.
        log_policy = log_softmax(q)
        total += 0.5 * (q[action] - y) ** 2 - alpha * log_policy[action]
        grad_q = alpha * np.exp(log_policy)
        grad_q[action] -= alpha
        grad_q[action] += q[action] - y
        first, second = backpropagate(W2, state, hidden, grad_q)
        grad_1 += first
        grad_2 += second
    return total / count, grad_1 / count, grad_2 / count
