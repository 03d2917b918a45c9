"""The message for a variation. It names values as the learner does, and quotes no code."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from grader.arrays import Inputs, LeafPath, describe_shape, iter_leaves, map_leaves
from grader.diagnose.value_names import ValueNamer, join_words
from grader.diagnose.variation.rules import ValueRef, is_real
from grader.diagnose.variation.search import Match, Recording, VariationSearch
from grader.spec.matching import Explanation

# With more, the list says nothing about a value but that it comes late in the computation.
MAX_DEPENDENCIES_LISTED = 3
MAX_INPUTS_VARIED = 24
FIELD_PATTERN = r"\{(\w+)\}"


def describe_match(
    match: Match, search: VariationSearch, inputs: Inputs, known: Explanation, namer: ValueNamer
) -> str:
    recording = search.record(inputs, known)
    assert recording, "the search has recorded the same call"
    (site, occurrence), variation = match.position, match.variation

    def describe_field(field: str) -> str:
        if field == "factor":
            return namer.describe_number(match.factor)
        value_ref = (
            variation.source if field == "source" else ValueRef(site, occurrence or 0, int(field))
        )
        assert value_ref
        if value_ref.occurrence < 0:
            value_ref = _resolve_latest(value_ref, match, recording)
        array = np.asarray(value_ref.get_value(recording.history), float)
        is_integer = not array.ndim and float(array).is_integer()
        if not is_integer and (name := namer.find_name(array)):
            return name
        paths = list(_iter_dependencies(value_ref, array, search, inputs, known))
        if not (array.ndim or paths):
            return namer.describe_number(float(array))
        noun = (
            describe_shape(array)
            if array.ndim == 1
            else f"an array of shape {describe_shape(array)}"
        )
        noun = noun if array.ndim else "a number"
        if 0 < len(paths) <= MAX_DEPENDENCIES_LISTED:
            return f"{noun} that depends on {join_words([*map(namer.get_input_name, paths)])}"
        return noun

    fields = re.findall(FIELD_PATTERN, variation.template)
    descriptions = {field: describe_field(field) for field in fields}
    if len({*descriptions.values()}) < len(fields):
        descriptions[fields[-1]] = "another"
    message = re.sub(FIELD_PATTERN, lambda field: descriptions[field[1]], variation.template)
    return message[0].upper() + message[1:] if variation.template.startswith("{") else message


def _resolve_latest(value_ref: ValueRef, match: Match, recording: Recording) -> ValueRef:
    """Return the execution that is the latest when the variation first applies."""
    earlier = recording.order[: recording.order.index(match.position._replace(occurrence=0))]
    return value_ref._replace(occurrence=sum(site == value_ref.site for site, _ in earlier) - 1)


def _iter_dependencies(
    value_ref: ValueRef, array: Any, search: VariationSearch, inputs: Inputs, known: Explanation
) -> Iterator[LeafPath]:
    """Yield the inputs whose change changes the value."""
    for path, leaf in list(iter_leaves(inputs))[:MAX_INPUTS_VARIED]:
        if is_real(leaf):
            changed = leaf * 0.75 + 0.01
        elif isinstance(leaf, np.ndarray) and leaf.ndim:
            changed = np.roll(leaf, 1, axis=0)  # labels stay valid
        else:
            continue
        varied_inputs = map_leaves(lambda item: changed if item is leaf else item, inputs)  # noqa: B023
        recording = search.record(varied_inputs, known)
        is_reached = recording and len(recording.history[value_ref.site]) > value_ref.occurrence
        if (
            recording
            and is_reached
            and not np.array_equal(value_ref.get_value(recording.history), array)
        ):
            yield path
