"""The gradient check: the submission's gradient against finite differences of its own cost."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from grader.arrays import Inputs
from grader.gradcheck import GradientCheck
from grader.judge.calls import BoundFunction, CallResult
from grader.judge.marking import Mark
from grader.report import ConsistencyCheck
from grader.spec.gradients import check_gradient_outputs

# The check can make 40 calls and changes no mark, so it is not worth more than two seconds.
MAX_CALL_SECONDS = 0.05
TIMEOUT_MARGIN = 3  # times the duration of the first call
COST_INDEX = 0  # among the outputs of a function with `gradient_of`


def check_consistency(marks: Sequence[Mark]) -> ConsistencyCheck | None:
    """Return None unless both a cost and a backpropagated gradient ran."""
    if any(mark.other_method for mark in marks) or not (selected_marks := _select_marks(marks)):
        return None
    cost_mark, gradient_mark = selected_marks
    assert cost_mark.binding and gradient_mark.binding
    cost_function, gradient_function = cost_mark.binding.function, gradient_mark.binding.function
    depth = max(cost_mark.binding.depth, gradient_mark.binding.depth)
    probe = cost_function.probe_set.get_base_probe(gradient_mark.part).get_fallback(depth)

    cost_result, gradient_result = cost_function.call(probe), gradient_function.call(probe)
    cost_name, *gradient_names = cost_result.expected
    results = {cost_name: cost_result, **dict.fromkeys(gradient_names, gradient_result)}
    if not all(result.has_expected_shape(name) for name, result in results.items()):
        return None
    if not all(np.isfinite(result.actual[name]).all() for name, result in results.items()):
        return None  # a finding says so already
    if cost_result.seconds > MAX_CALL_SECONDS and probe.is_large:
        return ConsistencyCheck(
            "unsure", "Your cost is too slow at the only size at which it runs."
        )

    outputs = {name: result.actual[name] for name, result in results.items()}
    evaluator = _CostEvaluator(cost_function, cost_result)
    try:
        # No need to locate an error: the comparison with the reference already has.
        check = check_gradient_outputs(
            cost_function.spec,
            probe.inputs,
            outputs,
            evaluator.evaluate,
            locate=False,
            is_expensive=probe.is_large,
        )
    except ValueError as error:
        return ConsistencyCheck("unsure", str(error))
    resolution = check.resolution if np.isfinite(check.resolution) else None
    return ConsistencyCheck(check.verdict, _describe_check(check), check.evaluations, resolution)


def _select_marks(marks: Sequence[Mark]) -> tuple[Mark, Mark] | None:
    """Return the marks whose bindings provide the cost and the gradient."""
    # A failed part comes first: "agrees" would mislead if it were about another part's inputs.
    specs = (mark.part.function for mark in sorted(marks, key=lambda mark: mark.status != "fail"))
    spec = next((spec for spec in specs if spec.gradient_of), None)
    indexed_marks = [
        (mark, _list_output_indices(mark))
        for mark in marks
        if mark.part.function is spec and mark.status in ("pass", "fail")
    ]
    cost_marks = [mark for mark, indices in indexed_marks if COST_INDEX in indices]
    mixed_marks = [mark for mark, indices in indexed_marks if indices != [COST_INDEX]]
    gradient_marks = [mark for mark, indices in indexed_marks if COST_INDEX not in indices]
    if not (cost_marks and mixed_marks):
        return None
    # The last part that judges only the gradient has the most terms in it.
    failed_marks = [mark for mark in mixed_marks if mark.status == "fail"]
    failed_gradient_marks = [mark for mark in gradient_marks if mark.status == "fail"]
    gradient_mark = (failed_gradient_marks or failed_marks or gradient_marks or mixed_marks)[-1]
    cost_mark = max(cost_marks, key=lambda mark: mark.part.probes is gradient_mark.part.probes)
    return cost_mark, gradient_mark


def _list_output_indices(mark: Mark) -> list[int]:
    assert mark.binding
    probe_set = mark.binding.function.probe_set
    all_names = list(mark.part.function.get_expected(probe_set.get_base_probe(mark.part)))
    return list(map(all_names.index, probe_set.get_output_names(mark.part)))


class _CostEvaluator:
    """Calls the submission's cost near the probe of `first_result`. A failed call gives NaN."""

    def __init__(self, function: BoundFunction, first_result: CallResult) -> None:
        self._function, self._first_result = function, first_result
        cost_name = next(iter(first_result.expected))
        self._expected_cost = {cost_name: first_result.expected[cost_name]}
        self._is_terminated = False

    def evaluate(self, points: Sequence[Inputs]) -> list[float]:
        # In a repeated call, the worker would have to copy the large inputs.
        if self._first_result.probe.is_large and len(points) > 1:
            return [*self.evaluate([point]) for point in points]
        results: Sequence[Any] = ()
        if not self._is_terminated:
            expected_seconds = self._first_result.seconds * len(points)
            timeout = max(
                self._function.cache.limits.short_timeout, TIMEOUT_MARGIN * expected_seconds
            )
            reply = self._function.call_repeatedly(points, timeout)
            self._is_terminated = reply.is_terminated
            results = reply.repeated_results[: len(points)]
        return [self._parse_cost(point, result) for point, result in zip_longest(points, results)]

    def _parse_cost(self, inputs: Inputs, result: Any) -> float:
        outputs = self._function.parse_outputs(inputs, result, self._expected_cost)
        return next((float(cost) for cost in outputs.values() if cost.shape == ()), np.nan)


def _describe_check(check: GradientCheck) -> str:
    if check.reason == "slight":
        return "They differ by less than 1e-5, as a tiny constant inside a logarithm makes them."
    return check.message if check.verdict == "unsure" else ""
