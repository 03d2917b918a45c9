"""What a report quotes from the calls: numbers, wrong entries, and printed output."""

from collections.abc import Sequence

import numpy as np

from grader.arrays import Array, Outputs
from grader.comparison import find_wrong_entries
from grader.judge.calls import CallResult
from grader.judge.marking import Mark
from grader.load.program import Signature
from grader.report import ErrorMap, Measurement
from grader.worker.protocol import Session


def build_measurement(mark: Mark) -> Measurement | None:
    """Return the most wrong entry of a failed part, or the scalar output of a passed one."""
    if not (result := get_quoted_result(mark)):
        return None
    name = max(_list_comparable_names(mark, result), key=result.compute_error, default="")
    if not name:
        return None
    is_informative = not result.matches([name]) if mark.failure else result.expected[name].size <= 1
    assert mark.binding
    return measure_entry(mark.binding.function.signature, result, name) if is_informative else None


def measure_entry(
    signature: Signature, result: CallResult, name: str, mask: Array | bool = True
) -> Measurement:
    """Return the most wrong entry of the output `name`, among those in `mask`."""
    actual, expected = result.actual[name], result.expected[name]
    index = np.unravel_index(np.argmax(np.where(mask, np.abs(actual - expected), -1)), actual.shape)
    entry = signature.format_entry(name, map(int, index))
    return Measurement(entry, float(actual[index]), float(expected[index]), result.probe.label)


def describe_wrong_outputs(mark: Mark) -> str:
    """Return which arrays of a failed part are wrong; "" where the measurement says it all."""
    result = get_quoted_result(mark)
    if not (result and mark.failure):
        return ""
    names = [name for name in mark.part.select_outputs(result.expected) if name in result.actual]
    if len(result.expected) == 1 or all(result.expected[name].size == 1 for name in names):
        return ""
    if not all(map(result.has_expected_shape, names)):
        return ""
    masks = build_error_masks(result)
    if describe_error_region := mark.part.function.describe_error_region:
        return describe_error_region(masks)
    states = (f"{name} is {'off' if masks[name].any() else 'right'}" for name in names)
    return f"{'; '.join(states)}."


def build_error_masks(result: CallResult) -> Outputs:
    """Return a mask of the wrong entries of each output that was returned."""
    return {
        name: find_wrong_entries(result.actual[name], expected, result.probe.tolerance)
        for name, expected in result.expected.items()
        if name in result.actual
    }


def build_error_maps(mark: Mark) -> list[ErrorMap]:
    if not (result := get_quoted_result(mark)) or not mark.part.function.gradient_of:
        return []
    probe, actual, expected = result.probe, result.actual, result.expected
    return [
        ErrorMap(name, mark.part.id, probe.label, actual[name], expected[name], probe.tolerance)
        for name in _list_comparable_names(mark, result)
        if actual[name].ndim in (1, 2)
    ]


def capture_output(session: Session, marks: Sequence[Mark]) -> str:
    """Return what the submission prints in one call; with full marks, in all calls.

    Learners debug with print, and the calls under wrong conventions would mislead them. The call
    is that of the first part that prints, among the failed ones if possible.
    """
    if not session.printed or all(mark.status == "pass" for mark in marks):
        return session.printed
    session.restart()
    for mark in sorted(marks, key=lambda mark: not mark.failure):
        if mark.binding and not session.printed:
            result = mark.binding.get_probe_ref(mark.part).call()
            function = mark.binding.function.with_new_budget()
            limits, is_terminated = function.cache.limits, result.reply.is_terminated
            timeout = limits.short_timeout if is_terminated else limits.timeout
            function.call_repeatedly([result.probe.inputs], timeout)
            if is_terminated:  # the other parts would wait for the timeout too
                break
    return session.printed


def get_quoted_result(mark: Mark) -> CallResult | None:
    """Return the call that lost the part, or else the call on its reported probe."""
    if not (mark.binding and mark.status in ("pass", "fail")):
        return None
    function = mark.binding.function
    probes = (probe for probe in function.probe_set.get_probes(mark.part) if probe.is_reported)
    return mark.failure or next(map(function.call, probes), None)


def _list_comparable_names(mark: Mark, result: CallResult) -> list[str]:
    return list(filter(result.has_expected_shape, mark.part.select_outputs(result.expected)))
