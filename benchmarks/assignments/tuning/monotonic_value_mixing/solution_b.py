import numpy as np


def apply_elu(z):
    return np.where(z > 0, z, np.exp(z) - 1), np.where(z > 0, 1.0, np.exp(z))


def run_mixer_forward(q, states, U, B, v):
    z = states.dot(B)
    agent_weights = [states.dot(U[:, i]) for i in range(q.shape[1])]
    for i, weights in enumerate(agent_weights):
        z += q[:, [i]] * abs(weights)
    h, slope = apply_elu(z)
    return h.dot(abs(v)), (q, states, v, agent_weights, h, slope)


def run_mixer_backward(dtotal, cache):
    q, states, v, agent_weights, h, slope = cache
    delta = slope * abs(v) * dtotal.reshape(-1, 1)
    g_q = np.empty_like(q)
    g_U = []
    for i, weights in enumerate(agent_weights):
        g_q[:, i] = (delta * abs(weights)).sum(1)
        g_weights = delta * q[:, [i]]
        g_weights[weights < 0] *= -1
        g_U.append(states.T.dot(g_weights))
    g_v = h.T.dot(dtotal) * v / abs(v)
    return g_q, np.stack(g_U, axis=1), states.T.dot(delta), g_v
