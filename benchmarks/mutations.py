"""One-line changes to Python source. They share no code with the grader's own edits."""

import ast
import random
import re
from collections.abc import Iterator
from difflib import get_close_matches
from typing import NamedTuple

OPERATOR_REPLACEMENTS: dict[type[ast.operator], list[type[ast.operator]]] = {
    ast.Add: [ast.Sub, ast.Mult],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Add, ast.Div],
    ast.Div: [ast.Mult],
    ast.MatMult: [ast.Mult],
    ast.Pow: [ast.Mult],
}
FUNCTION_REPLACEMENTS = {
    "dot": "multiply",
    "exp": "tanh",
    "hstack": "vstack",
    "log": "log10",
    "maximum": "minimum",
    "mean": "sum",
    "multiply": "add",
    "ones": "zeros",
    "sqrt": "square",
    "square": "abs",
    "sum": "mean",
    "tanh": "sin",
    "zeros": "ones",
    "zeros_like": "ones_like",
}
TWO_OPERAND_FUNCTIONS = ("dot", "matmul", "outer", "subtract", "divide")
EXTRA_FACTORS = (2, 0.5, -1)


class Mutation(NamedTuple):
    kind: str
    statement: ast.stmt
    function_name: str
    node: ast.expr | ast.stmt  # on one line
    code: str  # replaces `node`

    @property
    def line_numbers(self) -> range:
        """The lines of the statement; of a loop, only its header."""
        last = self.statement.iter if isinstance(self.statement, ast.For) else self.statement
        return range(self.statement.lineno, (last.end_lineno or last.lineno) + 1)

    def apply(self, source: str) -> str:
        lines = source.encode().split(b"\n")  # column offsets count UTF-8 bytes
        node, line = self.node, lines[self.node.lineno - 1]
        changed = line[: node.col_offset] + self.code.encode() + line[node.end_col_offset :]
        lines[node.lineno - 1] = changed
        return b"\n".join(lines).decode()


def list_mutations(function: ast.FunctionDef, rng: random.Random) -> list[Mutation]:
    """Return the mutations of each assignment, return statement and loop header in `function`."""
    mutations = []
    for statement in ast.walk(function):
        if not isinstance(statement, ast.Assign | ast.AugAssign | ast.Return | ast.For):
            continue
        names = _list_bound_names(function, statement.lineno)
        nodes = ast.walk(statement.iter if isinstance(statement, ast.For) else statement)
        for node in nodes:
            if isinstance(node, ast.expr | ast.stmt) and node.lineno == node.end_lineno:
                for kind, replacement in _generate_replacements(node, names, rng):
                    code = ast.unparse(replacement)
                    if isinstance(replacement, ast.BinOp | ast.UnaryOp | ast.Compare):
                        code = f"({code})"
                    mutations.append(Mutation(kind, statement, function.name, node, code))
    return mutations


def _list_bound_names(function: ast.FunctionDef, line: int) -> list[str]:
    """Return the parameters, and the variables that are assigned above `line`."""
    names = {parameter.arg for parameter in function.args.args} - {"self"}
    for node in ast.walk(function):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node.lineno < line:
            names.add(node.id)
    return sorted(names)


def _generate_replacements(
    node: ast.AST, names: list[str], rng: random.Random
) -> Iterator[tuple[str, ast.AST]]:
    """Yield the kind of each mutation of `node`, and the node that replaces it."""
    match node:
        case ast.BinOp(left, operator, right):
            for operator_type in OPERATOR_REPLACEMENTS.get(type(operator), []):
                yield "operator", ast.BinOp(left, operator_type(), right)
            yield "dropped operand", rng.choice([left, right])
            if isinstance(operator, ast.Sub | ast.Div | ast.MatMult):
                yield "swapped operands", ast.BinOp(right, operator, left)
        case ast.Compare(left, [ast.Gt() | ast.Eq()], [right]):
            yield "operator", ast.Compare(left, [ast.Lt()], [right])
        case ast.AugAssign(target, _, value):
            yield "operator", ast.Assign([target], value, lineno=0)
        case ast.Assign([target], ast.BinOp() as value):
            scaled = ast.BinOp(value, ast.Mult(), ast.Constant(rng.choice(EXTRA_FACTORS)))
            yield "extra factor", ast.Assign([target], scaled, lineno=0)
        case ast.UnaryOp(_, operand):
            yield "dropped operand", operand
        case ast.Constant(int() | float() as number) if not isinstance(number, bool):
            yield "constant", ast.Constant(number + rng.choice([-1, 1]))
        case ast.Subscript(_, index) if re.search(r"(^|\(|, )1:(,|\)|$)", ast.unparse(index)):
            for new_slice in (":", ":-1"):
                code = re.sub(r"(?:(?<=\[)|(?<=, ))1:(?=[],])", new_slice, ast.unparse(node))
                yield "slice", ast.parse(code, mode="eval").body
        case ast.Call(ast.Attribute(_, name), [first, second]) if name in TWO_OPERAND_FUNCTIONS:
            yield "swapped operands", ast.Call(node.func, [second, first], node.keywords)
        case ast.Call(args=[argument]):
            yield "dropped call", argument
        case ast.Attribute(value, name) if name in FUNCTION_REPLACEMENTS:
            yield "function", ast.Attribute(value, FUNCTION_REPLACEMENTS[name])
        case ast.Attribute(value, "T"):
            yield "transpose", value
        case ast.Name(name, ast.Load()) if name in names:
            others = [other for other in names if other != name]
            if similar_names := get_close_matches(name, others, cutoff=0.5):
                yield "variable", ast.Name(rng.choice(similar_names))
