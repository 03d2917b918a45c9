"""A graded submission's cost and gradient, called on further inputs in its sandbox."""

from collections.abc import Sequence
from typing import NamedTuple

from grader.arrays import Inputs, Outputs, list_arrays
from grader.judge.calls import BoundFunction
from grader.judge.marking import Mark
from grader.render.wording import format_location
from grader.spec import Draw, Function


class EvaluationError(Exception):
    """The submission returned no usable values. The message gives the reason."""


class _GradedPart(NamedTuple):
    mark: Mark
    is_penalised: bool  # whether the part's probes have a nonzero λ


class Objective:
    """The cost and the gradient, which may be two functions with different conventions.

    `is_penalised` is whether the calls will have a nonzero λ.
    """

    def __init__(self, marks: Sequence[Mark], function: Function, is_penalised: bool) -> None:
        self._function = function
        self._expected: Outputs = {}  # of the first call
        cost_parts: list[_GradedPart] = []
        gradient_parts: list[_GradedPart] = []
        for mark in marks:
            if mark.part.function is not function:
                continue
            probe = mark.part.draw_probes(Draw(0))[0]
            expected = function.get_expected(probe)
            cost_name = next(iter(expected))
            output_names = mark.part.select_outputs(expected)
            part = _GradedPart(mark, is_penalised=bool(probe.inputs.get("lambda_")))
            if output_names == [cost_name]:
                cost_parts.append(part)
            elif cost_name not in output_names:
                gradient_parts.append(part)
        self.cost_function = _select_function(cost_parts, is_penalised)
        self.gradient_function = _select_function(gradient_parts, is_penalised)
        self._is_cost_wrong = _has_failed_part(cost_parts, is_penalised)
        self._is_gradient_wrong = _has_failed_part(gradient_parts, is_penalised)

    @property
    def fault_message(self) -> str:
        """The result of grading in one sentence. Empty if the cost and gradient are correct."""
        if not self.cost_function:
            return "Your cost is not written, or does not run."
        if not self.gradient_function:
            return "Your gradient is not written, or does not run."
        if self._is_gradient_wrong and self._is_cost_wrong:
            return "Your gradient is wrong, and so is your cost."
        if self._is_gradient_wrong:
            return "Your gradient is wrong."
        return "Your cost is wrong." if self._is_cost_wrong else ""

    def __call__(self, inputs: Inputs) -> Outputs:
        """Return the outputs that have the expected shape, the cost first.

        The arrays among `inputs` must have the same shapes in each call.
        """
        expected = self._expected = self._expected or self._function.evaluate(inputs)
        cost_outputs = gradient_outputs = _call_function(self.cost_function, inputs, expected)
        if self.gradient_function != self.cost_function:
            gradient_outputs = _call_function(self.gradient_function, inputs, expected)
        cost_name, *gradient_names = expected
        sources = {cost_name: cost_outputs, **dict.fromkeys(gradient_names, gradient_outputs)}
        return {name: outputs[name] for name, outputs in sources.items() if name in outputs}


def _select_function(parts: Sequence[_GradedPart], is_penalised: bool) -> BoundFunction | None:
    """Return a function that ran, preferably that of a part with the same `is_penalised`."""
    for part in sorted(parts, key=lambda part: part.is_penalised != is_penalised):
        if part.mark.binding and part.mark.status in ("pass", "fail"):
            return part.mark.binding.function
    return None


def _has_failed_part(parts: Sequence[_GradedPart], is_penalised: bool) -> bool:
    # A part that grades the penalty is irrelevant to calls with λ = 0.
    relevant_parts = (part for part in parts if is_penalised or not part.is_penalised)
    return any(part.mark.status != "pass" for part in relevant_parts)


def _call_function(function: BoundFunction | None, inputs: Inputs, expected: Outputs) -> Outputs:
    if not function:
        return {}
    # Each call gets a new time budget, since the calls of one training run would exhaust it.
    result = function.with_new_budget().call_uncached(inputs, expected)
    if error := result.error:
        location = error.frames[-1] if error.frames else function.signature.location
        raise EvaluationError(f"{format_location(location)}: {error.message}")
    # Only a choice among results, such as a cost with and without the penalty, needs the reference.
    if _count_entries(result.reply.result) != _count_entries(result.actual):
        expected = function.spec.evaluate(inputs)
        result = result._replace(
            actual=function.parse_outputs(inputs, result.reply.result, expected)
        )
    return {name: result.actual[name] for name in expected if result.has_expected_shape(name)}


def _count_entries(value: object) -> int:
    return sum(array.size for array in list_arrays(value))
