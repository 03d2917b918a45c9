"""Parse one .m file into its function definitions and the names that each of them references."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise, zip_longest
from typing import NamedTuple

from grader.load.document import build_unreadable_error, read_cells
from grader.load.octave.tokens import (
    BLOCK_CLOSERS,
    BLOCK_OPENERS,
    Token,
    build_portable_source,
    find_matlab_reductions,
    tokenize_source,
)
from grader.load.octave.unclosed_blocks import find_unclosed_block
from grader.load.program import ErrorInfo, LoadError
from grader.location import SourceLocation

# A typical solution, with all of its starter's comments, has under 10 kB and a few functions.
_MAX_FILE_BYTES = 1_000_000
_MAX_FUNCTION_COUNT = 500

_PYTHON_DEFINITION = re.compile(r"^def \w+\(", re.MULTILINE)
_FUNCTION_HEADER = re.compile(
    r"function\s*(?:(?P<outputs>\[[^\]]*\]|\w+)\s*=)?\s*(?P<name>\w+)\s*(?:\((?P<parameters>.*))?",
    re.DOTALL,
)
# These functions take code, or the name of a function, as a string.
_EVALUATORS = frozenset({"eval", "evalc", "feval", "inline", "str2func", "arrayfun", "cellfun"})


class Parameter(NamedTuple):
    name: str
    default: str  # the source text of the default value, or ""


class Definition(NamedTuple):
    """A function, or a whole script that defines no function."""

    file: str
    line: int
    code: str  # the portable source, line for line
    referenced_names: tuple[str, ...]  # names that may refer to other functions
    name: str = ""  # empty for a script, and for a function with a malformed header
    outputs: tuple[str, ...] = ()
    parameters: tuple[Parameter, ...] = ()
    global_names: tuple[str, ...] = ()
    field_names: tuple[str, ...] = ()
    matlab_reductions: tuple[str, ...] = ()  # `sum`, if it has a call such as `sum(A, "all")`
    unclosed_block: tuple[int, str] | None = None  # the line and the message of a missing `end`

    @property
    def has_malformed_header(self) -> bool:
        return not self.name and self.code.startswith("function")


class ParsedFile(NamedTuple):
    source: str
    definitions: list[Definition]
    is_script: bool  # whether it starts with anything other than a function
    script_code: str  # the portable source outside the functions of a script, line for line

    def find_definition(self, name: str) -> Definition | None:
        """Return the last definition of `name`, which overrides earlier ones."""
        for definition in reversed(self.definitions):
            if definition.name == name:
                return definition
        return None


class _FunctionSpan(NamedTuple):
    start: int  # token index
    stop: int
    has_end: bool  # Octave lets a function file omit each function's `end`


@lru_cache(64)  # each driver's registry reads the same files
def parse_file(path: str, content: bytes) -> ParsedFile:
    """Decode and parse `content`. Raise `LoadError` if it is too large or not Octave source."""
    if len(content) > _MAX_FILE_BYTES:
        reason = f"is over the limit of {_MAX_FILE_BYTES:,} bytes for an .m file"
        raise _build_too_large_error(path, reason)
    cell, *_ = read_cells(path, content)
    if cell.number is not None:
        raise build_unreadable_error(path, "is a notebook, not Octave source; name it .ipynb")
    parsed_file = parse_source(path, cell.text)
    if len(parsed_file.definitions) > _MAX_FUNCTION_COUNT:
        raise _build_too_large_error(path, f"defines more than {_MAX_FUNCTION_COUNT} functions")
    has_functions = any(definition.name for definition in parsed_file.definitions)
    if not has_functions and _PYTHON_DEFINITION.search(cell.text):
        raise build_unreadable_error(path, "is Python, not Octave source; name it .py")
    return parsed_file


def _build_too_large_error(path: str, reason: str) -> LoadError:
    location = SourceLocation(path, None, None)
    return LoadError(ErrorInfo("too-large", f"{path} {reason}.", [location]))


def parse_source(path: str, source: str, first_function_name: str = "") -> ParsedFile:
    """Parse `source`. If `first_function_name` is set, rename the first function to it."""
    tokens = tokenize_source(source)
    first_token = next(
        (token for token in tokens if token.is_code and not token.is_statement_end), None
    )
    is_script = first_token is None or first_token.text != "function"
    if first_function_name:
        _rename_first_function(tokens, first_function_name)
    spans = _find_balanced_spans(tokens) or _find_unbalanced_spans(tokens, is_script)
    definitions = [
        _parse_function(path, tokens[span.start : span.stop], span.has_end) for span in spans
    ]
    code = build_portable_source(_remove_spans(tokens, spans)) if is_script else ""
    if first_token and not definitions:
        names, reductions = _find_referenced_names(tokens, ()), find_matlab_reductions(tokens)
        definitions = [Definition(path, 1, code, names, matlab_reductions=tuple(reductions))]
    return ParsedFile(source, definitions, is_script, code)


def _remove_spans(tokens: Sequence[Token], spans: Sequence[_FunctionSpan]) -> list[Token]:
    """Replace each of `spans` with as many line breaks as it has."""
    remaining = list(tokens)
    for start, stop, _ in reversed(spans):
        line_count = sum(token.text.count("\n") for token in tokens[start:stop])
        remaining[start:stop] = [Token("newline", "\n", tokens[start].line, 0)] * line_count
    return remaining


def _rename_first_function(tokens: list[Token], name: str) -> None:
    code = [(index, token) for index, token in enumerate(tokens) if token.is_code]
    for (index, token), (_, next_token) in pairwise(code):
        is_output = token.depth > 0 or next_token.text == "="
        if token.kind == "name" and not is_output:
            tokens[index] = token._replace(text=name)
            return


def _enumerate_keywords(tokens: Sequence[Token]) -> Iterator[tuple[int, str]]:
    return ((index, token.text) for index, token in enumerate(tokens) if token.kind == "keyword")


def _find_balanced_spans(tokens: Sequence[Token]) -> list[_FunctionSpan]:
    """Return the outermost functions, or [] unless each block has exactly one `end`."""
    spans = []
    open_blocks: list[tuple[int, str]] = []
    function_depth = 0
    for index, keyword in _enumerate_keywords(tokens):
        if keyword in BLOCK_OPENERS:
            open_blocks.append((index, keyword))
            if keyword == "function":
                function_depth += 1
        elif keyword in BLOCK_CLOSERS:
            if not open_blocks:
                return []
            start, opener = open_blocks.pop()
            if opener == "function":
                function_depth -= 1
                if function_depth == 0:
                    spans.append(_FunctionSpan(start, index + 1, has_end=True))
    return [] if open_blocks else spans


def _find_unbalanced_spans(tokens: Sequence[Token], is_script: bool) -> list[_FunctionSpan]:
    """Return each function up to its `end`, or else up to the next function."""
    spans = []
    starts = [index for index, keyword in _enumerate_keywords(tokens) if keyword == "function"]
    for start, next_start in pairwise([*starts, len(tokens)]):
        depth, stop = 0, None
        for offset, keyword in _enumerate_keywords(tokens[start:next_start]):
            if keyword in BLOCK_OPENERS:
                depth += 1
            elif keyword in BLOCK_CLOSERS:
                depth -= 1
            closes_function = stop is None and (depth == 0 or keyword == "endfunction")
            # A surplus `end` stays in the function, so that Octave reports it. Otherwise the
            # lines before it would be dropped silently.
            is_surplus_end = depth < 0 and not is_script
            if closes_function or is_surplus_end:
                stop = start + offset + 1
        spans.append(_FunctionSpan(start, stop or next_start, has_end=stop is not None))
    return spans


def _parse_function(path: str, tokens: Sequence[Token], has_end: bool) -> Definition:
    name, outputs, parameters = _parse_header(tokens)
    keywords = [keyword for _, keyword in _enumerate_keywords(tokens)]
    depth = sum((keyword in BLOCK_OPENERS) - (keyword in BLOCK_CLOSERS) for keyword in keywords)
    unclosed = find_unclosed_block(tokens) if depth > 0 else None
    code = build_portable_source(tokens, unclosed.insertions if unclosed else {})
    header_names = [name, *outputs, *(parameter.name for parameter in parameters)]
    return Definition(
        file=path,
        line=tokens[0].line,
        code=code if has_end else code + "\nend",
        referenced_names=_find_referenced_names(tokens, header_names),
        name=name,
        outputs=outputs,
        parameters=parameters,
        global_names=tuple(_find_global_names(tokens)),
        field_names=tuple(token.text for token in tokens if token.kind == "field"),
        matlab_reductions=tuple(find_matlab_reductions(tokens)),
        unclosed_block=(unclosed.line, unclosed.message) if unclosed else None,
    )


def _parse_header(tokens: Sequence[Token]) -> tuple[str, tuple[str, ...], tuple[Parameter, ...]]:
    """Return a function's name, outputs and parameters; all empty if its header is malformed."""
    texts = []
    for token in tokens:
        if token.is_statement_end or (token.text == ")" and token.depth == 0):
            break
        # A comma inside a default value, as in `f(a = g(1, 2))`, does not separate parameters.
        is_nested_comma = token.text == "," and token.depth == 2
        texts.append(token.text if token.is_code and not is_nested_comma else " ")
    header = _FUNCTION_HEADER.match("".join(texts))
    if header is None:
        return "", (), ()
    parameters = []
    for declaration in (header["parameters"] or "").split(","):
        name, _, default = declaration.partition("=")
        if name.strip():
            parameters.append(Parameter(name.strip(), default.strip()))
    outputs = re.findall(r"\w+", header["outputs"] or "")
    return header["name"], tuple(outputs), tuple(parameters)


