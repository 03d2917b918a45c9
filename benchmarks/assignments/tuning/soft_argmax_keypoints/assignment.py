"""Keypoint localization with a spatial soft-argmax over heatmaps."""

import numpy as np

from grader import Assignment, Function, Part


def compute_keypoint_loss(W, beta, features, targets, visible):
    """Return loss, dW, dbeta and dfeatures. features is (height, width, channels).

    Heatmap k is the softmax over all pixels of beta * features @ W[:, k], and keypoint k is its
    expected (row, column) index. The loss is the mean Euclidean distance to targets[k] over the
    keypoints with visible[k] == 1.
    """
    F = features.reshape(-1, len(W))
    grid = np.indices(features.shape[:2]).reshape(2, -1).T
    S = F @ W
    P = np.exp(beta * S - np.logaddexp.reduce(beta * S, axis=0))
    error = P.T @ grid - targets
    distance = np.linalg.norm(error, axis=1)
    weights = visible / visible.sum()
    dP = grid @ (error * (weights / distance)[:, None]).T
    dZ = P * (dP - np.sum(P * dP, axis=0))
    dfeatures = (beta * dZ @ W.T).reshape(features.shape)
    return weights @ distance, beta * F.T @ dZ, np.sum(dZ * S), dfeatures


def draw_inputs(draw):
    return {
        "W": draw.normal((3, 6)) * 0.5,
        "beta": 1.5,
        "features": draw.normal((4, 5, 3)),
        "targets": draw.uniform(0, 3, (6, 2)),
        "visible": draw.generator.permutation([1.0] * 4 + [0.0] * 2),
    }


loss = Function(
    compute_keypoint_loss,
    ["loss", "dW", "dbeta", "dfeatures"],
    gradient_of=["W", "beta", "features"],
)
parts = [
    Part("loss", "Localization loss", 30, loss, draw_inputs, ["loss"]),
    Part("head", "Head gradients", 45, loss, draw_inputs, ["dW", "dbeta"]),
    Part("features", "Feature gradient", 25, loss, draw_inputs, ["dfeatures"]),
]
assignment = Assignment("soft_argmax_keypoints", parts)
