"""Runs a check: at x, then for determinism, then at nearby points."""

import copy
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from grader.gradcheck.blocks import check_blocks
from grader.gradcheck.noise import MAX_ROUNDING_MULTIPLE, NoiseEstimate
from grader.gradcheck.objective import Objective
from grader.gradcheck.pairing import StructureMismatchError
from grader.gradcheck.problem import Problem, Sample, UnchangedValueError, open_problem
from grader.gradcheck.result import GradientCheck
from grader.gradcheck.summary import summarize_blocks
lazy from grader.gradcheck.dependence import find_shared_paths
lazy from grader.gradcheck.messages import build_unsure_result
lazy from grader.gradcheck.points import (
    is_gradient_function_of_point,
    is_suspicious,
    list_special_blocks,
    sample_nearby,
)
lazy from grader.gradcheck.screening import screen_gradient

# Dropout on a few units may draw the same mask twice, but seldom this many times more.
REPEAT_COUNT = 3
# Dropout with a low rate seldom changes a call, and those calls look like noise or a kink.
ROUGH_REPEAT_COUNT = 30
# The verdict "wrong" allows for noise, so it stands if f(x) varies by less than this fraction.
MAX_RELATIVE_VARIATION = 1e-5


class Outcome(NamedTuple):
    """A result, and the sample that it describes, if the gradient had the structure of x."""

    result: GradientCheck
    sample: Sample | None


def check_batched_gradient(
    f: Callable[[list[Any]], Sequence[Any]],
    gradient: Any,
    x: Any,
    locate: bool,
    is_expensive: bool = False,
) -> GradientCheck:
    """Check `gradient`, given at x, against an f that takes a list of points. It finds no line."""
    with open_problem(f, gradient, x, batched=True) as problem:
        return check_problem(problem, 1, seed=0, locate=locate, is_expensive=is_expensive).result


def check_problem(
    problem: Problem, point_count: int, seed: int, locate: bool, is_expensive: bool = False
) -> Outcome:
    seed = operator.index(seed)
    if operator.index(point_count) < 1:
        raise ValueError(f"points must be at least 1, not {point_count}.")
    if point_count > 1 and not problem.has_gradient_function:
        raise ValueError("With points above 1, grad must be a function or True, not an array.")
    try:
        problem.sample_x()
    except StructureMismatchError as error:
        message = f"The gradient is wrong: {error}."
        return Outcome(GradientCheck("wrong", "shape", message, evaluations=1), None)
    if is_expensive and (agreement := screen_gradient(problem, seed)):
        return Outcome(agreement, problem.sample)
    outcome, noise = _check_x(problem, seed, locate)
    if problem.is_batched and point_count == 1:  # a remote f holds no state of the caller's
        return outcome
    if outcome.result.verdict != "wrong":
        if point_count > 1:
            outcome = _check_more_points(problem, outcome, point_count - 1, seed, locate)
        elif noise:
            outcome = _check_special_point(problem, outcome, noise, seed, locate)
    if not _is_deterministic(problem, outcome, seed):
        result = build_unsure_result(Objective(problem, problem.sample), "nondeterministic")
        results = [result._replace(name=block.name) for block in problem.layout.blocks]
        outcome = Outcome(summarize_blocks(problem, results, result), problem.sample)
    problem.return_to_x()
    final_result = copy.replace(outcome.result, evaluations=problem.evaluation_count)
    return outcome._replace(result=final_result)


def _check_sample(
    problem: Problem, sample: Sample, seed: int, locate: bool
) -> tuple[Outcome, NoiseEstimate | None]:
    results, joint_result, noise = check_blocks(problem, sample, seed, locate)
    return Outcome(summarize_blocks(problem, results, joint_result), sample), noise


def _check_x(problem: Problem, seed: int, locate: bool) -> tuple[Outcome, NoiseEstimate | None]:
    """Check at x. Blocks that f reads through a closure are perturbed in the caller's own x."""
    blocks = problem.layout.blocks
    if problem.is_batched:
        return _check_sample(problem, problem.sample, seed, locate)
    problem.expects_change = True
    try:
        outcome, noise = _check_sample(problem, problem.sample, seed, locate)
    except UnchangedValueError:
        problem.shared_paths = find_shared_paths(problem, blocks, seed)
        outcome, noise = _check_sample(problem, problem.sample, seed, locate)
    problem.expects_change = False
    # f may read some blocks from its argument, and others through a closure.
    paths = {
        *find_shared_paths(problem, [block], seed)
        for block, result in zip(blocks, outcome.result.blocks, strict=True)
        if len(blocks) > 1 and result.reason not in ("agrees", "slight")
    }
    if not paths:
        return outcome, noise
    problem.share_blocks(problem.shared_paths | paths)
    return _check_sample(problem, problem.sample, seed, locate)


