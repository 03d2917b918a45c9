import numpy as np


def run_vlad_forward(X, W, b, centers):
    e = np.exp(X @ W + b)
    soft = e / e.sum(axis=1, keepdims=True)
    residuals = X[:, None, :] - centers[None, :, :]
    vlad = (soft[:, :, None] * residuals).sum(axis=0)
    l2 = np.sqrt((vlad**2).sum())
    return vlad / l2, (X, W, soft, residuals, vlad, l2)


def run_vlad_backward(dout, cache):
    X, W, soft, residuals, vlad, l2 = cache
    d_vlad = dout / l2 - vlad * (dout * vlad).sum() / l2**3
    d_residuals = soft[:, :, None] * d_vlad
    d_soft = (residuals * d_vlad).sum(axis=2)
    baseline = (d_soft * soft).sum(axis=1, keepdims=True)
    d_logits = soft * d_soft - soft * baseline
    d_centers = -d_residuals.sum(axis=0)
    d_W = X.T @ d_logits
    d_b = d_logits.sum(axis=0)
    d_X = d_residuals.sum(axis=1) + d_logits @ W.T
    return d_X, d_W, d_b, d_centers
