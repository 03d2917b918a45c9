"""Neural style transfer with content, Gram matrix and total variation losses."""

import numpy as np

from grader import Assignment, Function, Part


def compute_transfer_loss(image, filters, content, gram, style_weight, tv_weight):
    """Return loss and dimage. image is (H, W, 3), filters is (3, C) and content is (H, W, C).

    F = tanh(image @ filters), and G[a, b] is the mean over pixels of F[..., a] * F[..., b].
    The loss is sum((F - content)**2) / 2 + style_weight * sum((G - gram)**2) + tv_weight * TV,
    where TV sums the squared differences of vertically and horizontally adjacent pixels of image.
    gram is symmetric.
    """
    F = np.tanh(image @ filters)
    pixel_count = F.shape[0] * F.shape[1]
    error = np.einsum("hwa,hwb->ab", F, F) / pixel_count - gram
    vertical, horizontal = np.diff(image, axis=0), np.diff(image, axis=1)
    variation = np.sum(vertical**2) + np.sum(horizontal**2)
    loss = np.sum((F - content) ** 2) / 2 + style_weight * np.sum(error**2) + tv_weight * variation
    dF = F - content + 4 * style_weight * F @ error / pixel_count
    dimage = (dF * (1 - F**2)) @ filters.T
    dimage -= 2 * tv_weight * np.diff(vertical, axis=0, prepend=0, append=0)
    dimage -= 2 * tv_weight * np.diff(horizontal, axis=1, prepend=0, append=0)
    return loss, dimage


def draw_content_inputs(draw):
    style = draw.uniform(-1, 1, (6, 2))
    return {
        "image": draw.uniform(-1, 1, (4, 5, 3)),
        "filters": draw.normal((3, 2)) * 0.8,
        "content": draw.uniform(-1, 1, (4, 5, 2)),
        "gram": style.T @ style / len(style),
        "style_weight": 0.0,
        "tv_weight": 0.0,
    }


def draw_style_inputs(draw):
    return draw_content_inputs(draw) | {"style_weight": 15.0}


def draw_variation_inputs(draw):
    return draw_style_inputs(draw) | {"tv_weight": 0.1}


loss = Function(compute_transfer_loss, ["loss", "dimage"], ["image"])
parts = [
    Part("content", "Content loss", 30, loss, draw_content_inputs),
    Part("style", "Style loss", 40, loss, draw_style_inputs, builds_on="content"),
    Part("variation", "Total variation", 30, loss, draw_variation_inputs, builds_on="style"),
]
assignment = Assignment("style_transfer", parts)
