"""The advantage actor-critic loss of a network with a shared hidden layer."""

import numpy as np

from grader import Assignment, Function, Part


def compute_loss(W, b, Wp, wv, states, actions, advantages, returns, value_weight, beta):
    """Return the loss, dW, db, dWp and dwv. Actions start at 0; advantages are constants.

    With H = tanh(states @ W + b), the policy is softmax(H @ Wp) and the value is H @ wv.
    The loss is the mean over time steps of
    -advantage * log policy[action] + value_weight * (value - return)**2 - beta * entropy(policy).
    """
    H = np.tanh(states @ W + b)
    Z = H @ Wp
    log_P = Z - np.logaddexp.reduce(Z, axis=1, keepdims=True)
    P = np.exp(log_P)
    Y = np.eye(Wp.shape[1])[actions]
    entropy = -np.sum(P * log_P, axis=1)
    residual = H @ wv - returns
    policy_loss = -advantages * np.sum(Y * log_P, axis=1)
    loss = np.mean(policy_loss + value_weight * residual**2 - beta * entropy)
    dZ = (advantages[:, None] * (P - Y) + beta * P * (log_P + entropy[:, None])) / len(H)
    dv = 2 * value_weight * residual / len(H)
    dA = (dZ @ Wp.T + np.outer(dv, wv)) * (1 - H**2)
    return loss, states.T @ dA, dA.sum(axis=0), H.T @ dZ, H.T @ dv


def draw_inputs(draw):
    shapes = {"W": (4, 6), "b": 6, "Wp": (6, 3), "wv": 6}
    return {name: draw.normal(shape) * 0.6 for name, shape in shapes.items()} | {
        "states": draw.normal((8, 4)),
        "actions": draw.labels(3, 8),
        "advantages": draw.normal(8),
        "returns": draw.normal(8),
        "value_weight": 0.4,
        "beta": 0.0,
    }


def draw_entropy_inputs(draw):
    return draw_inputs(draw) | {"beta": 0.2}


outputs = ["loss", "dW", "db", "dWp", "dwv"]
loss = Function(compute_loss, outputs, gradient_of=["W", "b", "Wp", "wv"])
parts = [
    Part("loss", "Loss", 20, loss, draw_inputs, ["loss"]),
    Part("heads", "Actor and critic gradients", 25, loss, draw_inputs, ["dWp", "dwv"]),
    Part("shared", "Shared layer gradients", 30, loss, draw_inputs, ["dW", "db"]),
    Part("entropy", "Entropy regularization", 25, loss, draw_entropy_inputs, builds_on="shared"),
]
assignment = Assignment("actor_critic", parts)
