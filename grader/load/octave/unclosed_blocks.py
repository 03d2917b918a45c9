"""Find the block that lacks its `end`.

Octave reports this at the end of the file, or not at all: a function needs no `end`, so the one
that was meant for it closes the block. The rest of the function is then inside the block.
"""

from collections.abc import Sequence
from typing import NamedTuple

from grader.load.octave.expressions import Node
from grader.load.octave.statements import Statement, parse_statements
from grader.load.octave.tokens import BLOCK_CLOSERS, Token

_TAB_WIDTH = 4


class UnclosedBlock(NamedTuple):
    line: int
    message: str
    # Text to insert before these token indices, which stops a loop that has become far too slow.
    insertions: dict[int, str]


def find_unclosed_block(tokens: Sequence[Token]) -> UnclosedBlock | None:
    """`tokens` are those of one function. Without a syntax error, the indentation must show it."""
    statements = parse_statements(tokens)
    last = statements[-1]
    is_closed = last.keyword in BLOCK_CLOSERS
    open_indices = last.blocks[1:-1] if is_closed else last.blocks[1:]
    if last.keyword == "endfunction":
        open_indices = last.blocks[1:]
    indentations = [_measure_indentation(tokens, statement) for statement in statements]
    takes_function_end = last.keyword == "end" and len(last.blocks) == 2 and not indentations[-1]
    if not (open_indices or takes_function_end):
        return None
    index, next_line = _find_first_dedent(statements, indentations) or (None, None)
    if index is None and not open_indices:
        return None
    opener = statements[open_indices[-1] if index is None else index]
    closer = "until" if opener.keyword == "do" else "end"
    message = f"The `{opener.keyword}` on line {opener.line} has no `{closer}`."
    if next_line:
        message += f" By the indentation, it belongs before line {next_line}."
    insertions = {} if open_indices else _limit_loop(statements[last.blocks[-1]], last, message)
    return UnclosedBlock(opener.line, message, insertions)


def _measure_indentation(tokens: Sequence[Token], statement: Statement) -> int | None:
    """Return None unless `statement` is the first on its line."""
    before = tokens[max(statement.start - 2, 0) : statement.start]
    space = before[-1].text if before and before[-1].kind == "space" else ""
    previous = before[:-1] if space else before
    is_first = not previous or previous[-1].kind == "newline"
    return len(space.expandtabs(_TAB_WIDTH)) if is_first else None


def _find_first_dedent(
    statements: Sequence[Statement], indentations: Sequence[int | None]
) -> tuple[int, int] | None:
    """Return the index of a block's opener, and the first line inside it that is not indented."""
    # A block that ends under its own opener is only indented carelessly.
    closed_indices = {
        statement.blocks[-1]
        for statement, indentation in zip(statements[:-1], indentations, strict=False)
        if statement.keyword in BLOCK_CLOSERS
        and statement.blocks
        and indentation in (None, indentations[statement.blocks[-1]])
    }
    for index, statement in enumerate(statements):
        opener_index = statement.blocks[-1] if statement.blocks else 0
        if opener_index == index and index:  # it opens a block, so look at the enclosing one
            opener_index = statement.blocks[-2] if len(statement.blocks) > 1 else 0
        own, opener = indentations[index], indentations[opener_index]
        if not opener_index or opener_index in closed_indices or own is None or opener is None:
            continue
        if statement.is_block_line and statement.blocks[-1] == opener_index:
            is_dedented = own < opener and index < len(statements) - 1
        else:
            body = indentations[opener_index + 1]
            is_dedented = own <= opener and (body is None or body > opener)
        if is_dedented:
            return opener_index, statement.line
    return None


def _limit_loop(loop: Statement, closer: Statement, message: str) -> dict[int, str]:
    match loop.keyword, loop.expression:
        case "for", Node("assignment", children=(_, values)):
            return {
                values.start: "grader_limit_loop (",
                values.stop: f", '{message}')",
                closer.start: "grader_limit_loop (); ",
            }
    return {}
