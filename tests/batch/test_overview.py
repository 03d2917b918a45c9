"""The statistics of a class, and the CSV encoding of its marks."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.batch import build_student_result

from grader.batch.csv_output import encode_csv, format_mark
from grader.batch.overview import build_histogram, format_averages, list_common_mistakes
from grader.batch.result import Cause
from grader.batch.roster import Identity


@settings(derandomize=True, deadline=None)
@given(st.text('=+-@;,"\t\r\n a', max_size=8), st.sampled_from(",;\t"))
def test_no_cell_is_a_formula_with_any_delimiter(text, delimiter):
    content = encode_csv([[text + "A1()"]]).decode()
    for row in csv.reader(io.StringIO(content, newline=""), delimiter=delimiter):
        assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in row)


def test_negative_number_and_dash_are_not_escaped():
    assert encode_csv([["-1.5", "-"]]) == b"-1.5,-\r\n"


@pytest.mark.parametrize(
    ("mark", "expected"), [(None, ""), (0, "0"), (8.5, "8.5"), (1e7, "10000000"), (1 / 3, "0.3333")]
)
def test_mark_is_formatted_as_a_plain_decimal(mark, expected):
    assert format_mark(mark) == expected


def test_histogram_bins_include_their_lower_edge():
    histogram = build_histogram([0, 0.7 + 0.1, 0.99, 1], max_score=1)
    assert [count for _, count in histogram] == [1, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1]


def test_averages_exclude_ungraded_students():
    rows = [
        build_student_result(Identity("ada"), marks=(30, 70)),
        build_student_result(Identity("bo"), marks=(30, 55)),
        build_student_result(Identity("cy"), "nothing to grade", marks=(0, 0)),
    ]
    assert format_averages(rows) == "mean 92.5, median 92.5"


def test_common_mistakes_count_each_student_once_and_use_the_most_common_message():
    rare, common = Cause("shape", "rare", ""), Cause("shape", "common", "")
    bias = Cause("bias", "message", "")
    causes_by_student = {"ada": (bias, rare), "bo": (common, rare), "cy": (common, rare)}
    rows = [
        build_student_result(Identity(name), causes=causes)
        for name, causes in causes_by_student.items()
    ]
    mistakes = list_common_mistakes(rows)
    assert [(mistake.cause, len(mistake.rows)) for mistake in mistakes] == [(common, 3), (bias, 1)]
