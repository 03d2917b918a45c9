"""Zero-inflated negative binomial regression."""

import numpy as np
from scipy.special import digamma, expit, gammaln

from grader import Assignment, Function, Part


def compute_count_loss(w, v, r, X, counts):
    """Return the mean negative log-likelihood, dw, dv and dr.

    A count is 0 with probability sigmoid(X @ v). Otherwise it is negative binomial with mean
    mu = exp(X @ w) and variance mu + mu**2 / r.
    """
    mu, gate = np.exp(X @ w), expit(X @ v)
    p = r / (r + mu)
    log_choose = gammaln(counts + r) - gammaln(r) - gammaln(counts + 1)
    count_mass = (1 - gate) * np.exp(log_choose + r * np.log(p) + counts * np.log1p(-p))
    likelihood = gate * (counts == 0) + count_mass
    posterior = count_mass / likelihood
    dw = X.T @ (posterior * p * (mu - counts)) / len(X)
    dv = X.T @ (gate + posterior - 1) / len(X)
    score = digamma(counts + r) - digamma(r) + np.log(p) + (mu - counts) / (r + mu)
    return -np.mean(np.log(likelihood)), dw, dv, -np.mean(posterior * score)


def draw_inputs(draw):
    counts = np.concatenate([np.zeros(3, dtype=int), draw.integers(1, 7, 5)])
    return {
        "w": draw.normal(3) / 2,
        "v": draw.normal(3) / 2,
        "r": 2.5,
        "X": draw.normal((8, 3)),
        "counts": draw.generator.permutation(counts),
    }


loss = Function(compute_count_loss, ["loss", "dw", "dv", "dr"], ["w", "v", "r"])
parts = [
    Part("likelihood", "Likelihood", 25, loss, draw_inputs, ["loss"]),
    Part("mean", "Count model gradient", 25, loss, draw_inputs, ["dw"]),
    Part("inflation", "Inflation gradient", 25, loss, draw_inputs, ["dv"]),
    Part("dispersion", "Dispersion gradient", 25, loss, draw_inputs, ["dr"]),
]
assignment = Assignment("zero_inflated_counts", parts)
