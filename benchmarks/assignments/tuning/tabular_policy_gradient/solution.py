import numpy as np


def compute_expected_return(logits, rewards, transitions, start, gamma):
    state_count = logits.shape[0]
    pi = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    P_pi = (pi[:, :, None] * transitions).sum(axis=1)
    r_pi = (pi * rewards).sum(axis=1)
    successor = np.linalg.inv(np.eye(state_count) - gamma * P_pi)
    visits = start @ successor
    J = visits @ r_pi

    values = successor @ r_pi
    dP_pi = gamma * np.outer(visits, values)
    dpi = visits[:, None] * rewards + (dP_pi[:, None, :] * transitions).sum(axis=2)
    dlogits = pi * (dpi - (pi * dpi).sum(axis=1, keepdims=True))
    drewards = visits[:, None] * pi
    return J, dlogits, drewards
