import numpy as np


def run_forward(x, We, S, theta, step_count):
    outputs, histories = [], []
    for row in x:
        code = np.zeros(len(theta))
        history = []
        for _ in range(step_count):
            total = We.T @ row + S.T @ code
            history.append((code, total))
            code = total - np.clip(total, -theta, theta)
        outputs.append(code)
        histories.append(history)
    return np.array(outputs), {"parameters": (x, We, S, theta), "histories": histories}


def run_backward(dout, cache):
    x, We, S, theta = cache["parameters"]
    dx, dWe, dS, dtheta = map(np.zeros_like, cache["parameters"])
    for i, history in enumerate(cache["histories"]):
        grad = dout[i].copy()
        for previous, total in history[::-1]:
            for j in range(len(theta)):
                if total[j] > theta[j]:
                    dtheta[j] -= grad[j]
                elif total[j] < -theta[j]:
                    dtheta[j] += grad[j]
                else:
                    grad[j] = 0.0
            dWe += np.outer(x[i], grad)
            dS += np.outer(previous, grad)
            dx[i] += We @ grad
            grad = S @ grad
    return dx, dWe, dS, dtheta
