import numpy as np


def evaluate_polynomials(u, count):
    values = [np.ones_like(u), u]
    derivatives = [np.zeros_like(u), np.ones_like(u)]
    for k in range(2, count):
        values.append(2 * u * values[k - 1] - values[k - 2])
        derivatives.append(2 * values[k - 1] + 2 * u * derivatives[k - 1] - derivatives[k - 2])
    return values, derivatives


def apply_kan_layer(x, coefficients, base):
    columns = x.T
    gate = np.exp(columns) / (1 + np.exp(columns))
    values, derivatives = evaluate_polynomials(np.tanh(columns), coefficients.shape[-1])
    Y = base.T @ (columns * gate)
    for k, value in enumerate(values):
        Y += coefficients[:, :, k].T @ value
    cache = {"X": columns, "gate": gate, "C": coefficients, "B": base}
    return Y.T, cache | {"values": values, "derivatives": derivatives}


def backprop_kan_layer(dout, cache):
    X, gate, C = cache["X"], cache["gate"], cache["C"]
    dY = dout.T
    dC = np.zeros(C.shape)
    dU = np.zeros(X.shape)
    for k in range(C.shape[-1]):
        dC[:, :, k] = cache["values"][k] @ dY.T
        dU += (C[:, :, k] @ dY) * cache["derivatives"][k]
    dS = cache["B"] @ dY
    dX = dU * (1 - np.tanh(X) ** 2) + dS * gate + dS * X * gate * (1 - gate)
    dB = (X * gate) @ dY.T
    return dX.T, dC, dB
