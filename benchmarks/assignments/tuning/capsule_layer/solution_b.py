import numpy as np


def squash_vector(s):
    length = np.sqrt(s.dot(s))
    direction = s / length
    magnitude = length**2 / (1 + length**2)
    radial = np.outer(direction, direction)
    tangential = np.eye(len(s)) - radial
    jacobian = 2 * length / (1 + length**2) ** 2 * radial + magnitude / length * tangential
    return magnitude * direction, jacobian


def run_capsule_forward(u, W, B):
    coupling = np.array([np.exp(row) / np.exp(row).sum() for row in B])
    out = np.zeros((len(u), W.shape[1], W.shape[3]))
    jacobians = {}
    for n in range(len(u)):
        for j in range(W.shape[1]):
            total = np.zeros(W.shape[3])
            for i in range(W.shape[0]):
                total += coupling[i, j] * u[n, i].dot(W[i, j])
            out[n, j], jacobians[n, j] = squash_vector(total)
    return out, {"u": u, "W": W, "coupling": coupling, "jacobians": jacobians}


def run_capsule_backward(dv, cache):
    u, W, coupling = cache["u"], cache["W"], cache["coupling"]
    grad_u, grad_W, grad_B = np.zeros(u.shape), np.zeros(W.shape), np.zeros(coupling.shape)
    for (n, j), jacobian in cache["jacobians"].items():
        grad_total = jacobian.dot(dv[n, j])
        for i in range(W.shape[0]):
            message = coupling[i, j] * W[i, j].dot(grad_total)
            grad_u[n, i] += message
            grad_W[i, j] += coupling[i, j] * np.outer(u[n, i], grad_total)
            agreement = message.dot(u[n, i])
            grad_B[i, j] += agreement
            grad_B[i] -= agreement * coupling[i]
    return grad_u, grad_W, grad_B
