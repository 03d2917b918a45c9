"""Records the numeric values that Python code computes: the line and the inputs of each."""

import ast
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from itertools import islice
from types import FrameType
from typing import Any, Self

import numpy as np

from grader.arrays import Array
from grader.load.python.source_map import SourceMap
from grader.location import SourceLocation
from grader.trace.record import (
    NO_CALL,
    RaisingStatement,
    StatementKind,
    Trace,
    TracedCall,
    TracedValue,
    remove_subscripts,
    serialize_trace,
)
from grader.trace.statements import Statement, index_statements
from grader.trace.variables import (
    evaluate_subscripts,
    format_subscript,
    is_numeric_array,
    iter_numeric_items,
    read_variable,
)

# Loops over every weight of a small probe produce about 5,000 values.
MAX_VALUES, MAX_NUMBERS = 12_000, 2_000_000
MAX_VIEWS = 16  # of one array. A loop over its rows makes more, which are not used again.
# A generator expression belongs to the line that contains it, and a module's body to no call.
UNTRACED_CODE_NAMES = {"<genexpr>", "<module>"}


@dataclass
class _Frame:
    """The tracer's state for one running call."""

    call_index: int
    frame: FrameType
    statement: Statement | None = None  # the one that is running
    # The value indices in each variable, by subscript: {"grads": {"[0]": 7, "[1]": 9}}.
    variables: dict[str, dict[str, int]] = field(default_factory=dict)
    callee_results: list[int] = field(default_factory=list)  # of the running statement's calls

    def list_read_items(self, statement: Statement, name: str) -> list[int]:
        """Return the values in the variable `name`: of a container, those that are selected."""
        items = self.variables.get(name, {})
        if len(items) > 1 and name in statement.subscripts:
            prefixes = evaluate_subscripts(self.frame, name, statement.subscripts[name])
            if selected := [index for key, index in items.items() if key.startswith(prefixes)]:
                return selected
        return list(items.values())

    def copy_attributes_from(self, other: _Frame) -> None:
        """Share the attributes of `self` between a method and its caller."""
        self.variables |= {
            name: indices for name, indices in other.variables.items() if name.startswith("self.")
        }


