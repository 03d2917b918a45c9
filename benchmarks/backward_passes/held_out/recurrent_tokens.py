"""A recurrent language model with an embedding and a softmax at each step."""

import numpy as np

TOKENS = [0, 2, 1, 2, 3]


def compute_loss(model):
    embedding, transition, readout = model["embedding"], model["transition"], model["readout"]
    memory, predictions, loss = {-1: np.full(3, 0.1)}, {}, 0
    for step in range(len(TOKENS) - 1):
        memory[step] = np.tanh(embedding[TOKENS[step]] + transition @ memory[step - 1])
        odds = np.exp(readout @ memory[step])
        predictions[step] = odds / odds.sum()
        loss -= np.log(predictions[step][TOKENS[step + 1]])
    # Backward pass
    gradients = {name: np.zeros_like(array) for name, array in model.items()}
    carried = np.zeros(3)
    for step in range(len(TOKENS) - 2, -1, -1):
        surprise = predictions[step] - np.eye(4)[TOKENS[step + 1]]
        gradients["readout"] += np.outer(surprise, memory[step])
        total = readout.T @ surprise + carried
        raw = total * (1 - memory[step] * memory[step])
        gradients["embedding"][TOKENS[step]] += raw
        gradients["transition"] += np.outer(raw, memory[step - 1])
        carried = transition.T @ raw
    return loss, gradients


rng = np.random.default_rng(17)
shapes = {"embedding": (4, 3), "transition": (3, 3), "readout": (4, 3)}
GRADIENT = compute_loss, True, {name: rng.normal(size=shape) for name, shape in shapes.items()}
