import numpy as np


def apply_step(B):
    outer = B.dot(B.T)
    return B + 0.5 * (B - outer.dot(B))


def backpropagate_step(grad, B):
    grad_cubic = -0.5 * grad
    grad_outer = grad_cubic.dot(B.T)
    through_outer = grad_outer.dot(B) + grad_outer.T.dot(B)
    return 1.5 * grad + B.dot(B.T).dot(grad_cubic) + through_outer


def run_orthogonal_forward(x, W, step_count):
    scale = 1 / np.linalg.norm(W, "fro")
    B = np.zeros((step_count + 1, *W.shape))
    B[0] = scale * W
    for k in range(step_count):
        B[k + 1] = apply_step(B[k])
    return x.dot(B[step_count]), {"x": x, "B": B, "scale": scale}


def run_orthogonal_backward(dout, cache):
    B = cache["B"]
    grad = cache["x"].T.dot(dout)
    for k in range(len(B) - 2, -1, -1):
        grad = backpropagate_step(grad, B[k])
    grad_W = cache["scale"] * (grad - np.vdot(grad, B[0]) * B[0])
    return dout.dot(B[-1].T), grad_W
