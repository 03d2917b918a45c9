"""Confirms a correct gradient of an expensive f in six evaluations, where a full check takes 37.

A central difference has no error bound, so it cannot show that a gradient is wrong. But neither
noise nor a kink makes it match a wrong gradient along several random directions.
"""

import numpy as np

from grader.gradcheck.blocks import TARGET_RESOLUTION
from grader.gradcheck.directions import DirectionSampler
from grader.gradcheck.discrepancy import DIRECTION_COUNT, RESOLUTION_MARGIN
from grader.gradcheck.objective import Objective
from grader.gradcheck.problem import Problem
from grader.gradcheck.result import BlockCheck, GradientCheck
from grader.gradcheck.summary import summarize_blocks


def screen_gradient(problem: Problem, seed: int) -> GradientCheck | None:
    """Return "right" if each block reaches `TARGET_RESOLUTION`, else None."""
    sample, blocks = problem.sample, problem.layout.blocks
    objective, sampler = Objective(problem, sample), DirectionSampler(sample.point, seed)
    max_resolution = TARGET_RESOLUTION * min(
        np.abs(sample.gradient[block.span]).max() for block in blocks
    )
    # It balances the rounding error (∝ 1/step) and the truncation error (∝ step²).
    step = objective.value_epsilon ** (1 / 3) * float(sampler.relative_scale.mean())
    resolution = 0.0
    for _ in range(DIRECTION_COUNT):
        direction = sampler.draw_direction(sampler.uniform_scale)
        (_, forward), (_, backward) = (
            objective.evaluate_step(direction, sign * step) for sign in (1, -1)
        )
        error = abs(forward - backward) + objective.value_epsilon * abs(objective.value)
        direction_resolution = RESOLUTION_MARGIN * error / (2 * step) / np.abs(direction).min()
        if not direction_resolution < max_resolution:  # also if it is NaN
            return None
        resolution = max(resolution, float(direction_resolution))
    results = [BlockCheck(block.name, "right", "agrees", resolution=resolution) for block in blocks]
    return summarize_blocks(problem, results)
