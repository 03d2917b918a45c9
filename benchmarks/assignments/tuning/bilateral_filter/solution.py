import numpy as np


def compute_denoising_loss(image, sigma_space, sigma_range, clean):
    height, width = image.shape
    yy, xx = np.mgrid[:height, :width]
    loss = 0.0
    g_image = np.zeros_like(image)
    g_space, g_range = 0.0, 0.0
    for i in range(height):
        for j in range(width):
            dist_sq = (yy - i) ** 2 + (xx - j) ** 2
            diff = image - image[i, j]
            w = np.exp(-0.5 * dist_sq / sigma_space**2) * np.exp(-0.5 * (diff / sigma_range) ** 2)
            total = w.sum()
            pixel = (w * image).sum() / total
            loss += (pixel - clean[i, j]) ** 2 / image.size

            g_pixel = 2 * (pixel - clean[i, j]) / image.size
            g_w = g_pixel * (image - pixel) / total
            g_space += np.sum(g_w * w * dist_sq) / sigma_space**3
            g_range += np.sum(g_w * w * diff**2) / sigma_range**3
            g_diff = -g_w * w * diff / sigma_range**2
            g_image += g_pixel * w / total + g_diff
            g_image[i, j] -= g_diff.sum()
    return loss, g_image, g_space, g_range
