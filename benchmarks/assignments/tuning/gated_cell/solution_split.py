import numpy as np


def logistic(a):
    return 0.5 * (1 + np.tanh(a / 2))


def cell_backward(dh, x, h, Wz, Wr, Wc):
    D = x.shape[1]
    az = x.dot(Wz[:D]) + h.dot(Wz[D:])
    ar = x.dot(Wr[:D]) + h.dot(Wr[D:])
    update = logistic(az)
    reset = logistic(ar)
    rh = reset * h
    cand = np.tanh(x.dot(Wc[:D]) + rh.dot(Wc[D:]))
    keep = 1 - update
    h_next = keep * h + update * cand
    dcand = dh * update
    dupdate = dh * cand - dh * h
    dac = dcand - dcand * cand * cand
    drh = dac.dot(Wc[D:].T)
    dreset = drh * h
    daz = dupdate * update * keep
    dar = dreset * (reset - reset**2)
    dWz = np.vstack([x.T.dot(daz), h.T.dot(daz)])
    dWr = np.vstack([x.T.dot(dar), h.T.dot(dar)])
    dWc = np.vstack([x.T.dot(dac), rh.T.dot(dac)])
    return h_next, dWz, dWr, dWc
