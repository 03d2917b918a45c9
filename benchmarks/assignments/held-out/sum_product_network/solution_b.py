import numpy as np
from scipy.special import expit, softmax


def compute_circuit_loss(L, R, X, observed, split):
    ones = X * observed
    zeros = (1 - X) * observed
    mu = expit(L)
    scopes = [slice(0, split), slice(split, None)]
    products = []
    for s in scopes:
        log_product = ones[:, s] @ np.log(mu[:, s]).T + zeros[:, s] @ np.log(1 - mu[:, s]).T
        products.append(np.exp(log_product))
    F, G = products
    mix = softmax(R)
    likelihood = np.einsum("ni,ij,nj->n", F, mix, G)
    nll = -np.mean(np.log(likelihood))

    scale = 1 / (len(X) * likelihood[:, None])
    grad_R = mix * (1 - (F * scale).T @ G)
    responsibilities = [F * (G @ mix.T) * scale, G * (F @ mix) * scale]
    blocks = []
    for s, resp in zip(scopes, responsibilities, strict=True):
        blocks.append(mu[:, s] * (resp.T @ observed[:, s]) - resp.T @ ones[:, s])
    return nll, np.hstack(blocks), grad_R
