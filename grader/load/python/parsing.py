"""Parse a cell into statements, so that a syntax error affects only the statement that has it.

Valid Python 3 goes straight through `ast.parse`. Other text is split into logical lines and then
into top-level blocks. Each block is parsed separately, if necessary after translation from IPython
or Python 2 syntax. Line numbers are always preserved.
"""

import ast
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from grader.load.cell import Cell
from grader.load.program import ErrorInfo
from grader.load.python import ipython


class InvalidStatement(ast.stmt):
    """Replaces a statement with a syntax error, and shadows earlier definitions of its names."""

    error_info: ErrorInfo
    names: list[str]  # the names that it would have bound
    parameters: list[str] | None  # None unless it would have defined a function


class _LogicalLine(NamedTuple):
    number: int  # of its first physical line
    indent: str
    code: str  # includes line breaks, excludes comments


# The logical lines of one outermost statement.
type _Block = list[_LogicalLine]


def parse_cell(cell: Cell) -> list[ast.stmt]:
    """Return the statements of `cell`, with an `InvalidStatement` for each that does not parse."""
    with warnings.catch_warnings(action="ignore"):
        return [*_expand_exported_magic(cell, node) for node in _parse_statements(cell)]


def remove_literals(text: str) -> str:
    """Return `text` without its comments, and with its strings emptied."""
    return re.sub(_LITERAL_PATTERN, lambda match: "" if match["comment"] else "''", text)


def describe_syntax_error(cell: Cell, error: SyntaxError, function: str = "") -> ErrorInfo:
    location = cell.get_location(error.lineno or 1, function)
    message = f"Python cannot read this line: {error.msg}."
    if re.search(r"\blambda\b\s*(?:[-+*/=,)]|$)", location.source):
        message += " `lambda` is a keyword; the usual name is `lambda_`."
    return ErrorInfo("syntax-error", message, [location])


def _parse_statements(cell: Cell) -> list[ast.stmt]:
    with suppress(SyntaxError):
        statements = _parse_text(cell.text)
        if not any(
            _find_top_level_return(node) or ipython.is_parsed_prompt(node) for node in statements
        ):
            return statements
    lines = list(_split_logical_lines(cell.text))
    if any(ipython.has_prompt(line.code) for line in lines):
        lines = list(_split_logical_lines(ipython.strip_prompts(cell.text)))
    return _parse_with_recovery(cell, lines)


def _expand_exported_magic(cell: Cell, statement: ast.stmt) -> list[ast.stmt]:
    """Return the statements in `get_ipython().run_cell_magic("time", "", code)`, on its line."""
    code = ipython.find_exported_code(statement)
    if code is None:
        return [statement]
    statements = _parse_statements(Cell(cell.file, cell.number, code))
    for node in [*ast.walk(inner_statement) for inner_statement in statements]:
        ast.copy_location(node, statement)
        if isinstance(node, InvalidStatement):
            node.error_info = node.error_info._replace(frames=[cell.get_location(node.lineno)])
    return statements


def _parse_text(text: str) -> list[ast.stmt]:
    try:
        tree = ast.parse(text)
        _remove_python2_prints(tree, text)
    except RecursionError, MemoryError, ValueError:
        raise SyntaxError(
            "it is too deeply nested, or holds a character that is not text"
        ) from None
    return tree.body


def _find_top_level_return(node: ast.AST) -> ast.Return | None:
    """Return a `return` outside any function, which `ast.parse` accepts and `compile` rejects."""
    if isinstance(node, ast.For | ast.While | ast.If):
        return next(filter(None, map(_find_top_level_return, node.body)), None)
    return node if isinstance(node, ast.Return) else None


# Error recovery

_CLAUSE_PATTERN = r"(?:else|elif|except|finally)\b"
# Also matches a misspelled or Octave-style header: `Def`, `deff`, `function`.
_FUNCTION_HEADER_PATTERN = r"(?:async )?(?:(?i:def)\w?|function) "
_FUNCTION_DEFINITION_PATTERN = (
    r"(?i:def)\s+(?P<def_name>\w+)\s*\(?(?P<def_parameters>[^)]*)"
    r"|(?P<lambda_name>\w+)\s*=\s*lambda\b(?P<lambda_parameters>[^:]*)"
)
_BINDING_PATTERN = r"(?:class|.*\bimport\b(?:.*\bas\b)?)\s+(?P<name>\w+)|(?P<targets>[\w, ]+)=(?!=)"
# Python 2 expanded a tab to 8 columns, and most editors display 4.
_TAB_WIDTHS = (8, 4)


def _parse_with_recovery(cell: Cell, lines: list[_LogicalLine]) -> list[ast.stmt]:
    statements: list[ast.stmt] = []
    for block in _split_blocks(lines):
        try:
            statements += _parse_any_dialect(block)
        except SyntaxError as error:
            header, *body = block
            if header.code.startswith("if __name__") and not header.indent and body:
                # The main guard often contains the whole script, so recover inside it too.
                guard = ast.parse("if __name__ == '__main__': pass").body[0]
                assert isinstance(guard, ast.If)
                guard.body = _parse_with_recovery(cell, body)
                statements.append(guard)
            else:
                statements.append(_build_invalid_statement(cell, block, error))
    return statements


