import numpy as np


def run_sinkhorn(scores, tau, iteration_count):
    K = np.exp(scores / tau)
    us, vs = [], [np.ones(len(K))]
    for t in range(iteration_count):
        us.append(1 / K.dot(vs[t]))
        vs.append(1 / K.T.dot(us[t]))
    plan = np.diag(us[-1]).dot(K).dot(np.diag(vs[-1]))
    return plan, {"K": K, "u": us, "v": vs, "tau": tau}


def backprop_sinkhorn(dP, cache):
    K, us, vs = cache["K"], cache["u"], cache["v"]
    K_bar = dP * np.outer(us[-1], vs[-1])
    u_bar = (dP * K).dot(vs[-1])
    v_bar = (dP * K).T.dot(us[-1])
    for t in reversed(range(len(us))):
        column_bar = -v_bar * vs[t + 1] ** 2
        K_bar += np.outer(us[t], column_bar)
        u_bar += K.dot(column_bar)
        row_bar = -u_bar * us[t] ** 2
        K_bar += np.outer(row_bar, vs[t])
        v_bar = K.T.dot(row_bar)
        u_bar = np.zeros(len(K))
    return K * K_bar / cache["tau"]
