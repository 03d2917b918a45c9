import numpy as np


def run_splat_forward(means, log_sigma, colors, pixels, background):
    accumulated = np.zeros((len(pixels), 3))
    coverage = np.full(len(pixels), background)
    splats = []
    for k in range(len(means)):
        sigma = np.exp(log_sigma[k])
        z = (pixels - means[k]) / sigma
        footprint = np.exp(-0.5 * (z[:, 0] ** 2 + z[:, 1] ** 2))
        accumulated += np.outer(footprint, colors[k])
        coverage += footprint
        splats.append((sigma, z, footprint))
    image = accumulated / coverage[:, None]
    return image, (splats, colors, coverage, image)


def run_splat_backward(dimage, cache):
    splats, colors, coverage, image = cache
    K = len(splats)
    dmeans, dlog_sigma, dcolors = np.zeros((K, 2)), np.zeros(K), np.zeros((K, 3))
    for k, (sigma, z, footprint) in enumerate(splats):
        dcolors[k] = (footprint / coverage) @ dimage
        dfootprint = np.sum(dimage * (colors[k] - image), axis=1) / coverage
        dz = -(dfootprint * footprint)[:, None] * z
        dmeans[k] = -dz.sum(axis=0) / sigma
        dlog_sigma[k] = -np.sum(dz * z)
    return dmeans, dlog_sigma, dcolors
