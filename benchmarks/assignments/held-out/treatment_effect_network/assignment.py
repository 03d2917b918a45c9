"""A causal network with two outcome heads, a propensity head and targeted regularization."""

import numpy as np

from grader import Assignment, Function, Part


def compute_causal_loss(W, U, v, epsilon, X, t, y):
    """Return loss, dW, dU, dv and depsilon. t holds the treatments 0 and 1, and U is (2, H).

    With H = tanh(X @ W), q[n] = H[n] @ U[t[n]], g = sigmoid(H @ v) and
    c = t / g - (1 - t) / (1 - g). The loss is the mean of (q - y)**2 + (q + epsilon * c - y)**2
    plus the mean binary cross-entropy of g and t.
    """
    H = np.tanh(X @ W)
    sign = 2 * t - 1
    odds = np.exp(-sign * (H @ v))
    c = sign * (1 + odds)
    error = np.sum(H * U[t], axis=1) - y
    targeted = error + epsilon * c
    loss = np.mean(error**2 + targeted**2 + np.log1p(odds))
    dq = 2 * (error + targeted) / len(X)
    da = -(2 * epsilon * targeted * odds + sign * odds / (1 + odds)) / len(X)
    dZ = (dq[:, None] * U[t] + np.outer(da, v)) * (1 - H**2)
    return loss, X.T @ dZ, (np.eye(2)[t].T * dq) @ H, H.T @ da, 2 * np.mean(targeted * c)


def draw_inputs(draw):
    shapes = {"W": (3, 4), "U": (2, 4), "v": 4}
    weights = {name: draw.normal(shape) * 0.6 for name, shape in shapes.items()}
    return weights | {
        "epsilon": 0.2,
        "X": draw.normal((7, 3)),
        "t": draw.labels(2, 7),
        "y": draw.normal(7),
    }


loss = Function(
    compute_causal_loss, ["loss", "dW", "dU", "dv", "depsilon"], ["W", "U", "v", "epsilon"]
)
parts = [
    Part("loss", "Loss", 25, loss, draw_inputs, ["loss"]),
    Part("outcome", "Outcome gradients", 25, loss, draw_inputs, ["dU", "depsilon"]),
    Part("propensity", "Propensity gradient", 25, loss, draw_inputs, ["dv"]),
    Part("shared", "Shared layer gradient", 25, loss, draw_inputs, ["dW"]),
]
assignment = Assignment("treatment_effect_network", parts)
