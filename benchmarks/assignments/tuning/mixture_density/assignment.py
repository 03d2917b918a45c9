"""A mixture density network with Gaussian components and a scalar target."""

import numpy as np

from grader import Assignment, Function, Part


def compute_loss(W, b, Wp, Wm, Ws, X, y):
    """Return the mean negative log-likelihood of y, dW, db, dWp, dWm and dWs.

    With H = tanh(X @ W + b), the mixing coefficients are softmax(H @ Wp), the means are H @ Wm
    and the standard deviations are exp(H @ Ws). Include the constant log(2 * pi) / 2.
    """
    H = np.tanh(X @ W + b)
    logits = H @ Wp
    log_pi = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
    log_sigma = H @ Ws
    R = (y[:, None] - H @ Wm) * np.exp(-log_sigma)
    log_joint = log_pi - R**2 / 2 - log_sigma - np.log(2 * np.pi) / 2
    log_likelihood = np.logaddexp.reduce(log_joint, axis=1, keepdims=True)
    gamma = np.exp(log_joint - log_likelihood)
    dlogits = (np.exp(log_pi) - gamma) / len(X)
    dmu = -gamma * R * np.exp(-log_sigma) / len(X)
    dlog_sigma = gamma * (1 - R**2) / len(X)
    dZ = (dlogits @ Wp.T + dmu @ Wm.T + dlog_sigma @ Ws.T) * (1 - H**2)
    loss = -log_likelihood.mean()
    return loss, X.T @ dZ, dZ.sum(0), H.T @ dlogits, H.T @ dmu, H.T @ dlog_sigma


def draw_inputs(draw):
    shapes = {"W": (2, 5), "b": 5, "Wp": (5, 3), "Wm": (5, 3), "X": (7, 2), "y": 7}
    arrays = {name: draw.normal(shape) * 0.7 for name, shape in shapes.items()}
    return arrays | {"Ws": draw.uniform(-0.4, 0.4, (5, 3))}


outputs = ["loss", "dW", "db", "dWp", "dWm", "dWs"]
loss = Function(compute_loss, outputs=outputs, gradient_of=["W", "b", "Wp", "Wm", "Ws"])
parts = [
    Part("loss", "Negative log-likelihood", 25, loss, draw_inputs, ["loss"]),
    Part("mixing", "Mixing coefficient gradient", 15, loss, draw_inputs, ["dWp"]),
    Part("components", "Component gradients", 30, loss, draw_inputs, ["dWm", "dWs"]),
    Part("hidden", "Hidden layer gradients", 30, loss, draw_inputs, ["dW", "db"]),
]
assignment = Assignment("mixture_density", parts)
