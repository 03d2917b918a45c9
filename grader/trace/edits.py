"""Small edits of a Python statement, each of which would undo a usual slip."""

import ast
import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import partial
from itertools import combinations
from typing import Any

from grader.trace.backend import OMISSION_KINDS, Edit, EditKind
from grader.trace.edit_scope import MAX_OTHER_NAMES, Scope, find_scope
from grader.trace.omissions import iter_omissions
from grader.trace.rewriting import copy_node, locate_new_nodes
from grader.trace.templates import build_numpy, fill_template, is_value

MAX_SIMILAR_NAMES, MIN_NAME_SIMILARITY = 4, 0.4

_OPERATORS = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.MatMult)
_COMPARISONS = (ast.Gt, ast.GtE, ast.Lt, ast.LtE, ast.Eq, ast.NotEq)
# A function in either tuple of a pair may have been written for one in the first.
_CONFUSED_FUNCTIONS = (
    (("sum", "mean", "max"), ("min", "prod", "cumsum", "amax", "average")),
    (("ones", "zeros"), ("empty", "eye")),
    (("ones_like", "zeros_like"), ("empty_like", "copy")),
    (
        ("log", "exp", "square", "sqrt", "tanh", "abs"),
        ("log10", "log2", "log1p", "expm1", "sign", "sin", "cos", "tan", "absolute"),
    ),
    (("dot", "multiply", "outer", "add", "subtract", "divide"), ("matmul", "inner", "power")),
    (("hstack", "vstack", "column_stack"), ("concatenate", "stack")),
    (("maximum", "minimum"), ()),
    (("var", "std"), ()),
    (("c_", "r_"), ()),
)
_SLICES = (":", "1:", ":-1", "0")
_INSERTIONS = (
    *("-_", "1 - _", "_ + 1", "_ - 1", "_ * 2", "_ / 2", "1 / _", "_ ** 2"),
    *("np.copy(_)", "np.log(_)", "np.exp(_)", "np.sqrt(_)", "np.tanh(_)"),
)
_RESHAPINGS = (
    *("_.T", "_[1:]", "_[:, 1:]", "_[:, None]", "np.ravel(_)", "len(_)"),
    *("np.sum(_)", "np.sum(_, 0)", "np.sum(_, -1)"),
)
_SEQUENCE_INSERTIONS = tuple(
    f"np.{name}(_)" for name in ("array", "hstack", "vstack", "column_stack", "zeros", "ones")
)
_SIZE_INSERTIONS = ("np.zeros(_)", "np.ones(_)", "np.eye(_)", "range(_)")
_OMITTED_OPTIONS: Mapping[str, Sequence[tuple[str, str | int]]] = frozendict(
    dict.fromkeys(("reshape", "ravel", "flatten"), (("order", "F"),)),
    **dict.fromkeys(("sum", "mean", "max"), (("axis", 0), ("axis", 1), ("keepdims", True))),
)

type Node = ast.stmt | ast.expr


def iter_edits(
    statement: Node, function: ast.FunctionDef | ast.Lambda, kinds: Sequence[int]
) -> Iterator[tuple[Edit, Callable[[], Node]]]:
    """Yield each edit of these `kinds`, with a function that returns the edited `statement`."""
    scope = find_scope(statement, function)
    paths = list(_iter_paths(statement, ()))
    for kind in map(EditKind, kinds):
        replacements = (
            iter_omissions(kind, statement, function, paths)
            if kind in OMISSION_KINDS
            else (
                (node, path, new) for node, path in paths for new in _GENERATORS[kind](node, scope)
            )
        )
        for node, path, replacement in replacements:
            if not _can_store_itself(statement, path, replacement):
                yield Edit(kind, node.lineno), partial(_replace_at, statement, path, replacement)


def list_similar_names(name: str, variables: Sequence[str]) -> list[str]:
    """Return the other `variables` for which `name` may have been written."""
    others = [other for other in variables if other != name]
    similar = get_close_matches(name, others, MAX_SIMILAR_NAMES, MIN_NAME_SIMILARITY)
    if len(name) == 1:  # such as a loop's index
        similar += [other for other in others if len(other) == 1][:MAX_SIMILAR_NAMES]
    return similar


def _can_store_itself(statement: Node, path: tuple[Any, ...], replacement: Node) -> bool:
    """Return whether a list may come to contain itself, which NumPy would unpack without end."""
    if not isinstance(replacement, ast.Name):
        return False
    match _replace_at(statement, path, replacement):
        case (
            ast.Expr(ast.Call(ast.Attribute(container), [*_, item]))
            | ast.Assign([ast.Subscript(container)], item)
            | ast.AugAssign(container, _, ast.List([item]))
        ):
            return ast.unparse(container) == ast.unparse(item)
    return False


def _iter_paths(node: Any, path: tuple[Any, ...]) -> Iterator[tuple[Any, tuple[Any, ...]]]:
    """Yield each statement and expression, with the fields and list indices that lead to it."""
    if isinstance(node, ast.stmt | ast.expr) and not (path and path[-1] == "func"):
        yield node, path
    if isinstance(node, list):
        for index, item in enumerate(node):
            yield from _iter_paths(item, (*path, index))
    elif isinstance(node, ast.AST) and not isinstance(node, ast.JoinedStr | ast.TemplateStr):
        for field, child in ast.iter_fields(node):
            yield from _iter_paths(child, (*path, field))


