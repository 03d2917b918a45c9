"""A tanh recurrent network with a squared error on each state, and backpropagation through time."""

import numpy as np

from grader import Assignment, Function, Part


def rnn_loss(Wx, Wh, b, xs, targets):
    states = [np.zeros(len(b))]
    for x in xs:
        states.append(np.tanh(x @ Wx + states[-1] @ Wh + b))
    H = np.array(states)
    residuals = H[1:] - targets
    deltas, carried = np.zeros_like(residuals), 0
    for t in reversed(range(len(xs))):
        deltas[t] = (residuals[t] + carried) * (1 - H[t + 1] ** 2)
        carried = Wh @ deltas[t]
    return np.sum(residuals**2) / 2, xs.T @ deltas, H[:-1].T @ deltas, deltas.sum(0)


def draw_inputs(draw):
    shapes = {"Wx": (3, 4), "Wh": (4, 4), "b": 4, "xs": (6, 3), "targets": (6, 4)}
    return {name: draw.normal(shape) / 2 for name, shape in shapes.items()}


loss = Function(rnn_loss, ["loss", "dWx", "dWh", "db"], gradient_of=["Wx", "Wh", "b"])
parts = [
    Part("loss", "Loss", 40, loss, draw_inputs, ["loss"]),
    Part("gradients", "Gradients", 60, loss, draw_inputs, ["dWx", "dWh", "db"]),
]
assignment = Assignment("rnn", parts)
