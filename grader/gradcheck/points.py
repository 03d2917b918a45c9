"""Chooses points near x, where a mistake that x hides is visible."""

from collections.abc import Sequence

import numpy as np

from grader.gradcheck.blocks import is_symmetric
from grader.gradcheck.derivative import DerivativeEstimator
from grader.gradcheck.directions import DirectionSampler
from grader.gradcheck.discrepancy import DirectionalCheck, add_direction
from grader.gradcheck.layout import Block
from grader.gradcheck.noise import NoiseEstimate
from grader.gradcheck.objective import Objective
from grader.gradcheck.problem import Problem, Sample

# Each entry moves by up to this fraction of its scale, and so keeps its sign.
RELATIVE_DISTANCE = 0.3


def list_special_blocks(problem: Problem) -> list[Block]:
    """Return the blocks that are all 0 or all 1, where a missing term or factor has no effect."""
    x = problem.sample.point
    return [
        block
        for block in problem.layout.blocks
        if x[block.span.start] in (0, 1) and np.ptp(x[block.span]) == 0
    ]


def sample_nearby(problem: Problem, blocks: Sequence[Block], seed: int) -> Sample | None:
    """Move `blocks` at random. Return None if f or the gradient raises there."""
    x = problem.sample.point
    sampler = DirectionSampler(x, seed)
    displacement = RELATIVE_DISTANCE * sampler.draw_direction(sampler.relative_scale)
    point = x.copy()
    for block in blocks:
        change = displacement[block.span].reshape(block.shape)
        if is_symmetric(x[block.span], block) and np.ptp(x[block.span]):
            change = (change + change.mT) / 2
        point[block.span] += change.ravel()
    try:
        return problem.compute_sample(problem.layout.round_to_dtypes(point))
    except Exception:  # both succeeded at x, so the point is outside their domain
        return None


def is_gradient_function_of_point(problem: Problem, sample: Sample, seed: int) -> bool:
    """Return False if grad returns a stored gradient, or accumulates one over its calls."""
    gradient = problem.sample.gradient
    if problem.may_use_stale_cache and np.array_equal(sample.gradient, gradient):
        # A backward pass reads no bias, so a stale cache explains that as well as a mistake does.
        if not problem.sample.point[sample.point != problem.sample.point].any():
            return False
        other_sample = sample_nearby(problem, problem.layout.blocks, seed)
        if other_sample is None or np.array_equal(other_sample.gradient, gradient):
            return False
    repeated_gradient = problem.compute_sample(problem.layout.x).gradient
    return bool(np.abs(repeated_gradient - gradient).max() <= 1e-4 * np.abs(gradient).max())


def is_suspicious(problem: Problem, sample: Sample, noise: NoiseEstimate, seed: int) -> bool:
    """Return whether a single direction at `sample` shows a discrepancy, in about six calls."""
    objective = Objective(problem, sample)
    if not (np.isfinite(sample.value) and np.isfinite(sample.gradient).all()):
        return False
    sampler = DirectionSampler(sample.point, seed)
    estimator = DerivativeEstimator(objective, noise._replace(curvature_ratio=1.0))
    return add_direction(
        estimator, sampler, DirectionalCheck(sampler.relative_scale)
    ).has_discrepancy
