import numpy as np


def compute_negative_elbo(W_mu, W_logvar, W_dec, b_dec, X, noise, beta):
    N = X.shape[0]
    mean = np.dot(X, W_mu)
    log_var = np.dot(X, W_logvar)
    var = np.exp(log_var)
    latent = mean + np.sqrt(var) * noise
    X_hat = 1.0 / (1.0 + np.exp(-(np.dot(latent, W_dec) + b_dec)))

    bce = -np.sum(X * np.log(X_hat) + (1 - X) * np.log(1 - X_hat), axis=1)
    kl = -0.5 * np.sum(1 + log_var - mean**2 - var, axis=1)
    loss = np.mean(bce + beta * kl)

    error = X_hat - X
    dW_dec = np.dot(latent.T, error) / N
    db_dec = np.mean(error, axis=0)
    d_latent = np.dot(error, W_dec.T)
    d_mean = d_latent + beta * mean
    d_var = d_latent * noise / (2 * np.sqrt(var)) + 0.5 * beta * (1 - 1 / var)
    dW_mu = np.dot(X.T, d_mean) / N
    dW_logvar = np.dot(X.T, d_var * var) / N
    return loss, dW_mu, dW_logvar, dW_dec, db_dec