class Tracer:
    """A context manager that traces the calls into `program`.

    `has_mutated_arguments` is polled after each statement, to find the first that changes one.
    """

    def __init__(self, program: SourceMap, has_mutated_arguments: Callable[[], object]) -> None:
        self._program, self._has_mutated_arguments = program, has_mutated_arguments
        self._statements_by_file: dict[str, dict[int, Statement]] = {}
        self._stack: list[_Frame] = []
        self._values: list[TracedValue] = []
        self._calls: list[TracedCall] = []
        self._number_count = 0
        # By id(): an object and its latest value index. Holding the object keeps the id unique.
        self._latest_by_id: dict[int, tuple[object, int]] = {}
        self._array_id_by_index: dict[int, int] = {}
        self._mutation_index_by_id: dict[int, int] = {}  # the last in-place change of each array
        self._arrays_by_base_id: dict[int, dict[int, Array]] = {}
        self._changed_views: dict[int, Array] = {}  # by the running statement
        self._final_indices: list[int] = []
        self._mutation_location: SourceLocation | None = None
        self._statement_locations: dict[object, SourceLocation | None] = {}
        self._exception: BaseException | None = None
        self._raised_in: tuple[Statement, FrameType] | None = None

    def __enter__(self) -> Self:
        self._previous_trace_function = sys.gettrace()
        sys.settrace(self._handle_call)
        return self

    def __exit__(self, *exception: object) -> None:
        sys.settrace(self._previous_trace_function)

    def build_record(self) -> dict[str, Any] | None:
        """Return the trace as plain values for `parse_trace`, or None if it exceeded a limit."""
        if self._is_full():
            return None
        return serialize_trace(
            Trace(
                self._values,
                self._calls,
                self._final_indices,
                _find_raising_operands(*self._raised_in) if self._raised_in else [],
                self._mutation_location,
                list(filter(None, self._statement_locations.values())),
                self._describe_raising_statement(),
            )
        )

    def _describe_raising_statement(self) -> RaisingStatement | None:
        if not self._raised_in:
            return None
        statement, frame = self._raised_in
        location = self._program.find_location(frame.f_code.co_filename, statement.line)
        return location and RaisingStatement(location, next(iter(statement.writes), ""))

    def _is_full(self) -> bool:
        return len(self._values) > MAX_VALUES or self._number_count > MAX_NUMBERS

    def _handle_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        code = frame.f_code
        is_in_program = self._program.find_location(code.co_filename, 1)
        if not is_in_program or code.co_name in UNTRACED_CODE_NAMES or self._is_full():
            return None
        caller = self._stack[-1] if self._stack else None
        callee = _Frame(len(self._calls), frame)
        for name in code.co_varnames[: code.co_argcount]:
            callee.variables[name] = {}
            for subscript, item in _iter_numeric_items(frame.f_locals.get(name)):
                index = self._find_unchanged(item)
                if index is None:
                    index = self._add_value(caller, "" if caller else name, item)
                callee.variables[name][subscript] = index
            if caller and name == "self":
                callee.copy_attributes_from(caller)
        arguments = [*indices.values() for indices in callee.variables.values()]
        caller_index = caller.call_index if caller else NO_CALL
        self._calls.append(TracedCall(self._get_location(caller), caller_index, arguments, []))
        self._stack.append(callee)
        return self._handle_event

    def _handle_event(self, frame: FrameType, event: str, argument: Any) -> Any:
        current = self._stack[-1]
        if event == "line":
            statement = self._get_statement(frame)
            if statement is not current.statement:
                self._finish_statement(current)
                current.statement = statement
                key = frame.f_code.co_filename, statement and statement.line
                if statement and key not in self._statement_locations:
                    self._statement_locations[key] = self._get_location(current)
        elif event == "exception":
            # An exception is reported in each frame that it passes; the first is where it arose.
            if argument[1] is not self._exception and current.statement:
                self._exception = argument[1]
                self._final_indices = self._list_sources(current, current.statement)
                self._raised_in = current.statement, frame
            current.statement = None
        elif event == "return":
            self._finish_call(current, argument)
        return self._handle_event

    def _finish_call(self, callee: _Frame, result: object) -> None:
        results = self._calls[callee.call_index].results
        if callee.statement:  # None if the call ends in an exception
            for subscript, item in _iter_numeric_items(result):
                results.append(self._add_value(callee, "", item, subscript))
        self._finish_statement(callee)
        self._stack.pop()
        if self._stack:
            caller = self._stack[-1]
            caller.callee_results += results
            caller.copy_attributes_from(callee)
        elif results:
            self._final_indices, self._raised_in = results, None

    def _finish_statement(self, current: _Frame) -> None:
        if current.statement and not self._is_full():
            writes = current.statement.writes
            self._changed_views.clear()
            current.variables |= {name: self._record_variable(current, name) for name in writes}
            if self._changed_views:
                self._record_aliases(current, writes)
            if not self._mutation_location and self._has_mutated_arguments():
                self._mutation_location = self._get_location(current)
        current.callee_results = []

    def _record_aliases(self, current: _Frame, writes: Sequence[str]) -> None:
        """Record each other variable that the finished statement has changed through a view."""
        for name, indices in current.variables.items():
            item = self._changed_views.get(self._array_id_by_index.get(indices.get("", -1), 0))
            if item is not None and name not in writes:
                sources = [indices[""], self._mutation_index_by_id[id(item)]]
                indices[""] = len(self._values)
                self._append_value(current, name, item, sources, StatementKind.ALIAS)

    def _record_variable(self, current: _Frame, name: str) -> dict[str, int]:
        value = read_variable(current.frame, name)
        earlier_indices = current.variables.get(name, {}).values()
        indices = {}
        for subscript, item in _iter_numeric_items(value):
            # Adding an item to a container does not recompute its other items.
            index = self._find_unchanged(item) if subscript else None
            if index is None or index not in earlier_indices:
                index = self._add_value(current, name + subscript, item)
            indices[subscript] = index
        return indices

    def _add_value(self, current: _Frame | None, name: str, item: Any, subscript: str = "") -> int:
        """Record `item`, and return its index. `subscript` is its position in a returned tuple."""
        unchanged_index = self._find_unchanged(item)
        is_new = unchanged_index is None
        sources = [] if unchanged_index is None else [unchanged_index]
        kind = StatementKind.COPY
        if current and current.statement:
            statement = current.statement.elements.get(name or subscript, current.statement)
            # An in-place update, as in `a += 0`, may leave the array unchanged, but is not a copy.
            if is_new or (name in statement.reads and not current.callee_results):
                sources, kind = self._list_sources(current, statement), statement.kind
                names, results = statement.list_unpacked_names(), current.callee_results
                if len(names) == len(results):  # Each variable receives one result.
                    pairs = zip(names, results, strict=True)
                    others = {i for own, i in pairs if own != remove_subscripts(name)}
                    sources = [index for index in sources if index not in others]
                if current.frame.f_code.co_name == "<lambda>":
                    kind = StatementKind.COMPUTE
        index = len(self._values)
        if is_new and isinstance(item, np.ndarray) and id(item) in self._latest_by_id:
            self._record_mutation(item, index)
        self._append_value(current, name, item, sources, kind)
        return index

    def _append_value(
        self, current: _Frame | None, name: str, item: Any, sources: list[int], kind: StatementKind
    ) -> None:
        index, array = len(self._values), np.array(item, dtype=float)
        call_index = current.call_index if current else NO_CALL
        location = self._get_location(current)
        self._values.append(
            TracedValue(name, location, sources, kind, array, call_index, _get_integer_type(item))
        )
        self._number_count += array.size
        if isinstance(item, np.ndarray):
            self._array_id_by_index[index] = id(item)
            self._arrays_by_base_id.setdefault(_get_base_id(item), {})[id(item)] = item
        if isinstance(item, np.ndarray | float):
            self._latest_by_id[id(item)] = item, index

    def _record_mutation(self, item: Array, index: int) -> None:
        """Attribute to the value `index` the change of `item`, and of each view that it changed."""
        views = self._arrays_by_base_id[_get_base_id(item)].values()
        for view in (item, *islice(views, MAX_VIEWS)):
            if np.may_share_memory(view, item) and self._find_unchanged(view) is None:
                self._mutation_index_by_id[id(view)] = index
                self._changed_views[id(view)] = view

    def _find_unchanged(self, item: Any) -> int | None:
        """Return the latest index of the object `item`, unless it has been modified since."""
        if id(item) not in self._latest_by_id:
            return None
        _, index = self._latest_by_id[id(item)]
        return index if np.array_equal(self._values[index].array, item, equal_nan=True) else None

    def _list_sources(self, current: _Frame, statement: Statement) -> list[int]:
        names = sorted(statement.reads | statement.attributes)
        indices = [*current.list_read_items(statement, name) for name in names]
        return [*map(self._follow_mutations, indices), *current.callee_results]

    def _follow_mutations(self, index: int) -> int:
        """Return the latest index of an array that may have been modified through an alias."""
        array_id = self._array_id_by_index.get(index, 0)
        return max(index, self._mutation_index_by_id.get(array_id, index))

    def _get_location(self, current: _Frame | None) -> SourceLocation | None:
        if not (current and current.statement):
            return None
        file = current.frame.f_code.co_filename
        return self._program.find_location(file, current.statement.line)

    def _get_statement(self, frame: FrameType) -> Statement | None:
        file = frame.f_code.co_filename
        if file not in self._statements_by_file:
            location = self._program.find_location(file, 1)
            assert location  # only the program's frames are traced
            text = self._program.sources[location.file, location.cell]
            self._statements_by_file[file] = index_statements(location.file, location.cell, text)
        return self._statements_by_file[file].get(frame.f_lineno)


