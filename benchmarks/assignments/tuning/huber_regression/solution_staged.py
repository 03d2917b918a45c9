import numpy as np


def normalise_rows(X):
    squares = X * X
    lengths = np.sqrt(np.sum(squares, axis=1))
    inverse = 1 / lengths
    return X * inverse.reshape(-1, 1)


def huber_loss(w, b, X, y, delta, reg):
    n = X.shape[0]
    features = normalise_rows(X)
    prediction = np.dot(features, w) + b
    error = y - prediction
    inside = delta**2 + error**2
    radius = np.sqrt(inside)
    losses = delta * radius - delta**2
    data_loss = np.sum(losses) / n
    reg_loss = reg * np.sum(w**2)
    dradius = delta / n
    dinside = dradius / (2 * radius)
    derror = 2 * error * dinside
    dw = -np.dot(features.T, derror)
    dw += 2 * reg * w
    db = -np.sum(derror)
    return data_loss + reg_loss, dw, db
