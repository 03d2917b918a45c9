"""Static analysis of the statements of an Octave function."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from grader.load.octave.expressions import Node
from grader.load.octave.parsing import Definition
from grader.load.octave.registry import FunctionRegistry
from grader.load.octave.statements import Statement, join_tokens, parse_statements
from grader.load.octave.tokens import tokenize_source
from grader.trace.record import StatementKind

# The value of these has the entries of their first argument, or of all.
_RESHAPING_FUNCTIONS = frozenset(
    {"reshape", "transpose", "permute", "squeeze", "vec", "double", "full", "cell2mat"}
)
_JOINING_FUNCTIONS = frozenset({"horzcat", "vertcat", "cat", "deal"})


class FunctionCode:
    """The syntax of one definition, whose source is `code`."""

    def __init__(self, definition: Definition, code: str, registry: FunctionRegistry) -> None:
        self.definition = definition
        self.traced_names = set(registry.functions)  # these log their own values
        self.helper_names = self.traced_names | set(registry.helpers)  # handouts too
        self.tokens = tokenize_source(code)
        self.statements = parse_statements(self.tokens)
        self.parameter_names = [item.name for item in definition.parameters if item.name != "~"]
        self.variable_names = {
            *self.parameter_names,
            *definition.global_names,
            *(name for statement in self.statements for name in statement.written_names),
        }

    def get_text(self, span: Node | Statement) -> str:
        return join_tokens(self.tokens, span)

    def get_line(self, span: Node | Statement) -> int:
        return self.definition.line + self.tokens[span.start].line - 1

    def get_callee_name(self, node: Node) -> str:
        """Return "f" for `f(x)`, unless `f` is a variable."""
        if node.kind != "index" or node.text != "(" or node.children[0].kind != "name":
            return ""
        return "" if node.children[0].text in self.variable_names else node.children[0].text

    def list_operands(self, node: Node) -> Sequence[Node]:
        """Return the children of `node` that are values outside it too, unlike `end` or `:`."""
        if node.kind == "index":
            return node.children[1:] if self.get_callee_name(node) else node.children[:1]
        return () if node.kind == "handle" else node.children

    def classify_node(self, node: Node) -> StatementKind:
        kind, operands = StatementKind.COPY, self.list_operands(node)
        if callee := self.get_callee_name(node):
            if callee in _RESHAPING_FUNCTIONS:
                operands = operands[:1]
            elif callee not in _JOINING_FUNCTIONS and callee not in self.traced_names:
                kind = StatementKind.COMPUTE
        elif node.kind == "assignment" and node.text == "=":
            operands = operands[1:]
        elif node.kind in ("binary", "assignment"):
            kind = StatementKind.ADD if node.text in ("+", "+=") else StatementKind.COMPUTE
        elif node.kind == "prefix" and operands[0].kind != "literal":
            kind = StatementKind.COMPUTE
        return max([kind, *map(self.classify_node, operands)])


class Site:
    """A statement that can be traced: a simple one, or the header of an `if` or a `for`."""

    def __init__(self, function: FunctionCode, statement: Statement, expression: Node) -> None:
        self.function, self.statement, self.expression = function, statement, expression
        self.line = function.get_line(statement)
        self.written_names = statement.written_names
        # The part that an edit or a substitution replaces.
        self.editable = expression.children[-1] if statement.keyword == "for" else expression

    @cached_property
    def read_names(self) -> list[str]:
        replaced = {
            target
            for node in self.statement.assignments
            for target in node.targets
            if node.text == "="
        }
        nodes = (node for node in self.expression.walk() if node not in replaced)
        return sorted({node.text for node in nodes if node.kind == "name"})

    @cached_property
    def kind(self) -> StatementKind:
        if self.statement.keyword == "for":
            return StatementKind.LOOP
        return self.function.classify_node(self.expression)

    @cached_property
    def is_plain_call(self) -> bool:
        """Whether it only assigns the results of a traced function, as `a = sigmoid(z)` does."""
        is_replaced = self.expression.text == "=" and all(
            target.kind != "index" for target in self.expression.targets
        )
        callee = is_replaced and self.function.get_callee_name(self.expression.children[-1])
        return callee in self.function.traced_names


class Boundary(NamedTuple):
    """The start of a function, or any of its returns."""

    function: FunctionCode
    is_return: bool


def create_site(function: FunctionCode, statement: Statement) -> Site | None:
    if not (expression := statement.expression):
        return None
    # In a condition, `|` and `&` short-circuit, which they would not do in an assignment.
    is_condition = statement.keyword == "if" and expression.text not in ("|", "&")
    is_loop = statement.keyword == "for" and expression.text == "="
    is_traced = is_condition or is_loop or not statement.keyword
    return Site(function, statement, expression) if is_traced else None
