"""A differentiable renderer of isotropic two-dimensional Gaussians with normalized blending."""

import numpy as np

from grader import Assignment, Function, Part


def run_splat_forward(means, log_sigma, colors, pixels, background):
    """Return image with shape (P, 3), and a cache. means is (K, 2), and pixels is (P, 2).

    w[p, k] = exp(-|pixels[p] - means[k]|**2 / (2 * sigma[k]**2)), with sigma = exp(log_sigma).
    image[p] = w[p] @ colors / (sum(w[p]) + background), where background is a positive number.
    """
    precision = np.exp(-2 * log_sigma)
    diff = pixels[:, None] - means
    r = np.sum(diff**2, axis=2) * precision
    w = np.exp(-r / 2)
    blend = w / (w.sum(1, keepdims=True) + background)
    image = blend @ colors
    return image, (precision, diff, r, blend, colors, image)


def run_splat_backward(dimage, cache):
    """Return dmeans, dlog_sigma and dcolors."""
    precision, diff, r, blend, colors, image = cache
    G = blend * (dimage @ colors.T - np.sum(dimage * image, axis=1, keepdims=True))
    return np.einsum("pk,pkd->kd", G * precision, diff), np.sum(G * r, axis=0), blend.T @ dimage


def draw_inputs(draw):
    splats = {
        "means": draw.uniform(0, 2, (4, 2)),
        "log_sigma": draw.uniform(-0.7, 0.2, 4),
        "colors": draw.uniform(0, 1, (4, 3)),
    }
    return splats | {"pixels": draw.uniform(0, 2, (6, 2)), "background": 0.3}


forward = Function(run_splat_forward, ["image"], cache="cache")
backward = Function(run_splat_backward, ["dmeans", "dlog_sigma", "dcolors"], forward=forward)
parts = [
    Part("forward", "Rendering", 30, forward, draw_inputs),
    Part("colors", "Color gradient", 20, backward, draw_inputs, ["dcolors"]),
    Part("geometry", "Geometry gradients", 50, backward, draw_inputs, ["dmeans", "dlog_sigma"]),
]
assignment = Assignment("gaussian_splatting", parts)
