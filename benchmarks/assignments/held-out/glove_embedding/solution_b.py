import numpy as np


def compute_glove_loss(U, V, b, c, rows, columns, counts, x_max):
    center = U[rows]
    outside = V[columns]
    f = np.where(counts > x_max, 1.0, np.power(counts / x_max, 0.75))
    scores = np.einsum("nd,nd->n", center, outside) + b[rows] + c[columns]
    residual = scores - np.log(counts)
    cost = f @ np.square(residual) / counts.size

    dscores = 2 / counts.size * f * residual
    grad_U = np.zeros(U.shape)
    grad_V = np.zeros(V.shape)
    np.add.at(grad_U, rows, dscores[:, None] * outside)
    np.add.at(grad_V, columns, dscores[:, None] * center)
    grad_b = np.bincount(rows, weights=dscores, minlength=len(b))
    grad_c = np.bincount(columns, weights=dscores, minlength=len(c))
    return cost, grad_U, grad_V, grad_b, grad_c
