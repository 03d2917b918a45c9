"""The non-saturating generator loss of a GAN with a fixed discriminator."""

import numpy as np

from grader import Assignment, Function, Part


def compute_generator_loss(G1, c1, G2, c2, D1, e1, d2, Z, slope):
    """Return the loss, dG1, dc1, dG2 and dc2. Each row of Z is a noise vector.

    The samples are X = tanh(relu(Z @ G1 + c1) @ G2 + c2). The discriminator's output is
    D = sigmoid(leaky_relu(X @ D1 + e1) @ d2), where leaky_relu(a) is slope * a for a < 0.
    The loss is the mean of -log(D).
    """
    H = np.maximum(Z @ G1 + c1, 0)
    X = np.tanh(H @ G2 + c2)
    A = X @ D1 + e1
    factor = np.where(A > 0, 1, slope)
    logits = (A * factor) @ d2
    loss = np.mean(np.logaddexp(0, -logits))
    dlogits = -1 / (1 + np.exp(logits)) / len(Z)
    dX = (np.outer(dlogits, d2) * factor) @ D1.T
    dU2 = dX * (1 - X**2)
    dU1 = (dU2 @ G2.T) * (H > 0)
    return loss, Z.T @ dU1, dU1.sum(axis=0), H.T @ dU2, dU2.sum(axis=0)


def draw_inputs(draw):
    shapes = {"G1": (3, 6), "c1": 6, "G2": (6, 4), "c2": 4, "D1": (4, 5), "e1": 5, "d2": 5}
    weights = {name: draw.normal(shape) * 0.6 for name, shape in shapes.items()}
    return weights | {"Z": draw.normal((7, 3)), "slope": 0.2}


outputs = ["loss", "dG1", "dc1", "dG2", "dc2"]
loss = Function(compute_generator_loss, outputs, gradient_of=["G1", "c1", "G2", "c2"])
parts = [
    Part("loss", "Generator loss", 25, loss, draw_inputs, ["loss"]),
    Part("second", "Second layer gradients", 45, loss, draw_inputs, ["dG2", "dc2"]),
    Part("first", "First layer gradients", 30, loss, draw_inputs, ["dG1", "dc1"]),
]
assignment = Assignment("gan_generator", parts)
