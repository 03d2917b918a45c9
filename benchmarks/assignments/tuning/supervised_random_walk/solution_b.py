import numpy as np


def build_transition_row(w, edge_features, node):
    z = edge_features @ w
    a = np.log1p(np.exp(z))
    da = edge_features / (1 + np.exp(-z))[:, None]
    a[node] = 0
    da[node] = 0
    row = a / a.sum()
    return row, (da - np.outer(row, da.sum(axis=0))) / a.sum()


def compute_walk_loss(w, restart, features, source, target, step_count):
    rows = [build_transition_row(w, features[i], i) for i in range(len(features))]
    Q = np.array([row for row, _ in rows])
    start = np.zeros(len(Q))
    start[source] = 1.0
    p = start
    history = []
    for _ in range(step_count):
        moved = p @ Q
        history.append((p, moved))
        p = moved + restart * (start - moved)

    g = np.zeros(len(Q))
    g[target] = -1.0 / p[target]
    grad_w, grad_restart = np.zeros(len(w)), 0.0
    while history:
        previous, moved = history.pop()
        grad_restart += g[source] - g @ moved
        g_moved = g * (1 - restart)
        for i, (_, jacobian) in enumerate(rows):
            grad_w += previous[i] * (g_moved @ jacobian)
        g = Q @ g_moved
    return -np.log(p[target]), grad_w, grad_restart
