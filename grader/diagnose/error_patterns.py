"""What can be said about wrong outputs without knowing the mistake: where they differ, and how."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from grader.arrays import Array, Inputs, iter_leaves
from grader.comparison import MATCH_TOLERANCE, compute_relative_error, find_wrong_entries
from grader.diagnose.value_names import AXIS_NAMES, ValueNamer, join_words
from grader.judge.binding import ProbeRef
from grader.judge.calls import CallResult
from grader.spec.matching import CONFIRMATION_COUNT

MAX_INDEX_RANGES = 3  # more ranges of wrong indices are no pattern
MAX_EXAMPLES_ADDED = 16
MIN_LENGTH_FOR_PATTERN = 3  # any two numbers are too easily a multiple or a permutation
# Each of the two sides of a difference has the rounding error of float32.
OFFSET_TOLERANCE = 100 * MATCH_TOLERANCE
FACTOR_HINT = "Check each number or vector that multiplies or divides it."
TERM_HINT = "Check which terms it should have, and the factor of each."

type Region = tuple[tuple[int, ...], ...]  # for each axis, the indices that have wrong entries


class Pattern(NamedTuple):
    code: str
    text: str
    hint: str = ""  # if the code's general one does not fit


def find_error_pattern(probe_ref: ProbeRef, namer: ValueNamer) -> Pattern | None:
    """Return what holds on every sample of the probe. `text` is a complete sentence."""
    names, first = probe_ref.list_output_names(), probe_ref.call()
    if first.probe.is_large:
        results = [first]  # a pattern among so many entries is no coincidence
    else:
        results = [probe_ref.call(sample) for sample in range(CONFIRMATION_COUNT + 1)]
    # A fixed probe has no other samples, so those of another probe may show no error at all.
    results = [result for result in results if not result.matches(names)]
    if not (
        results and all(result.has_expected_shape(name) for result in results for name in names)
    ):
        return None
    first_index = int(probe_ref.function.signature.is_octave)
    names_by_pattern: defaultdict[Pattern, list[str]] = defaultdict(list)
    for name in names:
        names_by_pattern[_describe_output(name, results, namer, first_index)].append(name)
    if not (main_pattern := next((pattern for pattern in names_by_pattern if pattern.code), None)):
        return _find_first_wrong_example(probe_ref)
    clauses = [
        f"{join_words(group)} {'are' if len(group) > 1 else 'is'} {pattern.text}"
        for pattern, group in sorted(names_by_pattern.items(), key=lambda item: not item[0].code)
    ]
    return main_pattern._replace(text=f"On {first.probe.label}: {'; '.join(clauses)}.")


def _describe_output(
    name: str, results: Sequence[CallResult], namer: ValueNamer, first_index: int
) -> Pattern:
    """Return the predicate of a sentence about `name`. Without a pattern, `code` is empty."""
    if results[0].matches([name]):
        return Pattern("", "right")
    shape = results[0].expected[name].shape
    # An axis whose wrong indices vary with the sample counts as wrong throughout.
    region, *others = (_find_region(result, name) for result in results)
    region = tuple(
        indices if all(other[axis] == indices for other in others) else tuple(range(shape[axis]))
        for axis, indices in enumerate(region)
    )
    location = _describe_region(region, shape, first_index)
    index = np.ix_(*region) if location else ...
    relations = [list(_iter_relations(name, result, index, namer)) for result in results]
    can_confirm = len(results) > 1 or results[0].expected[name][index].size > 1
    for relation in relations[0] if can_confirm else ():
        if all(relation in found for found in relations):
            suffix = f" in {location}, and right elsewhere" if location else ""
            return relation._replace(text=relation.text + suffix)
    return (
        Pattern("wrong-region", f"wrong only in {location}") if location else Pattern("", "wrong")
    )


def _find_region(result: CallResult, name: str) -> Region:
    mask = find_wrong_entries(result.actual[name], result.expected[name], result.probe.tolerance)
    return (
        tuple(tuple(sorted({*map(int, indices)})) for indices in np.nonzero(mask))
        if mask.ndim
        else ()
    )


def _describe_region(region: Region, shape: tuple[int, ...], first_index: int) -> str:
    """Return for example "rows 1 to 3 of column 0", or "" if the region is no proper part."""
    phrases = []
    for axis, (indices, length) in enumerate(zip(region, shape, strict=False)):
        runs = np.split(np.array(indices) + first_index, np.flatnonzero(np.diff(indices) > 1) + 1)
        if not 0 < len(indices) < length or len(runs) > MAX_INDEX_RANGES:
            continue
        ranges = [*([f"{run[0]} to {run[-1]}"] if len(run) > 2 else map(str, run)) for run in runs]
        plural = AXIS_NAMES[axis] if len(shape) == 2 else "positions"
        noun = plural if len(indices) > 1 else plural.removesuffix("s")
        suffix = f" along axis {axis + first_index}" if len(shape) > 2 else ""
        phrases.append(f"{noun} {join_words(ranges)}{suffix}")
    return " of ".join(phrases)


def _iter_relations(
    name: str, result: CallResult, index: Any, namer: ValueNamer
) -> Iterator[Pattern]:
    """Yield the simple relations of the entries at `index` to the expected ones."""
    actual: Array = np.asarray(result.actual[name][index])
    expected: Array = np.asarray(result.expected[name][index])
    if not actual.any():
        yield Pattern("output-zero", "zero")
        return
    for other_name, other in result.expected.items():
        if index is ... and other_name != name and _is_close(actual, other):
            yield Pattern("wrong-order", f"what {other_name} should be")
    factor = float(np.vdot(actual, expected) / np.vdot(expected, expected))
    if _is_close(actual, -expected):
        yield Pattern("wrong-sign", "of the opposite sign")
    elif _is_close(actual, factor * expected):
        yield Pattern("wrong-factor", f"off by a factor of {namer.describe_number(factor)}")
    offset = float(np.mean(actual - expected))
    if _is_close(actual - expected, np.full(actual.shape, offset), OFFSET_TOLERANCE):
        size = "large" if offset > 0 else "small"
        yield Pattern("wrong-offset", f"too {size} by {abs(offset):.3g}")
        if actual.size >= MIN_LENGTH_FOR_PATTERN:
            yield Pattern("wrong-offset", "off by the same amount in every entry")
    if actual.size < MIN_LENGTH_FOR_PATTERN:
        return
    if _is_close(actual, factor * expected):
        yield Pattern("wrong-factor", "off by one factor that varies with the inputs", FACTOR_HINT)
    for path, leaf in iter_leaves(result.probe.inputs):
        if isinstance(leaf, np.ndarray) and leaf.shape == result.expected[name].shape:
            term = leaf.astype(float)[index]
            multiple = np.vdot(actual - expected, term) / np.vdot(term, term) * term
            if _is_close(actual - expected, multiple, OFFSET_TOLERANCE):
                text = f"off by a multiple of {namer.get_input_name(path)}"
                yield Pattern("wrong-offset", text, TERM_HINT)
    if _is_close(actual, expected.T):
        yield Pattern("wrong-transpose", "transposed")
    if _is_close(np.sort(actual, axis=None), np.sort(expected, axis=None)):
        yield Pattern("wrong-order", "made of the right values in another order")
    for axis, lines in enumerate(AXIS_NAMES) if actual.ndim == 2 else ():
        if actual.shape[1 - axis] >= MIN_LENGTH_FOR_PATTERN:
            products = (actual * expected).sum(1 - axis, keepdims=True)
            factors = np.nan_to_num(products / (expected**2).sum(1 - axis, keepdims=True))
            if _is_close(actual, factors * expected):
                yield Pattern(
                    "wrong-factor", f"off by a separate factor in each {lines[:-1]}", FACTOR_HINT
                )


def _is_close(actual: Array, expected: Array, tolerance: float = MATCH_TOLERANCE) -> bool:
    return compute_relative_error(actual, expected) <= tolerance


def _find_first_wrong_example(probe_ref: ProbeRef) -> Pattern | None:
    """Call the function on the first 1, 2, 3, … examples, if it is right on a single one."""
    probe, spec = probe_ref.get_probe(), probe_ref.part.function
    input_names = [
        name
        for name, value in probe.inputs.items()
        if getattr(value, "shape", ())[:1] == (probe.example_count,)
        and name not in spec.gradient_of
    ]

    def is_correct(inputs: Inputs, count: int) -> bool | None:
        """Return None if either the reference or the submission cannot take so few examples."""
        inputs = {**inputs, **{name: inputs[name][:count] for name in input_names}}
        try:
            expected = spec.evaluate(inputs)
        except Exception:
            return None
        result = probe_ref.function.call_uncached(inputs, expected)
        return None if result.error else result.matches(probe_ref.list_output_names())

    samples = (probe_ref.get_probe(sample) for sample in range(CONFIRMATION_COUNT + 1))
    # Only a function with a cost is known to combine the rows of its data.
    if probe.is_large or not (spec.gradient_of and input_names):
        return None
    if not all(is_correct(sample.inputs, 1) for sample in samples):
        return None
    counts = range(2, min(probe.example_count, MAX_EXAMPLES_ADDED) + 1)
    count = next((count for count in counts if not is_correct(probe.inputs, count)), None)
    if not count or is_correct(probe.inputs, count) is None:
        return None
    examples = "example" if count == 2 else f"{count - 1} examples"
    return Pattern(
        "later-examples-wrong",
        f"On {probe.label}: the results are right for the first {examples} alone,"
        " and wrong once one more is added.",
    )
