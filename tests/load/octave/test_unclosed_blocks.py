"""Finding the block that lacks its `end`. test_command.py has the reports."""

import pytest

from grader.load.octave.parsing import parse_source

HEADER = "function r = f(x)\n"


def find_unclosed_block(body):
    return parse_source("f.m", HEADER + body).definitions[0].unclosed_block


@pytest.mark.parametrize(
    ("body", "expected_line", "expected_text"),
    [
        ("for i = x\n  r = i;\nr = 1;\nend", 2, "`for` on line 2 has no `end`. By the"),
        ("  if x\n\t\tr = 1;\n  % a comment\n  r = 2;\nend\n% more", 2, "before line 5"),
        ("for i = x\n  if i\n    r = 1;\nend\nr = 2;\nend", 3, "before line 5"),
        ("for i = x\n  for j = x\n    r = 1;\n  end\nif x, end\nend", 2, "before line 6"),
        ("if x\n  r = 1;\nr = 2;\nend\nfor i = x\n  r = 1;\nr = 2;\nend", 6, "before line 8"),
        ("if x, r = 1;\nr = 2;\nend", 2, "before line 3"),
        ("while x\nr = 1;\nendfunction", 2, "`while` on line 2 has no `end`."),
        ("r = 1;\ndo\nr = 2;", 3, "has no `until`"),
    ],
)
def test_unclosed_block_is_found(body, expected_line, expected_text):
    line, message = find_unclosed_block(body)
    assert line == expected_line
    assert expected_text in message


@pytest.mark.parametrize(
    "body",
    [
        "for i = x\n  r = i;\nend",
        "if x\n  r = 1;\nelse\n  r = 2;\nend",
        "for i = x\nr = i;\nr = 1;\nend",
        "for i = x\n  r = i;\nr = 1;\nend\nr = 2;",
        "  for i = x\n    r = i;\n  r = 1;\n  end",
        "for i = x\n  r = i;\nr = 1;\nend\nend",
    ],
)
def test_function_without_evidence_has_no_unclosed_block(body):
    assert find_unclosed_block(body) is None
