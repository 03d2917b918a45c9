"""Choosing the call to debug, and describing it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from grader.arrays import describe_shape
from grader.diagnose.failing_probe import find_smallest_failure
from grader.errors import GraderError
from grader.judge.calls import CallResult
from grader.load.program import Signature
from grader.location import SourceLocation
from grader.pipeline import GradingResult
from grader.render import wording
from grader.report import Finding
from grader.sandbox import wire
from grader.worker.layer_calls import LayerPlan
from grader.worker.protocol import CallRequest


class FailingCall(NamedTuple):
    finding: Finding
    signature: Signature
    request: CallRequest
    result: CallResult
    output_names: Sequence[str]  # those that the part judges

    @property
    def breakpoint(self) -> SourceLocation:
        """The line of the finding, or else the function's definition."""
        file, cell, line = self.finding.file, self.finding.cell, self.finding.line
        return SourceLocation(file, cell, line) if file and line else self.signature.location


def find_failing_call(grading: GradingResult, part_name: str | None) -> FailingCall | None:
    """Return the call behind the first error, or behind that of the part with this id or number."""
    report = grading.report
    marks = {mark.part.id: mark for mark in grading.marks}
    ids_by_name = {name: key for number, key in enumerate(marks, 1) for name in (str(number), key)}
    if part_name and part_name not in ids_by_name:
        raise GraderError(f"The part must be 1 to {len(marks)}, or one of {', '.join(marks)}.")
    for finding in wording.list_debuggable_findings(report):
        # A part's own error comes before one that it shares with an earlier part.
        part_id = ids_by_name[part_name] if part_name else finding.parts[0]
        has_own_error = any(other.parts[:1] == (part_id,) for other in report.findings)
        mark = marks[part_id]
        if (
            part_id in finding.parts[: 1 if has_own_error else None]
            and mark.binding
            and mark.failure
        ):
            function = mark.binding.function
            result = find_smallest_failure(mark, grading.marks)
            # The round trip gives writable copies, exactly as a worker receives them.
            request = CallRequest(*wire.round_trip(function.build_request(result.probe.inputs)))
            names = mark.part.select_outputs(result.expected)
            return FailingCall(finding, function.signature, request, result, names)
    return None


def describe_call(call: FailingCall) -> Iterator[str]:
    """Yield lines that give the arguments of `call`, and what it should return."""
    yield f"Calling {call.signature.name} on {call.result.probe.label}:"
    arguments = dict(zip(call.signature.parameters, call.request.arguments, strict=False))
    plan = LayerPlan(*call.request.layer_plan)
    linked_indices = {index for index, _ in plan.links}
    for index, (name, value) in enumerate((arguments | call.request.injected_globals).items()):
        text = "from your forward pass" if index in linked_indices else describe_value(value)
        yield f"  {name}: {text}"
    for name, values in filter(None, (plan.constructor, plan.forward)):
        yield f"First, {name} is called with {describe_value(values)}."
    yield "It should return:"
    for name in call.output_names:
        yield f"  {name}: {describe_value(call.result.expected[name])}"


def describe_value(value: object) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{key}: {describe_value(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(describe_value, value))}]"
    if isinstance(value, np.ndarray) and value.ndim:
        return describe_shape(value)
    return f"{value:.6g}" if isinstance(value, float | np.ndarray) else repr(value)
