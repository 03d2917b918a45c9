import numpy as np


def compute_upsampling_loss(W, b, x, target, scale):
    total = 0.0
    grad_W, grad_b, grad_x = np.zeros(W.shape), np.zeros(b.shape), np.zeros(x.shape)
    for i in range(x.shape[0]):
        for j in range(x.shape[1]):
            pixel = x[i, j]
            detail = np.tanh(pixel @ W + b)
            patch = target[i * scale : (i + 1) * scale, j * scale : (j + 1) * scale]
            residual = detail + pixel.mean() - patch.flatten()
            smooth_abs = np.hypot(residual, 0.1)
            total += smooth_abs.sum()
            slope = residual / smooth_abs
            delta = slope * (1 + detail) * (1 - detail)
            grad_W += np.outer(pixel, delta)
            grad_b += delta
            grad_x[i, j] = W @ delta + slope.sum() / len(pixel)
    n = target.size
    return total / n, grad_W / n, grad_b / n, grad_x / n
