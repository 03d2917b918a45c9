"""A differentiable matching layer with unrolled Sinkhorn iterations."""

import numpy as np

from grader import Assignment, Function, Part


def run_sinkhorn(scores, tau, iteration_count):
    """Return P and a cache. scores is a square matrix.

    P starts as exp(scores / tau). Each of iteration_count iterations divides the rows by
    their sums, then divides the columns by their sums.
    """
    log_P = scores / tau
    steps = []
    for _ in range(iteration_count):
        for axis in (1, 0):
            log_P = log_P - np.logaddexp.reduce(log_P, axis=axis, keepdims=True)
            steps.append((axis, np.exp(log_P)))
    return np.exp(log_P), (steps, tau)


def backprop_sinkhorn(dP, cache):
    """Return dscores, by backpropagation through every iteration."""
    steps, tau = cache
    dlog_P = dP * steps[-1][1]
    for axis, P in reversed(steps):
        dlog_P = dlog_P - P * dlog_P.sum(axis=axis, keepdims=True)
    return dlog_P / tau


def draw_inputs(draw):
    return {"scores": draw.normal((4, 4)), "tau": 0.6, "iteration_count": 3}


def draw_single_iteration(draw):
    return draw_inputs(draw) | {"iteration_count": 1}


forward = Function(run_sinkhorn, ["P"], cache="cache")
backward = Function(backprop_sinkhorn, ["dscores"], forward=forward)
parts = [
    Part("forward", "Forward pass", 30, forward, draw_inputs),
    Part("single", "Backward pass: one iteration", 35, backward, draw_single_iteration),
    Part("unrolled", "Backward pass: unrolled", 35, backward, draw_inputs, builds_on="single"),
]
assignment = Assignment("sinkhorn_normalization", parts)
