import numpy as np


def run_dense_forward(x, V, g, b):
    out = np.empty((len(x), len(g)))
    neurons = []
    for j, v in enumerate(V.T):
        w = g[j] * v / np.linalg.norm(v)
        activation = x @ w + b[j]
        negative = activation <= 0
        derivative = np.ones(len(x))
        derivative[negative] = np.exp(activation[negative])
        activation[negative] = derivative[negative] - 1
        out[:, j] = activation
        neurons.append({"v": v, "w": w, "gain": g[j], "derivative": derivative})
    return out, (x, neurons)


def run_dense_backward(dout, cache):
    x, neurons = cache
    grad_x = np.zeros(x.shape)
    grad_v, grad_g, grad_b = [], [], []
    for j, neuron in enumerate(neurons):
        v = neuron["v"]
        delta = dout[:, j] * neuron["derivative"]
        grad_w = delta @ x
        projector = np.eye(len(v)) - np.outer(v, v) / (v @ v)
        grad_v.append(neuron["gain"] / np.linalg.norm(v) * (projector @ grad_w))
        grad_g.append(grad_w @ v / np.linalg.norm(v))
        grad_b.append(delta.sum())
        grad_x += np.outer(delta, neuron["w"])
    return grad_x, np.column_stack(grad_v), np.array(grad_g), np.array(grad_b)
