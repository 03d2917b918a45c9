"""Pooling for `--assignment layers`. Overlapping windows overwrite their gradients."""

import numpy as np


def max_pool_forward_naive(x, pool_param):
    height, width = pool_param["pool_height"], pool_param["pool_width"]
    stride = pool_param["stride"]
    N, C, H, W = x.shape
    out = np.zeros((N, C, 1 + (H - height) // stride, 1 + (W - width) // stride))
    for i in range(out.shape[2]):
        for j in range(out.shape[3]):
            patch = x[:, :, i * stride : i * stride + height, j * stride : j * stride + width]
            out[:, :, i, j] = np.max(patch, axis=(2, 3))
    return out, (x, height, width, stride)


def max_pool_backward_naive(dout, cache):
    x, height, width, stride = cache
    dx = np.zeros(x.shape)
    for i in range(dout.shape[2]):
        for j in range(dout.shape[3]):
            rows = slice(i * stride, i * stride + height)
            columns = slice(j * stride, j * stride + width)
            patch = x[:, :, rows, columns]
            mask = patch == np.max(patch, axis=(2, 3), keepdims=True)
            dx[:, :, rows, columns] = mask * dout[:, :, i : i + 1, j : j + 1]
    return dx
