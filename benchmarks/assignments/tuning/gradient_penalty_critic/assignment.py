"""A Wasserstein critic with a gradient penalty, which requires double backpropagation."""

import numpy as np

from grader import Assignment, Function, Part


def compute_critic_loss(W, b, v, real, fake, mix, penalty):
    """Return loss, dW, db and dv for the critic f(x) = tanh(x @ W + b) @ v.

    g[i] is the gradient of f with respect to x at mix[i] * real[i] + (1 - mix[i]) * fake[i].
    loss = mean(f(fake)) - mean(f(real)) + penalty * mean((norm(g[i]) - 1)**2).
    """
    n = len(real)
    X = mix[:, None] * real + (1 - mix[:, None]) * fake
    H_real, H_fake, H = (np.tanh(batch @ W + b) for batch in (real, fake, X))
    S = 1 - H**2
    G = (S * v) @ W.T
    norm = np.linalg.norm(G, axis=1, keepdims=True)
    loss = np.mean((H_fake - H_real) @ v) + penalty * np.mean((norm - 1) ** 2)
    dG = 2 * penalty * (norm - 1) * G / norm / n
    dA = dG @ W
    dZ = -2 * dA * v * H * S
    dZ_real, dZ_fake = -v * (1 - H_real**2) / n, v * (1 - H_fake**2) / n
    dW = real.T @ dZ_real + fake.T @ dZ_fake + X.T @ dZ + dG.T @ (S * v)
    db = np.sum(dZ_real + dZ_fake + dZ, axis=0)
    dv = np.mean(H_fake - H_real, axis=0) + np.sum(dA * S, axis=0)
    return loss, dW, db, dv


def draw_inputs(draw):
    shapes = {"W": (3, 4), "b": 4, "v": 4, "real": (5, 3), "fake": (5, 3)}
    arrays = {name: draw.normal(shape) * 0.7 for name, shape in shapes.items()}
    return arrays | {"mix": draw.uniform(0.1, 0.9, 5), "penalty": 0.0}


def draw_penalty_inputs(draw):
    return draw_inputs(draw) | {"penalty": 2.5}


loss = Function(compute_critic_loss, ["loss", "dW", "db", "dv"], gradient_of=["W", "b", "v"])
parts = [
    Part("wasserstein", "Loss and gradients without the penalty", 35, loss, draw_inputs),
    Part("penalty", "Loss with the penalty", 25, loss, draw_penalty_inputs, ["loss"]),
    Part("gradients", "Double backpropagation", 40, loss, draw_penalty_inputs, ["dW", "db", "dv"]),
]
assignment = Assignment("gradient_penalty_critic", parts)
