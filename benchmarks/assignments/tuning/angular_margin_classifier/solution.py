import numpy as np


def compute_margin_loss(X, W, y, scale, margin):
    n = X.shape[0]
    rows = np.arange(n)
    x_length = np.sqrt((X**2).sum(axis=1))
    w_length = np.sqrt((W**2).sum(axis=1))
    lengths = np.outer(x_length, w_length)
    cosine = X.dot(W.T) / lengths
    target_cos = cosine[rows, y]
    target_sin = np.sqrt(1 - target_cos**2)
    scores = scale * cosine
    scores[rows, y] = scale * (target_cos * np.cos(margin) - target_sin * np.sin(margin))
    probs = np.exp(scores - scores.max(axis=1, keepdims=True))
    probs /= probs.sum(axis=1, keepdims=True)
    loss = -np.log(probs[rows, y]).mean()

    grad = probs.copy()
    grad[rows, y] -= 1
    grad *= scale / n
    grad[rows, y] *= np.cos(margin) + np.sin(margin) * target_cos / target_sin
    grad_dot = grad / lengths
    radial = grad * cosine
    grad_x = grad_dot.dot(W) - X * (radial.sum(axis=1) / x_length**2)[:, None]
    grad_w = grad_dot.T.dot(X) - W * (radial.sum(axis=0) / w_length**2)[:, None]
    return loss, grad_x, grad_w
