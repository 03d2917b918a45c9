import numpy as np


def build_design_matrix(x, knots, sharpness):
    columns = [np.ones_like(x), x]
    for knot in knots:
        columns.append(np.log1p(np.exp(sharpness * (x - knot))) / sharpness)
    return np.column_stack(columns)


def compute_spline_loss(line, jumps, knots, x, y, sharpness):
    Phi = build_design_matrix(x, knots, sharpness)
    theta = np.concatenate([line, jumps])
    error = Phi @ theta - y
    loss = np.mean(np.logaddexp(error, -error)) - np.log(2)

    delta = np.tanh(error)
    grad_theta = Phi.T @ delta / len(y)
    # The sigmoid equals 1 - exp(-softplus).
    slopes = 1 - np.exp(-sharpness * Phi[:, 2:])
    grad_knots = -np.mean(np.outer(delta, jumps) * slopes, axis=0)
    return loss, grad_theta[:2], grad_theta[2:], grad_knots
