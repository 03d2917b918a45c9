"""One step of a recurrent cell with an update gate and a reset gate."""

import numpy as np

from grader import Assignment, Function, Part


def cell_backward(dh, x, h, Wz, Wr, Wc):
    joined = np.hstack([x, h])
    z, r = 1 / (1 + np.exp(-joined @ Wz)), 1 / (1 + np.exp(-joined @ Wr))
    gated = np.hstack([x, r * h])
    c = np.tanh(gated @ Wc)
    dc = dh * z * (1 - c**2)
    dz = dh * (c - h) * z * (1 - z)
    dr = (dc @ Wc.T)[:, x.shape[1] :] * h * r * (1 - r)
    return h + z * (c - h), joined.T @ dz, joined.T @ dr, gated.T @ dc


def draw_inputs(draw):
    weights = {name: draw.normal((7, 4)) / 2 for name in ("Wz", "Wr", "Wc")}
    return {"dh": draw.normal((5, 4)), "x": draw.normal((5, 3)), "h": draw.normal((5, 4))} | weights


function = Function(cell_backward, ["h_next", "dWz", "dWr", "dWc"])
assignment = Assignment("gated-cell", [Part("cell", "Cell", 100, function, draw_inputs)])
