"""Builds the data flow of one call from the subexpressions that the tracer observes."""

import ast
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from types import FrameType
from typing import Any

import numpy as np

from grader.arrays import Array
from grader.checker.sources import Sources, Statement, contains_node
from grader.gradcheck.structure import iter_leaves
from grader.gradcheck.tensors import convert_to_real_array, is_tensor
from grader.trace.expressions import ExpressionSite

# About 2 seconds of recording, and 400 MB of copies.
MAX_VALUE_COUNT, MAX_NUMBER_COUNT = 200_000, 50_000_000
# A larger container is data, and not a group of variables.
MAX_LEAF_COUNT = 200
DISPLAY_TYPES = (ast.List, ast.Tuple, ast.Dict)


class RecordingLimitError(BaseException):
    """The call is too long to record. The caller's `except Exception` must not catch this."""


@dataclass(eq=False)
class Step:
    """One execution of a statement."""

    statement: Statement
    frame: FrameType
    caller: Step | None
    values: list[Value] = field(default_factory=list)
    # The values that no other subexpression of the statement has consumed, by their node.
    results: dict[ast.AST, Value] = field(default_factory=dict)
    writes: list[Value] = field(default_factory=list)  # the arrays that it modified in place


@dataclass(eq=False)
class Value:
    """The value of one subexpression, or the state of an array after a write in place.

    Attributes:
        index: the number of observations before it.
        site: None for a write.
        array: a copy of its entries, or None if it is not numeric.
        original: the earlier value that is the same object with the same entries, if any.
        name: the variable that it was read from, or assigned to.
    """

    index: int
    site: ExpressionSite | None
    step: Step
    item: Any
    array: Array | None
    sources: list[Value]
    original: Value | None = None
    name: str = ""

    @property
    def origin(self) -> Value:
        return self.original or self

    @property
    def shape(self) -> tuple[int, ...] | None:
        return None if self.array is None else self.array.shape

    @property
    def is_result(self) -> bool:
        """Whether its statement assigns it, writes it in place, or computes and returns it."""
        step, target = self.step, self.step.statement.target
        if self.site is None or (step.writes and not isinstance(target, ast.Name)):
            return self in step.writes
        node = self.site.node
        if self.original and isinstance(step.statement.node, ast.Return):
            return False
        is_in_target = isinstance(node, ast.expr) and target and contains_node(target, node)
        return step.results.get(node) is self and not is_in_target

    @property
    def is_float(self) -> bool:
        return self.array is not None and self.array.dtype.kind == "f" and self.array.size > 0


