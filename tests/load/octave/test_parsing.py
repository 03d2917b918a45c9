"""Parsing one .m file. No test needs Octave."""

import json

import pytest

from grader.load.octave.parsing import parse_file, parse_source
from grader.load.program import LoadError

NOTEBOOK = {"nbformat": 4, "cells": [{"cell_type": "code", "source": "x = 1"}], "metadata": {}}


def parse_definition(source):
    (definition,) = parse_source("a.m", source).definitions
    return definition


@pytest.mark.parametrize(
    ("source", "expected_lines"),
    [
        ("function a\nx(end) = s.end;\nfunction b\nif 1, end\n", {"a": 1, "b": 3}),
        ("function a\nfunction inner\nend\nend\nfunction b\nend", {"a": 1, "b": 5}),
        ("1;\nif 1\n  disp end\nend\nfunction a\nend\ntrain()\n", {"a": 5}),
        ("function a\nx = [(1;\nend\nfunction b\nend", {"a": 1, "b": 4}),
        ("% function no\nfunction a\ndo\nuntil 1\nendfunction", {"a": 2}),
    ],
)
def test_top_level_functions_are_found(source, expected_lines):
    definitions = parse_source("a.m", source).definitions
    actual = [(definition.name, definition.line) for definition in definitions]
    assert actual == list(expected_lines.items())


@pytest.mark.parametrize(
    ("source", "expected_code"),
    [
        ("function a\nx = 1;", "function a\nx = 1;\nend"),
        ("1;\nfunction a\nx(end) = s.end;\nend\ntrain()", "function a\nx(end) = s.end;\nend"),
        ("function a\nif 1\nendfunction\ntrain()", "function a\nif 1\nendfunction"),
        ("function a\nend\nx = 1;\nend", "function a\nend\nx = 1;\nend"),
        ("if 1\nfunction a\nend\nx = 1;\nend\nend", "function a\nend"),
    ],
    ids=["no end", "end as index", "unclosed block", "surplus end", "surplus end in a script"],
)
def test_function_extends_to_its_end_keyword(source, expected_code):
    assert parse_definition(source).code == expected_code


def test_unclosed_bracket_does_not_hide_the_next_functions_names():
    parsed_file = parse_source("a.m", "function a\nx = [(1;\nfunction b(p, q)\n")
    assert [parameter.name for parameter in parsed_file.definitions[1].parameters] == ["p", "q"]


def test_last_definition_of_a_name_overrides_earlier_ones():
    parsed_file = parse_source("a.m", "1;\nfunction a\nend\nfunction a\nend")
    assert parsed_file.find_definition("a").line == 4


@pytest.mark.parametrize("outputs", ["", "J = ", "[J, grad] = "])
def test_first_function_is_renamed_and_its_outputs_are_not(outputs):
    parsed_file = parse_source("a.m", f"function {outputs}old(x)\nend", first_function_name="new")
    assert parsed_file.definitions[0].code == f"function {outputs}new(x)\nend"


def test_header_may_span_lines_and_have_defaults():
    definition = parse_definition("function [J grad] = ...\n f(a, ... x\n ~, b = g(1, 2))")
    assert (definition.name, definition.outputs) == ("f", ("J", "grad"))
    assert [parameter.name for parameter in definition.parameters] == ["a", "~", "b"]


@pytest.mark.parametrize(
    ("body", "expected_names"),
    [
        ("a = g(x); r = a + h;", ("g", "h")),
        ("g = g(x); r = g;", ("g",)),
        ("r = feval('g', x);", ("feval", "g")),
        ("r = numel('g');", ("numel",)),
        ("r = x.g;", ()),
    ],
)
def test_referenced_names_exclude_variables(body, expected_names):
    assert parse_definition(f"function r = f(x)\n{body}").referenced_names == expected_names


def test_global_declaration_ends_with_its_statement():
    assert parse_definition("function f\nglobal m X; y = 1;").global_names == ("m", "X")


@pytest.mark.parametrize(
    ("content", "expected_code", "expected_text"),
    [
        pytest.param(b" \r\n", "unreadable", "empty", id="empty"),
        pytest.param(
            b"<!DOCTYPE html>\n<pre>\nfunction f()\n</pre>", "unreadable", "web page", id="html"
        ),
        pytest.param(b"PK\x03\x04\x14\x00", "unreadable", "zip archive", id="zip"),
        pytest.param(json.dumps(NOTEBOOK).encode(), "unreadable", "notebook", id="notebook"),
        pytest.param(b"import numpy\ndef cost(x):\n  pass\n", "unreadable", "Python", id="python"),
        pytest.param(b"%" * 1_000_001, "too-large", "1,000,000", id="too many bytes"),
        pytest.param(b"function f\n" * 501, "too-large", "500 functions", id="too many functions"),
    ],
)
def test_file_that_is_not_octave_source_is_rejected(content, expected_code, expected_text):
    with pytest.raises(LoadError, match=expected_text) as raised:
        parse_file("f.m", content)
    assert raised.value.error_info.code == expected_code


def test_python_in_a_block_comment_is_accepted():
    parsed_file = parse_file("f.m", b"function f\n%{\ndef f(x):\n%}\nend\n")
    assert parsed_file.find_definition("f").line == 1
