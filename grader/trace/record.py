"""The trace of one call, and its validation when a worker sends it."""

import re
from collections.abc import Sequence
from enum import IntEnum
from math import prod
from typing import Any, NamedTuple

import numpy as np

from grader.arrays import Array
from grader.location import SourceLocation, parse_location, sanitize_text

NO_CALL = -1  # the call index of the graded function's caller
MAX_OPERANDS = 4


class StatementKind(IntEnum):
    """What a statement does to the values that it reads. The greatest kind in it counts."""

    COPY = 0  # only rearranges them: copies, slices, reshapes, concatenates
    ADD = 1
    COMPUTE = 2
    LOOP = 3  # the header of a for loop
    ALIAS = 4  # it writes to another variable, which shares its memory with this one


class TracedValue(NamedTuple):
    name: str  # empty if it is passed or returned without being assigned
    location: SourceLocation | None  # None for an argument of the graded function
    sources: list[int]  # the indices of the earlier values that it was computed from
    kind: StatementKind
    array: Array
    call_index: int
    integer_type: str = ""  # such as "uint8" or "bool"; empty for floating point


class TracedCall(NamedTuple):
    location: SourceLocation | None  # of the calling line
    caller_index: int
    arguments: list[int]  # value indices
    results: list[int]


class RaisingStatement(NamedTuple):
    location: SourceLocation
    name: str  # of the variable that it would have assigned, if any


class Trace(NamedTuple):
    values: list[TracedValue]
    calls: list[TracedCall]
    final_indices: list[int]  # of the values returned, or of those that the raising line read
    operands: list[tuple[str, Array]]  # the source text and value of each in the raising operation
    mutation_location: SourceLocation | None  # the first line that changed an argument
    statements: Sequence[SourceLocation] = ()  # those that ran, even if they assigned no number
    raising_statement: RaisingStatement | None = None


def remove_subscripts(name: str) -> str:
    """Return the variable of an item's name, such as Python's `a[0]` or Octave's `a{1}`."""
    return re.split(r"[\[{]", name, maxsplit=1)[0]


def serialize_trace(trace: Trace) -> dict[str, Any]:
    """Return `trace` as plain values for `parse_trace`."""
    return trace._asdict() | {
        # One array for all numbers costs far less to send than thousands of small ones.
        "values": [
            [name, location, sources, int(kind), array.shape, *rest]
            for name, location, sources, kind, array, *rest in trace.values
        ],
        "numbers": np.concatenate([[], *(value.array.ravel() for value in trace.values)]),
    }


def parse_trace(record: Any) -> Trace | None:
    """Convert an untrusted `build_record()`. Return None if it is absent or malformed."""
    try:
        numbers = np.asarray(record["numbers"], float)
        values: list[TracedValue] = []
        start = 0
        for name, location, sources, kind, shape, call_index, integer_type in record["values"]:
            end = start + prod(map(int, shape))
            value = TracedValue(
                sanitize_text(name),
                _parse_optional_location(location),
                _parse_indices(sources, len(values)),
                StatementKind(kind),
                numbers[start:end].reshape(shape),
                _clamp_call_index(call_index, len(record["calls"])),
                sanitize_text(integer_type),
            )
            values.append(value)
            start = end
        calls = [
            TracedCall(
                _parse_optional_location(location),
                _clamp_call_index(caller_index, index),
                _parse_indices(arguments, len(values)),
                _parse_indices(results, len(values)),
            )
            for index, (location, caller_index, arguments, results) in enumerate(record["calls"])
        ]
        operands = [
            (sanitize_text(text), np.asarray(array, float))
            for text, array in record["operands"][:MAX_OPERANDS]
        ]
        final_indices = _parse_indices(record["final_indices"], len(values))
        mutation_location = _parse_optional_location(record["mutation_location"])
        statements = list(map(parse_location, record["statements"]))
        raising = record["raising_statement"]
        if raising is not None:
            raising = RaisingStatement(parse_location(raising[0]), sanitize_text(raising[1]))
        return Trace(values, calls, final_indices, operands, mutation_location, statements, raising)
    except TypeError, ValueError, LookupError, OverflowError:
        return None


def _parse_optional_location(fields: Any) -> SourceLocation | None:
    return parse_location(fields) if fields else None


def _parse_indices(indices: Any, count: int) -> list[int]:
    """Keep the indices below `count`, so that a forged trace cannot contain a cycle."""
    return [int(index) for index in indices if 0 <= index < count]


def _clamp_call_index(index: Any, count: int) -> int:
    return min(max(int(index), NO_CALL), count - 1)
