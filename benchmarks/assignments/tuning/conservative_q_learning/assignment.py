"""Offline Q-learning with a log-sum-exp penalty and a target network."""

import numpy as np

from grader import Assignment, Function, Part


def compute_offline_loss(W1, W2, batch, next_q, gamma, alpha):
    """Return the loss, dW1 and dW2. Q = relu(states @ W1) @ W2.

    batch has states, actions (from 0), rewards and done. next_q holds the constant Q-values of the
    next states, and target = reward + gamma * (1 - done) * max(next_q). The loss is the mean of
    (Q[action] - target)**2 / 2 + alpha * (logsumexp(Q) - Q[action]).
    """
    H = np.maximum(batch["states"] @ W1, 0)
    Q = H @ W2
    Y = np.eye(Q.shape[1])[batch["actions"]]
    taken = np.sum(Q * Y, axis=1)
    error = taken - batch["rewards"] - gamma * (1 - batch["done"]) * next_q.max(1)
    log_sum = np.logaddexp.reduce(Q, axis=1)
    loss = np.mean(error**2 / 2 + alpha * (log_sum - taken))
    dQ = (error[:, None] * Y + alpha * (np.exp(Q - log_sum[:, None]) - Y)) / len(Q)
    return loss, batch["states"].T @ (dQ @ W2.T * (H > 0)), H.T @ dQ


def draw_inputs(draw):
    batch = {
        "states": draw.normal((7, 4)),
        "actions": draw.labels(3, 7),
        "rewards": draw.normal(7),
        "done": draw.generator.permutation([0.0] * 5 + [1.0] * 2),
    }
    return {
        "W1": draw.normal((4, 5)) * 0.6,
        "W2": draw.normal((5, 3)) * 0.6,
        "batch": batch,
        "next_q": draw.normal((7, 3)),
        "gamma": 0.9,
        "alpha": 0.0,
    }


def draw_penalty_inputs(draw):
    return draw_inputs(draw) | {"alpha": 0.7}


loss = Function(compute_offline_loss, ["loss", "dW1", "dW2"], ["W1", "W2"])
parts = [
    Part("loss", "Bellman error", 25, loss, draw_inputs, ["loss"]),
    Part("gradients", "Bellman gradients", 40, loss, draw_inputs, ["dW1", "dW2"]),
    Part("penalty", "Conservative penalty", 35, loss, draw_penalty_inputs, builds_on="gradients"),
]
assignment = Assignment("conservative_q_learning", parts)
