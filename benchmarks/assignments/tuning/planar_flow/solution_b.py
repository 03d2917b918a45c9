import numpy as np


def run_flow_forward(z, u, w, b):
    a = z @ w + b
    out = z + np.tanh(a).reshape(-1, 1) * u
    log_det = np.log1p(np.dot(w, u) / np.cosh(a) ** 2)
    return out, log_det, (z, u, w, a)


def run_flow_backward(dout, dlog_det, cache):
    z, u, w, a = cache
    m = np.dot(w, u)
    grad_z = dout.copy()
    grad_u, grad_w, grad_b = np.zeros_like(u), np.zeros_like(w), 0.0
    for n in range(len(z)):
        cosh_squared = np.cosh(a[n]) ** 2
        grad_m = dlog_det[n] / (cosh_squared + m)
        grad_a = np.dot(dout[n], u) / cosh_squared - 2 * m * np.tanh(a[n]) * grad_m
        grad_z[n] += grad_a * w
        grad_u += np.tanh(a[n]) * dout[n] + grad_m * w
        grad_w += grad_a * z[n] + grad_m * u
        grad_b += grad_a
    return grad_z, grad_u, grad_w, grad_b
