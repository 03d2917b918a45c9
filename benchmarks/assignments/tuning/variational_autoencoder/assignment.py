"""A variational autoencoder with a linear Gaussian encoder and a Bernoulli decoder."""

import numpy as np

from grader import Assignment, Function, Part


def compute_negative_elbo(W_mu, W_logvar, W_dec, b_dec, X, noise, beta):
    """Return loss, dW_mu, dW_logvar, dW_dec and db_dec. Each row of X is a binary example.

    mu = X @ W_mu, logvar = X @ W_logvar and z = mu + exp(logvar / 2) * noise. The loss is the mean
    over examples of the binary cross-entropy of sigmoid(z @ W_dec + b_dec), summed over pixels,
    plus beta * KL(N(mu, exp(logvar)) || N(0, I)).
    """
    mu, logvar = X @ W_mu, X @ W_logvar
    std = np.exp(logvar / 2)
    z = mu + std * noise
    logits = z @ W_dec + b_dec
    reconstruction = np.sum(np.logaddexp(0, logits) - X * logits)
    divergence = np.sum(mu**2 + std**2 - logvar - 1) / 2
    loss = (reconstruction + beta * divergence) / len(X)
    dlogits = (1 / (1 + np.exp(-logits)) - X) / len(X)
    dz = dlogits @ W_dec.T
    dmu = dz + beta * mu / len(X)
    dlogvar = (dz * noise * std + beta * (std**2 - 1) / len(X)) / 2
    return loss, X.T @ dmu, X.T @ dlogvar, z.T @ dlogits, dlogits.sum(0)


def draw_inputs(draw):
    shapes = {"W_mu": (5, 3), "W_logvar": (5, 3), "W_dec": (3, 5), "b_dec": 5}
    weights = {name: draw.normal(shape) * 0.5 for name, shape in shapes.items()}
    X = draw.integers(0, 2, (6, 5)).astype(float)
    return weights | {"X": X, "noise": draw.normal((6, 3)), "beta": 0.7}


elbo = Function(
    compute_negative_elbo,
    outputs=["loss", "dW_mu", "dW_logvar", "dW_dec", "db_dec"],
    gradient_of=["W_mu", "W_logvar", "W_dec", "b_dec"],
)
parts = [
    Part("loss", "Negative ELBO", 25, elbo, draw_inputs, ["loss"]),
    Part("decoder", "Decoder gradients", 25, elbo, draw_inputs, ["dW_dec", "db_dec"]),
    Part("mean", "Encoder gradient: mean", 20, elbo, draw_inputs, ["dW_mu"]),
    Part("variance", "Encoder gradient: log-variance", 30, elbo, draw_inputs, ["dW_logvar"]),
]
assignment = Assignment("variational_autoencoder", parts)
