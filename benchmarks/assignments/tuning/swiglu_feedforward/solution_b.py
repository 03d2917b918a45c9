import numpy as np


def evaluate_swish(z, beta):
    """Return swish(z) and its partial derivatives with respect to z and beta."""
    logistic = 0.5 * (1 + np.tanh(beta * z / 2))
    f = z * logistic
    return f, beta * f + logistic * (1 - beta * f), f * (z - f)


def run_swiglu_forward(x, W_gate, W_up, W_down, beta):
    result = np.zeros(x.shape)
    for n, sequence in enumerate(x):
        f, _, _ = evaluate_swish(sequence.dot(W_gate), beta)
        result[n] = np.dot(f * sequence.dot(W_up), W_down)
    return result, {"x": x, "gate": W_gate, "up": W_up, "down": W_down, "beta": beta}


def run_swiglu_backward(dy, cache):
    grads = {"d" + key: np.zeros_like(cache[key]) for key in ("x", "gate", "up", "down")}
    grad_beta = 0.0
    for n, sequence in enumerate(cache["x"]):
        for t, token in enumerate(sequence):
            f, f_z, f_beta = evaluate_swish(token.dot(cache["gate"]), cache["beta"])
            linear = token.dot(cache["up"])
            incoming = cache["down"].dot(dy[n, t])
            grads["ddown"] += np.outer(f * linear, dy[n, t])
            grad_beta += np.dot(incoming * linear, f_beta)
            for key, delta in (("gate", incoming * linear * f_z), ("up", incoming * f)):
                grads["d" + key] += np.outer(token, delta)
                grads["dx"][n, t] += cache[key].dot(delta)
    return grads["dx"], grads["dgate"], grads["dup"], grads["ddown"], grad_beta
