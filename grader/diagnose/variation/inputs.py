"""Variations of a scalar input, such as λ, which change every operation that uses it."""

from collections.abc import Callable, Iterator
from functools import partial
from inspect import signature
from typing import Any

from grader.diagnose.value_names import ValueNamer
from grader.diagnose.variation.search import VariationSearch
from grader.spec import Function, Mistake, Probe
from grader.spec.mistake import WHOLE_REFERENCE


def iter_input_mistakes(
    spec: Function, probe: Probe, namer: ValueNamer, search: VariationSearch
) -> Iterator[Mistake]:
    """Yield the mistakes of ignoring each real scalar of `probe`, or of scaling it."""
    count = probe.example_count
    # The inputs of a backward pass include those of its forward pass, which it does not receive.
    names = (
        probe.inputs if spec.stages.is_plain else signature(spec.stages.main.reference).parameters
    )
    for index, name in enumerate(names):
        if not (isinstance(value := probe.inputs.get(name), float) and value):
            continue
        own_name = namer.get_input_name((name,))
        for constant in (0.0, 1.0):
            message = f"{own_name} has no effect: the results are those for a value of {constant:g}"
            steps = {WHOLE_REFERENCE: partial(_call_with_input, search, index, 0.0, constant)}
            yield Mistake("input-ignored", message, "", steps, is_omission=not constant)
        for factor in (2, 1 / 2, -1, *((count, 1 / count) if count else ())):
            message = f"{own_name} acts as if it were multiplied by {namer.describe_number(factor)}"
            steps = {WHOLE_REFERENCE: partial(_call_with_input, search, index, factor, 0.0)}
            yield Mistake("wrong-factor", message, "", steps)


def _call_with_input(
    search: VariationSearch,
    index: int,
    factor: float,
    offset: float,
    reference: Callable[..., Any],
    *arguments: Any,
) -> Any:
    changed = [*arguments[:index], factor * arguments[index] + offset, *arguments[index + 1 :]]
    return search.call_reference(None, reference, *changed)  # a tolerance of 0 may never be met
