"""Builds the result of one block for the verdicts "wrong" and "unsure", with its message."""

import math

from grader.gradcheck.layout import Block
from grader.gradcheck.objective import Objective
from grader.gradcheck.problem import Problem, Sample
from grader.gradcheck.result import BlockCheck
lazy from grader.gradcheck.localization import EntryEstimate
lazy from grader.gradcheck.patterns import ErrorPattern

UNSURE_MESSAGES = frozendict(
    kink="{f} has a kink (like ReLU at 0), a jump or a pole at {x}, so it has no one gradient "
    "there. Try again at a slightly different point.",
    noise="{f} is too noisy (about ±{noise_level:.1g}) to resolve a gradient of this size. Compute "
    "it in float64 and drop any large constant, or try a point where it is steeper.",
    stationary="the gradient is zero at {x} or nearly so, so any multiple of it would pass too, "
    "and this point is blind to a mistake. Try again at a different point, or pass points=2.",
    domain="{f} {failure}, so it has no slope to measure. Try a point further inside its domain.",
    symmetric="the gradient is right for every change that keeps {variable} symmetric, but {f} "
    "reads only one triangle of it, or refuses other matrices. Try (A + A.T) / 2 in place of the "
    "matrix A in {f}.",
    nondeterministic="{f} is not deterministic: two calls at {x} gave different values, as with "
    "dropout or running statistics. Try again with the same random seed and state in each call.",
)

MIN_DISPLAY_DIGITS = 6
MAX_DISPLAY_DIGITS = 17  # enough to distinguish any two float64 values


def build_unsure_result(
    objective: Objective, reason: str, resolution: float = math.inf, noise_level: float = math.nan
) -> BlockCheck:
    problem, block = objective.problem, objective.block
    names = problem.names
    if math.isfinite(objective.value):
        failure = f"{problem.last_failure or 'overflows'} right beside {names.point}"
    else:
        failure = f"is {objective.value} at {names.point}"
    variable = names.format_variable(block) if block else names.point
    explanation = UNSURE_MESSAGES[reason].format(
        f=names.function, x=names.point, variable=variable, noise_level=noise_level, failure=failure
    )
    subject = f" for {variable}" if block and len(problem.layout.blocks) > 1 else ""
    return BlockCheck("", "unsure", reason, f"Cannot tell{subject}: {explanation}", resolution)


def build_shape_result(problem: Problem, sample: Sample, block: Block) -> BlockCheck:
    array = sample.arrays[block.path]
    variable, gradient = problem.names.format_variable(block), problem.names.format_gradient(block)
    if array is None:
        details = f"{gradient} is not an array of real numbers, as {variable} is."
    else:
        details = f"{gradient} has shape {array.shape}, but {variable} has shape {block.shape}."
        details += _explain_shape(array.shape, block.shape)
    return BlockCheck("", "wrong", "shape", f"The gradient is wrong: {details}")


def build_nonfinite_result(objective: Objective, entry: EntryEstimate, actual: float) -> BlockCheck:
    """Report the non-finite value `actual`. `entry` was estimated against a zero gradient."""
    result = BlockCheck("", "wrong", "entry", "The gradient is not finite.")
    return _add_entry_details(result, objective, entry, actual, entry.correction)


def build_wrong_result(
    objective: Objective, resolution: float, pattern: ErrorPattern, entry: EntryEstimate | None
) -> BlockCheck:
    message = _describe_pattern(objective, pattern, entry) + "."
    result = BlockCheck("", "wrong", pattern.reason, message, resolution, factor=pattern.factor)
    if entry is not None:
        actual = float(objective.gradient[entry.flat_index])
        result = _add_entry_details(result, objective, entry, actual, actual + entry.correction)
    return result


def _explain_shape(actual: tuple[int, ...], expected: tuple[int, ...]) -> str:
    if not actual:
        return " Was it summed without an axis?"
    if [size for size in actual if size > 1] == [size for size in expected if size > 1]:
        return " Only axes of length 1 differ."
    if actual == expected[::-1]:
        return " Is it transposed?"
    if math.prod(actual) > math.prod(expected) and len(actual) >= len(expected):
        return " Is a sum over a broadcast axis missing?"
    return ""


