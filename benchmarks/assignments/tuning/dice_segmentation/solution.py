import numpy as np


def compute_dice_loss(W, b, features, masks, smooth):
    n = features.shape[0]
    depth, class_count = W.shape
    pixels = features.reshape(n, -1, depth)
    truth = masks.reshape(n, -1, 1) == np.arange(class_count)
    e = np.exp(pixels @ W + b)
    pred = e / e.sum(axis=2, keepdims=True)
    top = 2 * (pred * truth).sum(axis=1) + smooth
    bottom = (pred * pred).sum(axis=1) + truth.sum(axis=1) + smooth
    loss = np.mean(1 - top / bottom)

    dtop = -1 / (bottom * n * class_count)
    dbottom = top / (bottom**2 * n * class_count)
    dpred = 2 * truth * dtop[:, None, :] + 2 * pred * dbottom[:, None, :]
    weighted = dpred * pred
    dlogits = weighted - pred * weighted.sum(axis=2, keepdims=True)
    dlogits = dlogits.reshape(-1, class_count)
    dW = pixels.reshape(-1, depth).T @ dlogits
    db = dlogits.sum(axis=0)
    return loss, dW, db
