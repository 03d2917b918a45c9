"""Passing each subexpression of Python functions through a callback, to record or to change it."""

import ast
import linecache
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from types import FunctionType
from typing import Any, NamedTuple

from grader.trace.rewriting import (
    build_hook_call,
    compile_functions,
    copy_node,
    find_functions,
    locate_new_nodes,
    replace_code,
    select_code,
)

_OBSERVED_TYPES = (
    *(ast.Attribute, ast.BinOp, ast.Call, ast.Compare),
    *(ast.Constant, ast.Name, ast.Subscript, ast.UnaryOp),
)
# These hold no computed value, or allow no call.
_SKIPPED_FIELDS = ("annotation", "pattern", "returns", "type_params")
_SKIPPED_TYPES = (ast.arguments, ast.JoinedStr, ast.TemplateStr)


class ExpressionSite(NamedTuple):
    """A subexpression in the source. The result of `a += b` has the statement as its node."""

    filename: str
    node: ast.expr | ast.AugAssign
    operands: tuple[ast.expr, ...]  # the nodes of the sites directly below it, in source order


# Takes a site and its value. The code continues with the value that it returns.
type Observer = Callable[[ExpressionSite, Any], Any]


class _ThreadState(threading.local):
    """Other threads may run the rewritten functions meanwhile, and are not observed."""

    observer: Observer | None = None


_state = _ThreadState()
_code_lock = threading.RLock()  # Code must be restored in the reverse order of its replacement.


def list_called_files(call: Callable[[], object]) -> dict[str, dict[str, Any]]:
    """Run `call`. Return the globals of each file whose functions ran, by `co_filename`."""
    files: dict[str, dict[str, Any]] = {}
    previous_profiler = sys.getprofile()
    sys.setprofile(lambda frame, *_: files.setdefault(frame.f_code.co_filename, frame.f_globals))
    try:
        call()
    finally:
        sys.setprofile(previous_profiler)
    return files


@contextmanager
def observe_expressions(
    files: dict[str, dict[str, Any]],
    observer: Observer,
    functions: Sequence[FunctionType] | None = None,
) -> Iterator[None]:
    """Within the block, `observer` sees each subexpression of the functions of `files`.

    `files` is a selection from `list_called_files`. A file without source runs unobserved.
    `functions` are those of `files`, if they are known.
    """
    codes: dict[Any, Any] = {}
    for filename, namespace in files.items():
        linecache.checkcache(filename)
        codes |= _compile_file(filename, "".join(linecache.getlines(filename, namespace)))
    functions = functions or find_functions(files.__contains__, files.values())
    previous_observer, _state.observer = _state.observer, observer
    try:
        with _code_lock, replace_code(functions, select_code(codes)):
            yield
    finally:
        _state.observer = previous_observer


@lru_cache(32)
def _compile_file(filename: str, source: str) -> dict[Any, Any]:
    rewriter = _Rewriter(filename)
    try:
        statements = ast.parse(source).body
    except SyntaxError:  # the file has changed since it was imported, or is a cell with magics
        return {}
    return compile_functions(rewriter.rewrite_list(statements, False), filename, rewriter)


class _Rewriter:
    """Builds a copy of a tree with calls of `observe`, and is the hook of the resulting code."""

    def __init__(self, filename: str) -> None:
        self._filename = filename
        self._sites: list[ExpressionSite] = []
        self._operands: list[ast.expr] = []  # of the expression that is being rewritten

    def observe(self, site_index: int, value: Any) -> Any:
        if not (observer := _state.observer):
            return value
        _state.observer = None  # It may itself be in an observed file.
        try:
            return observer(self._sites[site_index], value)
        finally:
            _state.observer = observer

    def rewrite_list(self, nodes: list[Any], is_in_function: bool) -> list[Any]:
        rewritten = []
        for node in nodes:
            is_update = isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name)
            if is_update and is_in_function:
                rewritten += self._rewrite_update(node)
            else:
                rewritten.append(self._rewrite(node, is_in_function))
        return rewritten

    def _rewrite_update(self, node: Any) -> list[ast.stmt]:
        variable = ast.copy_location(ast.Name(node.target.id), node.target)
        before = ast.Assign([node.target], self._wrap(variable, variable, ()))
        self._operands = [variable]
        update = self._rewrite(node, True)
        after = ast.Assign([node.target], self._wrap(node, variable, tuple(self._operands)))
        return [ast.copy_location(item, node) for item in (before, update, after)]

    def _rewrite(self, node: Any, is_in_function: bool, is_callee: bool = False) -> Any:
        if not getattr(node, "_fields", None) or isinstance(node, _SKIPPED_TYPES):
            return node
        is_observed = is_in_function and not is_callee and _is_observed(node)
        outer_operands = self._operands
        if is_observed:
            self._operands = []
        rewritten = copy_node(node)
        for field, child in ast.iter_fields(node):
            is_body = field == "body" and isinstance(node, ast.FunctionDef | ast.Lambda)
            if isinstance(child, list):
                setattr(rewritten, field, self.rewrite_list(child, is_in_function or is_body))
            elif field not in _SKIPPED_FIELDS:
                child = self._rewrite(child, is_in_function or is_body, field == "func")
                setattr(rewritten, field, child)
        if not is_observed:
            return rewritten
        operands, self._operands = tuple(self._operands), outer_operands
        outer_operands.append(node)
        return self._wrap(node, rewritten, operands)

    def _wrap(self, node: Any, rewritten: ast.expr, operands: tuple[ast.expr, ...]) -> ast.expr:
        self._sites.append(ExpressionSite(self._filename, node, operands))
        call = build_hook_call("observe", ast.Constant(len(self._sites) - 1), rewritten)
        return locate_new_nodes(call, node)


def _is_observed(node: ast.AST) -> bool:
    if isinstance(node, ast.Constant):
        return type(node.value) in (int, float)
    is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
    return is_read and isinstance(node, _OBSERVED_TYPES)
