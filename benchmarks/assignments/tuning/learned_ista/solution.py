import numpy as np


def run_forward(x, We, S, theta, step_count):
    z = np.zeros((x.shape[0], S.shape[0]))
    inputs, preactivations = [], []
    for _ in range(step_count):
        u = x @ We + z @ S
        inputs.append(z)
        preactivations.append(u)
        z = np.maximum(u - theta, 0) - np.maximum(-u - theta, 0)
    return z, (x, We, S, theta, np.stack(inputs), np.stack(preactivations))


def run_backward(dout, cache):
    x, We, S, theta, Z, U = cache
    active = np.abs(U) > theta
    dU = np.zeros_like(U)
    dz = dout
    for t in reversed(range(len(U))):
        dU[t] = dz * active[t]
        dz = dU[t] @ S.T
    dS = np.einsum("tni,tnj->ij", Z, dU)
    dtheta = -np.sum(np.sign(U) * dU, axis=(0, 1))
    dB = dU.sum(axis=0)
    dWe = x.T @ dB
    dx = dB @ We.T
    return dx, dWe, dS, dtheta
