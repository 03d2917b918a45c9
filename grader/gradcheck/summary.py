"""Combines the results of the blocks into one `GradientCheck`."""

import math
from collections.abc import Sequence

from grader.gradcheck.layout import Block
from grader.gradcheck.problem import Problem
from grader.gradcheck.result import BlockCheck, GradientCheck, round_up_resolution
from grader.gradcheck.structure import format_path
lazy from grader.gradcheck.messages import describe_factor

# Factors that agree to this relative tolerance are one factor.
FACTOR_TOLERANCE = 1e-3
MAX_LISTED_BLOCKS = 6

SLIGHT_NOTE = (
    "It differs slightly, as a guard such as log(p + 1e-7), float32 arithmetic or an iterative "
    "solver makes it. A tiny missing term would do so too."
)


def summarize_blocks(
    problem: Problem, results: Sequence[BlockCheck], joint_result: BlockCheck | None = None
) -> GradientCheck:
    """Return the overall result. `joint_result` is one that belongs to no one block."""
    pairs = list(zip(problem.layout.blocks, results, strict=True))
    wrong_pairs = [pair for pair in pairs if pair[1].verdict == "wrong"]
    unsure_pairs = [pair for pair in pairs if pair[1].verdict == "unsure"]
    resolution = max(result.resolution for result in results)
    block = None
    if joint_result is not None:
        result, resolution = joint_result, joint_result.resolution
    elif (
        len(wrong_pairs) == len(pairs) > 1 and (factor := _find_common_factor(results)) is not None
    ):
        message = f"The gradient {describe_factor(factor)}, in every array."
        result = BlockCheck("", "wrong", "factor", message, factor=factor)
    elif wrong_pairs:
        block, result = wrong_pairs[0]
        if len(wrong_pairs) > 1:
            result = result._replace(message=_list_wrong_blocks(problem, pairs))
        if all(map(_has_no_slope, results)):
            hint = f" Does {problem.names.function} use its argument?"
            result = result._replace(message=result.message + hint)
    elif unsure_pairs:
        result = unsure_pairs[0][1]
        others = _join_names(problem, [block for block, _ in unsure_pairs[1:]])
        result = result._replace(message=result.message + (others and f" Also unsure: {others}."))
    else:
        result = _describe_agreement(problem, pairs, resolution)
    return GradientCheck(
        verdict=result.verdict,
        reason=result.reason,
        message=result.message,
        evaluations=problem.evaluation_count,
        resolution=resolution,
        block=block.key if block else None,
        index=result.index,
        expected=result.expected,
        given=result.given,
        factor=result.factor,
        blocks=tuple(results),
    )


def _has_no_slope(result: BlockCheck) -> bool:
    is_scalar = result.index == () and abs(result.expected or 0) <= result.resolution
    return result.reason == "flat" or is_scalar


def _find_common_factor(results: Sequence[BlockCheck]) -> float | None:
    factors = [math.nan if result.factor is None else result.factor for result in results]
    is_common = all(
        math.isclose(factor, factors[0], rel_tol=FACTOR_TOLERANCE) for factor in factors
    )
    return factors[0] if is_common else None


def _list_wrong_blocks(problem: Problem, pairs: Sequence[tuple[Block, BlockCheck]]) -> str:
    wrong_pairs = [pair for pair in pairs if pair[1].verdict == "wrong"]
    lines = [f"The gradient is wrong in {len(wrong_pairs)} of {len(pairs)} arrays."]
    lines += [result.message for _, result in wrong_pairs[:MAX_LISTED_BLOCKS]]
    groups = {
        "Also wrong": [block for block, _ in wrong_pairs[MAX_LISTED_BLOCKS:]],
        "Unsure": [block for block, result in pairs if result.verdict == "unsure"],
        "Right": [block for block, result in pairs if result],
    }
    lines += [
        f"{label}: {_join_names(problem, group)}." for label, group in groups.items() if group
    ]
    return "\n  ".join(lines)


def _describe_agreement(
    problem: Problem, pairs: Sequence[tuple[Block, BlockCheck]], resolution: float
) -> BlockCheck:
    max_error = round_up_resolution(resolution)
    sentences = [f"The gradient is right: no entry is off by more than {max_error:.2g}."]
    is_slight = any(result.reason == "slight" for _, result in pairs)
    if is_slight:
        sentences.append(SLIGHT_NOTE)
    if constants := [block for block, result in pairs if result.reason == "constant"]:
        sentences.append(f"The gradient of {_join_names(problem, constants)} is zero everywhere.")
    if paths := problem.unchecked_paths:
        names = ", ".join(format_path(problem.names.x_root, path) for path in paths)
        sentences.append(f"No gradient was given for {names}.")
    return BlockCheck("", "right", "slight" if is_slight else "agrees", " ".join(sentences))


def _join_names(problem: Problem, blocks: Sequence[Block]) -> str:
    return ", ".join(map(problem.names.format_variable, blocks))
