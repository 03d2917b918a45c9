import numpy as np


def build_rotation(angle):
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def rotate_features(x, W, frequencies, offset):
    y = np.zeros((x.shape[0], x.shape[1], W.shape[1]))
    for t in range(x.shape[1]):
        for k, omega in enumerate(frequencies):
            pair = slice(2 * k, 2 * k + 2)
            y[:, t, pair] = x[:, t] @ W[:, pair] @ build_rotation(omega * (t + offset)).T
    return y, {"x": x, "W": W, "omega": frequencies, "start": offset}


def backprop_rotation(dout, cache):
    x, W = cache["x"], cache["W"]
    gx, gW = np.zeros(x.shape), np.zeros(W.shape)
    gomega = np.zeros(len(cache["omega"]))
    for t in range(x.shape[1]):
        position = cache["start"] + t
        for k, omega in enumerate(cache["omega"]):
            pair = slice(2 * k, 2 * k + 2)
            unrotated = dout[:, t, pair] @ build_rotation(omega * position)
            gx[:, t] += unrotated @ W[:, pair].T
            gW[:, pair] += x[:, t].T @ unrotated
            derivative = build_rotation(omega * position + np.pi / 2)
            tangent = x[:, t] @ W[:, pair] @ derivative.T
            gomega[k] += position * np.sum(tangent * dout[:, t, pair])
    return gx, gW, gomega
