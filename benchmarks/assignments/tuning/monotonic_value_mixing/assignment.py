"""A state-dependent monotonic mixer of the Q-values of several agents."""

import numpy as np

from grader import Assignment, Function, Part


def run_mixer_forward(q, states, U, B, v):
    """Return total, of shape (N,), and a cache. q is (N, A), U is (S, A, H) and B is (S, H).

    For each row, W = abs(sum over s of state[s] * U[s]), and
    total = elu(q @ W + state @ B) @ abs(v). The ELU is exp(z) - 1 for z <= 0.
    """
    raw = np.einsum("ns,sah->nah", states, U)
    Z = np.einsum("na,nah->nh", q, np.abs(raw)) + states @ B
    H = np.where(Z > 0, Z, np.expm1(Z))
    return H @ np.abs(v), (q, states, v, raw, Z, H)


def run_mixer_backward(dtotal, cache):
    """Return dq, dU, dB and dv."""
    q, states, v, raw, Z, H = cache
    dZ = np.outer(dtotal, np.abs(v)) * np.exp(np.minimum(Z, 0))
    dq = np.einsum("nh,nah->na", dZ, np.abs(raw))
    dU = np.einsum("ns,na,nh,nah->sah", states, q, dZ, np.sign(raw))
    return dq, dU, states.T @ dZ, dtotal @ H * np.sign(v)


def draw_inputs(draw):
    return {
        "q": draw.normal((6, 2)),
        "states": draw.normal((6, 3)),
        "U": draw.normal((3, 2, 4)) / 2,
        "B": draw.normal((3, 4)) / 2,
        "v": draw.uniform(0.3, 1.2, 4) * [1, -1, -1, 1],
    }


forward = Function(run_mixer_forward, ["total"], cache="cache")
backward = Function(run_mixer_backward, ["dq", "dU", "dB", "dv"], forward=forward)
parts = [
    Part("forward", "Joint value", 25, forward, draw_inputs),
    Part("agents", "Agent gradient", 25, backward, draw_inputs, ["dq"]),
    Part("mixer", "Mixer gradients", 50, backward, draw_inputs, ["dU", "dB", "dv"]),
]
assignment = Assignment("monotonic_value_mixing", parts)
