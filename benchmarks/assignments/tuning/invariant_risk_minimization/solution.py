import numpy as np


def compute_invariant_loss(w, b, X, y, environments, strength):
    loss = 0.0
    dw = np.zeros_like(w)
    db = 0.0
    for env in np.unique(environments):
        X_e = X[environments == env]
        y_e = y[environments == env]
        logits = X_e @ w + b
        probs = 1 / (1 + np.exp(-logits))
        risk = -np.mean(y_e * np.log(probs) + (1 - y_e) * np.log(1 - probs))
        error = probs - y_e
        scale_grad = np.mean(error * logits)
        loss += risk + strength * scale_grad**2

        curvature = probs * (1 - probs)
        dpenalty = 2 * scale_grad * (error + curvature * logits)
        dlogits = (error + strength * dpenalty) / len(y_e)
        dw += X_e.T @ dlogits
        db += np.sum(dlogits)
    return loss, dw, db
