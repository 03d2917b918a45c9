"""The noise prediction loss of a diffusion model with learned time step embeddings."""

import numpy as np

from grader import Assignment, Function, Part


def compute_loss(W1, E, W2, b2, X, noise, steps, betas):
    """Return loss, dW1, dE, dW2 and db2. steps has one index into betas for each row of X.

    With a = cumprod(1 - betas)[steps], Xt = sqrt(a) * X + sqrt(1 - a) * noise. The prediction
    is tanh(Xt @ W1 + E[steps]) @ W2 + b2. The loss is the mean over all elements of its
    squared difference from noise.
    """
    a = np.cumprod(1 - betas)[steps][:, None]
    Xt = np.sqrt(a) * X + np.sqrt(1 - a) * noise
    H = np.tanh(Xt @ W1 + E[steps])
    R = H @ W2 + b2 - noise
    dR = 2 * R / R.size
    dZ = (dR @ W2.T) * (1 - H**2)
    dE = np.zeros_like(E)
    np.add.at(dE, steps, dZ)
    return np.mean(R**2), Xt.T @ dZ, dE, H.T @ dR, dR.sum(0)


def draw_inputs(draw):
    shapes = {"W1": (3, 6), "E": (4, 6), "W2": (6, 3), "b2": 3, "X": (7, 3)}
    arrays = {name: draw.normal(shape) * 0.6 for name, shape in shapes.items()}
    return arrays | {
        "noise": draw.normal((7, 3)),
        "steps": draw.labels(4, 7),
        "betas": draw.uniform(0.05, 0.3, 4),
    }


outputs = ["loss", "dW1", "dE", "dW2", "db2"]
loss = Function(compute_loss, outputs=outputs, gradient_of=["W1", "E", "W2", "b2"])
parts = [
    Part("loss", "Loss", 28, loss, draw_inputs, ["loss"]),
    Part("output", "Gradients: output", 24, loss, draw_inputs, ["dW2", "db2"]),
    Part("hidden", "Gradients: hidden", 24, loss, draw_inputs, ["dW1"]),
    Part("embedding", "Gradients: embedding", 24, loss, draw_inputs, ["dE"]),
]
assignment = Assignment("denoising_diffusion", parts)
