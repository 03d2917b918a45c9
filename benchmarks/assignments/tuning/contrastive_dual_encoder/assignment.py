"""The symmetric contrastive loss of image and text encoders with a learned logit scale."""

import numpy as np

from grader import Assignment, Function, Part


def compute_contrastive_loss(W_image, W_text, log_scale, images, texts):
    """Return loss, dW_image, dW_text and dlog_scale. Row i of images matches row i of texts.

    U and V are images @ W_image and texts @ W_text with rows scaled to unit Euclidean norm, and
    S = exp(log_scale) * U @ V.T. The loss is the average of the mean softmax cross-entropies of the
    rows and of the columns of S, with the diagonal as the target.
    """
    A, B = images @ W_image, texts @ W_text
    norm_a, norm_b = (np.linalg.norm(M, axis=1, keepdims=True) for M in (A, B))
    U, V = A / norm_a, B / norm_b
    scale = np.exp(log_scale)
    S = scale * U @ V.T
    log_rows = S - np.logaddexp.reduce(S, axis=1, keepdims=True)
    log_columns = S - np.logaddexp.reduce(S, axis=0, keepdims=True)
    loss = -np.trace(log_rows + log_columns) / (2 * len(S))
    dS = ((np.exp(log_rows) + np.exp(log_columns)) / 2 - np.eye(len(S))) / len(S)
    dU, dV = scale * dS @ V, scale * dS.T @ U
    dA = (dU - U * np.sum(dU * U, axis=1, keepdims=True)) / norm_a
    dB = (dV - V * np.sum(dV * V, axis=1, keepdims=True)) / norm_b
    return loss, images.T @ dA, texts.T @ dB, np.sum(dS * S)


def draw_inputs(draw):
    shapes = {"W_image": (6, 3), "W_text": (4, 3), "images": (5, 6), "texts": (5, 4)}
    return {name: draw.normal(shape) for name, shape in shapes.items()} | {"log_scale": 0.8}


loss = Function(
    compute_contrastive_loss,
    outputs=["loss", "dW_image", "dW_text", "dlog_scale"],
    gradient_of=["W_image", "W_text", "log_scale"],
)
parts = [
    Part("loss", "Symmetric loss", 30, loss, draw_inputs, ["loss"]),
    Part("scale", "Logit scale gradient", 20, loss, draw_inputs, ["dlog_scale"]),
    Part("encoders", "Encoder gradients", 50, loss, draw_inputs, ["dW_image", "dW_text"]),
]
assignment = Assignment("contrastive_dual_encoder", parts)