def _replace_at(node: Any, path: tuple[Any, ...], replacement: Any) -> Any:
    if not path:
        return locate_new_nodes(copy_node(replacement), node)
    key = path[0]
    node = list(node) if isinstance(key, int) else copy_node(node)
    if isinstance(key, int):
        node[key] = _replace_at(node[key], path[1:], replacement)
    else:
        setattr(node, key, _replace_at(getattr(node, key), path[1:], replacement))
    return node


def _iter_replacements(node: Any, scope: Scope) -> Iterator[Node]:
    if node in scope.iterables:  # `reversed` refuses an iterator, such as that of `zip`
        is_iterator = isinstance(node, ast.Call) and getattr(node.func, "id", "") != "range"
        yield fill_template("reversed(list(_))" if is_iterator else "reversed(_)", node)
    match node:
        case ast.BinOp(left, operator, right):
            powers = [ast.Pow] * (isinstance(right, ast.Constant) and right.value in (2, 3, 0.5))
            for other in (*_OPERATORS, *powers):
                if not isinstance(operator, other):
                    yield ast.BinOp(left, other(), right)
            if not isinstance(operator, ast.Add | ast.Mult | ast.Pow):
                yield ast.BinOp(right, operator, left)
            if isinstance(left, ast.BinOp) and not isinstance(operator, ast.Pow):  # 1 / 2 * m
                yield ast.BinOp(left.left, left.op, ast.BinOp(left.right, operator, right))
        case ast.Compare(left, [operator], comparators):
            for comparison in _COMPARISONS:
                if not isinstance(operator, comparison):
                    yield ast.Compare(left, [comparison()], comparators)
        case ast.AugAssign(target, operator, value):
            yield ast.Assign([target], value)
            for other in _OPERATORS[:4]:
                if not isinstance(operator, other):
                    yield ast.AugAssign(target, other(), value)
        case ast.Assign([ast.Name() | ast.Subscript() | ast.Attribute() as target], value):
            if isinstance(value, ast.BinOp) and ast.unparse(value.left) == ast.unparse(target):
                yield ast.AugAssign(target, value.op, value.right)  # in place, as an alias needs
            if not isinstance(target, ast.Name) or target.id in scope.variables:
                for other in _OPERATORS[:4]:
                    yield ast.AugAssign(target, other(), value)
        case ast.Constant(bool(flag)):
            yield ast.Constant(not flag)
        case ast.Constant(int() | float() as number):
            yield from map(ast.Constant, (number + 1, number - 1))
        case ast.Constant("C" | "F" as order):
            yield ast.Constant("F" if order == "C" else "C")
        case ast.Slice() if ast.unparse(node) in _SLICES:
            for text in _SLICES[:3]:
                if text != ast.unparse(node):
                    yield fill_template(f"x[{text}]", node).slice  # type: ignore[attr-defined]
        case ast.Tuple([first, second]) if isinstance(node.ctx, ast.Load):
            yield ast.Tuple([second, first])
        case ast.List([first, second]) if isinstance(node.ctx, ast.Load):
            yield ast.List([second, first])
        case ast.Call():
            yield from _iter_call_replacements(node, scope)
        case ast.Attribute(owner, "c_" | "r_" as name):
            yield from (ast.Attribute(owner, other) for other in _list_confused_functions(name))
        case ast.Name(name) if is_value(node) and name in scope.variables:
            similar = list_similar_names(name, scope.variables)
            yield from _iter_other_names(node, [*dict.fromkeys(similar + scope.unused_variables)])


def _iter_call_replacements(node: ast.Call, scope: Scope) -> Iterator[Node]:
    callee, arguments, keywords = node.func, node.args, node.keywords
    if getattr(callee, "id", "") == "range" and len(arguments) > 1:
        yield ast.Call(callee, [*arguments[:2], ast.Constant(-1)])
    if len(arguments) == 2:
        yield ast.Call(callee, arguments[::-1], keywords)
    if getattr(callee, "attr", getattr(callee, "id", "")) == "exp" and len(arguments) == 1:
        yield ast.Call(callee, [fill_template("-_", arguments[0])], keywords)
    if isinstance(callee, ast.Attribute):
        for name in _list_confused_functions(callee.attr):
            yield ast.Call(ast.Attribute(callee.value, name), arguments, keywords)
        if callee.attr == "dot" and len(arguments) == 1:
            yield ast.Call(ast.Attribute(arguments[0], "dot"), [callee.value])
    elif isinstance(callee, ast.Name):
        for name in _list_confused_functions(callee.id):
            yield ast.Call(ast.Attribute(build_numpy(), name), arguments, keywords)
        for name in scope.function_names if callee.id in scope.function_names else ():
            if name != callee.id:
                yield ast.Call(ast.Name(name), arguments, keywords)