def _check_more_points(
    problem: Problem, outcome: Outcome, count: int, seed: int, locate: bool
) -> Outcome:
    """Return the first wrong outcome. Otherwise a block is right if it is right at any point."""
    results = outcome.result.blocks
    for point_seed in range(seed + 1, seed + 1 + count):
        sample = sample_nearby(problem, problem.layout.blocks, point_seed)
        if sample is None:
            continue
        nearby, _ = _check_sample(problem, sample, point_seed, locate)
        if nearby.result.verdict == "wrong":
            if not is_gradient_function_of_point(problem, sample, point_seed):
                raise ValueError("With points above 1, grad must compute from its argument alone.")
            return _add_text(nearby, prefix=f"At a random point near {problem.names.point}:\n")
        pairs = zip(results, nearby.result.blocks, strict=True)
        results = tuple(old if old or not new else new for old, new in pairs)
    return outcome._replace(result=summarize_blocks(problem, results))


def _check_special_point(
    problem: Problem, outcome: Outcome, noise: NoiseEstimate, seed: int, locate: bool
) -> Outcome:
    """If a block of x is all 0 or all 1, look for a mistake at a point where it is not."""
    blocks, names = list_special_blocks(problem), problem.names
    if not blocks:
        return outcome
    if not problem.has_gradient_function:
        unit_blocks = [block for block in blocks if problem.sample.point[block.span.start] == 1]
        if not unit_blocks or not outcome.result:
            return outcome
        return _add_text(
            outcome,
            suffix=f" But {', '.join(map(names.format_variable, unit_blocks))} is all 1, which "
            "would hide a missing factor: pass grad as a function, to check another point too.",
        )
    sample = sample_nearby(problem, blocks, seed + 1)
    if sample is None or not is_suspicious(problem, sample, noise, seed + 2):
        return outcome
    if not is_gradient_function_of_point(problem, sample, seed + 1):
        return outcome
    nearby, _ = _check_sample(problem, sample, seed + 1, locate)
    if nearby.result.verdict != "wrong":
        return outcome
    listed_names = ", ".join(map(names.format_variable, blocks))
    prefix = f"The zeros or ones in {listed_names} hide a mistake. With other values there:\n"
    return _add_text(nearby, prefix=prefix)


def _add_text(outcome: Outcome, prefix: str = "", suffix: str = "") -> Outcome:
    message = prefix + outcome.result.message + suffix
    return outcome._replace(result=copy.replace(outcome.result, message=message))


def _is_deterministic(problem: Problem, outcome: Outcome, seed: int) -> bool:
    """Return False if f or the gradient varies enough at x to explain `outcome`."""
    sample, result, x = problem.sample, outcome.result, problem.layout.x
    if result or result.reason == "shape" or not np.isfinite(sample.value):
        return True
    tolerance = MAX_ROUNDING_MULTIPLE * sample.value_epsilon * abs(sample.value)
    if result.verdict == "unsure":
        repeat_count = ROUGH_REPEAT_COUNT if result.reason in ("noise", "kink") else REPEAT_COUNT
        return all(
            abs(problem.evaluate(x) - sample.value) <= tolerance for _ in range(repeat_count)
        )
    tolerance = max(tolerance, MAX_RELATIVE_VARIATION * abs(sample.value))
    if not abs(problem.evaluate(x) - sample.value) <= tolerance:
        return False
    if outcome.sample is not sample or not problem.has_gradient_function:
        return True
    # The call of grad may have drawn a rare dropout mask, which no call of f drew.
    repeated = sample_nearby(problem, [], seed)
    if repeated is None or np.array_equal(repeated.gradient, sample.gradient, equal_nan=True):
        return True
    return _check_sample(problem, repeated, seed, locate=False)[0].result.verdict == "wrong"
