import numpy as np


def run_sinkhorn(scores, tau, iteration_count):
    kernel = np.exp(scores / tau)
    matrix = kernel
    history = []
    for _ in range(iteration_count):
        row_sums = matrix.sum(axis=1, keepdims=True)
        row_normalized = matrix / row_sums
        column_sums = row_normalized.sum(axis=0, keepdims=True)
        matrix = row_normalized / column_sums
        history.append((row_sums, row_normalized, column_sums))
    return matrix, (kernel, history, tau)


def backprop_sinkhorn(dP, cache):
    kernel, history, tau = cache
    grad = dP
    for row_sums, row_normalized, column_sums in history[::-1]:
        grad_sums = -np.sum(grad * row_normalized, axis=0) / column_sums**2
        grad_rows = grad / column_sums + grad_sums
        correction = np.sum(grad_rows * row_normalized, axis=1, keepdims=True)
        grad = (grad_rows - correction) / row_sums
    return grad * kernel / tau
