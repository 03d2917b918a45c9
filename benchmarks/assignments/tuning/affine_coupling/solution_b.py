import numpy as np


def differentiate_tanh(z):
    return 1 / np.cosh(z) ** 2


def run_forward(x, W, b, Ws, Wt):
    split = len(W)
    out = x.copy()
    log_det = np.zeros(len(x))
    records = []
    for i, row in enumerate(x):
        z_hidden = row[:split] @ W + b
        hidden = np.tanh(z_hidden)
        z_scale = hidden @ Ws
        factor = np.exp(np.tanh(z_scale))
        out[i, split:] *= factor
        out[i, split:] += hidden @ Wt
        log_det[i] = np.log(np.prod(factor))
        records.append((row, z_hidden, z_scale, factor))
    return out, log_det, {"records": records, "W": W, "Ws": Ws, "Wt": Wt}


def run_backward(dout, dlog_det, cache):
    W, Ws, Wt = cache["W"], cache["Ws"], cache["Wt"]
    split, hidden_size = W.shape
    dx = dout.copy()
    dW = np.zeros(W.shape)
    db = np.zeros(hidden_size)
    dWs = np.zeros(Ws.shape)
    dWt = np.zeros(Wt.shape)
    for i, (row, z_hidden, z_scale, factor) in enumerate(cache["records"]):
        hidden = np.tanh(z_hidden)
        dhidden = np.zeros(hidden_size)
        for j in range(len(factor)):
            upstream = dout[i, split + j]
            dfactor = upstream * row[split + j] + dlog_det[i] / factor[j]
            dz_scale = dfactor * factor[j] * differentiate_tanh(z_scale[j])
            dWs[:, j] += dz_scale * hidden
            dWt[:, j] += upstream * hidden
            dhidden += dz_scale * Ws[:, j] + upstream * Wt[:, j]
            dx[i, split + j] *= factor[j]
        dhidden *= differentiate_tanh(z_hidden)
        dW += np.outer(row[:split], dhidden)
        db += dhidden
        dx[i, :split] += W @ dhidden
    return dx, dW, db, dWs, dWt
