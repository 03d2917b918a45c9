"""The names and expressions that an edit of a Python statement may bring in."""

import ast
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeIs

MAX_UNUSED_NAMES, MAX_OTHER_NAMES = 3, 16


class Scope(NamedTuple):
    """The names that an edit may bring in."""

    variables: list[str]  # the latest first
    unused_variables: list[str]
    # Those with one argument that the code calls already, so that an edit runs nothing else.
    function_names: list[str]
    iterables: list[ast.expr]  # of the `for` statements
    order: str  # in which the earlier statements reshape


@lru_cache(16)
def list_nodes(root: ast.AST) -> list[ast.AST]:
    """Return `ast.walk(root)`, which for a whole function takes longer than a page of trials."""
    return list(ast.walk(root))


@lru_cache(64)
def find_scope(statement: ast.stmt | ast.expr, function: ast.FunctionDef | ast.Lambda) -> Scope:
    nodes = list_nodes(function)
    names = [node for node in nodes if isinstance(node, ast.Name)]
    comprehension_targets = {
        *ast.walk(node.target) for node in nodes if isinstance(node, ast.comprehension)
    }
    binding_lines = {parameter.arg: 0 for parameter in function.args.args}
    for name in sorted(names, key=lambda name: name.lineno):
        is_local = isinstance(name.ctx, ast.Store) and name not in comprehension_targets
        if is_local and name.lineno < statement.lineno:
            binding_lines[name.id] = name.lineno
    variables = sorted(binding_lines.keys() - {"self", "_"}, key=lambda n: (-binding_lines[n], n))
    updated = {node.target for node in nodes if isinstance(node, ast.AugAssign)}

    loops = [node for node in nodes if isinstance(node, ast.For | ast.While)]

    def is_unused(variable: str) -> bool:
        """Return whether it is not read between its latest assignment and its next."""
        line = binding_lines[variable]
        for loop in loops:  # the next iteration may read it
            if loop.lineno < line <= (loop.end_lineno or 0) and variable in _list_read_names(loop):
                return False
        later = [name for name in names if name.id == variable and name.lineno > line]
        first_line = min((name.lineno for name in later), default=0)
        uses = (name for name in later if name.lineno == first_line)
        return not any(isinstance(name.ctx, ast.Load) or name in updated for name in uses)

    callees = {
        node.func.id
        for node in nodes
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and len(node.args) == 1
    }
    unused = list(filter(is_unused, variables))[:MAX_UNUSED_NAMES]
    function_names = sorted(callees - {"print", "range", "len", "int", "float"})
    iterables = [loop.iter for loop in loops if isinstance(loop, ast.For)]
    has_column_order = any(
        isinstance(node, ast.Constant) and node.value == "F" and node.lineno < statement.lineno
        for node in nodes
    )
    order = "F" if has_column_order else "C"
    return Scope(variables, unused, function_names, iterables, order)


@lru_cache(64)
def find_fragments(
    statement: ast.stmt | ast.expr, function: ast.FunctionDef | ast.Lambda
) -> tuple[list[ast.expr], list[ast.expr]]:
    """Return the indices of the function's subscripts, and its items and calls, nearest first."""
    nodes, variables = list_nodes(function), find_scope(statement, function).variables
    nearest = sorted(nodes, key=lambda node: abs(getattr(node, "lineno", 0) - statement.lineno))
    indices = (node.slice for node in nearest if isinstance(node, ast.Subscript))
    expressions = filter(_is_reusable, nearest)
    return _select_evaluable(indices, variables), _select_evaluable(expressions, variables)


def _is_reusable(node: ast.AST) -> TypeIs[ast.Subscript | ast.Call]:
    """Return whether it is an item or a short call, which has no effect when it runs again."""
    match node:
        case ast.Subscript(ctx=ast.Load()) | ast.Call(ast.Name("len")):
            return True
        case ast.Call(ast.Attribute(ast.Name("np" | "numpy" | "math"), name), [_], []):
            return name in ("exp", "log", "sqrt", "tanh", "cosh", "sum")
    return False


def _select_evaluable(nodes: Iterable[ast.expr], variables: Sequence[str]) -> list[ast.expr]:
    """Return the distinct `nodes` that read nothing but `variables`."""
    known = {*variables, "np", "numpy", "math", "len"}
    evaluable = (node for node in nodes if _list_read_names(node) <= known)
    return list({ast.dump(node): node for node in evaluable}.values())


def _list_read_names(node: ast.AST) -> set[str]:
    names = (item for item in list_nodes(node) if isinstance(item, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Load)}
