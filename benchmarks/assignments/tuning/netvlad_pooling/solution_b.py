import numpy as np


def assign_descriptor(x, W, b):
    s = np.dot(x, W) + b
    weights = np.exp(s - max(s))
    return weights / sum(weights)


def run_vlad_forward(X, W, b, centers):
    pooled = np.zeros(centers.shape)
    for x in X:
        for k, membership in enumerate(assign_descriptor(x, W, b)):
            pooled[k] += membership * (x - centers[k])
    flat = pooled.ravel()
    return pooled / np.linalg.norm(flat), [X, W, b, centers, flat]


def run_vlad_backward(dout, cache):
    X, W, b, centers, flat = cache
    size = np.linalg.norm(flat)
    jacobian = np.eye(flat.size) / size - np.outer(flat, flat) / size**3
    G = np.dot(jacobian, dout.ravel()).reshape(centers.shape)
    grads = {"dX": np.zeros(X.shape), "dW": np.zeros(W.shape), "db": np.zeros(b.shape)}
    grads["dcenters"] = np.zeros(centers.shape)
    for n, x in enumerate(X):
        p = assign_descriptor(x, W, b)
        gp = np.zeros(len(p))
        for k in range(len(p)):
            gp[k] = np.dot(G[k], x - centers[k])
            grads["dcenters"][k] -= p[k] * G[k]
            grads["dX"][n] += p[k] * G[k]
        gs = np.dot(np.diag(p) - np.outer(p, p), gp)
        grads["dX"][n] += np.dot(W, gs)
        grads["dW"] += np.outer(x, gs)
        grads["db"] += gs
    return grads
