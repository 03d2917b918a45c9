"""Tests whether f depends on a block at all, and whether it reads it from its argument."""

import numpy as np

from grader.arrays import LeafPath
from grader.gradcheck.directions import DirectionSampler
from grader.gradcheck.layout import Block, Vector
from grader.gradcheck.noise import NoiseEstimate
from grader.gradcheck.objective import Objective
from grader.gradcheck.problem import Problem

# A change of f below this multiple of its noise is no dependence.
MAX_NOISE_MULTIPLE = 30
# An exact zero claims that f ignores the block, so it is tested this far away.
EXACT_ZERO_DISTANCE = 1e6
# What remains of a sum that cancels has at most this many significant bits.
MAX_RESIDUE_BITS = 10
# Over this many rounding errors of x, such a residue changes entirely, and a true gradient hardly.
RESIDUE_STEP_MULTIPLE = 1000
# Large enough to change any f that reads the entries, even one that computes in float32.
CLOSURE_STEP = 0.01


def is_independent_of(objective: Objective, noise: NoiseEstimate, seed: int) -> bool:
    """Return whether the block's gradient is zero up to rounding, and not only at this point.

    A bias before batch normalization is such a block. One behind a zero weight matrix is not.
    """
    problem, sample, block = objective.problem, objective.sample, objective.block
    assert block
    is_exact_zero = not objective.gradient.any()
    if not (is_exact_zero or _is_rounding_residue(objective, seed)):
        return False
    sampler = DirectionSampler(sample.point, seed)
    # The displacements keep the signs, which keeps most functions in their domains.
    scale = np.copysign(np.abs(sample.point).clip(min=1.0), sample.point)
    displacement = scale * np.abs(sampler.draw_direction(sampler.uniform_scale))
    distant_point = problem.layout.round_to_dtypes(sample.point + displacement)
    for point, value in ((sample.point, sample.value), (distant_point, None)):
        value = problem.evaluate(point) if value is None else value
        moved_point = point.copy()
        distance = EXACT_ZERO_DISTANCE if is_exact_zero else 1.0
        moved_point[block.span] += distance * displacement[block.span]
        change = abs(problem.evaluate(problem.layout.round_to_dtypes(moved_point)) - value)
        noise_level = max(noise.level, objective.value_epsilon * abs(value))
        if np.isfinite(value) and not change <= MAX_NOISE_MULTIPLE * noise_level:
            return False
    return True


def find_shared_paths(problem: Problem, blocks: list[Block], seed: int) -> set[LeafPath]:
    """Return the paths of `blocks` if f reads them from the caller's x, and not its argument.

    An f that reads both may use the caller's x as a constant, so it keeps receiving copies.
    """
    sample, known_paths = problem.sample, problem.shared_paths
    paths = {block.path for block in blocks if not block.is_in_model} - known_paths
    if not paths:
        return set()
    sampler = DirectionSampler(sample.point, seed)
    displacement = CLOSURE_STEP * sampler.draw_direction(sampler.relative_scale)
    point = sample.point.copy()
    for block in blocks:
        point[block.span] += displacement[block.span]
    if problem.evaluate(point) != sample.value:
        return set()
    problem.share_blocks(known_paths | paths)
    is_shared = problem.evaluate(point) != sample.value
    problem.share_blocks(known_paths)
    return paths if is_shared else set()


def _is_rounding_residue(objective: Objective, seed: int) -> bool:
    problem, sample, block = objective.problem, objective.sample, objective.block
    assert block
    shifted_mantissas = np.frexp(objective.gradient)[0] * 2.0**MAX_RESIDUE_BITS
    if (shifted_mantissas == np.rint(shifted_mantissas)).all():
        return True
    if not problem.has_gradient_function:
        return False
    sampler = DirectionSampler(sample.point, seed)
    step = RESIDUE_STEP_MULTIPLE * objective.gradient_epsilon
    point: Vector = sample.point + step * sampler.draw_direction(sampler.relative_scale)
    gradient = problem.compute_sample(problem.layout.round_to_dtypes(point)).gradient[block.span]
    return bool(np.abs(gradient - objective.gradient).max() > np.abs(objective.gradient).max() / 4)
