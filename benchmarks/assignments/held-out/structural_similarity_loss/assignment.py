"""The structural dissimilarity between target patches and a decoder's patches."""

import numpy as np

from grader import Assignment, Function, Part


def compute_ssim_loss(W, b, Z, Y, c1, c2):
    """Return loss, dW and db. Each row of X = sigmoid(Z @ W + b) and of Y is a flattened patch.

    With the means mx and my, the biased variances vx and vy and the biased covariance of two rows,
    ssim = (2 * mx * my + c1) * (2 * cov + c2) / ((mx**2 + my**2 + c1) * (vx + vy + c2)).
    The loss is 1 minus the mean of ssim.
    """
    X = 1 / (1 + np.exp(-Z @ W - b))
    mx, my = X.mean(1, keepdims=True), Y.mean(1, keepdims=True)
    Xc, Yc = X - mx, Y - my
    B1, B2 = mx**2 + my**2 + c1, np.mean(Xc**2 + Yc**2, axis=1, keepdims=True) + c2
    luminance = (2 * mx * my + c1) / B1
    structure = (2 * np.mean(Xc * Yc, axis=1, keepdims=True) + c2) / B2
    G = structure * (my - luminance * mx) / B1 + luminance * (Yc - structure * Xc) / B2
    dA = -2 * G / X.size * X * (1 - X)
    return 1 - np.mean(luminance * structure), Z.T @ dA, dA.sum(0)


def draw_inputs(draw):
    arrays = {"W": draw.normal((3, 6)) * 0.7, "b": draw.normal(6) * 0.5, "Z": draw.normal((4, 3))}
    return arrays | {"Y": draw.uniform(0, 1, (4, 6)), "c1": 0.01, "c2": 0.03}


loss = Function(compute_ssim_loss, ["loss", "dW", "db"], ["W", "b"])
parts = [
    Part("loss", "Structural dissimilarity", 35, loss, draw_inputs, ["loss"]),
    Part("gradient", "Decoder gradients", 65, loss, draw_inputs, ["dW", "db"]),
]
assignment = Assignment("structural_similarity_loss", parts)
