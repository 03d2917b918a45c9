import numpy as np


def compute_pseudolikelihood(A, h, S, penalty):
    n_samples = S.shape[0]
    couplings = 0.5 * (A + A.T)
    np.fill_diagonal(couplings, 0.0)
    field = S @ couplings.T + h
    data_loss = np.sum(np.log(2 * np.cosh(field)) - S * field) / n_samples
    reg_loss = penalty * np.sum(np.abs(couplings))

    residual = np.tanh(field) - S
    dh = residual.mean(axis=0)
    dcouplings = residual.T @ S / n_samples
    dA = 0.5 * (dcouplings + dcouplings.T)
    dA += penalty * np.sign(couplings)
    np.fill_diagonal(dA, 0.0)
    return data_loss + reg_loss, dA, dh
