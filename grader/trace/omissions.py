"""Edits that insert what a Python statement may have left out: an operand or a call.

A statement has hundreds of them, so each kind gives the likeliest first.
"""

import ast
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from grader.trace.backend import EditKind
from grader.trace.edit_scope import find_fragments, find_scope
from grader.trace.templates import fill_template, is_value

MAX_VARIABLES, MAX_EXPRESSIONS, MAX_INDICES = 26, 12, 3

# Each operator, and whether the inserted operand comes first.
_OPERATIONS = (
    *((operator, False) for operator in (ast.Mult, ast.Div, ast.Add, ast.Sub)),
    *((operator, True) for operator in (ast.Sub, ast.Div)),
)
_SLOPES = ("1 - _ ** 2", "1 - _", "_ ** 2", "_ * (1 - _)", "2 * _")
_CALLS = (
    *("np.sum(_, -1, keepdims=True)", "np.sum(_, 0, keepdims=True)", "np.sum(_, 1)"),
    *("np.mean(_)", "np.mean(_, 0)", "np.mean(_, -1)", "np.mean(_, -1, keepdims=True)"),
    *("np.max(_, -1)", "np.argmax(_, -1)", "np.cumsum(_, -1)", "np.cumsum(_, 0)"),
    *("np.linalg.norm(_)", "np.diag(_)", "np.array(_)", "np.abs(_)", "np.sign(_)"),
    *("np.cos(_)", "np.sin(_)", "np.cosh(_)", "np.log1p(_)", "np.maximum(_, 0)"),
    *("np.zeros_like(_)", "np.ones_like(_)"),
    *("np.zeros(_)", "np.ones(_)", "np.eye(_)", "np.arange(_)"),
)

type NodePath = tuple[Any, ...]


def iter_omissions(
    kind: EditKind,
    statement: ast.stmt | ast.expr,
    function: ast.FunctionDef | ast.Lambda,
    paths: Sequence[tuple[Any, NodePath]],
) -> Iterator[tuple[Any, NodePath, ast.expr]]:
    """Yield a node of `paths`, its path and its replacement, for each edit of this `kind`."""
    parents = {child: node for node, _ in paths for child in ast.iter_child_nodes(node)}
    sites = [(node, path) for node, path in paths if _is_operand(node, parents.get(node))]
    values = [(node, path) for node, path in sites if is_value(node)]
    names = list(map(ast.Name, find_scope(statement, function).variables[:MAX_VARIABLES]))
    if kind == EditKind.OMITTED_CALL:
        for template, (node, path) in product(_CALLS, values):
            yield node, path, fill_template(template, node)
    elif kind == EditKind.OMITTED_MATRIX:
        transposes = [fill_template("_.T", name) for name in names]
        for matrix, (node, path) in product([*names, *transposes], values):
            yield node, path, ast.BinOp(node, ast.MatMult(), matrix)
            yield node, path, ast.BinOp(matrix, ast.MatMult(), node)
    else:
        operands: Sequence[ast.expr] = names
        if kind == EditKind.OMITTED_EXPRESSION:
            operands = list(_iter_expressions(names, *find_fragments(statement, function)))
        for (operator, is_swapped), operand, (node, path) in product(_OPERATIONS, operands, sites):
            if is_swapped:
                yield node, path, ast.BinOp(operand, operator(), node)
            elif not _commutes_with(parents.get(node), operator):
                yield node, path, ast.BinOp(node, operator(), operand)


def _commutes_with(parent: ast.AST | None, operator: type[ast.operator]) -> bool:
    """Return whether the operation on an operand equals it, or its inverse, on `parent`."""
    plain, inverse = (ast.Add, ast.Sub) if operator in (ast.Add, ast.Sub) else (ast.Mult, ast.Div)
    if isinstance(parent, ast.UnaryOp):
        return True
    return isinstance(parent, ast.BinOp) and isinstance(parent.op, plain | inverse)


def _is_operand(node: ast.AST, parent: ast.AST | None) -> bool:
    match parent:
        case ast.Attribute(attr="T" | "shape" | "size"):
            return False
        case ast.Subscript(value) if value is node and isinstance(node, ast.Name):
            return False
    return is_value(node) or (isinstance(node, ast.Constant) and type(node.value) in (int, float))


def _iter_expressions(
    names: Sequence[ast.Name], indices: Sequence[ast.expr], expressions: Sequence[ast.expr]
) -> Iterator[ast.expr]:
    yield from expressions[:MAX_EXPRESSIONS]
    for name in names:
        yield from (ast.Subscript(name, index) for index in indices[:MAX_INDICES])
        yield from (fill_template(template, name) for template in _SLOPES)
