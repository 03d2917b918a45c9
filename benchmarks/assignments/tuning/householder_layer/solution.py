import numpy as np


def apply_reflections(x, V, b):
    norms = np.linalg.norm(V, axis=1, keepdims=True)
    units = V / norms
    h = x
    for u in units:
        h = h - 2 * h.dot(u)[:, None] * u
    return h + b, (h, units, norms)


def backprop_reflections(dout, cache):
    h, units, norms = cache
    db = np.sum(dout, axis=0)
    grad = dout.copy()
    dunits = np.empty_like(units)
    for i in range(len(units) - 1, -1, -1):
        u = units[i]
        # A reflection is its own inverse, so this recovers the input of step i.
        h = h - 2 * h.dot(u)[:, None] * u
        dunits[i] = -2 * grad.T.dot(h.dot(u)) - 2 * h.T.dot(grad.dot(u))
        grad -= 2 * grad.dot(u)[:, None] * u
    radial = np.sum(dunits * units, axis=1, keepdims=True)
    dV = (dunits - radial * units) / norms
    return grad, dV, db
