import numpy as np


def evaluate_field(theta, z, t):
    return np.tanh(theta @ np.append(z, t))


def compute_terminal_loss(A, c, Z0, targets, duration, step_count):
    # Time is an additional input, so c is the last column of theta.
    theta = np.column_stack([A.T, c])
    g_theta = np.zeros_like(theta)
    g_initial = []
    step = duration / step_count
    sse = 0.0
    for z, target in zip(Z0, targets, strict=True):
        stack = []
        time = 0.0
        for _ in range(step_count):
            stack.append((z, time))
            z = z + step * evaluate_field(theta, z, time)
            time += step
        sse += np.dot(z - target, z - target)
        costate = 2 * (z - target)
        while stack:
            z, time = stack.pop()
            g_net = step * costate * (1 - evaluate_field(theta, z, time) ** 2)
            g_theta += np.outer(g_net, np.append(z, time))
            costate = costate + (theta.T @ g_net)[:-1]
        g_initial.append(costate)
    m = len(Z0)
    g_theta /= m
    return sse / m, g_theta[:, :-1].T, g_theta[:, -1], np.array(g_initial) / m
