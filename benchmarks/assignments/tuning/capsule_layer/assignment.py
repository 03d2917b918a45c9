"""A capsule layer with learned routing logits and the squash nonlinearity."""

import numpy as np

from grader import Assignment, Function, Part


def run_capsule_forward(u, W, B):
    """Return v with shape (N, J, Q), and a cache. u is (N, I, P), W (I, J, P, Q) and B (I, J).

    With c = softmax(B) over J, s[n, j] is the sum over i of c[i, j] * u[n, i] @ W[i, j].
    v[n, j] = s[n, j] * r / (1 + r**2), where r is the Euclidean norm of s[n, j].
    """
    c = np.exp(B - np.logaddexp.reduce(B, axis=1, keepdims=True))
    predictions = np.einsum("nip,ijpq->nijq", u, W)
    s = np.einsum("ij,nijq->njq", c, predictions)
    r = np.linalg.norm(s, axis=2, keepdims=True)
    return s * r / (1 + r**2), (u, W, c, predictions, s, r)


def run_capsule_backward(dv, cache):
    """Return du, dW and dB."""
    u, W, c, predictions, s, r = cache
    dr = np.sum(dv * s, axis=2, keepdims=True) * (1 - r**2) / (1 + r**2) ** 2
    ds = dv * r / (1 + r**2) + dr * s / r
    dc = np.einsum("njq,nijq->ij", ds, predictions)
    dpredictions = np.einsum("ij,njq->nijq", c, ds)
    du = np.einsum("nijq,ijpq->nip", dpredictions, W)
    dW = np.einsum("nip,nijq->ijpq", u, dpredictions)
    return du, dW, c * (dc - np.sum(c * dc, axis=1, keepdims=True))


def draw_inputs(draw):
    W = draw.normal((4, 3, 5, 6)) * 0.4
    return {"u": draw.normal((2, 4, 5)), "W": W, "B": draw.normal((4, 3))}


forward = Function(run_capsule_forward, ["v"], cache="cache")
backward = Function(run_capsule_backward, ["du", "dW", "dB"], forward=forward)
parts = [
    Part("forward", "Forward pass", 30, forward, draw_inputs),
    Part("transform", "Input and weight gradients", 45, backward, draw_inputs, ["du", "dW"]),
    Part("routing", "Routing gradient", 25, backward, draw_inputs, ["dB"]),
]
assignment = Assignment("capsule_layer", parts)