def _list_confused_functions(name: str) -> list[str]:
    groups = (usual for usual, rare in _CONFUSED_FUNCTIONS if name in usual + rare)
    return [other for other in next(groups, ()) if other != name]


def _iter_removals(node: Any, scope: Scope) -> Iterator[Node]:
    match node:
        case ast.BinOp(left, _, right):
            yield from (left, right)
        case ast.UnaryOp(_, operand) | ast.Attribute(operand, "T"):
            yield operand
        case ast.Subscript(value, _, ast.Load()) if is_value(value):
            yield value
        case ast.Call(callee, arguments, keywords):
            operands: list[Any] = [getattr(callee, "value", None), *arguments[:1]]
            yield from filter(is_value, operands)
            if keywords:
                yield ast.Call(callee, arguments, keywords[:-1])
        case ast.AugAssign() | ast.Assign([ast.Subscript()]) | ast.Break() | ast.Continue():
            yield ast.Pass()
        case ast.Assign([ast.Name(name)]) if name in scope.variables:
            yield ast.Pass()


def _iter_insertions(node: Any, scope: Scope) -> Iterator[Node]:
    if isinstance(node, ast.Constant) and type(node.value) in (int, float):
        yield fill_template("-_", node)
    elif is_value(node):
        yield from (fill_template(template, node) for template in _INSERTIONS)
        yield from (ast.Call(ast.Name(name), [node]) for name in scope.function_names)


def _iter_reshapings(node: Any, scope: Scope) -> Iterator[Node]:
    templates: Sequence[str] = _RESHAPINGS if is_value(node) else ()
    if isinstance(node, ast.Tuple | ast.List | ast.ListComp) and not _has_slice_or_target(node):
        templates = _SEQUENCE_INSERTIONS
    yield from (fill_template(template, node) for template in templates)
    if isinstance(node, ast.Assign) and isinstance(node.value, ast.Name | ast.Attribute):
        for template in _SIZE_INSERTIONS:
            yield ast.Assign(node.targets, fill_template(template, node.value))
    if isinstance(node, ast.Call):
        given = {keyword.arg for keyword in node.keywords}
        for option, value in _OMITTED_OPTIONS.get(getattr(node.func, "attr", ""), ()):
            if option not in given:
                keyword = ast.keyword(option, ast.Constant(value))
                yield ast.Call(node.func, node.args, [*node.keywords, keyword])
    if isinstance(node, ast.stmt):
        yield from _iter_common_order(node, scope.order)


def _iter_common_order(statement: ast.stmt, order: str) -> Iterator[Node]:
    """Unroll all the arrays of `statement` in `order`, since one alone would not do."""
    calls = [
        (node, path)
        for node, path in _iter_paths(statement, ())
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("ravel", "flatten")
    ]
    if len(calls) > 1:
        for call, path in calls:
            arrays = [item for item in call.args if not isinstance(item, ast.Constant)]
            keyword = ast.keyword("order", ast.Constant(order))
            statement = _replace_at(statement, path, ast.Call(call.func, arrays, [keyword]))
        yield statement


def _has_slice_or_target(node: ast.expr) -> bool:
    is_target = isinstance(getattr(node, "ctx", None), ast.Store)
    return is_target or any(isinstance(item, ast.Slice) for item in getattr(node, "elts", ()))


def _iter_other_names(node: Any, names: Sequence[str]) -> Iterator[Node]:
    if isinstance(node, ast.Name) and is_value(node):
        yield from (ast.Name(name) for name in names if name != node.id)


def _iter_unused_variables(node: Any, scope: Scope) -> Iterator[Node]:
    if is_value(node) and not isinstance(node, ast.Attribute):
        for name in map(ast.Name, scope.unused_variables):
            yield from (ast.BinOp(node, operator(), name) for operator in _OPERATORS)
            yield from (ast.BinOp(name, operator(), node) for operator in (ast.Sub, ast.Div))


def _iter_other_variables(node: Any, scope: Scope) -> Iterator[Node]:
    return _iter_other_names(node, scope.variables[:MAX_OTHER_NAMES])


def _iter_exchanges(node: Any, scope: Scope) -> Iterator[Node]:
    """Exchange two names within a tuple: an index, a shape, a cache or an unpacking target."""
    if not isinstance(node, ast.Tuple):
        return
    names = dict.fromkeys(item.id for item in ast.walk(node) if isinstance(item, ast.Name))
    for first, second in combinations(names, 2):
        exchanged = copy.deepcopy(node)
        for item in ast.walk(exchanged):
            if isinstance(item, ast.Name):
                item.id = {first: second, second: first}.get(item.id, item.id)
        yield exchanged


_GENERATORS = {
    EditKind.REPLACEMENT: _iter_replacements,
    EditKind.UNUSED_VARIABLE: _iter_unused_variables,
    EditKind.REMOVAL: _iter_removals,
    EditKind.RESHAPING: _iter_reshapings,
    EditKind.INSERTION: _iter_insertions,
    EditKind.OTHER_VARIABLE: _iter_other_variables,
    EditKind.EXCHANGE: _iter_exchanges,
}
