import numpy as np


def apply_nalu(x, W_hat, M_hat, G, eps):
    logs = np.log(abs(x) + eps)
    units, outputs = [], []
    for j in range(G.shape[1]):
        unit = {"sign": np.tanh(W_hat[:, j]), "size": 1 / (1 + np.exp(-M_hat[:, j]))}
        unit["w"] = unit["sign"] * unit["size"]
        unit["add"] = x @ unit["w"]
        unit["multiply"] = np.exp(logs @ unit["w"])
        unit["p"] = 1 / (1 + np.exp(x @ G[:, j]))
        outputs.append((1 - unit["p"]) * unit["add"] + unit["p"] * unit["multiply"])
        units.append(unit)
    return np.column_stack(outputs), (x, logs, G, units)


def backprop_nalu(dy, cache):
    x, logs, G, units = cache
    grads = {name: np.zeros(G.shape) for name in ["W_hat", "M_hat", "G"]}
    grads["x"] = np.zeros(x.shape)
    for j, unit in enumerate(units):
        dw = np.zeros(len(G))
        for i in range(len(x)):
            p = unit["p"][i]
            additive = dy[i, j] * (1 - p)
            multiplicative = dy[i, j] * p * unit["multiply"][i]
            gating = additive * p * (unit["add"][i] - unit["multiply"][i])
            dw += additive * x[i] + multiplicative * logs[i]
            grads["G"][:, j] += gating * x[i]
            log_slope = np.sign(x[i]) * np.exp(-logs[i])
            grads["x"][i] += (additive + multiplicative * log_slope) * unit["w"] + gating * G[:, j]
        grads["W_hat"][:, j] = dw * unit["size"] * (1 - unit["sign"] ** 2)
        grads["M_hat"][:, j] = dw * unit["sign"] * unit["size"] * (1 - unit["size"])
    return grads["x"], grads["W_hat"], grads["M_hat"], grads["G"]
