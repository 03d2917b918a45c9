import numpy as np


def run_forward(H, W, memory):
    log_weight, log_sharpness, log_step = H.dot(W).T
    sharpness = np.exp(log_sharpness)
    step = np.exp(log_step)
    gap = np.subtract.outer(np.arange(len(memory)), step.cumsum())
    A = np.exp(log_weight - sharpness * gap**2)
    cache = {"H": H, "W": W, "memory": memory, "sharpness": sharpness, "step": step}
    cache.update(gap=gap, A=A)
    return A.T.dot(memory), cache


def run_backward(dcontext, cache):
    A, gap, sharpness = cache["A"], cache["gap"], cache["sharpness"]
    grad_memory = A.dot(dcontext)
    grad_log_A = A * cache["memory"].dot(dcontext.T)
    grad_position = (grad_log_A * 2 * sharpness * gap).sum(axis=0)
    T = len(grad_position)
    grad_logits = np.empty((T, 3))
    grad_logits[:, 0] = grad_log_A.sum(axis=0)
    grad_logits[:, 1] = -(grad_log_A * sharpness * gap**2).sum(axis=0)
    grad_logits[:, 2] = np.triu(np.ones((T, T))).dot(grad_position) * cache["step"]
    return grad_logits.dot(cache["W"].T), cache["H"].T.dot(grad_logits), grad_memory
