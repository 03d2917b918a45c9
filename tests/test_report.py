"""A `Report` is an immutable value."""

import copy
from dataclasses import FrozenInstanceError, fields

import pytest
from support.core import VECTORIZED, WRONG_DELTA_SIGN, RecordingSession, edit_source, grade_source

from grader.report import Measurement

WRONG_SOURCE = edit_source(VECTORIZED, WRONG_DELTA_SIGN)


@pytest.fixture(scope="module")
def report():
    return grade_source(WRONG_SOURCE)


def test_report_and_its_records_are_frozen(report):
    part = report.parts[3]
    records = [report, part, part.measurement, report.gradient_check]
    for record in [*records, *report.findings, *report.error_maps]:
        with pytest.raises(FrozenInstanceError):
            setattr(record, fields(record)[0].name, None)


def test_report_has_no_mutable_container(report):
    assert report.sources and report.error_maps
    assert hash(report) == hash(copy.deepcopy(report))


def test_reports_for_two_seeds_differ_only_in_the_seed():
    session = RecordingSession(WRONG_SOURCE)
    first, second, other = (grade_source(session, seed=seed) for seed in (1, 1, 2))
    assert first == second != other
    assert first == copy.replace(other, seed=1)


def test_scores_are_the_sums_of_the_parts(report):
    assert (report.score, report.max_score) == (50, 100)


@pytest.mark.parametrize(
    ("numbers", "expected"),
    [
        ((0.5, 0.2876291), ("0.500000", "0.287629")),
        ((0.0, 0.25), ("0.000000", "0.250000")),
        ((3.0, 4.0), ("3", "4")),
        ((1.234567e-5, 0.5), ("1.23457e-05", "0.5")),
        ((1e12, 0.5), ("1e+12", "0.5")),
        ((float("nan"), 0.5), ("nan", "0.5")),
    ],
)
def test_measurement_formats_both_numbers_alike(numbers, expected):
    assert Measurement("J", *numbers, "a probe").format_numbers() == expected
