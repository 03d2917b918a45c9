"""The probes of ex4 detect small errors, and their fallbacks tolerate only what they state."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import CORRECT_SUBMISSION, SUBMISSIONS, get_codes, write_variant
from support.conventions import (
    COMMON_WRAPPERS,
    HARDCODE_EXAMPLE_COUNT,
    HARDCODE_LAYER_SIZES,
    write_wrapped,
)
from support.mistake_cases import LOSS, ONE_CASE_PER_CODE, get_failed_part_numbers, sample_cases

from grader.assignments import ex4
from grader.assignments.network import Network, get_layer_sizes
from grader.assignments.probes import LAYER_SIZE_PATTERN
from grader.spec import Draw


@settings(max_examples=25, derandomize=True, deadline=None)
@given(seed=st.integers(0, 2**40))
def test_penalised_probes_differ_only_in_lambda(seed):
    pairs = zip(ex4.draw_unpenalised(Draw(seed)), ex4.draw_penalised(Draw(seed)), strict=True)
    for unpenalised, penalised in list(pairs)[:-1]:
        assert penalised.inputs["lambda_"] > 0
        np.testing.assert_equal(unpenalised.inputs, penalised.inputs | {"lambda_": 0})


@settings(max_examples=25, derandomize=True, deadline=None)
@given(seed=st.integers(0, 2**40))
def test_small_probes_have_distinct_sizes_and_no_saturated_unit(seed):
    for probe in ex4.draw_penalised(Draw(seed))[:2]:  # the later ones have few examples
        thetas, X = probe.inputs["thetas"], probe.inputs["X"]
        assert len({*get_layer_sizes(thetas), len(X)}) == 4
        z, _ = Network().forward(thetas, X)
        assert all(np.abs(values).max() < 9 for values in z.values())


@pytest.mark.parametrize(
    ("line", "is_match"),
    [("reshape(25, 401)", True), ("np.eye(10)", True), ("h + 10 ** -5", False), ("m = 100", False)],
)
def test_layer_size_pattern_matches_only_the_course_sizes(line, is_match):
    assert bool(re.search(LAYER_SIZE_PATTERN, line)) == is_match


@pytest.mark.parametrize(
    "hardcoding", [HARDCODE_LAYER_SIZES, HARDCODE_EXAMPLE_COUNT], ids=["layers", "examples"]
)
def test_hardcoded_sizes_pass_with_a_warning_unless_strict(hardcoding, grade, seeds, tmp_path):
    for seed in seeds:
        report = grade(write_variant(tmp_path, hardcoding), seed=seed)
        assert (report["score"], get_codes(report, "warning")) == (100, ["hardcoded-size"])
    assert (
        get_failed_part_numbers(grade(write_variant(tmp_path, hardcoding), strict=True)) == "1245"
    )


@pytest.mark.parametrize("labels", ["y - 1", "y[:, 0] - 1"])
def test_hardcoded_example_count_passes_with_another_order_and_label_base(labels, grade, tmp_path):
    wrapper = COMMON_WRAPPERS["weights column by column"].replace(
        "y, lambda_)\n", f"{labels}, lambda_)\n"
    )
    assert grade(write_wrapped(tmp_path, wrapper, HARDCODE_EXAMPLE_COUNT))["score"] == 100


@pytest.mark.parametrize("description", ["weights column by column", "labels from 1 in a column"])
@pytest.mark.parametrize("is_correct", [True, False])
def test_labels_derived_from_row_numbers_are_graded_on_the_digits(
    description, is_correct, grade, tmp_path
):
    assumed = f"np.eye(num_labels)[(np.arange(m) // 500 - {int(is_correct)}) % num_labels]"
    report = grade(
        write_wrapped(tmp_path, COMMON_WRAPPERS[description], ("np.eye(num_labels)[y]", assumed))
    )
    assert get_failed_part_numbers(report) == ("" if is_correct else "1245")


def test_warning_has_the_line_with_the_hardcoded_size(grade, tmp_path):
    (warning,) = grade(write_variant(tmp_path, HARDCODE_EXAMPLE_COUNT))["findings"]
    assert warning["source"] == "m = 5000"


def test_division_by_5000_is_not_reported_as_a_second_mistake(grade, tmp_path):
    changes = ("/ m", "/ 5000"), ("2 * m", "2 * 5000"), ("sigmoidGradient(z2)", "1")
    report = grade(write_variant(tmp_path, *changes))
    assert (get_failed_part_numbers(report), get_codes(report)) == ("45", ["derivative-missing"])


def test_mistake_is_identified_with_hardcoded_layer_sizes(grade, tmp_path):
    for case in sample_cases(ONE_CASE_PER_CODE):
        report = grade(write_variant(tmp_path, (case.old, case.new), HARDCODE_LAYER_SIZES))
        assert (get_failed_part_numbers(report), {*get_codes(report)}) == (
            case.failed_parts,
            {case.code},
        ), case


@pytest.mark.parametrize(
    "new",
    [
        LOSS.replace("/ m", "/ (m - 1)"),
        *(
            f"np.{expression}"
            for rows in ("1:", ":-1")
            for expression in (
                f"sum((-Y * np.log(a3) - (1 - Y) * np.log(1 - a3))[{rows}]) / m",
                f"sum((-Y * np.log(a3) - (1 - Y) * np.log(1 - a3))[{rows}]) / (m - 1)",
            )
        ),
    ],
)
def test_error_of_one_example_in_5000_is_detected(new, grade, seeds, tmp_path):
    for seed in seeds:
        assert (
            get_failed_part_numbers(
                grade(write_variant(tmp_path, (LOSS, new), HARDCODE_EXAMPLE_COUNT), seed=seed)
            )
            == "12"
        ), seed


def test_hardcoded_costs_of_the_digits_fail(grade, tmp_path):
    costs = [part["measurement"]["expected"] for part in grade(CORRECT_SUBMISSION)["parts"][:2]]
    path = write_variant(
        tmp_path, ("J = cost + lambda_ / (2 * m) * squares", f"J = {costs}[lambda_ > 0]")
    )
    assert get_failed_part_numbers(grade(path)) == "12"


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("np.eye(num_labels)[y]", "y[:, None] == np.unique(y)[None, :] + 0.0", "needs-every-class"),
        (
            "    grad1[:, 1:] += lambda_ / m * Theta1[:, 1:]",
            "    Theta1[:, 0] = 0\n    grad1 += lambda_ / m * Theta1",
            "mutates-arguments",
        ),
    ],
)
def test_tolerated_assumption_is_a_warning_unless_strict(old, new, code, grade, tmp_path):
    path = write_variant(tmp_path, (old, new), ("-Y *", "-1.0 * Y *"))
    report = grade(path)
    assert (report["score"], get_codes(report, "warning")) == (100, [code])
    assert get_failed_part_numbers(grade(path, strict=True)) == "1245"


@pytest.mark.parametrize("guarded", ["a3 + 1e-5", "np.clip(a3, 1e-5, 1 - 1e-5)", "a3 + 1e-6"])
@pytest.mark.parametrize("hardcoding", [(), (HARDCODE_EXAMPLE_COUNT,)], ids=["any size", "5000"])
def test_log_guard_passes(guarded, hardcoding, grade, seeds, tmp_path):
    other = guarded.replace("a3", "1 - a3")
    changes = ("log(a3)", f"log({guarded})"), ("log(1 - a3)", f"log({other})")
    for seed in seeds:
        assert grade(write_variant(tmp_path, *changes, *hardcoding), seed=seed)["score"] == 100, (
            seed
        )


@pytest.mark.parametrize(
    ("changes", "parts"),
    [
        ([("    m = X", "    lambda_ *= lambda_ >= 1\n    m = X")], "25"),
        ([("    return J,", "    grad1[:, 1] = 0\n    return J,"), HARDCODE_EXAMPLE_COUNT], "45"),
        ([(LOSS, "np.sum((-Y * np.log(a3) - (1 - Y) * np.log(1 - a3))[:4999]) / m")], "12"),
    ],
    ids=["small lambda", "blank pixel", "error as small as a log guard"],
)
def test_fallback_does_not_hide_other_mistakes(changes, parts, grade, tmp_path):
    assert get_failed_part_numbers(grade(write_variant(tmp_path, *changes))) == parts


def test_mistake_is_located_with_a_hardcoded_example_count(grade, tmp_path):
    path = write_variant(tmp_path, HARDCODE_EXAMPLE_COUNT, ("d3 = a3 - Y", "d3 = Y - a3"))
    finding = grade(path)["findings"][0]
    assert (finding["code"], finding["source"]) == ("output-delta-sign", "d3 = Y - a3")


def test_skipped_example_does_not_match_a_log_guard(grade, tmp_path):
    path = write_variant(tmp_path, ("range(m)", "range(m - 1)"), original=SUBMISSIONS / "loops.py")
    assert get_failed_part_numbers(grade(path, seed=28)) == "1245"
