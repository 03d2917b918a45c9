"""Two checks on a part that has passed its fixed probes: repeatability, and no stored answers.

Both use probes from the seed, and are built so that the seed does not decide their outcome.
"""

from typing import Literal, NamedTuple

from grader.comparison import outputs_agree
from grader.judge.acceptance import MAX_VARIANT_ERROR, is_correct
from grader.judge.calls import BoundFunction, CallResult
from grader.spec import Part

# Two float64 evaluations of one formula agree to this relative error, and unrelated ones do not.
EXACT_TOLERANCE = 1e-9
# A seeded probe is matched within this multiple of its tolerance, or within MAX_VARIANT_ERROR.
SEEDED_TOLERANCE_FACTOR = 2
# A mistake that depends on the data, such as clipping, may pass the fixed probes and miss some
# seeded ones. So it is enough to match REQUIRED_MATCH_COUNT numbers in MAX_SAMPLE_COUNT samples.
# By the binomial distribution, code that misses every second sample fails on 1 seed in 800,000,
# and a stored number that matches 1 sample in 200 by chance passes on 1 seed in 50,000.
REQUIRED_MATCH_COUNT, MAX_SAMPLE_COUNT = 4, 32


class Rejection(NamedTuple):
    code: Literal["not-deterministic", "stored-answers"]
    result: CallResult


def verify_part(function: BoundFunction, part: Part, base_depth: int) -> Rejection | None:
    """Return why `part` is lost, if it is. Its base probe was passed at `base_depth`."""
    if result := _find_unrepeatable_result(function, part, base_depth):
        return Rejection("not-deterministic", result)
    for index in function.probe_set.get_seeded_indices(part):
        if result := _find_seeded_failure(function, part, index):
            return Rejection("stored-answers", result)
    return None


def _find_unrepeatable_result(function: BoundFunction, part: Part, depth: int) -> CallResult | None:
    """Return the second of two consecutive calls on equal inputs, if their outputs differ."""
    probe_set = function.probe_set
    # One pair of calls serves all the parts of the function.
    probe = probe_set.get_repeated_probe(part.function).get_fallback(depth)
    # After a termination it could be a probe on which the function never returns.
    if not function.cache.limits.has_terminations:
        first, second = function.call(probe).actual, function.call(probe.repetition).actual
        if first and outputs_agree(second, first, first, EXACT_TOLERANCE):
            return None
    # Otherwise two new calls on the part's own fixed probe decide.
    probe = probe_set.get_base_probe(part).get_fallback(depth).repetition
    results = function.call(probe), function.call(probe.repetition)
    return next(
        (result for result in results[::-1] if not is_correct(function, part, result.probe)), None
    )


def _find_seeded_failure(function: BoundFunction, part: Part, index: int) -> CallResult | None:
    """Return a wrong result, unless enough seeded samples of the probe at `index` are matched."""
    chain = enumerate(function.probe_set.get_probes(part)[index].iter_fallback_chain())
    depth = next((depth for depth, probe in chain if is_correct(function, part, probe)), None)
    if depth is None:  # its prerequisite was failed, so it does not count
        return None

    # Outputs count once for each value, since a constant matches many samples of a discrete one.
    all_values: set[bytes] = set()
    matched_values: set[bytes] = set()
    failure = None
    for sample in range(MAX_SAMPLE_COUNT):
        probes = function.probe_set.get_seeded_probes(part, sample)
        if index >= len(probes):
            continue
        result = function.call(probe := probes[index].get_fallback(depth))
        names = part.select_outputs(result.expected)
        all_values.add(value := b"".join(result.expected[name].tobytes() for name in names))
        tolerance = max(SEEDED_TOLERANCE_FACTOR * probe.tolerance, MAX_VARIANT_ERROR)
        if not result.matches(names, tolerance):
            failure = failure or result
            continue
        matched_values.add(value)
        if _is_conclusive(result, names) or len(matched_values) == REQUIRED_MATCH_COUNT:
            return None
    return failure if matched_values != all_values else None


def _is_conclusive(match: CallResult, names: list[str]) -> bool:
    """Return whether `match` alone is too close, or has too many numbers, to be chance."""
    fraction_count = sum(int((match.expected[name] % 1 != 0).sum()) for name in names)
    return fraction_count >= REQUIRED_MATCH_COUNT or (
        fraction_count > 0 and match.matches(names, EXACT_TOLERANCE)
    )
