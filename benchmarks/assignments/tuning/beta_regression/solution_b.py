import numpy as np
from scipy import special, stats


def compute_shape_gradients(shapes, y):
    """Return the gradient of -log Beta(y) with respect to the (N, 2) array of shapes."""
    statistics = np.log(np.column_stack([y, 1 - y]))
    expectation = special.digamma(shapes) - special.digamma(shapes.sum(axis=1, keepdims=True))
    return expectation - statistics


def compute_beta_loss(w, v, X, Z, y):
    eta = X @ w
    proportions = np.column_stack([special.expit(eta), special.expit(-eta)])
    shapes = proportions * np.exp(Z @ v)[:, None]
    nll = -stats.beta.logpdf(y, shapes[:, 0], shapes[:, 1]).mean()

    g_log_shapes = compute_shape_gradients(shapes, y) * shapes
    g_eta = g_log_shapes[:, 0] * proportions[:, 1] - g_log_shapes[:, 1] * proportions[:, 0]
    g_log_phi = g_log_shapes.sum(axis=1)
    g_w = (g_eta[:, None] * X).mean(axis=0)
    g_v = (g_log_phi[:, None] * Z).mean(axis=0)
    return nll, g_w, g_v
