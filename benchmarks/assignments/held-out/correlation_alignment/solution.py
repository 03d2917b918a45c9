import numpy as np


def compute_covariance(H):
    n = H.shape[0]
    mean = H.mean(axis=0)
    return (H.T @ H - n * np.outer(mean, mean)) / (n - 1)


def backpropagate_covariance(dC, H):
    deviations = H - H.mean(axis=0, keepdims=True)
    return deviations @ (dC + dC.T) / (H.shape[0] - 1)


def compute_coral_loss(W, v, Xs, ys, Xt, strength):
    source = np.tanh(Xs @ W)
    target = np.tanh(Xt @ W)
    pred = source @ v
    gap = compute_covariance(source) - compute_covariance(target)
    loss = np.mean((pred - ys) ** 2) + 0.25 * strength * np.linalg.norm(gap) ** 2

    dpred = 2 * (pred - ys) / len(ys)
    dv = source.T @ dpred
    dgap = 0.5 * strength * gap
    dsource = dpred[:, None] * v + backpropagate_covariance(dgap, source)
    dtarget = backpropagate_covariance(-dgap, target)
    dW = Xs.T @ (dsource * (1 - source**2))
    dW += Xt.T @ (dtarget * (1 - target**2))
    return loss, dW, dv
