import numpy as np


def multiply_matrices(matrices, size):
    product = np.eye(size)
    for matrix in matrices:
        product = matrix @ product
    return product


def apply_reflections(x, V, b):
    size = x.shape[1]
    factors = [np.eye(size) - 2 * np.outer(v, v) / np.sum(v**2) for v in V]
    Q = multiply_matrices(factors, size)
    columns = Q @ x.T + b.reshape(size, 1)
    return columns.T, {"x": x, "V": V, "factors": factors, "Q": Q}


def backprop_reflections(dout, cache):
    size = dout.shape[1]
    dQ = dout.T @ cache["x"]
    rows = []
    for k, v in enumerate(cache["V"]):
        before = multiply_matrices(cache["factors"][:k], size)
        after = multiply_matrices(cache["factors"][k + 1 :], size)
        dH = after.T @ dQ @ before.T
        squared_norm = np.sum(v**2)
        numerator_term = -2 * (dH + dH.T) @ v / squared_norm
        denominator_term = 4 * (v @ dH @ v) * v / squared_norm**2
        rows.append(numerator_term + denominator_term)
    return {"dx": dout @ cache["Q"], "dV": np.vstack(rows), "db": dout.sum(axis=0)}
