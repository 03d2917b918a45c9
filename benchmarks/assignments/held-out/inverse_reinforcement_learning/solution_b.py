import numpy as np
from scipy.special import logsumexp, softmax


def compute_irl_loss(theta, V0, features, P, states, actions, gamma, step_count):
    S, A, D = features.shape
    phi = features.reshape(S * A, D)
    T = gamma * P.reshape(S * A, S)
    v = V0
    stack = []
    for _ in range(step_count):
        q = (phi.dot(theta) + T.dot(v)).reshape(S, A)
        v = logsumexp(q, axis=1)
        stack.append(softmax(q, axis=1))
    policy = stack.pop()
    nll = -np.log(policy[states, actions]).mean()

    empirical = np.bincount(states * A + actions, minlength=S * A) / len(states)
    visits = np.bincount(states, minlength=S) / len(states)
    occupancy = np.repeat(visits, A) * policy.ravel() - empirical
    cumulative = occupancy.copy()
    while stack:
        inflow = occupancy.dot(T)
        occupancy = np.repeat(inflow, A) * stack.pop().ravel()
        cumulative += occupancy
    return nll, cumulative.dot(phi), occupancy.dot(T)
