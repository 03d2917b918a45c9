import numpy as np


def compute_path_loss(H, nodes, offsets, words):
    batch_size = H.shape[0]
    inner_count = nodes.shape[0]
    p_left = 1 / (1 + np.exp(-(H.dot(nodes.T) + offsets)))

    # on_path[i, k] is 1 if node k is the leaf of example i or one of its ancestors.
    on_path = np.zeros((batch_size, 2 * inner_count + 1))
    on_path[np.arange(batch_size), inner_count + words] = 1
    for k in range(inner_count - 1, -1, -1):
        on_path[:, k] = on_path[:, 2 * k + 1] + on_path[:, 2 * k + 2]
    left = on_path[:, 1::2]
    right = on_path[:, 2::2]

    log_probs = left * np.log(p_left) + right * np.log(1 - p_left)
    loss = -log_probs.sum(axis=1).mean()
    dscores = (right * p_left - left * (1 - p_left)) / batch_size
    grad_hidden = dscores.dot(nodes)
    grad_nodes = dscores.T.dot(H)
    grad_offsets = np.sum(dscores, axis=0)
    return loss, grad_hidden, grad_nodes, grad_offsets
