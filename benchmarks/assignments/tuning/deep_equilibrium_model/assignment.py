"""A deep equilibrium model, with gradients by implicit differentiation."""

import numpy as np

from grader import Assignment, Function, Part


def compute_equilibrium_loss(W, U, v, X, y):
    """Return loss, dW, dU and dv. Z is the fixed point of Z = tanh(Z @ W + X @ U).

    The spectral norm of W is at most 0.6, so 40 iterations from zero are sufficient.
    loss = mean((Z @ v - y)**2) / 2.
    """
    injection = X @ U
    Z = np.zeros_like(injection)
    for _ in range(40):
        Z = np.tanh(Z @ W + injection)
    residual = Z @ v - y
    dZ = np.outer(residual, v) / len(X)
    slope = 1 - Z**2
    system = np.eye(len(W)) - W * slope[:, None, :]
    dA = slope * np.linalg.solve(system, dZ[:, :, None])[:, :, 0]
    return np.mean(residual**2) / 2, Z.T @ dA, X.T @ dA, Z.T @ residual / len(X)


def draw_inputs(draw):
    W = draw.normal((3, 3))
    shapes = {"U": (2, 3), "v": 3, "X": (4, 2), "y": 4}
    arrays = {name: draw.normal(shape) * 0.8 for name, shape in shapes.items()}
    return arrays | {"W": 0.6 * W / np.linalg.norm(W, 2)}


outputs = ["loss", "dW", "dU", "dv"]
loss = Function(compute_equilibrium_loss, outputs, gradient_of=["W", "U", "v"])
parts = [
    Part("loss", "Loss at the fixed point", 30, loss, draw_inputs, ["loss"]),
    Part("readout", "Readout gradient", 15, loss, draw_inputs, ["dv"]),
    Part("implicit", "Implicit gradients", 55, loss, draw_inputs, ["dW", "dU"]),
]
assignment = Assignment("deep_equilibrium_model", parts)
