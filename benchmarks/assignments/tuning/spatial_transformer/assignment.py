"""The differentiable bilinear sampler of a spatial transformer network."""

import numpy as np

from grader import Assignment, Function, Part


def run_sampler_forward(image, theta, grid):
    """Return samples, of shape (P,), and a cache. image is (H, W), theta (2, 3) and grid (P, 2).

    Point p maps to the pixel coordinates (row, column) = theta @ (grid[p, 0], grid[p, 1], 1), and
    samples[p] is the bilinear interpolation of image there. The coordinates are strictly between
    0 and H - 1, and 0 and W - 1, so no padding is needed.
    """
    points = np.column_stack([grid, np.ones(len(grid))])
    coordinates = points @ theta.T
    row_offsets = coordinates[:, :1] - np.arange(image.shape[0])
    column_offsets = coordinates[:, 1:] - np.arange(image.shape[1])
    R = np.maximum(0, 1 - np.abs(row_offsets))
    C = np.maximum(0, 1 - np.abs(column_offsets))
    return np.sum(R @ image * C, axis=1), (image, points, row_offsets, column_offsets, R, C)


def run_sampler_backward(dsamples, cache):
    """Return dimage and dtheta."""
    image, points, row_offsets, column_offsets, R, C = cache
    row_slopes = -np.sum(C @ image.T * np.sign(row_offsets) * (R > 0), axis=1)
    column_slopes = -np.sum(R @ image * np.sign(column_offsets) * (C > 0), axis=1)
    dcoordinates = np.stack([row_slopes, column_slopes]) * dsamples
    return (R.T * dsamples) @ C, dcoordinates @ points


def draw_inputs(draw):
    theta = np.array([[0.9, 0.0, 1.5], [0.0, 1.3, 2.0]]) + draw.uniform(-0.18, 0.18, (2, 3))
    return {"image": draw.normal((4, 5)), "theta": theta, "grid": draw.uniform(-1, 1, (7, 2))}


forward = Function(run_sampler_forward, ["samples"], cache="cache")
backward = Function(run_sampler_backward, ["dimage", "dtheta"], forward=forward)
parts = [
    Part("forward", "Bilinear sampling", 30, forward, draw_inputs),
    Part("image", "Image gradient", 30, backward, draw_inputs, ["dimage"]),
    Part("transform", "Transform gradient", 40, backward, draw_inputs, ["dtheta"]),
]
assignment = Assignment("spatial_transformer", parts)
