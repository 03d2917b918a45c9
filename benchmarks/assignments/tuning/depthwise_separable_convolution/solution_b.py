import numpy as np


def correlate_channels(images, kernels):
    rows = images.shape[1] - kernels.shape[1] + 1
    cols = images.shape[2] - kernels.shape[2] + 1
    result = np.zeros((len(images), rows, cols))
    for r in range(rows):
        for c in range(cols):
            patch = images[:, r : r + kernels.shape[1], c : c + kernels.shape[2]]
            result[:, r, c] = (patch * kernels).sum(axis=(1, 2))
    return result


def run_forward(x, K, P, b):
    features = correlate_channels(x, K)
    clipped = features.clip(0, 6)
    channels_last = clipped.transpose(1, 2, 0) @ P.T + b
    cache = {"x": x, "K": K, "P": P, "clipped": clipped, "active": clipped == features}
    return channels_last.transpose(2, 0, 1), cache


def run_backward(dout, cache):
    grad_P = np.tensordot(dout, cache["clipped"], axes=([1, 2], [1, 2]))
    grad_b = dout.sum(axis=2).sum(axis=1)
    delta = np.tensordot(cache["P"].T, dout, axes=1) * cache["active"]
    grad_K = correlate_channels(cache["x"], delta)
    pad = cache["K"].shape[1] - 1
    padded = np.pad(delta, ((0, 0), (pad, pad), (pad, pad)))
    grad_x = correlate_channels(padded, cache["K"][:, ::-1, ::-1])
    return grad_x, grad_K, grad_P, grad_b
