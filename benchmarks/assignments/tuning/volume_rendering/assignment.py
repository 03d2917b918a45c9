"""The alpha compositing of samples along rays in a neural radiance field."""

import numpy as np

from grader import Assignment, Function, Part


def render_rays(density, colors, deltas, background):
    """Return pixels and a cache. density and deltas are (R, S), and colors is (R, S, 3).

    alpha = 1 - exp(-density * deltas). The transmittance T[i] of a ray is the product of
    1 - alpha[j] over j < i. Its pixel is sum(T[i] * alpha[i] * colors[i]) + T[S] * background.
    """
    depth = density * deltas
    T = np.exp(-np.cumsum(depth, axis=1))
    weights = T * np.expm1(depth)
    pixels = np.sum(weights[:, :, None] * colors, axis=1) + T[:, -1:] * background
    return pixels, (colors, deltas, background, T, weights)


def backprop_rays(dpixels, cache):
    """Return ddensity, dcolors and dbackground."""
    colors, deltas, background, T, weights = cache
    dweights = np.sum(dpixels[:, None] * colors, axis=2)
    terms = dweights * weights
    suffix = terms.sum(axis=1, keepdims=True) - np.cumsum(terms, axis=1)
    ddepth = dweights * T - suffix - (T[:, -1] * (dpixels @ background))[:, None]
    return ddepth * deltas, weights[:, :, None] * dpixels[:, None], T[:, -1] @ dpixels


def draw_inputs(draw):
    return {
        "density": draw.uniform(0.1, 2, (4, 5)),
        "colors": draw.uniform(0, 1, (4, 5, 3)),
        "deltas": draw.uniform(0.1, 0.6, (4, 5)),
        "background": draw.uniform(0.2, 1, 3),
    }


forward = Function(render_rays, ["pixels"], cache="cache")
backward = Function(backprop_rays, ["ddensity", "dcolors", "dbackground"], forward=forward)
parts = [
    Part("forward", "Compositing", 30, forward, draw_inputs),
    Part("colors", "Color gradients", 25, backward, draw_inputs, ["dcolors", "dbackground"]),
    Part("density", "Density gradient", 45, backward, draw_inputs, ["ddensity"]),
]
assignment = Assignment("volume_rendering", parts)
