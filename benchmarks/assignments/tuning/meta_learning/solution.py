import numpy as np


def apply_sigmoid(z):
    return 1.0 / (1.0 + np.exp(-z))


def compute_meta_loss(w, rates, support_X, support_y, query_X, query_y):
    num_tasks, num_support, _ = support_X.shape
    p_support = apply_sigmoid(support_X.dot(w))
    g_support = np.mean((p_support - support_y)[:, :, None] * support_X, axis=1)
    fast = w - g_support * rates
    p_query = apply_sigmoid(np.sum(query_X * fast[:, None, :], axis=2))
    loss = -np.mean(query_y * np.log(p_query) + (1 - query_y) * np.log(1 - p_query))

    g_query = np.mean((p_query - query_y)[:, :, None] * query_X, axis=1)
    curvature = p_support * (1 - p_support) / num_support
    hessians = support_X.transpose(0, 2, 1) @ (curvature[:, :, None] * support_X)
    correction = np.einsum("tij,tj->ti", hessians, g_query * rates)
    dw = np.mean(g_query - correction, axis=0)
    drates = -np.sum(g_query * g_support, axis=0) / num_tasks
    return loss, dw, drates
