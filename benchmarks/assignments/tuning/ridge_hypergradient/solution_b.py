import numpy as np


def fit_ridge(log_penalties, weights, X, y):
    root = np.sqrt(weights)
    design = np.vstack([root[:, None] * X, np.diag(np.exp(log_penalties / 2))])
    target = np.concatenate([root * y, np.zeros(X.shape[1])])
    return np.linalg.lstsq(design, target)[0]


def compute_validation_loss(log_penalties, weights, X, y, X_val, y_val):
    beta = fit_ridge(log_penalties, weights, X, y)
    lam = np.exp(log_penalties)
    hessian = np.diag(lam)
    for weight, x in zip(weights, X, strict=True):
        hessian += weight * np.outer(x, x)

    # Implicit function theorem: one Jacobian column per hyperparameter.
    jacobian_lam = -np.linalg.solve(hessian, np.diag(lam * beta))
    jacobian_weights = -np.linalg.solve(hessian, X.T * (X.dot(beta) - y))
    r = X_val.dot(beta) - y_val
    outer_gradient = 2 * np.mean(r[:, None] * X_val, axis=0)
    return r.dot(r) / r.size, outer_gradient.dot(jacobian_lam), outer_gradient.dot(jacobian_weights)
