"""Pairing the values of a statement such as `dW, db = (g / m for g in sums)` with their sources.

The tracer gives each of them everything that the statement reads. One right value would then clear
the sources of all the others.
"""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from grader.arrays import Array
from grader.diagnose.value_index import ARRAY_TOLERANCE
from grader.trace.record import TracedValue


def separate_sibling_sources(values: Sequence[TracedValue]) -> list[TracedValue]:
    """Remove from each value the sources that are the origin of another value only."""
    separated: list[TracedValue] = []
    for (_, sources), group in groupby(values, lambda value: (value.location, value.sources)):
        siblings = list(group)
        if len(siblings) == 1 or len(sources) <= 1:
            separated += siblings
            continue
        origins = [_find_origins(value, values) for value in siblings]
        claimed = {*own for own in origins}
        separated += (
            value._replace(sources=[i for i in sources if i in own or i not in claimed])
            if own
            else value
            for value, own in zip(siblings, origins, strict=True)
        )
    return separated


def _find_origins(value: TracedValue, values: Sequence[TracedValue]) -> set[int]:
    """Return the sources of which `value` is a multiple, or else the items that have its shape."""
    multiples = {i for i in value.sources if _is_multiple(value.array, values[i].array)}
    return multiples or {
        index
        for index in value.sources
        if values[index].name.endswith("]") and values[index].array.shape == value.array.shape
    }


def _is_multiple(array: Array, base: Array) -> bool:
    if array.shape != base.shape or array.size <= 1:
        return False
    product = np.linalg.norm(array) * np.linalg.norm(base)
    return bool(0 < product * (1 - ARRAY_TOLERANCE**2) <= abs(np.vdot(array, base)))
