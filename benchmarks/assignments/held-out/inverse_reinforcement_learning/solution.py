import numpy as np


def compute_irl_loss(theta, V0, features, P, states, actions, gamma, step_count):
    reward = features @ theta
    values = [V0]
    q_tables = []
    for k in range(step_count):
        q_tables.append(reward + gamma * np.sum(P * values[k], axis=2))
        values.append(np.log(np.exp(q_tables[k]).sum(axis=1)))

    pi = np.exp(q_tables[-1] - values[-1][:, None])
    loss = 0.0
    dq = np.zeros_like(reward)
    for s, a in zip(states, actions, strict=True):
        loss -= np.log(pi[s, a])
        dq[s] += pi[s]
        dq[s, a] -= 1
    loss /= len(states)
    dq /= len(states)

    dreward = np.zeros_like(reward)
    for k in range(step_count - 1, -1, -1):
        dreward += dq
        dvalue = gamma * np.tensordot(dq, P, axes=2)
        if k > 0:
            dq = dvalue[:, None] * np.exp(q_tables[k - 1] - values[k][:, None])
    dtheta = np.tensordot(dreward, features, axes=2)
    return loss, dtheta, dvalue
