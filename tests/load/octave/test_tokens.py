"""Tokenizing Octave source, and rewriting it for every version. No test needs Octave."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.load.octave.parsing import parse_source
from grader.load.octave.tokens import build_portable_source, find_matlab_reductions, tokenize_source

FRAGMENTS = [
    *"'\"%#\n()[]{},;=\\ é",
    *["...", ".-", "**", "%{", "%}", "x", "1.", "function ", "end", "if ", "zeros(", "size("],
]


def rewrite_source(source):
    return build_portable_source(tokenize_source(source))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=40))
def test_arbitrary_text_keeps_its_characters_and_line_numbers(fragments):
    source = "".join(fragments) + "\n"
    line_count = source.count("\n")
    assert "".join(token.text for token in tokenize_source(source)) == source
    assert rewrite_source(source).count("\n") == line_count
    for definition in parse_source("a.m", source).definitions:
        assert 1 <= definition.line <= line_count


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("a.-b", "a- b"),
        ("[a .-b]", "[a - b]"),
        ("1.-h", "1.-h"),
        ("2.**x", "2.^x"),
        ("a .+= b ** 2", "a += b ^ 2"),
        ("x = a + \\ % why\n b", "x = a +  ...\n b"),
        ("x = a \\ b", "x = a \\ b"),
        ("x\N{EM SPACE}=\N{NO-BREAK SPACE}1", "x = 1"),
    ],
)
def test_removed_syntax_is_replaced(source, expected):
    assert rewrite_source(source) == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("x = a' .+ b'", "x = a' +  b'"),
        ("x = a ' ** b'", "x = a ' ^ b'"),
        ("x = a(end)' ** b.' ** 2", "x = a(end)' ^ b.' ^ 2"),
        ("x = [a ' ** b']", "x = [a ' ** b']"),
        ("x = 'it''s **' % **", "x = 'it''s **' %"),
        ('x = "a \\" ** %" ** 2', 'x = "a \\" ** %" ^ 2'),
        ("disp '** %'; a ** 2", "disp '** %'; a ^ 2"),
        ("if a, else disp '**', end", "if a, else disp '**', end"),
        ("%{\n'\n%{\n%}\n**\n%}\na ** 2", "%\n%\n%\n%\n%\n%\na ^ 2"),
    ],
)
def test_strings_and_comments_are_distinguished_from_code(source, expected):
    assert rewrite_source(source) == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("zeros(size(y), K)", "zeros(size(y)(1), K)"),
        ("m = size(y); ones(m, 1)", "m = size(y); ones(m(1), 1)"),
    ],
)
def test_size_vector_among_dimensions_is_reduced_to_its_first_element(source, expected):
    assert rewrite_source(source) == expected


@pytest.mark.parametrize(
    "source",
    [
        "zeros(size(y))",
        "zeros(size(y), 'single')",
        "zeros(size(y), class(y))",
        "zeros(size(y) + 1, )",
        "isequal(size(y), K)",
    ],
)
def test_other_size_vectors_are_unchanged(source):
    assert rewrite_source(source) == source


def test_reduction_over_all_elements_is_replaced():
    source = "sum(sum(a .* b, 'all') + c, \"all\") + strcmp(d, 'all')"
    assert rewrite_source(source) == "sum((sum((a .* b) (:)) + c) (:)) + strcmp(d, 'all')"


@pytest.mark.parametrize(
    ("source", "expected_names"),
    [
        ("sum(a) + sum(a, 2) + max(a, b) + max(a, [], 2) + std(a, w) + strcmp(a, 'all')", []),
        ("sum(mean(a, 'omitnan'), 1:2) + prod(a, 'all')", ["mean", "sum"]),
        (
            "max(a, [], dimensions) + min(a, b, 'omitnan') + var(a, 'omitnan')",
            ["max", "min", "var"],
        ),
    ],
)
def test_only_reductions_with_unusual_options_are_replaced(source, expected_names):
    assert list(find_matlab_reductions(tokenize_source(source))) == expected_names
