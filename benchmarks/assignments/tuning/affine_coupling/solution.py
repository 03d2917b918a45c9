import numpy as np


def run_forward(x, W, b, Ws, Wt):
    d = W.shape[0]
    x1 = x[:, :d]
    x2 = x[:, d:]
    h = np.tanh(x1.dot(W) + b)
    s = np.tanh(h.dot(Ws))
    t = h.dot(Wt)
    scale = np.exp(s)
    y2 = x2 * scale + t
    out = np.concatenate((x1, y2), axis=1)
    log_det = np.sum(s, axis=1)
    cache = (x1, x2, W, Ws, Wt, h, s, scale)
    return out, log_det, cache


def run_backward(dout, dlog_det, cache):
    x1, x2, W, Ws, Wt, h, s, scale = cache
    d = x1.shape[1]
    dy1 = dout[:, :d]
    dy2 = dout[:, d:]

    ds = dy2 * x2 * scale + dlog_det.reshape(-1, 1)
    ds_raw = ds * (1 - s**2)
    dWs = h.T.dot(ds_raw)
    dWt = h.T.dot(dy2)

    dh = ds_raw.dot(Ws.T) + dy2.dot(Wt.T)
    dh_raw = dh * (1 - h**2)
    dW = x1.T.dot(dh_raw)
    db = np.sum(dh_raw, axis=0)

    dx1 = dy1 + dh_raw.dot(W.T)
    dx2 = dy2 * scale
    dx = np.concatenate((dx1, dx2), axis=1)
    return dx, dW, db, dWs, dWt
