"""Link prediction with translations on relation-specific hyperplanes (TransH)."""

import numpy as np

from grader import Assignment, Function, Part


def compute_link_loss(E, R, N, triples, labels, gamma):
    """Return loss, dE, dR and dN. A row of triples has the indices (head, relation, tail).

    With u = E[head] - E[tail] and n = N[relation], which is not normalized,
    distance = sum((u - (n @ u) * n + R[relation])**2). labels has the values -1 and 1.
    loss = mean(log(1 + exp(labels * (distance - gamma)))). Indices can repeat.
    """
    head, relation, tail = triples.T
    u, n = E[head] - E[tail], N[relation]
    projection = np.sum(n * u, axis=1, keepdims=True)
    r = u - projection * n + R[relation]
    z = labels * (np.sum(r**2, axis=1) - gamma)
    dr = 2 * r * (labels / (1 + np.exp(-z)) / len(z))[:, None]
    dprojection = -np.sum(dr * n, axis=1, keepdims=True)
    du = dr + dprojection * n
    dE, dR, dN = np.zeros_like(E), np.zeros_like(R), np.zeros_like(N)
    np.add.at(dE, head, du)
    np.add.at(dE, tail, -du)
    np.add.at(dR, relation, dr)
    np.add.at(dN, relation, dprojection * u - projection * dr)
    return np.mean(np.logaddexp(0, z)), dE, dR, dN


def draw_inputs(draw):
    shapes = {"E": (5, 4), "R": (2, 4), "N": (2, 4)}
    arrays = {name: draw.normal(shape) * 0.45 for name, shape in shapes.items()}
    head = draw.integers(0, 5, 7)
    tail = (head + draw.integers(1, 5, 7)) % 5
    triples = np.column_stack([head, draw.labels(2, 7), tail])
    return arrays | {"triples": triples, "labels": 2 * draw.labels(2, 7) - 1, "gamma": 1.5}


loss = Function(compute_link_loss, ["loss", "dE", "dR", "dN"], gradient_of=["E", "R", "N"])
parts = [
    Part("loss", "Loss", 25, loss, draw_inputs, ["loss"]),
    Part("translations", "Translations", 20, loss, draw_inputs, ["dR"]),
    Part("entities", "Entities", 25, loss, draw_inputs, ["dE"]),
    Part("normals", "Hyperplane normals", 30, loss, draw_inputs, ["dN"]),
]
assignment = Assignment("knowledge_graph_embedding", parts)