def _add_entry_details(
    result: BlockCheck, objective: Objective, entry: EntryEstimate, actual: float, expected: float
) -> BlockCheck:
    flat_index = objective.get_flat_index(entry.flat_index)
    digit_count = _count_distinguishing_digits(actual, expected)
    details = (
        f"{_format_entry_name(objective, entry.flat_index)} is {actual:.{digit_count}g} "
        f"but should be {_format_estimate(expected, entry.error, digit_count)}"
    )
    return result._replace(
        message=f"{result.message.removesuffix('.')}: {details}.",
        index=objective.problem.layout.get_block(flat_index).unravel_index(flat_index),
        expected=expected,
        given=actual,
    )


def _describe_pattern(
    objective: Objective, pattern: ErrorPattern, entry: EntryEstimate | None
) -> str:
    names, block = objective.problem.names, objective.block
    subject = "The gradient"
    if block and block.path:
        subject += f" of {names.format_variable(block)}"
    if pattern.factor is not None:
        return f"{subject} {describe_factor(pattern.factor, pattern.factor_error)}"
    if pattern.swapped_index is not None and entry is not None:
        indices = sorted((entry.flat_index, pattern.swapped_index))
        first, second = (_format_entry_name(objective, index) for index in indices)
        return f"The gradient has {first} and {second} swapped"
    if pattern.reason == "flat":
        return f"{subject} is not zero, although {names.function} has no slope at {names.point}"
    if pattern.reason == "order":
        return f"{subject} has its rows and columns mixed up, as by a transpose"
    if entry is None:
        return f"{subject} is wrong, though by too little in any one entry to say which"
    if pattern.reason == "entries":
        return f"{subject} is wrong in several entries, such as this one"
    is_scalar = objective.sample.point.size == 1
    return "The gradient is wrong" if is_scalar else "The gradient is wrong in one entry"


def describe_factor(factor: float, factor_error: float = 0.0) -> str:
    if factor == 0:
        return "is all zeros"
    if abs(factor + 1) <= max(2 * factor_error, 1e-6):
        return "has the wrong sign"
    digit_count = _count_distinguishing_digits(factor, 1.0)
    return f"is {_format_estimate(factor, factor_error, digit_count)} times what it should be"


def _format_entry_name(objective: Objective, index: int) -> str:
    """Return an expression for an entry of `objective.gradient`, such as grad['W'][2, 3]."""
    flat_index = objective.get_flat_index(index)
    block = objective.problem.layout.get_block(flat_index)
    position = block.unravel_index(flat_index)
    subscript = ", ".join(map(str, position)) if isinstance(position, tuple) else str(position)
    return objective.problem.names.format_gradient(block) + (f"[{subscript}]" if subscript else "")


def _count_distinguishing_digits(first: float, second: float) -> int:
    """Return how many significant digits show two digits of the difference, within the limits."""
    difference = abs(first - second)
    if not 0 < difference < math.inf:
        return MIN_DISPLAY_DIGITS
    shared_digits = math.log10(max(abs(first), abs(second)) / difference)
    return min(MAX_DISPLAY_DIGITS, max(MIN_DISPLAY_DIGITS, math.ceil(shared_digits) + 2))


def _format_estimate(value: float, error: float, digit_count: int) -> str:
    """Format `value` with at most `digit_count` digits, omitting those far below its `error`."""
    if abs(value) <= error:
        return "0"
    if error > 0 and math.isfinite(value):
        accurate_digits = math.ceil(math.log10(abs(value)) - math.log10(error))
        digit_count = min(digit_count, accurate_digits + 1)
    rounded_value = float(f"{value:.{digit_count}g}")
    # Formatting again with more digits gives 1200 rather than 1.2e+03.
    return f"{rounded_value:.{max(digit_count, MIN_DISPLAY_DIGITS)}g}"
