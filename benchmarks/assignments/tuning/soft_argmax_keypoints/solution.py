import numpy as np


def compute_keypoint_loss(W, beta, features, targets, visible):
    rows = np.arange(features.shape[0]).reshape(-1, 1)
    cols = np.arange(features.shape[1]).reshape(1, -1)
    visible_count = np.sum(visible)
    loss, dbeta = 0.0, 0.0
    dW = np.zeros_like(W)
    dfeatures = np.zeros_like(features)
    for k in range(W.shape[1]):
        if visible[k] == 0:
            continue
        score = features @ W[:, k]
        heatmap = np.exp(beta * (score - score.max()))
        heatmap /= heatmap.sum()
        r = np.sum(heatmap * rows)
        c = np.sum(heatmap * cols)
        dist = np.hypot(r - targets[k, 0], c - targets[k, 1])
        loss += dist
        dr = (r - targets[k, 0]) / dist
        dc = (c - targets[k, 1]) / dist
        dlogit = heatmap * (dr * (rows - r) + dc * (cols - c)) / visible_count
        dbeta += np.sum(dlogit * score)
        dscore = beta * dlogit[:, :, None]
        dW[:, k] = np.sum(dscore * features, axis=(0, 1))
        dfeatures += dscore * W[:, k]
    return loss / visible_count, dW, dbeta, dfeatures
