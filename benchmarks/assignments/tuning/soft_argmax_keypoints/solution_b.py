import numpy as np


def apply_spatial_softmax(logits):
    e = np.exp(logits - logits.max(axis=(1, 2), keepdims=True))
    return e / e.sum(axis=(1, 2), keepdims=True)


def compute_keypoint_loss(W, beta, features, targets, visible):
    ys, xs = np.arange(features.shape[0]), np.arange(features.shape[1])
    scaled_W = beta * W
    maps = apply_spatial_softmax(np.einsum("hwc,ck->khw", features, scaled_W))
    points = np.stack([maps.sum(axis=2) @ ys, maps.sum(axis=1) @ xs], axis=1)
    offsets = points - targets
    lengths = np.sqrt((offsets**2).sum(axis=1))
    loss = lengths[visible == 1].mean()

    g_points = visible[:, None] * offsets / lengths[:, None] / np.count_nonzero(visible)
    g_y = np.outer(g_points[:, 0], ys)
    g_x = np.outer(g_points[:, 1], xs)
    g_maps = g_y[:, :, None] + g_x[:, None, :]
    baseline = (g_points * points).sum(axis=1)
    g_logits = maps * (g_maps - baseline[:, None, None])
    g_scaled = np.einsum("hwc,khw->ck", features, g_logits)
    g_features = np.einsum("khw,ck->hwc", g_logits, scaled_W)
    return loss, beta * g_scaled, (g_scaled * W).sum(), g_features
