import numpy as np


def compute_terminal_loss(A, c, Z0, targets, duration, step_count):
    ts = np.linspace(0, duration, step_count + 1)
    h = ts[1] - ts[0]
    path = np.zeros((step_count + 1, *Z0.shape))
    path[0] = Z0
    for i in range(step_count):
        path[i + 1] = path[i] + h * np.tanh(path[i] @ A + ts[i] * c)
    diff = path[-1] - targets
    loss = np.mean(np.sum(diff * diff, axis=1))

    velocity = np.diff(path, axis=0) / h
    sech2 = 1 - velocity**2
    adjoint = np.zeros_like(path)
    adjoint[-1] = 2 * diff / Z0.shape[0]
    for i in range(step_count, 0, -1):
        adjoint[i - 1] = adjoint[i] + h * (adjoint[i] * sech2[i - 1]) @ A.T
    local = adjoint[1:] * sech2
    dA = h * np.einsum("tni,tnj->ij", path[:-1], local)
    dc = h * np.einsum("t,tnj->j", ts[:-1], local)
    return loss, dA, dc, adjoint[0]
