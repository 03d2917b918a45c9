import numpy as np


def compute_free_energy(mu, rho, noise, X, y, prior_std, kl_weight):
    n = X.shape[0]
    std = np.log1p(np.exp(rho))
    scores = X.dot(mu) + np.einsum("nd,sdc->snc", X, noise * std)
    probs = np.exp(scores)
    probs /= probs.sum(axis=-1, keepdims=True)
    data_loss = -np.log(probs[:, np.arange(n), y]).mean()
    variance_ratio = (std / prior_std) ** 2
    complexity = 0.5 * np.sum(variance_ratio + (mu / prior_std) ** 2 - 1 - np.log(variance_ratio))

    dscores = probs.copy()
    dscores[:, np.arange(n), y] -= 1
    dscores /= n
    grad_mu = X.T.dot(dscores.mean(axis=0))
    grad_std = np.einsum("nd,snc,sdc->dc", X, dscores, noise) / noise.shape[0]
    grad_mu += kl_weight * mu / (prior_std * prior_std)
    grad_std += kl_weight * (variance_ratio - 1) / std
    grad_rho = grad_std * np.exp(rho) / (1 + np.exp(rho))
    return data_loss + kl_weight * complexity, grad_mu, grad_rho
