"""Rating prediction from user biases, item biases and the items in a user's history."""

import numpy as np

from grader import Assignment, Function, Part


def compute_rating_loss(Q, Y, user_bias, item_bias, R, reg):
    """Return loss, dQ, dY, duser_bias and ditem_bias. R[u, i] is a rating, or 0 if it is missing.

    The profile of a user is the sum of the rows of Y of their n rated items, divided by sqrt(n).
    The prediction is 1 + 4 * sigmoid(profile @ Q[i] + user_bias[u] + item_bias[i]). The loss is
    the root mean squared error of the observed ratings, plus reg / 2 * (sum(Q**2) + sum(Y**2)).
    """
    M = R > 0
    N = M / np.sqrt(M.sum(axis=1, keepdims=True))
    U = N @ Y
    S = 1 / (1 + np.exp(-(U @ Q.T + user_bias[:, None] + item_bias)))
    E = M * (1 + 4 * S - R)
    rmse = np.sqrt(np.sum(E**2) / M.sum())
    dZ = E / (rmse * M.sum()) * 4 * S * (1 - S)
    loss = rmse + reg / 2 * (np.sum(Q**2) + np.sum(Y**2))
    return loss, dZ.T @ U + reg * Q, N.T @ dZ @ Q + reg * Y, dZ.sum(axis=1), dZ.sum(axis=0)


def draw_inputs(draw):
    shapes = {"Q": (6, 3), "Y": (6, 3), "user_bias": 4, "item_bias": 6}
    arrays = {name: draw.normal(shape) * 0.6 for name, shape in shapes.items()}
    observed = np.array([draw.generator.permutation(6) < count for count in (2, 5, 3, 4)])
    return arrays | {"R": draw.integers(1, 6, (4, 6)) * observed.astype(float), "reg": 0.0}


def draw_regularized_inputs(draw):
    return draw_inputs(draw) | {"reg": 0.1}


loss = Function(
    compute_rating_loss,
    outputs=["loss", "dQ", "dY", "duser_bias", "ditem_bias"],
    gradient_of=["Q", "Y", "user_bias", "item_bias"],
)
parts = [
    Part("loss", "Rating loss", 25, loss, draw_inputs, ["loss"]),
    Part("biases", "Bias gradients", 25, loss, draw_inputs, ["duser_bias", "ditem_bias"]),
    Part("factors", "Factor gradients", 35, loss, draw_inputs, ["dQ", "dY"]),
    Part("penalty", "Regularization", 15, loss, draw_regularized_inputs, builds_on="factors"),
]
assignment = Assignment("implicit_feedback_rating_model", parts)