def _find_referenced_names(tokens: Sequence[Token], header_names: Sequence[str]) -> tuple[str, ...]:
    """Return the names that are read before they are assigned, except `header_names`."""
    code = [token for token in tokens if token.is_code]
    has_evaluator = any(token.text in _EVALUATORS for token in code)
    variables = set(header_names)
    # A target becomes a variable only after its statement: `f = f(z)` calls the function `f`.
    pending_targets: list[str] = []
    referenced_names: list[str] = []
    for token, next_token in zip_longest(code, code[1:]):
        names = []
        if token.is_statement_end:
            variables.update(pending_targets)
            pending_targets.clear()
        elif token.kind == "name" and next_token and next_token.text == "=":
            pending_targets.append(token.text)
        elif token.kind == "name":
            names = [token.text]
        elif token.kind == "string" and has_evaluator:
            names = re.findall(r"[A-Za-z_]\w*", token.text)
        referenced_names += [name for name in names if name not in variables]
    return tuple(dict.fromkeys(referenced_names))


def _find_global_names(tokens: Sequence[Token]) -> Iterator[str]:
    is_in_declaration = False
    for token in tokens:
        if token.text == "global":
            is_in_declaration = True
        elif token.is_statement_end:
            is_in_declaration = False
        elif is_in_declaration and token.kind == "name":
            yield token.text
