"""The likelihood of a multivariate Hawkes process with an exponential kernel."""

import numpy as np

from grader import Assignment, Function, Part


def compute_hawkes_loss(mu, A, beta, times, marks, horizon):
    """Return loss, dmu, dA and dbeta. times is increasing, and marks holds event types from 0.

    The intensity of type k at time t is mu[k] plus the sum over events j before t of
    A[k, marks[j]] * beta * exp(-beta * (t - times[j])). The loss is the integral of all intensities
    from 0 to horizon, minus the sum of each event's log intensity.
    """
    M = np.eye(len(mu))[marks]
    lag = np.tril(times[:, None] - times)
    decay = np.tril(np.exp(-beta * lag), -1)
    pair = M @ A @ M.T
    rate = mu[marks] + beta * np.sum(pair * decay, axis=1)
    tail = np.exp(-beta * (horizon - times))
    branching = A.sum(0)[marks]
    loss = horizon * mu.sum() + branching @ (1 - tail) - np.log(rate).sum()
    G = decay / rate[:, None]
    dA = (1 - tail) @ M - beta * M.T @ G @ M
    dbeta = branching @ ((horizon - times) * tail) - np.sum(pair * G * (1 - beta * lag))
    return loss, horizon - M.T @ (1 / rate), dA, dbeta


def draw_inputs(draw):
    times = np.cumsum(draw.uniform(0.2, 0.8, 7))
    parameters = {"mu": draw.uniform(0.2, 0.8, 3), "A": draw.uniform(0.1, 0.5, (3, 3)), "beta": 1.4}
    return parameters | {"times": times, "marks": draw.labels(3, 7), "horizon": 6.0}


loss = Function(compute_hawkes_loss, ["loss", "dmu", "dA", "dbeta"], ["mu", "A", "beta"])
parts = [
    Part("loss", "Negative log-likelihood", 30, loss, draw_inputs, ["loss"]),
    Part("baseline", "Baseline gradient", 15, loss, draw_inputs, ["dmu"]),
    Part("excitation", "Excitation gradient", 30, loss, draw_inputs, ["dA"]),
    Part("decay", "Decay gradient", 25, loss, draw_inputs, ["dbeta"]),
]
assignment = Assignment("hawkes_process", parts)
