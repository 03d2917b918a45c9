import numpy as np


def compute_offline_loss(W1, W2, batch, next_q, gamma, alpha):
    s, a = batch["states"], batch["actions"]
    B = len(a)
    z1 = s.dot(W1)
    h1 = z1 * (z1 > 0)
    q_values = h1.dot(W2)
    q_data = q_values[np.arange(B), a]
    bootstrap = np.where(batch["done"] == 1, 0.0, np.max(next_q, axis=1))
    td_target = batch["rewards"] + gamma * bootstrap
    td_loss = 0.5 * np.mean((td_target - q_data) ** 2)
    exp_q = np.exp(q_values)
    partition = np.sum(exp_q, axis=1, keepdims=True)
    cql_loss = np.mean(np.log(partition)) - np.mean(q_data)

    dq = alpha * exp_q / partition
    dq[np.arange(B), a] += q_data - td_target - alpha
    dq /= B
    dW2 = h1.T.dot(dq)
    dz1 = dq.dot(W2.T)
    dz1[z1 <= 0] = 0
    dW1 = s.T.dot(dz1)
    return td_loss + alpha * cql_loss, dW1, dW2