def _iter_numeric_items(value: Any) -> Iterator[tuple[str, Any]]:
    """Yield each number and numeric array in `value`, with its subscript, such as "[1]"."""
    return ((format_subscript(path), item) for path, item in iter_numeric_items(value))


def _get_base_id(item: Any) -> int:
    base = getattr(item, "base", None)
    return id(item if base is None else base)


def _get_integer_type(item: Any) -> str:
    dtype = getattr(item, "dtype", None)
    return str(dtype) if dtype is not None and dtype.kind != "f" else ""


def _find_raising_operands(statement: Statement, frame: FrameType) -> list[tuple[str, Array]]:
    """Return the source text and value of each array in the innermost operation that raises."""
    scope = {**frame.f_globals, **frame.f_locals}

    def evaluate_operands(node: ast.AST) -> list[tuple[str, Array]]:
        operands = []
        for operand in _list_operands(node):
            text = ast.unparse(operand)
            try:
                with redirect_stdout(None), np.errstate(all="ignore"):
                    value = eval(text, scope)
            except NameError:
                continue  # the target of the assignment, or a comprehension's variable
            except Exception:
                return evaluate_operands(operand)
            is_target = isinstance(operand, ast.Name) and operand in getattr(node, "targets", ())
            if is_numeric_array(value) and not is_target:
                operands.append((text, np.asarray(value, float)))
        return operands

    return evaluate_operands(statement.nodes[-1])


def _list_operands(node: ast.AST) -> list[ast.expr]:
    if not isinstance(node, ast.Call):
        return [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
    owner = [node.func.value] if isinstance(node.func, ast.Attribute) else []
    # The items of a list argument are operands too, as in `np.hstack([ones, X])`.
    return owner + [*getattr(argument, "elts", [argument]) for argument in node.args]
