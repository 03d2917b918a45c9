import numpy as np


def compute_garch_loss(w, omega, alpha, beta, X, y, h0):
    n = len(y)
    resid = y - X.dot(w)
    variances = [h0]
    for shock in resid[:-1]:
        variances.append(omega + alpha * shock**2 + beta * variances[-1])

    loss = 0.0
    dw = np.zeros_like(w)
    domega = dalpha = dbeta = 0.0
    carry = 0.0
    for t in reversed(range(n)):
        var = variances[t]
        standardized = resid[t] ** 2 / var
        loss += 0.5 * (np.log(var) + standardized) / n
        domega += carry
        dalpha += carry * resid[t] ** 2
        dbeta += carry * var
        dresid = resid[t] / var / n + carry * 2 * alpha * resid[t]
        dw -= dresid * X[t]
        carry = beta * carry + 0.5 * (1 - standardized) / var / n
    return loss, dw, domega, dalpha, dbeta
