"""The parser of Octave's expressions and statements."""

import random

import pytest

from grader.load.octave.statements import join_tokens, parse_statements
from grader.load.octave.tokens import tokenize_source


def format_tree(source):
    """Return the first statement in prefix notation."""
    tokens = tokenize_source(source)

    def format_node(node):
        children = " ".join(map(format_node, node.children))
        return f"<{node.text} {children}>" if children else join_tokens(tokens, node)

    return format_node(parse_statements(tokens)[0].expression)


TREES = {
    "a = b = 1 / 2 * m": "<= a <= b <* </ 1 2> m>>>",
    "-a ^ 2' + b .^ -c": "<+ <- <' <^ a 2>>> <.^ b <- c>>>",
    "y == 1:k + 1 && ~z": "<&& <== y <: 1 <+ k 1>>> <~ z>>",
    "[a -b, c - d; e (f) g(h)' 'i']": "<[ a <- b> <- c d> e <( f> <' <( g h>> 'i'>",
    "[f(a -b) ...\n c\n d]": "<[ <( f <- a b>> c d>",
    "s.a{end}(:, 2:end) += f(\n1)": "<+= <( <{ <. s a> end> : <: 2 end>> <( f 1>>",
    "[~, i] = max(x)": "<= <[ ~ i> <( max x>>",
    "f = @(p, q) g(p) + 1": "<= f <@ <+ <( g p> 1>>>",
    "i++": "<++ i>",
    "a ++b": "<+ a <+ b>>",
    "for (i = 1:3) x": "<= i <: 1 3>>",
}


@pytest.mark.parametrize(("source", "expected"), TREES.items())
def test_expression_is_parsed(source, expected):
    assert format_tree(source) == expected


def test_statements_need_no_separator_around_keywords():
    tokens = tokenize_source("for i = 1:3 if x(i) y = 1 else hold on, end end\nz = (")
    statements = parse_statements(tokens)
    assert [(join_tokens(tokens, item).strip(), item.blocks) for item in statements] == [
        ("for i = 1:3", (0,)),
        ("if x(i)", (0, 1)),
        ("y = 1", (0, 1)),
        ("else", (0, 1)),
        ("hold on", (0, 1)),
        ("end", (0, 1)),
        ("end", (0,)),
        ("z = (", ()),
    ]
    assert statements[-1].expression is None


def test_statements_of_any_source_cover_its_code_in_order():
    pieces = [*"ab1()[]{},;:'@.=+-*~ \n", "if ", "for ", " end ", "function ", "...\n", "(" * 500]
    rng = random.Random(0)
    for _ in range(300):
        tokens = tokenize_source("".join(rng.choices(pieces, k=12)))
        covered = [*range(item.start, item.stop) for item in parse_statements(tokens)]
        code = [i for i, token in enumerate(tokens) if token.is_code and not token.is_statement_end]
        assert covered == sorted(set(covered))
        assert set(code) <= set(covered) <= set(range(len(tokens)))
