import numpy as np


def compute_similarity(z, mu, nu):
    return (nu / (nu + np.dot(z - mu, z - mu))) ** ((nu + 1) / 2)


def compute_clustering_loss(W, centroids, X, P, nu):
    kl = 0.0
    W_grad = np.zeros_like(W)
    mu_grad = np.zeros_like(centroids)
    for x, target in zip(X, P, strict=True):
        z = np.tanh(x @ W)
        similarities = [compute_similarity(z, mu, nu) for mu in centroids]
        normalizer = sum(similarities)
        z_grad = np.zeros_like(z)
        for j, mu in enumerate(centroids):
            kl += target[j] * np.log(target[j] * normalizer / similarities[j])
            outer = 1 / normalizer - target[j] / similarities[j]
            inner = -(nu + 1) * similarities[j] / (nu + np.sum((z - mu) ** 2))
            step = outer * inner * (z - mu)
            z_grad += step
            mu_grad[j] -= step
        W_grad += np.outer(x, z_grad * (1 - z * z))
    size = X.shape[0]
    return kl / size, W_grad / size, mu_grad / size
