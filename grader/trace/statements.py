"""Static analysis of what each line of a function reads and writes."""

import ast
from collections.abc import Iterator, Sequence
from functools import lru_cache
from types import CodeType
from typing import NamedTuple

from grader.load.cell import Cell
from grader.load.python.parsing import parse_cell
from grader.trace.record import StatementKind

COPYING_FUNCTIONS = {
    *("append", "array", "asarray", "asmatrix", "column_stack", "concatenate", "copy", "extend"),
    *("flatten", "float", "hstack", "item", "list", "matrix", "ravel", "reshape", "squeeze"),
    *("tolist", "transpose", "tuple", "vstack"),
    *("array_split", "expand_dims", "hsplit", "moveaxis", "split", "stack", "swapaxes", "vsplit"),
}
MUTATING_METHODS = {"append", "insert", "extend", "fill", "reverse", "update"}
# These NumPy functions write to their first argument. `at` is that of `np.add.at`.
MUTATING_FUNCTIONS = {"at", "copyto", "fill_diagonal", "place", "put", "put_along_axis", "putmask"}
_KEY_NODE_TYPES = (
    *(ast.BinOp, ast.Constant, ast.FormattedValue, ast.JoinedStr, ast.Name, ast.UnaryOp),
    *(ast.expr_context, ast.operator, ast.unaryop),
)


class Statement(NamedTuple):
    line: int
    nodes: tuple[ast.AST, ...]
    reads: frozenset[str]  # plain names, and attributes of self
    writes: tuple[str, ...]
    kind: StatementKind
    # Each element of `return J, grad` or `a, b = f(x), g(y)` reads only its own expression.
    # The keys are "[0]" and "[1]" for the first form, "a" and "b" for the second.
    elements: dict[str, Statement]
    # For each variable that is read only through simple subscripts: `grads["dW" + str(layer)]`.
    subscripts: dict[str, list[CodeType]]
    attributes: frozenset[str]  # that it reads of any variable, as a method would name them

    def list_unpacked_names(self) -> list[str]:
        """Return the variables of `a, b[0] = f(x)`, or none for any other statement."""
        match self.nodes:
            case [ast.Assign([ast.Tuple(targets)], ast.Call())]:
                return list(map(_get_variable_name, targets))
        return []


@lru_cache(64)  # a diagnosis traces the same code several times
def index_statements(file: str, cell_number: int | None, text: str) -> dict[int, Statement]:
    """Return the statement on each line. Statements that share a line are merged into one."""
    nodes_by_start: dict[int, list[ast.AST]] = {}
    start_by_line: dict[int, int] = {}
    for top_level_node in parse_cell(Cell(file, cell_number, text)):
        for node in ast.walk(top_level_node):
            if isinstance(node, ast.stmt) and (header := _get_header_nodes(node)):
                start = start_by_line.get(node.lineno, node.lineno)
                nodes_by_start.setdefault(start, []).extend(header)
                end = max(getattr(item, "end_lineno", None) or start for item in header)
                start_by_line.update(dict.fromkeys(range(start, end + 1), start))
    statements = {start: _analyze_nodes(start, nodes) for start, nodes in nodes_by_start.items()}
    return {line: statements[start] for line, start in start_by_line.items()}


def _get_header_nodes(node: ast.stmt) -> list[ast.AST]:
    """Return a simple statement, or a compound statement's header without its body."""
    if isinstance(node, ast.For):
        return [node.target, node.iter]
    if isinstance(node, ast.If | ast.While):
        return [node.test]
    return [] if hasattr(node, "body") else [node]


def _analyze_nodes(line: int, nodes: Sequence[ast.AST]) -> Statement:
    descendants = [*ast.walk(node) for node in nodes]
    counts = {*ast.walk(divisor) for divisor in map(_find_count_divisor, descendants) if divisor}
    loads = (node for node in descendants if _has_context(node, ast.Load) and node not in counts)
    reads = set(map(_get_variable_name, loads))
    reads |= {
        _get_variable_name(node.target) for node in descendants if isinstance(node, ast.AugAssign)
    }
    writes = dict.fromkeys(filter(None, map(_get_written_name, descendants)))
    elements = {key: _analyze_nodes(line, [node]) for key, node in _iter_elements(nodes[-1])}
    is_loop_header = _has_context(nodes[0], ast.Store)
    kind = StatementKind.LOOP if is_loop_header else max(map(_classify_node, nodes))
    subscripts = _compile_subscripts(descendants)
    reads.discard("")
    attributes = frozenset(
        f"self.{node.attr}"
        for node in descendants
        if isinstance(node, ast.Attribute) and _has_context(node, ast.Load)
        if isinstance(node.value, ast.Name)
    )
    return Statement(
        line, tuple(nodes), frozenset(reads), tuple(writes), kind, elements, subscripts, attributes
    )


