"""Convert the log of an instrumented Octave call to a trace."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from math import prod
from typing import Any, NamedTuple

import numpy as np

from grader.arrays import Array, LeafPath, iter_leaves
from grader.load.octave.parsing import Definition
from grader.location import SourceLocation
from grader.trace.octave.sites import Boundary, FunctionCode, Site
from grader.trace.record import (
    NO_CALL,
    RaisingStatement,
    StatementKind,
    Trace,
    TracedCall,
    TracedValue,
)
from grader.trace.variables import CONTAINER_LIMITS

_FLOAT_CLASSES = ("double", "single")


class LoggedValue(NamedTuple):
    class_name: str
    content: Any


class Event(NamedTuple):
    number: int  # of the point in the code
    values: list[LoggedValue]


def parse_events(log: Mapping[str, Any]) -> list[Event]:
    """Convert the result of `pack_events` in grader_trace.m."""
    numbers, others, start = log["numbers"].ravel(), iter(log["others"]), 0
    values = []
    shapes = log["shapes"].reshape(-1, 2).astype(int).tolist()
    for class_name, shape in zip(log["classes"].split(), shapes, strict=True):
        if shape[0] < 0:
            values.append(LoggedValue(class_name, next(others)))
        else:
            array = numbers[start : (start := start + prod(shape))].reshape(shape, order="F")
            values.append(LoggedValue(class_name, array))
    remaining = iter(values)
    rows = log["events"].reshape(-1, 2).astype(int).tolist()
    return [Event(number, list(islice(remaining, count))) for number, count in rows]


@dataclass
class _Frame:
    function: FunctionCode
    call_index: int
    # The value indices in each variable, by subscript: {"grads": {"{1}": 7, "{2}": 9}}.
    variables: dict[str, dict[str, int]] = field(default_factory=dict)
    # The results of each call that the running statement has made.
    callee_results: list[list[int]] = field(default_factory=list)


class TraceBuilder:
    def __init__(
        self,
        points: Mapping[int, Site | Boundary],
        get_location: Callable[[Definition, int], SourceLocation],
    ) -> None:
        self._points = points
        self._locate = cache(
            lambda site: get_location(site.function.definition, site.line)._replace(function="")
        )
        self._stack: list[_Frame] = []
        self._values: list[TracedValue] = []
        self._calls: list[TracedCall] = []
        self._finished_sites: dict[Site, None] = {}

    def build_trace(self, events: Sequence[Event], raising_site: Site | None) -> Trace:
        for number, values in events:
            match self._points[number]:
                case Site() as site:
                    self._finish_statement(site, values)
                case Boundary(function, is_return=False):
                    caller_number, *arguments = values
                    self._start_call(function, int(caller_number.content.item()), arguments)
                case Boundary(function):
                    self._finish_call(function, int(values[0].content.item()))
        final_indices, raising = self._calls[0].results, None
        if raising_site:
            final_indices = self._list_sources(self._get_frame(raising_site.function), raising_site)
            targets = raising_site.expression.targets
            is_array = len(targets) == 1 and all(
                node.text == "(" for node in targets[0].walk() if node.kind == "index"
            )
            name = targets[0].variable_name if is_array else ""
            raising = RaisingStatement(self._locate(raising_site), name)
        statements = list(dict.fromkeys(map(self._locate, self._finished_sites)))
        return Trace(self._values, self._calls, final_indices, [], None, statements, raising)

    def _get_frame(self, function: FunctionCode) -> _Frame:
        """Return the innermost call of `function`. Those above it have raised into a `try`."""
        if any(frame.function is function for frame in self._stack):  # a script has no frame
            while self._stack[-1].function is not function:
                self._stack.pop()
        return self._stack[-1]

    def _start_call(
        self, function: FunctionCode, caller_number: int, arguments: Sequence[LoggedValue]
    ) -> None:
        site = self._points.get(caller_number)
        site = site if isinstance(site, Site) else None
        caller = self._get_frame(site.function) if site else None
        callee = _Frame(function, len(self._calls))
        for name, argument in zip(function.parameter_names, arguments, strict=False):
            callee.variables[name] = {}
            for subscript, array, integer_type in _iter_arrays(argument):
                if caller and site:
                    sources = self._list_sources(caller, site)
                    index = self._find_equal(sources, array)
                    if index is None:
                        location, call_index = self._locate(site), caller.call_index
                        value = TracedValue("", location, sources, site.kind, array, call_index)
                        index = self._add_value(value, integer_type)
                else:
                    value = TracedValue(name, None, [], StatementKind.COPY, array, NO_CALL)
                    index = self._add_value(value, integer_type)
                callee.variables[name][subscript] = index
        indices = [*indices.values() for indices in callee.variables.values()]
        caller_index = caller.call_index if caller else NO_CALL
        self._calls.append(
            TracedCall(self._locate(site) if site else None, caller_index, indices, [])
        )
        self._stack.append(callee)

    def _finish_call(self, function: FunctionCode, output_count: int) -> None:
        callee = self._get_frame(function)
        names = function.definition.outputs[: max(output_count, 1)]
        results = self._calls[callee.call_index].results
        results += [*callee.variables.get(name, {}).values() for name in names]
        self._stack.pop()
        if self._stack:
            self._stack[-1].callee_results.append(results)

    def _finish_statement(self, site: Site, values: Sequence[LoggedValue]) -> None:
        frame = self._get_frame(site.function)
        sources = self._list_sources(frame, site)
        # As in `a = sigmoid(z)`, where `a` depends on `z` only through the callee.
        results = frame.callee_results[-1] if site.is_plain_call and frame.callee_results else []
        for name, logged in zip(site.written_names, values, strict=False):
            earlier_indices, indices = frame.variables.get(name, {}), {}
            for subscript, array, integer_type in _iter_arrays(logged):
                # Assigning an item of a container does not recompute its other items.
                earlier = [earlier_indices[subscript]] if subscript in earlier_indices else []
                index = self._find_equal(earlier, array) if subscript else None
                if index is None:
                    result = self._find_equal(results, array)
                    value = TracedValue(
                        name + subscript,
                        self._locate(site),
                        sources if result is None else [result],
                        site.kind if result is None else StatementKind.COPY,
                        array,
                        frame.call_index,
                    )
                    index = self._add_value(value, integer_type)
                indices[subscript] = index
            frame.variables[name] = indices
        frame.callee_results = []
        self._finished_sites[site] = None

    def _add_value(self, value: TracedValue, integer_type: str) -> int:
        self._values.append(value._replace(integer_type=integer_type) if integer_type else value)
        return len(self._values) - 1

    def _list_sources(self, frame: _Frame, site: Site) -> list[int]:
        indices = [*frame.variables.get(name, {}).values() for name in site.read_names]
        return indices + [*results for results in frame.callee_results]

    def _find_equal(self, indices: Sequence[int], array: Array) -> int | None:
        arrays = ((index, self._values[index].array) for index in reversed(indices))
        return next(
            (
                index
                for index, other in arrays
                if other.shape == array.shape and other.tobytes() == array.tobytes()
            ),
            None,
        )


def _iter_arrays(value: LoggedValue) -> Iterator[tuple[str, Array, str]]:
    """Yield the subscript, the entries and any integer type of each numeric array in `value`."""
    if value.class_name == "function_handle":  # so that its uses lead back to its statement
        yield "", np.zeros((0, 0)), ""
    elif isinstance(value.content, np.ndarray):
        integer_type = "" if value.class_name in _FLOAT_CLASSES else value.class_name
        yield "", _to_real(value.content), integer_type
    else:
        for path, leaf in iter_leaves(value.content, **CONTAINER_LIMITS):
            if isinstance(leaf, np.ndarray) and leaf.size:
                yield _format_subscript(path), _to_real(leaf), ""


def _to_real(array: Any) -> Array:
    """Octave's logarithm of a negative number is complex, where NumPy's is NaN."""
    real: Array = array.real
    return np.where(array.imag, np.nan, real) if np.iscomplexobj(array) else real


def _format_subscript(path: LeafPath) -> str:
    return "".join(f"{{{key + 1}}}" if isinstance(key, int) else f".{key}" for key in path)
