import numpy as np


def encode_batch(data, weights):
    units, jacobians = [], []
    for row in data:
        e = row @ weights
        length = np.sqrt(e @ e)
        unit = e / length
        units.append(unit)
        jacobians.append((np.eye(len(e)) - np.outer(unit, unit)) / length)
    return np.array(units), jacobians


def compute_retrieval_loss(queries, keys, t):
    loss, g_t = 0.0, 0.0
    g_queries, g_keys = np.zeros_like(queries), np.zeros_like(keys)
    for i, query in enumerate(queries):
        sims = keys @ query
        p = np.exp(t * sims) / np.sum(np.exp(t * sims))
        loss -= np.log(p[i])
        p[i] -= 1
        g_queries[i] = t * (p @ keys)
        g_keys += t * np.outer(p, query)
        g_t += p @ sims
    return loss, g_queries, g_keys, g_t


def compute_contrastive_loss(W_image, W_text, log_scale, images, texts):
    t = np.exp(log_scale)
    f, f_jacobians = encode_batch(images, W_image)
    g, g_jacobians = encode_batch(texts, W_text)
    loss1, df1, dg1, dt1 = compute_retrieval_loss(f, g, t)
    loss2, dg2, df2, dt2 = compute_retrieval_loss(g, f, t)
    grad_image, grad_text = np.zeros_like(W_image), np.zeros_like(W_text)
    for i in range(len(images)):
        grad_image += np.outer(images[i], f_jacobians[i] @ (df1[i] + df2[i]))
        grad_text += np.outer(texts[i], g_jacobians[i] @ (dg1[i] + dg2[i]))
    c = 0.5 / len(images)
    return c * (loss1 + loss2), c * grad_image, c * grad_text, c * t * (dt1 + dt2)
