"""The options that several commands share."""

import argparse

import pytest

from grader.cli.arguments import add_grading_options, build_options, is_passing_score
from grader.options import Options


@pytest.fixture
def parser():
    parser = argparse.ArgumentParser(exit_on_error=False)
    add_grading_options(parser)
    return parser


def test_defaults_equal_those_of_the_python_api(parser):
    assert build_options(parser.parse_args([])) == Options()


def test_every_grading_option_is_a_field_of_options(parser):
    # `build_options` would silently drop any other.
    assert set(vars(parser.parse_args([]))) <= set(Options._fields)


@pytest.mark.parametrize(
    ("option", "value", "requirement"),
    [
        ("--seed", "-1", "an integer of at least 0"),
        ("--seed", "1.5", "an integer of at least 0"),
        ("--timeout", "0", "a number from 0.01 to 86,400"),
        ("--timeout", "nan", "a number from 0.01 to 86,400"),
        ("--timeout", "inf", "a number from 0.01 to 86,400"),
        ("--memory", "63", "an integer from 64 to 1,048,576"),
    ],
)
def test_invalid_number_error_names_the_option_and_its_range(parser, option, value, requirement):
    with pytest.raises(argparse.ArgumentError) as raised:
        parser.parse_args([option, value])
    assert str(raised.value) == f"argument {option}: {value!r} is not {requirement}"


def test_pass_score_comparison_ignores_rounding_error():
    assert is_passing_score(0.7 + 0.1, 0.8)
    assert not is_passing_score(0.799999, 0.8)
