import numpy as np


def compute_address(content, previous, gate, shift, gamma):
    n = len(content)
    blend = [gate * content[j] + (1 - gate) * previous[j] for j in range(n)]
    rotated = np.zeros(n)
    for j in range(n):
        for k in range(3):
            rotated[(j + k - 1) % n] += shift[k] * blend[j]
    focus = rotated**gamma
    focus /= sum(focus)
    cache = {"inputs": (content, previous, gate, shift, gamma)}
    cache.update(blend=blend, rotated=rotated, focus=focus)
    return focus, cache


def backprop_address(dw, cache):
    content, previous, gate, shift, gamma = cache["inputs"]
    focus, rotated = cache["focus"], cache["rotated"]
    n = len(focus)
    jacobian = gamma * (np.diag(focus) - np.outer(focus, focus)) / rotated
    g_rotated = dw.dot(jacobian)
    centered_logs = np.log(rotated) - focus.dot(np.log(rotated))
    grads = {"dcontent": np.zeros(n), "dprevious": np.zeros(n), "dgate": 0.0}
    grads["dshift"] = np.zeros(3)
    grads["dgamma"] = dw.dot(focus * centered_logs)
    for j in range(n):
        g_blend = 0.0
        for k in range(3):
            incoming = g_rotated[(j + k - 1) % n]
            grads["dshift"][k] += incoming * cache["blend"][j]
            g_blend += incoming * shift[k]
        grads["dcontent"][j] = g_blend * gate
        grads["dprevious"][j] = g_blend * (1 - gate)
        grads["dgate"] += g_blend * (content[j] - previous[j])
    return grads
