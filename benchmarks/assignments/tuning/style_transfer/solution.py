import numpy as np


def compute_transfer_loss(image, filters, content, gram, style_weight, tv_weight):
    H, W, _ = image.shape
    pixels = image.reshape(H * W, -1)
    feats = np.tanh(pixels.dot(filters))
    content_diff = feats - content.reshape(H * W, -1)
    current_gram = feats.T.dot(feats) / (H * W)
    dy = image[1:] - image[:-1]
    dx = image[:, 1:] - image[:, :-1]

    content_loss = 0.5 * np.sum(content_diff**2)
    style_loss = style_weight * np.sum((current_gram - gram) ** 2)
    tv_loss = tv_weight * (np.sum(dy**2) + np.sum(dx**2))

    dgram = 2 * style_weight * (current_gram - gram)
    dfeats = content_diff + feats.dot(dgram + dgram.T) / (H * W)
    dpixels = (dfeats * (1 - feats**2)).dot(filters.T)
    dtv = np.zeros_like(image)
    dtv[1:] += 2 * dy
    dtv[:-1] -= 2 * dy
    dtv[:, 1:] += 2 * dx
    dtv[:, :-1] -= 2 * dx
    grad = dpixels.reshape(image.shape) + tv_weight * dtv
    return content_loss + style_loss + tv_loss, grad