class Recorder:
    """An observer for `observe_expressions`. Values are linked by the identity of their objects.

    Attributes:
        values: in the order of their computation.
        external_items: the arrays that the observed code read, but did not create, and all the
            containers and objects that it read. An edit may write to any of them.
    """

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self.values: list[Value] = []
        self.external_items: list[Any] = []
        self._observation_count = self._number_count = 0
        self._steps: list[Step] = []  # those that are running, the innermost last
        self._latest_by_id: dict[int, Value] = {}  # each holds its object, so the ids are unique
        self._assignments: dict[tuple[FrameType, str], list[Value]] = {}

    def observe(self, site: ExpressionSite, item: Any) -> Any:
        step = self._get_step(site, sys._getframe(2))
        node = site.node
        operands = [
            step.results.pop(operand) for operand in site.operands if operand in step.results
        ]
        array = convert_to_real_array(item) if is_tensor(item) else None
        value = Value(self._observation_count, site, step, item, None, [])
        self._observation_count += 1
        known = self._latest_by_id.get(id(item))
        if known and array is not None and are_identical(known.array, array):
            value.array, value.original = known.array, known.origin
            value.sources = operands if isinstance(node, ast.AugAssign) else [known]
        else:
            value.array = self._copy_array(array)
            value.sources = [*self._expand_container(operand) for operand in operands]
            is_read = isinstance(node, ast.Name | ast.Attribute | ast.Subscript)
            if is_read and (base := self._latest_by_id.get(id(_get_base(item)))):
                value.sources.append(base)  # a view, which a loop or a write has changed
            elif is_read and array is None:
                self.external_items.append(item)
            elif is_read and not known:
                self.external_items.append(item)
                value.sources = [operand for operand in operands if operand.array is not None]
            self._register(value)
        if isinstance(node, ast.Name):
            value.name = node.id
            value.sources += self._assignments.get((step.frame, node.id), ())
        elif isinstance(node, ast.Attribute) and value.original:
            value.name = node.attr
        self._append(value)
        step.values.append(value)
        step.results[node] = value
        if step.statement.may_write_in_place and array is None:
            self._register_leaves(value)
        return item

    def finish(self) -> None:
        while self._steps:
            self._finish_step(self._steps.pop())

    def _get_step(self, site: ExpressionSite, frame: FrameType) -> Step:
        """Finish the steps that are over, and return the one that `site` belongs to."""
        statement = self._sources.find_statement(site)
        while self._steps:
            step = self._steps[-1]
            if step.frame is frame:
                is_repeated = step.values[0].site is site
                if step.statement.node is statement.node and not is_repeated:
                    return step
            elif step.frame in _iter_callers(frame):
                if step.statement.node is statement.node:  # a generator expression or a lambda
                    return step
                break
            self._finish_step(self._steps.pop())
        self._steps.append(Step(statement, frame, self._steps[-1] if self._steps else None))
        return self._steps[-1]

    def _finish_step(self, step: Step) -> None:
        statement, results = step.statement, list(step.results.values())
        if statement.may_write_in_place:
            self._record_writes(step, results)
        if isinstance(statement.target, ast.Name):
            self._assignments[step.frame, statement.target.id] = results[-1:]
        elif isinstance(statement.node, ast.Assign | ast.For):
            # Sizes and indices have no identity of their own, so they are linked by name.
            header = statement.node
            for node in ast.walk(header.target if isinstance(header, ast.For) else header):
                if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                    is_size = isinstance(step.frame.f_locals.get(node.id), int)
                    self._assignments[step.frame, node.id] = results * is_size
        # The items of a display, as in `activations = [X]`, are not that variable.
        is_display = isinstance(getattr(statement.node, "value", None), DISPLAY_TYPES)
        if statement.target and results and not is_display:
            # An assignment evaluates its value first, and an update its target.
            is_update = isinstance(statement.node, ast.AugAssign)
            results[-1 if is_update else 0].name = get_variable_name(statement.target)

    def _record_writes(self, step: Step, results: list[Value]) -> None:
        items = {id(leaf): leaf for value in step.values for leaf in _list_leaves(value.item)}
        for item in list(items.values()):
            if (base := _get_base(item)) is not None:
                items[id(base)] = base
        for item in items.values():
            known, array = self._latest_by_id.get(id(item)), convert_to_real_array(item)
            if (
                array is None
                or isinstance(item, int)
                or (known and are_identical(known.array, array))
            ):
                continue
            if known is None and not isinstance(step.statement.node, ast.AugAssign):
                continue
            sources = [*results, *([known] if known else [])]
            value = Value(
                self._observation_count, None, step, item, self._copy_array(array), sources
            )
            value.name = get_variable_name(step.statement.target)
            self._register(value)
            self._append(value)
            step.writes.append(value)

    def _register_leaves(self, container: Value) -> None:
        """Record the arrays in `container`, since the tracer does not observe an assigned item."""
        for item in _list_leaves(container.item):
            if id(item) not in self._latest_by_id:
                array = self._copy_array(convert_to_real_array(item))
                self._register(Value(container.index, None, container.step, item, array, []))
                self.external_items.append(item)

    def _expand_container(self, value: Value) -> list[Value]:
        if not isinstance(value.item, list | tuple | dict):
            return [value]
        leaves = (self._latest_by_id.get(id(leaf)) for leaf in _list_leaves(value.item))
        return [value, *filter(None, leaves)]

    def _register(self, value: Value) -> None:
        if value.array is not None and not isinstance(value.item, int):
            self._latest_by_id[id(value.item)] = value

    def _append(self, value: Value) -> None:
        self.values.append(value)
        if len(self.values) > MAX_VALUE_COUNT or self._number_count > MAX_NUMBER_COUNT:
            raise RecordingLimitError

    def _copy_array(self, array: Array | None) -> Array | None:
        if array is None:
            return None
        self._number_count += array.size
        return array.copy()


def get_variable_name(target: ast.expr | None) -> str:
    """Return "dW" for `dW`, `self.dW`, `dW[i]` or `grads["dW"]`."""
    match target:
        case ast.Name(name) | ast.Attribute(attr=name):
            return name
        case ast.Subscript(slice=ast.Constant(str(name))):
            return name
        case ast.Subscript(value):
            return get_variable_name(value)
    return ""


def collect_ancestors(values: list[Value]) -> set[Value]:
    """Return `values`, and all the values that they were computed from."""
    ancestors, pending = set(values), list(values)
    while pending:
        new_sources = set(pending.pop().sources) - ancestors
        ancestors |= new_sources
        pending += new_sources
    return ancestors


def _list_leaves(item: Any) -> list[Any]:
    if is_tensor(item):
        return [item]
    return [leaf for _, leaf in islice(iter_leaves(item), MAX_LEAF_COUNT) if is_tensor(leaf)]


def _get_base(item: Any) -> Any:
    return item.base if isinstance(item, np.ndarray) else None


def _iter_callers(frame: FrameType) -> Iterator[FrameType]:
    caller = frame.f_back
    while caller:
        yield caller
        caller = caller.f_back


def are_identical(first: Array | None, second: Array) -> bool:
    return first is not None and first.shape == second.shape and first.tobytes() == second.tobytes()
