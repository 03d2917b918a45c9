"""Variational inference for the weights of a softmax classifier (Bayes by Backprop)."""

import numpy as np

from grader import Assignment, Function, Part


def compute_free_energy(mu, rho, noise, X, y, prior_std, kl_weight):
    """Return loss, dmu and drho. mu and rho are (D, C), and noise is (S, D, C).

    sigma = log(1 + exp(rho)), and weight sample s is mu + sigma * noise[s]. loss is the
    cross-entropy of softmax(X @ sample), averaged over examples and samples, plus kl_weight
    times the exact KL(Normal(mu, sigma**2) || Normal(0, prior_std**2)), summed over weights.
    """
    sigma = np.logaddexp(0, rho)
    Z = X @ (mu + sigma * noise)
    log_P = Z - np.logaddexp.reduce(Z, axis=2, keepdims=True)
    Y = np.eye(mu.shape[1])[y]
    count = len(noise) * len(X)
    kl = np.sum(np.log(prior_std / sigma) + (sigma**2 + mu**2) / (2 * prior_std**2) - 0.5)
    dW = X.T @ (np.exp(log_P) - Y) / count
    dmu = dW.sum(axis=0) + kl_weight * mu / prior_std**2
    dsigma = np.sum(dW * noise, axis=0) + kl_weight * (sigma / prior_std**2 - 1 / sigma)
    return kl_weight * kl - np.sum(Y * log_P) / count, dmu, dsigma / (1 + np.exp(-rho))


def draw_inputs(draw):
    shapes = {"mu": (4, 3), "rho": (4, 3), "noise": (2, 4, 3), "X": (6, 4)}
    arrays = {name: draw.normal(shape) * 0.8 for name, shape in shapes.items()}
    return arrays | {"y": draw.labels(3, 6), "prior_std": 1.4, "kl_weight": 0.0}


def draw_prior_inputs(draw):
    return draw_inputs(draw) | {"kl_weight": 0.15}


loss = Function(compute_free_energy, ["loss", "dmu", "drho"], gradient_of=["mu", "rho"])
parts = [
    Part("likelihood", "Expected cross-entropy", 25, loss, draw_inputs, ["loss"]),
    Part("gradients", "Reparameterization", 40, loss, draw_inputs, ["dmu", "drho"]),
    Part("prior", "KL divergence", 35, loss, draw_prior_inputs, builds_on="gradients"),
]
assignment = Assignment("bayes_by_backprop", parts)
