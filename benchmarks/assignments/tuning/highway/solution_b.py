import numpy as np


def apply_sigmoid(value):
    return 1 / (1 + np.exp(-value))


def apply_highway(x, Wh, bh, Wt, bt):
    h = np.tanh(Wh.T @ x + bh)
    t = apply_sigmoid(Wt.T @ x + bt)
    carry = 1 - t
    return h * t + x * carry, h, t, carry


def compute_loss(Wh, bh, Wt, bt, w, X, y):
    m = len(y)
    loss = 0.0
    dWh, dbh = np.zeros(Wh.shape), np.zeros(bh.shape)
    dWt, dbt = np.zeros(Wt.shape), np.zeros(bt.shape)
    dw = np.zeros(w.shape)

    for i in range(m):
        x = X[i]
        a, h, t, carry = apply_highway(x, Wh, bh, Wt, bt)
        p = apply_sigmoid(np.dot(w, a))
        loss -= np.log(p if y[i] == 1 else 1 - p) / m

        dlogit = (p - y[i]) / m
        dw += dlogit * a
        da = dlogit * w
        dh_raw = da * t * (1 - h**2)
        dt = da * h - da * x
        dt_raw = dt * t * carry
        dWh += np.outer(x, dh_raw)
        dbh += dh_raw
        dWt += np.outer(x, dt_raw)
        dbt += dt_raw
    return loss, dWh, dbh, dWt, dbt, dw
