import numpy as np


def compute_click_loss(W, B, v, X, clicks):
    layer_count = W.shape[0]
    inputs = []
    out = X
    for layer in range(layer_count):
        inputs.append(out)
        projection = np.sum(out * W[layer], axis=1, keepdims=True)
        out = out + projection * X + B[layer]
    ctr = 1 / (1 + np.exp(-out.dot(v)))
    loss = -np.mean(clicks * np.log(ctr) + (1 - clicks) * np.log(1 - ctr))

    err = (ctr - clicks).reshape(-1, 1)
    dv = np.mean(err * out, axis=0)
    upstream = err * v
    w_grads, b_grads = [], []
    for layer in range(layer_count - 1, -1, -1):
        dprojection = np.sum(upstream * X, axis=1, keepdims=True)
        b_grads.append(np.mean(upstream, axis=0))
        w_grads.append(np.mean(dprojection * inputs[layer], axis=0))
        upstream += dprojection * W[layer]
    return loss, np.array(w_grads[::-1]), np.array(b_grads[::-1]), dv
