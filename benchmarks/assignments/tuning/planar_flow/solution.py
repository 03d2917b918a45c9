import numpy as np


def run_flow_forward(z, u, w, b):
    linear = z.dot(w) + b
    t = np.tanh(linear)
    t_prime = 1 - t * t
    psi = t_prime[:, None] * w
    jacobian_det = 1 + psi.dot(u)
    out = z + t[:, None] * u
    cache = {"z": z, "u": u, "w": w, "t": t, "t_prime": t_prime, "psi": psi, "det": jacobian_det}
    return out, np.log(np.abs(jacobian_det)), cache


def run_flow_backward(dout, dlog_det, cache):
    u, w, t = cache["u"], cache["w"], cache["t"]
    g = (dlog_det / cache["det"])[:, None]
    dpsi = g * u
    du = np.sum(dout * t[:, None] + g * cache["psi"], axis=0)
    dt_prime = dpsi.dot(w)
    dt = dout.dot(u) - 2 * t * dt_prime
    dlinear = dt * cache["t_prime"]
    dw = cache["z"].T.dot(dlinear) + dpsi.T.dot(cache["t_prime"])
    db = np.sum(dlinear)
    dz = dout + dlinear[:, None] * w
    return dz, du, dw, db
