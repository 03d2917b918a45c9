import math

import numpy as np


def render_rays(density, colors, deltas, background):
    pixels, records = [], []
    for r in range(len(density)):
        color = background
        stack = []
        # Composite from the last sample to the first.
        for s in reversed(range(density.shape[1])):
            opacity = 1 - math.exp(-density[r, s] * deltas[r, s])
            stack.append((opacity, color))
            color = opacity * colors[r, s] + (1 - opacity) * color
        pixels.append(color)
        records.append(stack[::-1])
    return np.array(pixels), (records, colors, deltas)


def backprop_rays(dpixels, cache):
    records, colors, deltas = cache
    d_sigma = np.zeros(deltas.shape)
    d_colors = np.zeros(colors.shape)
    d_background = np.zeros(3)
    for r, record in enumerate(records):
        upstream = dpixels[r]
        for s, (opacity, behind) in enumerate(record):
            d_colors[r, s] = opacity * upstream
            d_opacity = upstream.dot(colors[r, s] - behind)
            d_sigma[r, s] = d_opacity * (1 - opacity) * deltas[r, s]
            upstream = (1 - opacity) * upstream
        d_background += upstream
    return d_sigma, d_colors, d_background
