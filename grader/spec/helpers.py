"""The calls that a reference makes of the references of earlier parts, its helpers."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from grader.arrays import Inputs
from grader.spec.assignment import Assignment
from grader.spec.function import Function
from grader.spec.layer import is_sendable
from grader.worker.helper_calls import Helper, intercept_helpers
from grader.worker.layer_calls import CACHE_INDEX
from grader.worker.values import copy_value

# Relative, and absolute near zero. It allows float32, and any order of the same operations.
ARGUMENT_TOLERANCE = 1e-5


class HelperCall(NamedTuple):
    name: str
    argument_leaves: Sequence[Any]
    result: Any

    def has_arguments(self, leaves: Sequence[Any]) -> bool:
        own = self.argument_leaves
        return len(leaves) == len(own) and all(map(_are_close, leaves, own, strict=True))


def _are_close(actual: Any, expected: Any) -> bool:
    if not isinstance(expected, np.ndarray | np.number | int | float):
        return isinstance(actual, str | None) and actual == expected
    return (
        isinstance(actual, np.ndarray)
        and actual.shape == np.shape(expected)
        and np.allclose(actual, expected, ARGUMENT_TOLERANCE, ARGUMENT_TOLERANCE)
    )


def list_helpers(assignment: Assignment, function: Function) -> list[Function]:
    """Return the functions whose first part is before that of `function`, except methods."""
    earlier = assignment.functions[: assignment.functions.index(function)]
    return [item for item in earlier if not item.layer]


def describe_helper(function: Function) -> Helper:
    links = function.stages.main.links
    indices = (i for i, name in enumerate(function.parameters) if links.get(name) == CACHE_INDEX)
    return Helper(function.name, function.parameters, bool(function.cache), next(indices, None))


def record_helper_calls(
    assignment: Assignment, function: Function, inputs: Inputs
) -> list[HelperCall]:
    """Return the calls, also indirect ones, that the reference makes on `inputs`."""
    if function.is_recorded:
        return [HelperCall(*fields) for fields in function.stages.get_record(inputs)["calls"]]
    calls: list[HelperCall] = []

    def record(helper: Helper, leaves: list[Any], call: Callable[[], Any]) -> Any:
        result = sendable = call()
        if helper.returns_cache and not is_sendable(result):
            sendable = [*result[:-1], None]
        if is_sendable([leaves, sendable]):
            name = names[helper.name]
            calls.append(HelperCall(name, leaves, copy_value(sendable)))
        return result

    helpers = list_helpers(assignment, function)
    # The references call each other by their own names, which `name=` does not change.
    names = {getattr(item.reference, "__name__", item.name): item.name for item in helpers}
    own_names = {graded: own for own, graded in names.items()}
    intercepted = [
        describe_helper(item)._replace(name=own_names[item.name])
        for item in helpers
        if item.name in own_names
    ]
    namespaces = (getattr(item.reference, "__globals__", {}) for item in (function, *helpers))
    with intercept_helpers(namespaces, intercepted, record):
        function.evaluate(inputs)
    return calls
