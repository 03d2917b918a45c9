"""Convert Octave source to tokens, and tokens back to source that any Octave from 6 on accepts.

The tokenizer is only as exact as it must be to tell code from strings and comments.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import dropwhile, groupby, pairwise
from typing import NamedTuple

BLOCK_OPENERS = frozenset(
    {"function", "if", "for", "parfor", "while", "switch", "try", "do", "unwind_protect"}
)
BLOCK_CLOSERS = frozenset(
    {"end", "until", "end_try_catch", "end_unwind_protect"}
    | {f"end{opener}" for opener in ("function", "if", "for", "parfor", "while", "switch")}
)
# A statement may follow these keywords on the same line, without a comma.
_STATEMENT_PREFIXES = frozenset({"else", "otherwise", "try", "do", "unwind_protect_cleanup"})
_KEYWORDS = (
    BLOCK_OPENERS
    | BLOCK_CLOSERS
    | _STATEMENT_PREFIXES
    | {"elseif", "case", "catch", "break", "continue", "return", "global", "persistent"}
)
_OPENING_BRACKETS = ("(", "[", "{")
_CLOSING_BRACKETS = (")", "]", "}")

# In these patterns, the name of the group that matches is the token's kind.
_TOKEN = re.compile(
    r"""(?P<space>[^\S\n]+)
      | (?P<newline>\n)
      | (?P<comment>[%\#].*)
      | (?P<continuation>\.\.\..*\n? | \\[^\S\n]*(?:[%\#].*)?\n)
      | (?P<name>[A-Za-z_]\w*)
      | (?P<number>(?:\d+(?:\.(?![*/\\^'.])\d*)? | \.\d+)(?:[eEdD][-+]?\d+)?\w*)
      | (?P<string>"(?:[^"\\\n]|\\[\s\S]|"")*"?)
      | (?P<operator>\.' | \.?(?:\*\*|[-+*/\\^])=? | [=~!<>|&]= | && | \|\| | .)""",
    re.VERBOSE,
)
_SINGLE_QUOTED_STRING = re.compile(r"(?P<string>'(?:[^'\n]|'')*'?)")
# The arguments of a call in command syntax, such as `hold on` or `disp 'done'`.
_COMMAND_ARGUMENTS = re.compile(
    r"""(?P<string>[ \t]+(?=[A-Za-z"]|'[^'\n]*')(?:'[^'\n]*'|"[^"\n]*"|[^\n,;%#])+)"""
)
_BLOCK_COMMENT_DELIMITER = re.compile(r"^[^\S\n]*[%#]([{}])[^\S\n]*$", re.MULTILINE)
# MATLAB's block that validates a function's arguments. Octave ignores it or cannot parse it.
_ARGUMENTS_BLOCK = re.compile(
    r"arguments *(?:\((?:Input|Output|Repeating)\) *)?(?:%.*)?\n(?:.*\n){0,100}?[^\S\n]*end\b"
)

# Operators that newer versions of Octave have removed. The space after `+` and `-` keeps
# `[a .-b]` a subtraction: `[a -b]` has two elements.
_OPERATOR_REPLACEMENTS = frozendict(
    {
        ".+": "+ ",
        ".-": "- ",
        ".+=": "+=",
        ".-=": "-=",
        "**": "^",
        ".**": ".^",
        "**=": "^=",
        ".**=": ".^=",
    }
)
# When one of several dimensions is a vector, old versions of these use its first element.
_ARRAY_CONSTRUCTORS = frozenset({"zeros", "ones", "true", "false", "nan", "NaN", "inf", "Inf"})
# Reductions that take more options in MATLAB, and the number of arguments before the dimension.
REDUCTION_ARGUMENT_COUNTS = frozendict(
    dict.fromkeys(("sum", "sumsq", "prod", "mean", "median", "mode", "any", "all"), 1)
    | dict.fromkeys(("max", "min", "std", "var"), 2)
)

# Maps the token index of each name that `(` follows to the token range of each argument.
type _CallArguments = dict[int, list[range]]


class Token(NamedTuple):
    kind: str  # a group name of _TOKEN, "keyword", or "field" for a name after a dot
    text: str
    line: int
    depth: int  # the number of enclosing brackets

    @property
    def is_code(self) -> bool:
        return self.kind not in ("space", "comment", "continuation")

    @property
    def is_statement_end(self) -> bool:
        return self.depth == 0 and self.text in ("\n", ";", ",")


def tokenize_source(source: str) -> list[Token]:
    """Return tokens whose texts concatenate to `source`.

    Invalid source raises nothing here, so that Octave itself reports the syntax error.
    """
    tokens: list[Token] = []
    open_brackets: list[str] = []
    previous = Token("newline", "\n", 1, 0)  # the last token that is code
    position, line, may_be_command = 0, 1, False
    while position < len(source):
        match = _COMMAND_ARGUMENTS.match(source, position) if may_be_command else None
        if not match and source[position] == "'":
            # Inside square or curly brackets, a space starts a new element.
            is_in_array = bool(open_brackets) and open_brackets[-1] != "("
            if (is_in_array and not tokens[-1].is_code) or not _can_transpose(previous):
                match = _SINGLE_QUOTED_STRING.match(source, position)
        match = match or _TOKEN.match(source, position)
        assert match and match.lastgroup
        kind, text = match.lastgroup, match.group()
        if block_comment := _match_block_comment(source, position):
            kind, text = "comment", block_comment
        elif previous.is_statement_end and (block := _ARGUMENTS_BLOCK.match(source, position)):
            kind, text = "comment", block.group()
        elif kind == "name" and previous.text == ".":
            kind = "field"
        elif text in _KEYWORDS and not (text == "end" and open_brackets):
            kind = "keyword"
            open_brackets.clear()  # an unclosed bracket must not hide the functions below it
        elif text in _CLOSING_BRACKETS and open_brackets:
            open_brackets.pop()

        token = Token(kind, text, line, len(open_brackets))
        tokens.append(token)
        if text in _OPENING_BRACKETS:
            open_brackets.append(text)
        starts_statement = previous.is_statement_end or previous.text in _STATEMENT_PREFIXES
        may_be_command = kind == "name" and starts_statement
        if token.is_code:
            previous = token
        position += len(text)
        line += text.count("\n")
    return tokens


def split_statements(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    """Yield the tokens of each statement, from its first token that is code, without its end."""
    for is_end, group in groupby(tokens, lambda token: token.is_statement_end):
        if not is_end and (statement := list(dropwhile(lambda token: not token.is_code, group))):
            yield statement


def _can_transpose(token: Token) -> bool:
    """Return whether a `'` after `token` is the transpose operator, not the start of a string."""
    ends_operand = token.text in (*_CLOSING_BRACKETS, "'", ".'")
    return ends_operand or token.kind in ("name", "field", "number", "string")


def _match_block_comment(source: str, start: int) -> str:
    """Return the block comment at offset `start`, including nested ones, or "" if there is none."""
    opening = _BLOCK_COMMENT_DELIMITER.match(source, start)
    if not opening or opening[1] != "{":
        return ""
    depth = 0
    for delimiter in _BLOCK_COMMENT_DELIMITER.finditer(source, start):
        depth += 1 if delimiter[1] == "{" else -1
        if depth == 0:
            return source[start : delimiter.end()]
    return source[start:]


def build_portable_source(
    tokens: Sequence[Token], insertions: Mapping[int, str] = frozendict()
) -> str:
    """Join `tokens` into source that computes the same in every Octave from 6 on.

    Line numbers are preserved. Each of `insertions` precedes the token at its index.
    """
    texts = [_get_portable_text(token) for token in tokens]
    code_indices = [index for index, token in enumerate(tokens) if token.is_code]
    code = [tokens[index] for index in code_indices]
    calls = find_calls(code)
    # `zeros(size(y), K)` becomes `zeros(size(y)(1), K)`.
    for last_index in _find_vector_dimensions(code, calls):
        texts[code_indices[last_index]] += "(1)"
    # `sum(A, "all")` becomes `sum((A) (:))`, which in a loop is far faster than grader_reduce.m.
    for name_index, arguments in calls.items():
        if _is_full_reduction(code, name_index, arguments):
            option_index = arguments[1].start
            texts[code_indices[name_index + 1]] = "(("
            texts[code_indices[option_index - 1]] = ")"
            texts[code_indices[option_index]] = "(:)"
    return "".join(insertions.get(index, "") + text for index, text in enumerate(texts))


def _get_portable_text(token: Token) -> str:
    match token.kind:
        case "comment":  # emptied, because text that is not UTF-8 makes Octave warn or fail
            return "%" + "\n%" * token.text.count("\n")
        case "continuation":
            return " ...\n"
        case "space":  # text copied from a web page has Unicode spaces
            return " "
        case _:
            return _OPERATOR_REPLACEMENTS.get(token.text, token.text)


def find_calls(code: Sequence[Token]) -> _CallArguments:
    calls: _CallArguments = {}
    stack: list[list[int]] = []  # for each open bracket, its index and those of its commas
    for index, token in enumerate(code):
        if token.text in _OPENING_BRACKETS:
            stack.append([index])
        elif token.text == "," and stack:
            stack[-1].append(index)
        elif token.text in _CLOSING_BRACKETS and stack:
            delimiters = [*stack.pop(), index]
            bracket_index = delimiters[0]
            name_index = bracket_index - 1
            follows_name = name_index >= 0 and code[name_index].kind == "name"
            if follows_name and code[bracket_index].text == "(":
                calls[name_index] = [range(left + 1, right) for left, right in pairwise(delimiters)]
    return calls


def _find_vector_dimensions(code: Sequence[Token], calls: _CallArguments) -> Iterator[int]:
    """Yield the last token index of each dimension that is the vector that `size` returns.

    Examples are the first arguments of `zeros(size(y), K)` and of `m = size(y); zeros(m, K)`.
    """
    size_variables = {
        code[name_index - 2].text
        for name_index in calls
        if name_index >= 2 and code[name_index].text == "size" and code[name_index - 1].text == "="
    }
    for name_index, arguments in calls.items():
        if code[name_index].text not in _ARRAY_CONSTRUCTORS or len(arguments) < 2:
            continue
        # In `zeros(size(y), "single")` and `zeros(size(y), class(y))`, the vector is the shape.
        second_argument = code[arguments[1].start]
        if second_argument.kind == "string" or second_argument.text == "class":
            continue
        for argument in arguments:
            first_text = code[argument.start].text
            last_index = argument.stop - 1
            is_size_variable = len(argument) == 1 and first_text in size_variables
            is_size_call = (
                first_text == "size"
                and argument.start in calls
                and calls[argument.start][-1].stop == last_index
            )
            if is_size_variable or is_size_call:
                yield last_index


def _is_full_reduction(code: Sequence[Token], name_index: int, arguments: list[range]) -> bool:
    """Return whether the call at `name_index` is like `sum(A, "all")`."""
    if REDUCTION_ARGUMENT_COUNTS.get(code[name_index].text) != 1 or len(arguments) != 2:
        return False
    return [code[index].text for index in arguments[1]] in (["'all'"], ['"all"'])


def find_matlab_reductions(tokens: Sequence[Token]) -> Iterator[str]:
    """Yield the name of each reduction whose options may need grader_reduce.m."""
    code = [token for token in tokens if token.is_code]
    for name_index, arguments in find_calls(code).items():
        name = code[name_index].text
        if name not in REDUCTION_ARGUMENT_COUNTS or _is_full_reduction(code, name_index, arguments):
            continue
        options = arguments[REDUCTION_ARGUMENT_COUNTS[name] :]
        has_flag = any(code[argument.start].kind == "string" for argument in arguments[1:])
        if has_flag or any(code[index].kind != "number" for option in options for index in option):
            yield name
