import numpy as np


def compute_critic_loss(W, b, v, real, fake, mix, penalty):
    m = real.shape[0]
    samples = np.vstack([fake, real])
    signs = np.repeat([1.0, -1.0], m) / m
    act = np.tanh(samples.dot(W) + b)
    wasserstein = signs.dot(act.dot(v))
    delta = np.outer(signs, v) * (1 - act**2)
    grad_W = samples.T.dot(delta)
    grad_b = delta.sum(axis=0)
    grad_v = act.T.dot(signs)

    x_hat = fake + mix.reshape(-1, 1) * (real - fake)
    act_hat = np.tanh(x_hat.dot(W) + b)
    slope = 1 - act_hat**2
    scaled_W = W * v
    input_grad = slope.dot(scaled_W.T)
    lengths = np.sqrt(np.sum(input_grad**2, axis=1))
    gp = np.sum((lengths - 1) ** 2) / m

    d_input_grad = (2 * penalty / m) * (1 - 1 / lengths)[:, None] * input_grad
    d_scaled_W = d_input_grad.T.dot(slope)
    d_act_hat = -2 * act_hat * d_input_grad.dot(scaled_W)
    delta_hat = d_act_hat * slope
    grad_W += d_scaled_W * v + x_hat.T.dot(delta_hat)
    grad_b += delta_hat.sum(axis=0)
    grad_v += np.sum(d_scaled_W * W, axis=0)
    return wasserstein + penalty * gp, grad_W, grad_b, grad_v
