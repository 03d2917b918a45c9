import numpy as np


def project_row(values):
    active = list(range(len(values)))
    for _ in range(len(values)):
        threshold = (values[active].sum() - 1) / len(active)
        active = [i for i in active if values[i] > threshold]
    projection = np.zeros(len(values))
    projection[active] = values[active] - threshold
    return projection


def apply_sparsemax(x, W, temperature):
    effective = W / temperature
    output = np.array([project_row(row @ effective) for row in x])
    return output, {"inputs": x, "effective": effective, "T": temperature, "output": output}


def backprop_sparsemax(dout, cache):
    effective = cache["effective"]
    input_grads = []
    effective_grad = np.zeros_like(effective)
    for i, row in enumerate(cache["inputs"]):
        s = (cache["output"][i] != 0).astype(float)
        jacobian = np.diag(s) - np.outer(s, s) / s.sum()
        delta = jacobian @ dout[i]
        input_grads.append(effective @ delta)
        effective_grad += np.outer(row, delta)
    weight_grad = effective_grad / cache["T"]
    return np.array(input_grads), weight_grad, -np.vdot(weight_grad, effective)
