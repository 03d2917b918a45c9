import numpy as np


def compute_link_loss(E, R, N, triples, labels, gamma):
    batch_size = triples.shape[0]
    entity_ids = np.eye(E.shape[0])
    incidence = entity_ids[triples[:, 0]] - entity_ids[triples[:, 2]]
    relation_hot = np.eye(R.shape[0])[triples[:, 1]]
    diff = incidence @ E
    normals = relation_hot @ N
    dots = np.einsum("bd,bd->b", diff, normals)
    residual = diff + relation_hot @ R - dots[:, None] * normals
    score = gamma - np.einsum("bd,bd->b", residual, residual)
    prob_correct = 1 / (1 + np.exp(-labels * score))
    loss = -np.log(prob_correct).sum() / batch_size

    g_score = labels * (prob_correct - 1) / batch_size
    g_residual = -2 * g_score[:, None] * residual
    g_normal_dot = np.einsum("bd,bd->b", g_residual, normals)
    g_diff = g_residual - g_normal_dot[:, None] * normals
    g_normals = -(g_normal_dot[:, None] * diff + dots[:, None] * g_residual)
    return loss, incidence.T @ g_diff, relation_hot.T @ g_residual, relation_hot.T @ g_normals
