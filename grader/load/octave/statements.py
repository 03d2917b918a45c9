"""Split portable source into statements, and find the blocks that enclose each."""

from collections.abc import Sequence
from typing import NamedTuple

from grader.load.octave.expressions import Node, ParseError, parse_expression
from grader.load.octave.tokens import BLOCK_CLOSERS, BLOCK_OPENERS, Token

LOOP_KEYWORDS = frozenset({"for", "parfor", "while", "do"})
CLAUSE_KEYWORDS = frozenset(
    {"elseif", "else", "case", "otherwise", "catch", "unwind_protect_cleanup"}
)
_KEYWORDS_WITH_EXPRESSION = frozenset(
    {"if", "elseif", "while", "until", "switch", "case", "for", "parfor"}
)
_KEYWORDS_WITH_NAMES = frozenset({"function", "global", "persistent", "catch"})


class Statement(NamedTuple):
    """A simple statement, or one of a block's own lines: `if x`, `else` or `end`."""

    keyword: str  # empty for an assignment or an expression
    start: int  # token index
    stop: int  # excludes the semicolon
    line: int
    expression: Node | None  # None also for command syntax, and after a syntax error
    # The indices of the statements that open the enclosing blocks, outermost first. A block
    # encloses its own lines.
    blocks: tuple[int, ...]

    @property
    def is_block_line(self) -> bool:
        return self.keyword in BLOCK_OPENERS | CLAUSE_KEYWORDS | BLOCK_CLOSERS

    @property
    def assignments(self) -> list[Node]:
        """Both assignments of `a = b = 0`."""
        nodes, node = [], self.expression
        while node and node.kind == "assignment":
            nodes.append(node)
            node = node.children[-1]
        return nodes

    @property
    def written_names(self) -> list[str]:
        names = (target.variable_name for node in self.assignments for target in node.targets)
        return list(dict.fromkeys(filter(None, names)))


def parse_statements(tokens: Sequence[Token]) -> list[Statement]:
    statements: list[Statement] = []
    blocks: tuple[int, ...] = ()
    start = 0
    while start < len(tokens):
        token = tokens[start]
        if not token.is_code or token.is_statement_end:
            start += 1
            continue
        keyword = token.text if token.kind == "keyword" else ""
        if keyword in BLOCK_OPENERS:
            blocks = (*blocks, len(statements))
        expression, stop = _parse_statement(tokens, start, keyword)
        statements.append(Statement(keyword, start, stop, token.line, expression, blocks))
        if keyword in BLOCK_CLOSERS:
            blocks = blocks[:-1]
        start = stop
    return statements


def _parse_statement(tokens: Sequence[Token], start: int, keyword: str) -> tuple[Node | None, int]:
    """Return the expression of the statement at token `start`, and the statement's stop index."""
    if keyword and keyword not in _KEYWORDS_WITH_EXPRESSION | _KEYWORDS_WITH_NAMES:
        return None, start + 1
    stop = next(
        (
            index
            for index in range(start + 1, len(tokens))
            if tokens[index].is_statement_end or tokens[index].kind == "keyword"
        ),
        len(tokens),
    )
    if keyword in _KEYWORDS_WITH_NAMES:
        return None, stop
    try:
        expression = parse_expression(tokens, start + bool(keyword))
    except ParseError:
        return None, stop
    if keyword:  # the block's first statement may follow without a comma
        is_parenthesized = expression.kind == "group" and len(expression.children) == 1
        return expression.children[0] if is_parenthesized else expression, expression.stop
    is_complete = not any(token.is_code for token in tokens[expression.stop : stop])
    return expression if is_complete else None, stop


def is_in_loop(statement: Statement, statements: Sequence[Statement]) -> bool:
    return any(statements[index].keyword in LOOP_KEYWORDS for index in statement.blocks)


def join_tokens(tokens: Sequence[Token], span: Node | Statement) -> str:
    return "".join(token.text for token in tokens[span.start : span.stop])
