import numpy as np


def compute_sigmoid(z):
    return 1.0 / (1.0 + np.exp(-z))


def compute_loss(Wh, bh, Wt, bt, w, X, y):
    n = X.shape[0]
    gate = compute_sigmoid(X.dot(Wt) + bt)
    candidate = np.tanh(X.dot(Wh) + bh)
    update = candidate - X
    out = X + gate * update
    probs = compute_sigmoid(out.dot(w))
    loss = -np.sum(y * np.log(probs) + (1 - y) * np.log(1 - probs)) / n

    error = probs - y
    grad_w = error.dot(out) / n
    grad_out = error[:, None] * w[None, :]
    grad_candidate = gate * grad_out
    grad_gate = update * grad_out
    delta_h = (1 - candidate * candidate) * grad_candidate
    delta_t = (gate - gate**2) * grad_gate

    grad_Wh = X.T.dot(delta_h) / n
    grad_bh = delta_h.mean(axis=0)
    grad_Wt = X.T.dot(delta_t) / n
    grad_bt = delta_t.mean(axis=0)
    return loss, grad_Wh, grad_bh, grad_Wt, grad_bt, grad_w
