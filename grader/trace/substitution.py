"""Putting given values in place of those that a Python statement assigns or returns."""

import ast
import sys
from collections import deque
from collections.abc import Mapping, Sequence
from functools import reduce
from numbers import Integral
from operator import getitem
from types import FrameType
from typing import Any

import numpy as np

from grader.arrays import Array, LeafPath
from grader.trace.backend import RESULT_NAME
from grader.trace.rewriting import build_hook_attribute, build_hook_call
from grader.trace.variables import format_subscript, iter_numeric_items, read_variable


def wrap_statement(node: ast.stmt | ast.expr) -> ast.stmt | ast.expr:
    """Return a statement, or a lambda's body, that passes its values through `hook.substituter`."""
    if isinstance(node, ast.expr):
        return _wrap_result(node)
    if isinstance(node, ast.Return):
        return ast.Return(_wrap_result(node.value or ast.Constant(None)))
    return ast.With([ast.withitem(build_hook_attribute("substituter"))], [node])


def _wrap_result(node: ast.expr) -> ast.expr:
    return build_hook_call("replace_result", node)


class Substituter:
    """Applies `Substitution.values`, as a context manager around each run of the statement."""

    def __init__(self, values: Mapping[str, Sequence[Array]]) -> None:
        self._queues = {name: deque(arrays) for name, arrays in values.items()}
        self._variable_names = {name.partition("[")[0] for name in values} - {RESULT_NAME}
        self._items_before: dict[str, tuple[Any, Array]] = {}  # each object, and its entries

    def replace_result(self, result: Any) -> Any:
        queue = self._queues.get(RESULT_NAME)
        for path, item in list(iter_numeric_items(result)):
            if queue:
                result = _replace_item(result, path, _convert_like(queue.popleft(), item))
        return result

    def __enter__(self) -> None:
        frame = sys._getframe(1)
        self._items_before = {
            variable + format_subscript(path): (item, np.array(item))
            for variable in self._variable_names
            for path, item in iter_numeric_items(read_variable(frame, variable))
        }

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> bool:
        frame = sys._getframe(1)
        if error_type and not issubclass(error_type, Exception):
            return False
        return sum(self._substitute(frame, name) for name in self._variable_names) > 0

    def _substitute(self, frame: FrameType, variable: str) -> bool:
        value, is_substituted = read_variable(frame, variable), False
        # A whole variable is replaced even if it is unbound, or is not numeric.
        items: list[tuple[LeafPath, Any]] = [((), value)]
        if variable not in self._queues:
            items = list(iter_numeric_items(value))
        for path, item in items:
            name = variable + format_subscript(path)
            old_item, old_entries = self._items_before.get(name, (None, np.empty(0)))
            is_untouched = path and item is old_item and np.array_equal(item, old_entries)
            if is_untouched or not self._queues.get(name):
                continue
            array, is_substituted = self._queues[name].popleft(), True
            if item is old_item and _can_hold(item, array):
                item[...] = array  # The statement worked in place, so aliases must see the result.
            else:
                value = _replace_item(value, path, _convert_like(array, item))
                _write_variable(frame, variable, value)
        return is_substituted


def _can_hold(item: Any, array: Array) -> bool:
    is_float_array = isinstance(item, np.ndarray) and item.dtype.kind == "f"
    return bool(is_float_array and item.shape == array.shape and item.flags.writeable)


def _convert_like(array: Array, item: Any) -> Any:
    """Return `array` in the type of `item`, since an index or an np.matrix must remain one."""
    if not array.ndim:
        number = float(array)
        return int(number) if isinstance(item, Integral) and number.is_integer() else number
    if isinstance(item, np.ndarray) and item.dtype.kind == "i" and not (array % 1).any():
        return array.astype(int)
    return array.copy().view(np.matrix) if isinstance(item, np.matrix) else array.copy()


def _replace_item(container: Any, path: LeafPath, item: Any) -> Any:
    """Return `container` with `item` at `path`. Lists and dicts are modified in place."""
    if not path:
        return item
    *parent_path, key = path
    parent = reduce(getitem, parent_path, container)
    if not isinstance(parent, tuple):
        parent[key] = item
        return container
    items = [item if index == key else other for index, other in enumerate(parent)]
    rebuilt = type(parent)(*items) if hasattr(parent, "_fields") else tuple(items)
    return _replace_item(container, tuple(parent_path), rebuilt)


def _write_variable(frame: FrameType, name: str, value: Any) -> None:
    owner, _, attribute = name.partition(".")
    if attribute:
        setattr(frame.f_locals[owner], attribute, value)
    else:
        frame.f_locals[owner] = value
