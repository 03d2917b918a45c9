"""One-line changes to Octave source. They share only the parser with the grader's edits."""

import random
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from grader.load.octave.expressions import Node
from grader.load.octave.parsing import Definition
from grader.load.octave.statements import Statement, join_tokens, parse_statements
from grader.load.octave.tokens import Token, tokenize_source

OPERATOR_REPLACEMENTS = {
    "+": ["-", ".*"],
    "-": ["+"],
    "*": ["+", "/", ".*"],
    ".*": ["+", "./", "*"],
    "/": ["*"],
    "./": [".*", "/"],
    "^": ["*"],
    ".^": [".*", "^"],
    "==": ["<"],
    ">": ["<"],
}
FUNCTION_REPLACEMENTS = {
    "exp": "tanh",
    "eye": "ones",
    "log": "log10",
    "mean": "sum",
    "ones": "zeros",
    "sigmoid": "tanh",
    "sigmoidGradient": "sigmoid",
    "sum": "mean",
    "sumsq": "sum",
    "zeros": "ones",
}
EXTRA_FACTORS = (2, 0.5, -1)


class StatementInfo(NamedTuple):
    line_numbers: range
    function_name: str
    reads: set[str]
    writes: set[str]


class Mutation(NamedTuple):
    kind: str
    statement: StatementInfo
    line: int
    text: str  # of the changed line


def list_statements(definition: Definition) -> list[StatementInfo]:
    tokens = tokenize_source(definition.code)
    return [_describe_statement(definition, tokens, item) for item in _select_statements(tokens)]


def list_mutations(definition: Definition, rng: random.Random) -> list[Mutation]:
    """Return the mutations of each assignment and loop header in `definition`."""
    tokens = tokenize_source(definition.code)
    texts = [token.text for token in tokens]
    names = {parameter.name for parameter in definition.parameters}
    mutations = []
    for statement in _select_statements(tokens):
        assert statement.expression
        info = _describe_statement(definition, tokens, statement)
        root = statement.expression.children[-1] if statement.keyword else statement.expression
        assigned = {target for node in root.walk() for target in node.targets}
        for node in root.walk():
            line = tokens[node.start].line
            if line != tokens[node.stop - 1].line or (node in assigned and node.kind == "name"):
                continue
            for kind, text in _generate_replacements(tokens, node, sorted(names), rng):
                code = "".join([*texts[: node.start], text, *texts[node.stop :]])
                changed_text = code.split("\n")[line - 1]
                mutations.append(Mutation(kind, info, definition.line + line - 1, changed_text))
        names |= info.writes
    return mutations


def _select_statements(tokens: Sequence[Token]) -> list[Statement]:
    return [
        item for item in parse_statements(tokens) if item.expression and item.expression.targets
    ]


def _describe_statement(
    definition: Definition, tokens: Sequence[Token], statement: Statement
) -> StatementInfo:
    assert statement.expression
    nodes = list(statement.expression.walk())
    targets = [target for node in nodes for target in node.targets]
    replaced = [target for node in nodes if node.text == "=" for target in node.targets]
    first_line = definition.line + statement.line - 1
    return StatementInfo(
        range(first_line, definition.line + tokens[statement.stop - 1].line),
        definition.name,
        {node.text for node in nodes if node.kind == "name" and node not in replaced},
        {target.variable_name for target in targets},
    )


def _generate_replacements(
    tokens: Sequence[Token], node: Node, names: list[str], rng: random.Random
) -> Iterator[tuple[str, str]]:
    """Yield the kind of each mutation of `node`, and the text that replaces it."""
    texts = [join_tokens(tokens, child) for child in node.children]
    match node:
        case Node("binary", text=":"):
            if "".join(texts).replace(" ", "") == "2end":
                yield from (("slice", text) for text in (":", "1:end-1"))
        case Node("binary", text=operator):
            for other in OPERATOR_REPLACEMENTS.get(operator, []):
                yield "operator", f"{texts[0]} {other} {texts[1]}"
            yield "dropped operand", rng.choice(texts)
            if operator in ("-", "/", "./", "*"):
                yield "swapped operands", f"({texts[1]}) {operator} ({texts[0]})"
        case Node("assignment", text="=", children=(_, Node("binary"))):
            yield "extra factor", f"{texts[0]} = ({texts[1]}) * {rng.choice(EXTRA_FACTORS)}"
        case Node("assignment", text="+=" | "-="):
            yield "operator", f"{texts[0]} = {texts[1]}"
        case Node("prefix"):
            yield "dropped operand", texts[0]
        case Node("postfix"):
            yield "transpose", texts[0]
        case Node("literal", text=text) if text.replace(".", "", 1).isdecimal():
            yield "constant", f"{float(text) + rng.choice([-1, 1]):g}"
        case Node("index", text="(", children=(Node("name", text=name), *_)) if name not in names:
            if len(texts) == 2:
                yield "dropped call", f"({texts[1]})"
            if name in FUNCTION_REPLACEMENTS:
                yield "function", f"{FUNCTION_REPLACEMENTS[name]}({', '.join(texts[1:])})"
        case Node("name", text=name) if name in names:
            others = [other for other in names if other != name]
            if similar_names := get_close_matches(name, others, cutoff=0.5):
                yield "variable", rng.choice(similar_names)