def _split_blocks(lines: list[_LogicalLine]) -> list[_Block]:
    blocks: list[_Block] = []
    function_index: int | None = None  # of the last block that defines a function
    for line in lines:
        if not blocks or not _is_continuation(line, blocks[-1]):
            blocks.append([])
        blocks[-1].append(line)
        if re.match(_FUNCTION_HEADER_PATTERN, line.code):
            function_index = len(blocks) - 1
        elif (
            function_index is not None
            and _has_return(line)
            and not _has_return(blocks[function_index][-1])
        ):
            # A line that lost its indentation has separated the function from its `return`.
            # Merge the blocks, so that the error is attributed to the function.
            blocks[function_index:] = [[*block for block in blocks[function_index:]]]
    return blocks


def _is_continuation(line: _LogicalLine, block: _Block) -> bool:
    return (
        len(line.indent.expandtabs()) > len(block[0].indent.expandtabs())
        or re.match(_CLAUSE_PATTERN, line.code) is not None
        or block[-1].code.startswith("@")
    )


def _has_return(line: _LogicalLine) -> bool:
    return re.search(r"(?:^|:\s*)return\b", remove_literals(line.code)) is not None


def _parse_any_dialect(block: _Block) -> list[ast.stmt]:
    try:
        return _parse_block(block)
    except SyntaxError:
        block = list(_translate_to_python3(block))
    if any("\t" in line.indent for line in block):
        return _parse_with_expanded_tabs(block)
    return _parse_block(block)


def _parse_with_expanded_tabs(block: _Block) -> list[ast.stmt]:
    """Parse `block` with each tab width. Raise SyntaxError unless there is exactly one meaning."""
    distinct_trees, errors = set(), []
    for width in _TAB_WIDTHS:
        expanded = [line._replace(indent=line.indent.expandtabs(width)) for line in block]
        try:
            statements = _parse_block(expanded)
            distinct_trees.add("".join(map(ast.dump, statements)))
        except SyntaxError as error:
            errors.append(error)
    if not distinct_trees:
        raise max(errors, key=lambda error: error.lineno or 0)
    if len(distinct_trees) > 1:
        number = next(line.number for line in block if "\t" in line.indent)
        raise _build_syntax_error("tabs and spaces are mixed, so its block is ambiguous", number)
    return statements


def _parse_block(block: _Block) -> list[ast.stmt]:
    """Parse `block` alone. Line numbers in the nodes and in a SyntaxError refer to the cell."""
    header = "if 1:\n" if block[0].indent else ""  # makes an indented block valid
    line_offset = block[0].number - 1 - header.count("\n")
    fragments, last_line = [header], block[0].number
    for line in block:
        fragments += ["\n" * (line.number - last_line), line.indent, line.code]
        last_line = line.number + line.code.count("\n")
    try:
        statements = _parse_text("".join(fragments) + "\n")
    except SyntaxError as error:
        message = re.sub(
            r"(?<=line )\d+", lambda match: str(int(match[0]) + line_offset), error.msg
        )
        error_line = min((error.lineno or 1) + line_offset, last_line)
        raise _build_syntax_error(message, error_line) from None
    for statement in statements:
        ast.increment_lineno(statement, line_offset)
        if node := _find_top_level_return(statement):
            message = "`return` is outside the function; check the indentation"
            raise _build_syntax_error(message, node.lineno)
    return statements


def _build_syntax_error(message: str, line: int) -> SyntaxError:
    return SyntaxError(message, ("", line, 0, ""))


def _build_invalid_statement(cell: Cell, block: _Block, error: SyntaxError) -> InvalidStatement:
    """Infer from the first line of `block`, after any decorators, what it would have defined."""
    header = next((line for line in block if not line.code.startswith("@")), block[0])
    node = InvalidStatement()
    node.lineno = header.number
    node.names = []
    node.parameters = None
    function_name = ""
    if match := re.match(_FUNCTION_DEFINITION_PATTERN, header.code):
        function_name = match["def_name"] or match["lambda_name"]
        parameter_text = match["def_parameters"] or match["lambda_parameters"] or ""
        node.names = [function_name]
        node.parameters = re.findall(r"(?:^|,)\s*(\w+)", parameter_text)
    elif match := re.match(_BINDING_PATTERN, header.code):
        node.names = re.findall(r"\w+", match["name"] or match["targets"])
    node.error_info = describe_syntax_error(cell, error, function_name)
    return node


# Logical lines. The `tokenize` module cannot be used, because it stops at the first error.

