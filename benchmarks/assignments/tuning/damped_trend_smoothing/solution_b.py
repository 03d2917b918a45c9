import numpy as np


def apply_sigmoid(z):
    return 1 / (1 + np.exp(-z))


def compute_forecast_loss(logits, initial, series):
    alpha, beta, phi = apply_sigmoid(logits)
    F = np.array([[1, phi], [0, phi]])
    w = np.array([1, phi])
    gain = np.array([alpha, alpha * beta])
    state = initial
    steps = []
    loss = 0
    for y in series:
        innovation = y - w @ state
        loss += innovation**2 / len(series)
        steps.append((state, innovation))
        state = F @ state + gain * innovation

    dF, dw, dgain, dstate = np.zeros((2, 2)), np.zeros(2), np.zeros(2), np.zeros(2)
    for state, innovation in steps[::-1]:
        dinnovation = gain @ dstate + 2 * innovation / len(series)
        dF += np.outer(dstate, state)
        dgain += innovation * dstate
        dw -= dinnovation * state
        dstate = F.T @ dstate - dinnovation * w
    dalpha = dgain[0] + beta * dgain[1]
    dbeta = alpha * dgain[1]
    dphi = dF[:, 1].sum() + dw[1]
    dlogits = np.array([dalpha, dbeta, dphi]) * apply_sigmoid(logits) * apply_sigmoid(-logits)
    return loss, dlogits, dstate
