import numpy as np


def apply_snake(z, a):
    """Return the activation and its partial derivatives with respect to z and a."""
    bump = (1 - np.cos(2 * a * z)) / (2 * a)
    sine = np.sin(2 * a * z)
    return z + bump, 1 + sine, (z * sine - bump) / a


def run_cayley_forward(x, M, alpha):
    # Q = 2 * R - I, where R = inv(I + S).
    R = np.linalg.inv(np.identity(len(alpha)) + M - M.T)
    xR = np.dot(x, R)
    y, dy_dz, dy_da = apply_snake(2 * xR - x, alpha)
    return y, {"R": R, "xR": xR, "dy_dz": dy_dz, "dy_da": dy_da}


def run_cayley_backward(dout, cache):
    gz = dout * cache["dy_dz"]
    back = 2 * np.dot(gz, cache["R"].T)
    gM = np.dot(back.T, cache["xR"]) - np.dot(cache["xR"].T, back)
    ga = np.einsum("nd,nd->d", dout, cache["dy_da"])
    return back - gz, gM, ga