# A comment, or a string, terminated or not.
_LITERAL_PATTERN = r"""(?sx)
    (?P<comment>\#[^\n]*)
  | \"\"\"(?:[^\\"]++|\\.|"(?!""))*+\"\"\" | '''(?:[^\\']++|\\.|'(?!''))*+'''
  | "(?:[^"\\\n]++|\\.)*+"? | '(?:[^'\\\n]++|\\.)*+'?
"""
# The unnamed alternatives skip strings and backslash continuations.
_TOKEN_PATTERN = (
    _LITERAL_PATTERN + r"| \\\n | (?P<open>[(\[{]) | (?P<close>[)\]}]) | (?P<end>\n|\Z)"
)
# Line starts that cannot occur inside brackets.
_STATEMENT_START_PATTERN = r"(?:def|class|import) |from \S+ import |if __name__"
_UNINDENTED_PATTERN = r"[^\s)\]}]"


def _split_logical_lines(text: str) -> Iterator[_LogicalLine]:
    """Yield the non-blank logical lines. An unclosed bracket ends at the next unindented line."""
    escape_regex = re.compile(ipython.ESCAPE_PATTERN)
    start, number = 0, 1
    rescan_end = 0  # text before this offset follows an unclosed bracket
    while start < len(text):
        if escape := escape_regex.match(text, start):
            code, end = escape.group(), escape.end()
        else:
            is_rescan = start < rescan_end
            boundary_pattern = _UNINDENTED_PATTERN if is_rescan else _STATEMENT_START_PATTERN
            code, end, is_balanced = _scan_logical_line(text, start, boundary_pattern)
            if not is_balanced and not is_rescan:
                rescan_end = end
                continue
        if stripped := code.lstrip(" \t\f").rstrip():
            indent_length = len(code) - len(code.lstrip(" \t"))
            yield _LogicalLine(number, code[:indent_length], stripped)
        number += text.count("\n", start, end) + 1
        start = end + 1


def _scan_logical_line(text: str, start: int, boundary_pattern: str) -> tuple[str, int, bool]:
    """Return the code of the line at `start`, its end offset, and whether its brackets balance.

    While a bracket is open, the line ends only before text that matches `boundary_pattern`.
    """
    boundary_regex = re.compile(boundary_pattern)
    fragments, depth = [], 0
    for token in re.compile(_TOKEN_PATTERN).finditer(text, start):
        match token.lastgroup:
            case "comment":
                fragments.append(text[start : token.start()])
                start = token.end()
            case "open":
                depth += 1
            case "close":
                depth -= 1
            case "end" if depth <= 0 or boundary_regex.match(text, token.end()):
                break
    end = token.start()
    return "".join([*fragments, text[start:end]]), end, depth <= 0


# IPython and Python 2 syntax

_PYTHON2_SUBSTITUTIONS = {
    # `print x` and `print >>file, x`, also after `if condition:` or a semicolon
    r"(?s)^((?:(?:if|elif|else|for|while|try|except|def)\b[^\n]*?:|[^\n'\"]*;)\s*)?"
    r"print\b(?!\s*(?:[=.]|\(.*\)\Z))\s*(?:>>[^,]*,?)?(.*?);?\Z": r"\1print(\2)",
    # `except ValueError, error:`
    r"^except\s+([\w.]+|\([^)]*\))\s*,\s*(\w+)\s*:": r"except \1 as \2:",
    # `raise ValueError, "message"`
    r"(?s)(^|:\s*)raise\s+([\w.]+)\s*,(.*)": r"\1raise \2(\3)",
    # `10L`
    r"\b(\d+)L\b": r"\1",
    r"<>": "!=",
    # "C:\Users", in which Python 3 finds an invalid Unicode escape
    r"(?<!\\)\\(?=[uUN][a-z]{2})": r"\\\\",
}
_PRINT_EXPRESSION_PATTERN = r"(?m)^[ \t]*print\s*(?:>>|\((?:\"[^\"]*\"|'[^']*')\)\s*[%+.])"


def _translate_to_python3(block: _Block) -> Iterator[_LogicalLine]:
    function_indent: int | None = None  # of the outermost function that encloses the line
    for line in block:
        indent = len(line.indent.expandtabs())
        if function_indent is None or indent <= function_indent:
            function_indent = indent if re.match(_FUNCTION_HEADER_PATTERN, line.code) else None
        code = ipython.translate_line(line.code, is_in_function=function_indent is not None)
        for pattern, replacement in _PYTHON2_SUBSTITUTIONS.items():
            code = re.sub(pattern, replacement, code)
        yield line._replace(code=code)


def _remove_python2_prints(tree: ast.Module, text: str) -> None:
    """Remove `print ("%f") % x` and `print >>file, x`, which parse in Python 3 and then raise."""
    if "print" not in text or not re.search(_PRINT_EXPRESSION_PATTERN, text):
        return
    for node in ast.walk(tree):
        if (
            isinstance(node, ast.Expr)
            and not _is_print(node.value)
            and _has_leading_print(node.value)
        ):
            node.value = ast.copy_location(ast.Constant(None), node)


def _is_print(node: ast.expr) -> bool:
    match node:
        case ast.Name("print") | ast.Call(ast.Name("print")):
            return True
    return False


def _has_leading_print(node: ast.expr) -> bool:
    match node:
        case ast.BinOp(first) | ast.Call(first) | ast.Attribute(first) | ast.Tuple([first, *_]):
            return _has_leading_print(first)
    return _is_print(node)
