import numpy as np


def compute_loss(W, b, V, X, y, mask, keep):
    piece_count, _, unit_count = W.shape
    dW, db, dV = np.zeros(W.shape), np.zeros(b.shape), np.zeros(V.shape)
    loss = 0.0
    for i, x in enumerate(X):
        h = np.zeros(unit_count)
        selected = []
        for u in range(unit_count):
            pieces = [x @ W[k, :, u] + b[k, u] for k in range(piece_count)]
            selected.append(int(np.argmax(pieces)))
            h[u] = pieces[selected[u]]
        scale = mask[i] / keep
        h *= scale
        dh = np.zeros(unit_count)
        for j in range(V.shape[1]):
            direction = V[:, j] - V[:, y[i]]
            margin = 1 + h @ direction
            if j == y[i] or margin <= 0:
                continue
            loss += margin * margin
            dV[:, j] += 2 * margin * h
            dV[:, y[i]] -= 2 * margin * h
            dh += 2 * margin * direction
        dh *= scale
        for u, k in enumerate(selected):
            dW[k, :, u] += dh[u] * x
            db[k, u] += dh[u]
    m = len(X)
    return loss / m, dW / m, db / m, dV / m
