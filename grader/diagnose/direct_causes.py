"""Faults that a trace shows without any trial."""

import re
from collections.abc import Iterator

import numpy as np

from grader.arrays import Array
from grader.diagnose.dataflow import DataflowGraph
from grader.diagnose.fault_description import FaultLocation, Sources, build_lead
from grader.diagnose.value_index import ARRAY_TOLERANCE, ValueIndex, drop_first
from grader.trace.record import Trace

TRUE_DIVISION_PATTERN = r"^(?!.*\b(?:int|round)\()[^#]*(?<!/)/(?!/)"
LOOP_PATTERN = r"(?:for|while)\b.*[^,(\[\\]$"  # a header that ends on its first line


def locate_float_index(graph: DataflowGraph) -> FaultLocation | None:
    """Return the first `/` from which the raising statement gets a size or an index."""
    values = graph.values

    def is_count(index: int) -> bool:
        is_positive_number = not values[index].array.ndim and float(values[index].array) >= 1
        # A cost is no count, although it is a number that `/` may have given.
        match = graph.find_match(index) if is_positive_number and graph.is_matched(index) else None
        return is_positive_number and not (match and match.landmark.node.output_name)

    starts = filter(is_count, graph.trace.final_indices)
    for index in sorted(graph.collect_ancestors(starts, lambda index: not is_count(index))):
        name, location = values[index].name, values[index].location
        if (
            is_count(index)
            and name
            and location
            and re.search(TRUE_DIVISION_PATTERN, location.source)
        ):
            return FaultLocation(location, f"Line {location.line} makes `{name}` a float.")
    return None


def locate_missing_bias(graph: DataflowGraph) -> FaultLocation | None:
    """Return an operand of the raising statement that the reference extends by leading ones."""
    lengths = {*array.shape for _, array in graph.trace.operands}
    for value in map(graph.values.__getitem__, graph.trace.final_indices):
        if value.location and any(
            # If the code has the extended array too, it reads the wrong variable.
            not any(
                other.array.shape == wider.shape and np.allclose(other.array, wider)
                for other in graph.values
            )
            for wider in _iter_extended_landmarks(graph.value_index, value.array.squeeze())
            if set(wider.shape) <= lengths
        ):
            return build_lead(value.location, f"`{value.name}` lacks the bias unit.")
    return None


def _iter_extended_landmarks(value_index: ValueIndex, array: Array) -> Iterator[Array]:
    for axis, length in enumerate(array.shape):
        shape = (*array.shape[:axis], length + 1, *array.shape[axis + 1 :])
        for *_, wider in value_index.iter_layouts(shape):
            is_bias = (wider.take(0, axis) == 1).all()
            if is_bias and np.allclose(drop_first(wider, axis), array, rtol=ARRAY_TOLERANCE):
                yield wider


def locate_empty_loop(trace: Trace, sources: Sources) -> FaultLocation | None:
    """Return the header of the first loop whose body never ran."""
    executed = {location[:3] for location in trace.statements}
    for header in trace.statements:
        if not (header.line and re.match(LOOP_PATTERN, header.source)):
            continue
        lines = sources.get((header.file, header.cell), "").split("\n")[header.line - 1 :]
        indents = [(len(text) - len(text.lstrip()), text.strip()) for text in lines]
        body = []
        for line, (indent, text) in enumerate(indents[1:], header.line + 1):
            if text and text[0] not in "#%":
                if indent <= indents[0][0]:
                    break
                body.append((header.file, header.cell, line))
        if body and executed.isdisjoint(body):
            return FaultLocation(header, f"The loop on line {header.line} never runs its body.")
    return None
