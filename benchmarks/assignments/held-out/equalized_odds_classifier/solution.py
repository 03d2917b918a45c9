import numpy as np


def compute_fair_loss(w, b, X, y, group, strength):
    probs = 1 / (1 + np.exp(-(X @ w + b)))
    loss = -np.mean(y * np.log(probs) + (1 - y) * np.log(1 - probs))
    dprobs = np.zeros_like(probs)
    for label in (0, 1):
        in_one = (y == label) & (group == 1)
        in_zero = (y == label) & (group == 0)
        difference = probs[in_one].mean() - probs[in_zero].mean()
        loss += strength * difference**2
        dprobs[in_one] = 2 * strength * difference / in_one.sum()
        dprobs[in_zero] = -2 * strength * difference / in_zero.sum()
    dlogits = (probs - y) / X.shape[0]
    dlogits += dprobs * probs * (1 - probs)
    dw = dlogits @ X
    db = np.sum(dlogits)
    return loss, dw, db
