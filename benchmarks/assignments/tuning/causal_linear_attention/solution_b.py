import numpy as np


def map_features(x):
    value = np.exp(x)
    slope = value.copy()
    value[x > 0] = x[x > 0] + 1
    slope[x > 0] = 1
    return value, slope


def run_forward(Q, K, V, decay):
    T = Q.shape[0]
    queries, query_slope = map_features(Q)
    keys, key_slope = map_features(K)
    mask = sum(decay**lag * np.eye(T, k=-lag) for lag in range(T))
    scores = mask * queries.dot(keys.T)
    totals = np.sum(scores, axis=1)
    attention = scores / totals[:, None]
    return attention.dot(V), (queries, query_slope, keys, key_slope, V, mask, totals, attention)


def run_backward(dout, cache):
    queries, query_slope, keys, key_slope, V, mask, totals, attention = cache
    dV = attention.T.dot(dout)
    dattention = dout.dot(V.T)
    row_mean = np.sum(dattention * attention, axis=1)
    dscores = (dattention - row_mean[:, None]) / totals[:, None]
    dproducts = dscores * mask
    dQ = query_slope * dproducts.dot(keys)
    dK = key_slope * dproducts.T.dot(queries)
    return dQ, dK, dV
