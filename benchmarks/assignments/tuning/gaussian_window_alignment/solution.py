import numpy as np


def run_forward(H, W, memory):
    tokens = np.arange(memory.shape[0])
    kappa = 0.0
    contexts, steps = [], []
    for h in H:
        alpha, beta, increment = np.exp(h @ W)
        kappa = kappa + increment
        gaussian = np.exp(-beta * (tokens - kappa) ** 2)
        contexts.append(alpha * gaussian @ memory)
        steps.append((alpha, beta, increment, tokens - kappa, gaussian))
    return np.array(contexts), (H, W, memory, steps)


def run_backward(dcontext, cache):
    H, W, memory, steps = cache
    dH, dW, dmemory = np.zeros_like(H), np.zeros_like(W), np.zeros_like(memory)
    dkappa = 0.0
    for t in range(len(H) - 1, -1, -1):
        alpha, beta, increment, distance, gaussian = steps[t]
        dmemory += np.outer(alpha * gaussian, dcontext[t])
        dphi = memory @ dcontext[t]
        dalpha = dphi @ gaussian
        dexponent = dphi * alpha * gaussian
        dbeta = -dexponent @ distance**2
        dkappa += 2 * beta * (dexponent @ distance)
        dlinear = np.array([dalpha * alpha, dbeta * beta, dkappa * increment])
        dW += np.outer(H[t], dlinear)
        dH[t] = W @ dlinear
    return dH, dW, dmemory
