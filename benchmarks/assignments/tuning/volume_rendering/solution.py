import numpy as np


def render_rays(density, colors, deltas, background):
    ray_count = density.shape[0]
    ones = np.ones((ray_count, 1))
    # The background is an additional sample with alpha = 1.
    alpha = np.hstack([1 - np.exp(-density * deltas), ones])
    rgb = np.concatenate([colors, np.tile(background, (ray_count, 1, 1))], axis=1)
    trans = np.cumprod(np.hstack([ones, 1 - alpha[:, :-1]]), axis=1)
    image = np.einsum("rs,rsc->rc", alpha * trans, rgb)
    return image, (alpha, trans, rgb, deltas)


def backprop_rays(dpixels, cache):
    alpha, trans, rgb, deltas = cache
    grad_rgb = np.einsum("rs,rc->rsc", alpha * trans, dpixels)
    grad_weight = np.einsum("rsc,rc->rs", rgb, dpixels)
    grad_trans = grad_weight * alpha
    tail = np.flip(np.cumsum(np.flip(grad_trans * trans, axis=1), axis=1), axis=1)
    transparency = 1 - alpha[:, :-1]
    grad_alpha = (grad_weight * trans)[:, :-1] - tail[:, 1:] / transparency
    grad_density = grad_alpha * transparency * deltas
    return grad_density, grad_rgb[:, :-1], grad_rgb[:, -1].sum(axis=0)
