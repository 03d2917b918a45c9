"""A per-pixel softmax classifier trained with the soft Dice loss."""

import numpy as np

from grader import Assignment, Function, Part


def compute_dice_loss(W, b, features, masks, smooth):
    """Return loss, dW and db. features is (N, height, width, D); masks has labels from 0.

    P = softmax(features @ W + b), and Y is the one-hot encoding of masks. For each image and
    class, dice = (2 * sum(P * Y) + smooth) / (sum(P**2) + sum(Y) + smooth), with sums over
    pixels. loss is 1 minus the mean of dice over images and classes.
    """
    Z = features @ W + b
    P = np.exp(Z - np.logaddexp.reduce(Z, axis=3, keepdims=True))
    Y = np.eye(len(b))[masks]
    denominator = np.sum(P**2 + Y, axis=(1, 2), keepdims=True) + smooth
    dice = (2 * np.sum(P * Y, axis=(1, 2), keepdims=True) + smooth) / denominator
    dP = 2 * (dice * P - Y) / denominator / dice.size
    dZ = P * (dP - np.sum(dP * P, axis=3, keepdims=True))
    return 1 - dice.mean(), np.einsum("nhwd,nhwc->dc", features, dZ), dZ.sum(axis=(0, 1, 2))


def draw_inputs(draw):
    return {
        "W": draw.normal((5, 3)) * 0.6,
        "b": draw.normal(3) * 0.5,
        "features": draw.normal((2, 3, 4, 5)),
        "masks": draw.integers(0, 3, (2, 3, 4)),
        "smooth": 0.5,
    }


loss = Function(compute_dice_loss, ["loss", "dW", "db"], gradient_of=["W", "b"])
parts = [
    Part("loss", "Dice loss", 40, loss, draw_inputs, ["loss"]),
    Part("gradients", "Gradients", 60, loss, draw_inputs, ["dW", "db"]),
]
assignment = Assignment("dice_segmentation", parts)