def _find_count_divisor(node: ast.AST) -> ast.expr | None:
    """Return `len(a)` in `b / len(a)`. A right quotient says nothing about the entries of `a`."""
    match node:
        case ast.BinOp(_, ast.Div(), divisor) | ast.AugAssign(_, ast.Div(), divisor):
            match divisor:
                case (
                    ast.Call(ast.Name("len"))
                    | ast.Attribute(attr="size")
                    | ast.Subscript(ast.Attribute(attr="shape"))
                ):
                    return divisor
    return None


def _compile_subscripts(descendants: Sequence[ast.AST]) -> dict[str, list[CodeType]]:
    indices = {
        node.value: node.slice
        for node in descendants
        if isinstance(node, ast.Subscript) and all(map(_has_no_effect, ast.walk(node.slice)))
    }
    uses = [node for node in descendants if isinstance(node, ast.Name | ast.Attribute)]
    whole_names = {_get_variable_name(node) for node in uses if node not in indices}
    subscripts: dict[str, list[CodeType]] = {}
    for node in uses:
        if (name := _get_variable_name(node)) not in whole_names:
            code = compile(ast.Expression(indices[node]), "<subscript>", "eval")
            subscripts.setdefault(name, []).append(code)
    return subscripts


def _has_no_effect(node: ast.AST) -> bool:
    """Return whether the node may be part of a key or an index that is evaluated again."""
    if isinstance(node, ast.Call):
        return getattr(node.func, "id", "") in ("str", "len")
    return isinstance(node, _KEY_NODE_TYPES)


def _has_context(node: ast.AST, context: type[ast.expr_context]) -> bool:
    return isinstance(getattr(node, "ctx", None), context)


def _iter_elements(node: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    match node:
        case ast.Return(value=ast.expr() as value):
            yield from _iter_displayed_items(value, "")
        case ast.Assign(targets=[ast.Name(id=name)]):
            yield from _iter_displayed_items(node.value, name)
        case ast.Assign(value=ast.Tuple(elts=values) | ast.List(elts=values)):
            names = [getattr(target, "id", "?") for target in getattr(node.targets[0], "elts", [])]
            yield from zip(names, values, strict=False)


def _iter_displayed_items(node: ast.expr, prefix: str) -> Iterator[tuple[str, ast.expr]]:
    """Yield each item of nested tuple, list and dict displays, with its subscript."""
    items: list[tuple[object, ast.expr]] = []
    if isinstance(node, ast.Tuple | ast.List):
        items = list(enumerate(node.elts))
    elif isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        items = [(key.value, item) for key, item in pairs if isinstance(key, ast.Constant)]
    for key, item in items:
        yield f"{prefix}[{key!r}]", item
        yield from _iter_displayed_items(item, f"{prefix}[{key!r}]")


def _get_variable_name(node: ast.AST) -> str:
    """Return the variable that an expression starts from: "grads" for `grads[0].flat`."""
    match node:
        case ast.Attribute(value=ast.Name(id="self")):
            return f"self.{node.attr}"
        case ast.Attribute() | ast.Subscript():
            return _get_variable_name(node.value)
        case ast.Name():
            return node.id
    return ""


def _get_written_name(node: ast.AST) -> str:
    match node:
        case ast.Call(func=ast.Attribute(value=owner, attr=method)) if method in MUTATING_METHODS:
            return _get_variable_name(owner)
        case ast.Call(ast.Attribute(attr=name), [target, _, *_]) if name in MUTATING_FUNCTIONS:
            return _get_variable_name(target)
        case ast.keyword("out", target):
            return _get_variable_name(target)
    return _get_variable_name(node) if _has_context(node, ast.Store) else ""


def _classify_node(node: ast.AST) -> StatementKind:
    kind = StatementKind.COPY
    match node:
        case ast.Subscript():
            # Arithmetic in an index computes no value, except in `np.r_[a, b]`.
            return _classify_node(node.slice if _get_variable_name(node) == "np" else node.value)
        case ast.Constant() | ast.UnaryOp(operand=ast.Constant()):
            return kind
        case ast.BinOp() | ast.AugAssign() | ast.UnaryOp():
            kind = StatementKind.ADD if isinstance(node.op, ast.Add) else StatementKind.COMPUTE
        case ast.Call(func=ast.Attribute(value=owner, attr="reshape")):
            return max(map(_classify_node, [owner, *node.args[:1]]))
        case ast.Call(func=ast.Attribute(attr=name)) if name not in COPYING_FUNCTIONS:
            kind = StatementKind.COMPUTE
    return max([kind, *map(_classify_node, ast.iter_child_nodes(node))])
