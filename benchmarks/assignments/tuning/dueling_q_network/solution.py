import numpy as np


def compute_td_loss(W, w_value, W_adv, states, actions, rewards, next_q, done, discount):
    B = states.shape[0]
    rows = np.arange(B)
    z = states.dot(W)
    phi = np.maximum(0, z)
    value = phi.dot(w_value)
    adv = phi.dot(W_adv)
    Q = value[:, None] + adv - adv.mean(axis=1, keepdims=True)
    target = rewards + discount * np.max(next_q, axis=1) * (1 - done)
    td = target - Q[rows, actions]
    loss = np.sum(td**2) / B

    grad_Q = np.zeros_like(Q)
    grad_Q[rows, actions] = -2 * td / B
    grad_value = grad_Q.sum(axis=1)
    grad_adv = grad_Q - grad_Q.mean(axis=1, keepdims=True)
    grad_phi = grad_adv.dot(W_adv.T)
    grad_phi += grad_value[:, None] * w_value
    grad_z = np.where(z > 0, grad_phi, 0)
    return loss, states.T.dot(grad_z), phi.T.dot(grad_value), phi.T.dot(grad_adv)
