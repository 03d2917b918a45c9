"""A strided convolution as a matrix product, with a leaky ReLU."""

import numpy as np


def extract_patches(image, size, stride):
    starts = range(0, image.shape[1] - size + 1, stride)
    return np.array([image[:, r : r + size, c : c + size].ravel() for r in starts for c in starts])


def forward(image, filters, bias, stride):
    patches = extract_patches(image, filters.shape[2], stride)
    z = filters.reshape(len(filters), -1) @ patches.T + bias[:, None]
    return np.where(z > 0, z, 0.1 * z), (image.shape, filters, patches, z, stride)


def extract_patches_backward(dpatches, shape, size, stride):
    dimage = np.zeros(shape)
    count = (shape[1] - size) // stride + 1
    for k in range(len(dpatches)):
        r = k // count * stride
        c = k % count * stride
        dimage[:, r : r + size, c : c + size] += dpatches[k].reshape(shape[0], size, size)
    return dimage


def backward(dout, cache):
    shape, filters, patches, z, stride = cache
    dz = dout * np.where(z > 0, 1.0, 0.1)
    dbias = dz.sum(axis=1)
    dfilters = (dz @ patches).reshape(filters.shape)
    dpatches = dz.T @ filters.reshape(len(filters), -1)
    dimage = extract_patches_backward(dpatches, shape, filters.shape[2], stride)
    return dimage, dfilters, dbias


rng = np.random.default_rng(12)
LAYER = forward, backward, *map(rng.standard_normal, [(2, 5, 5), (4, 2, 3, 3), 4]), 2
