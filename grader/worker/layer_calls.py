"""Calling one pass of a layer. Its cache and its instance never leave the calling process."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from grader.arrays import Array
from grader.worker.values import copy_value

ATTRIBUTE_PREFIX = "self."  # of an output that is read from the instance after the call
CACHE_INDEX = -1  # among the results of a forward function

type Caller = Callable[[str, Sequence[Any]], Any]  # takes a function's name and its arguments


class LayerPlan(NamedTuple):
    """What precedes and follows the call of a function."""

    constructor: tuple[str, Sequence[Any]] | None = None  # the name and the arguments
    forward: tuple[str, Sequence[Any]] | None = None
    # The index of each argument that the forward function supplies, and that of its result.
    links: Sequence[tuple[int, int]] = ()
    corrected_outputs: Sequence[Array] = ()  # these overwrite the forward function's outputs
    returns_cache: bool = False
    attribute_names: Sequence[str] = ()


def call_with_plan(call: Caller, name: str, arguments: Sequence[Any], plan: LayerPlan) -> Any:
    """Return the results of the function `name`, without its cache and with its attributes."""
    instances = [call(*copy_value(plan.constructor))] if plan.constructor else []
    arguments = list(arguments)
    if plan.forward:
        forward_name, forward_arguments = copy_value(plan.forward)
        results = list_results(call(forward_name, [*instances, *forward_arguments]))
        overwrite_outputs(results, plan.corrected_outputs)
        for argument_index, result_index in plan.links:
            if len(results) < (2 if result_index == CACHE_INDEX else result_index + 1):
                raise TypeError(f"{forward_name} must return its output and then its cache")
            arguments[argument_index] = results[result_index]
    result = call(name, [*instances, *arguments])
    if plan.returns_cache and len(results := list_results(result)) > 1:
        result = results[0] if len(results) == 2 else results[:CACHE_INDEX]
    if not plan.attribute_names:
        return result
    attributes = {
        path: reduce(_read_member, path.split(".")[1:], *instances) for path in plan.attribute_names
    }
    return attributes if result is None else (result, attributes)


def overwrite_outputs(outputs: Sequence[Any], correct_outputs: Sequence[Any]) -> None:
    """Work in place, so that the correction reaches a cache of any structure."""
    for output, correct in zip(outputs, correct_outputs, strict=False):
        if isinstance(output, np.ndarray) and output.shape == np.shape(correct):
            output[...] = correct


def list_results(result: Any) -> tuple[Any, ...]:
    return tuple(result) if isinstance(result, tuple | list) else (result,)


def _read_member(owner: Any, name: str) -> Any:
    return owner.get(name) if isinstance(owner, Mapping) else getattr(owner, name, None)
