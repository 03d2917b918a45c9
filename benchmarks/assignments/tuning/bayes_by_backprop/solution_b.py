import numpy as np


def evaluate_classifier(weights, X, y):
    cost = 0.0
    gradient = np.zeros(weights.shape)
    for x, label in zip(X, y, strict=True):
        z = x @ weights
        normalizer = np.log(np.sum(np.exp(z)))
        cost += normalizer - z[label]
        gradient += np.outer(x, np.exp(z - normalizer))
        gradient[:, label] -= x
    return cost / len(y), gradient / len(y)


def compute_free_energy(mu, rho, noise, X, y, prior_std, kl_weight):
    s = np.log(1 + np.exp(rho))
    precision = prior_std**-2
    entropy = np.log(s).sum() + mu.size / 2
    cross_entropy = mu.size * np.log(prior_std) + precision * (s * s + mu * mu).sum() / 2
    F = kl_weight * (cross_entropy - entropy)
    mean_grad = kl_weight * precision * mu
    scale_grad = kl_weight * precision * s - kl_weight / s
    for epsilon in noise:
        cost, gradient = evaluate_classifier(mu + epsilon * s, X, y)
        F += cost / len(noise)
        mean_grad = mean_grad + gradient / len(noise)
        scale_grad = scale_grad + epsilon * gradient / len(noise)
    return F, mean_grad, scale_grad * (1 - np.exp(-s))
