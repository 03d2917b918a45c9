"""Building an expression around a node of a Python syntax tree."""

import ast
from functools import cache
from typing import Any

from grader.trace.rewriting import build_hook_attribute


def is_value(node: object) -> bool:
    """Return whether `node` is read, and may be an array or a number."""
    match node:
        case ast.Name("np" | "numpy" | "self" | "math") | ast.Attribute(ast.Name("np" | "numpy")):
            return False
        case ast.Name() | ast.Attribute() | ast.Subscript():
            return isinstance(node.ctx, ast.Load)
    return isinstance(node, ast.BinOp | ast.UnaryOp | ast.Call | ast.Compare)


def fill_template(template: str, node: ast.expr) -> ast.expr:
    """Return the expression `template`, with `node` for `_` and the hook's NumPy for `np`."""

    def rebuild(item: Any) -> Any:
        if isinstance(item, ast.Name) and item.id in ("_", "np"):
            return node if item.id == "_" else build_numpy()
        if isinstance(item, ast.AST):
            return type(item)(*(rebuild(child) for _, child in ast.iter_fields(item)))
        return list(map(rebuild, item)) if isinstance(item, list) else item

    filled: ast.expr = rebuild(_parse_template(template))
    return filled


@cache
def _parse_template(template: str) -> ast.expr:
    return ast.parse(template, mode="eval").body


def build_numpy() -> ast.expr:
    return build_hook_attribute("numpy")
