"""The numbers, wrong entries, printed output and gradient check that a report quotes."""

import numpy as np
import pytest
from support import REPOSITORY, SUBMISSIONS
from support.core import (
    BY_COLUMNS,
    COST_ONLY,
    LARGE_SIZE,
    VECTORIZED,
    RecordingSession,
    build_assignment,
    draw_vector_probe,
    edit_source,
    grade_source,
    ignores_matrix_warning,
)

from grader.assignments.lookup import load_assignment
from grader.report import Measurement
from grader.spec import Probe

pytestmark = ignores_matrix_warning


def norm(x):
    return np.sum(x**2) / 2, x


def draw_fixed_probes(draw):
    return [Probe({"x": np.array([1.0, 2.0, 3.0])}, "three numbers", is_reported=True)]


def build_session(results, statement="pass", **options):
    source = f"def norm(x):\n    J = np.sum(x**2) / 2\n    {statement}\n    return {results}"
    return RecordingSession(source, **options)


def grade_norm(session, probes=draw_fixed_probes, gradient_of="x", **fields):
    fields |= {"outputs": ["J", "g"], "gradient_of": gradient_of}
    return grade_source(session, build_assignment(norm, probes, **fields))


@pytest.mark.parametrize(
    ("results", "measurement", "detail"),
    [
        ("J, x", ("J", 7, 7), ""),
        ("J + 1, x", ("J", 8, 7), "J is off; g is right."),
        ("J + 0.1, x * [1, 2, 1]", ("g[1]", 4, 2), "J is off; g is off."),
        ("J + 1", ("J", 8, 7), ""),
        ("J, x[1:]", None, ""),
        ("J, y", None, ""),
    ],
)
def test_part_quotes_the_most_wrong_entry_and_the_wrong_outputs(results, measurement, detail):
    [part] = grade_norm(build_session(results)).parts
    assert part.measurement == (measurement and Measurement(*measurement, "three numbers"))
    assert part.detail == detail


def test_passed_part_quotes_only_a_scalar_of_a_reported_probe():
    assert grade_norm(build_session("J, x"), draw_vector_probe).parts[0].measurement is None
    assignment = build_assignment(lambda x: x, draw_fixed_probes, name="norm")
    assert grade_source(build_session("x"), assignment).parts[0].measurement is None


def test_single_output_has_no_detail():
    assignment = build_assignment(lambda x: x, draw_fixed_probes, name="norm")
    assert grade_source(build_session("-x"), assignment).parts[0].detail == ""


def test_assignment_may_describe_the_wrong_entries():
    session = build_session("J, x * [1, 2, 1]")
    report = grade_norm(session, describe_error_region=lambda masks: str(masks["g"].tolist()))
    assert report.parts[0].detail == "[False, True, False]"


def test_only_gradient_arrays_have_error_maps():
    [error_map] = grade_norm(build_session("J, -x")).error_maps
    assert (error_map.name, error_map.actual.tolist()) == ("g", [-1, -2, -3])
    assert grade_norm(build_session("J, -x"), gradient_of=()).error_maps == ()


def test_printed_output_of_a_failed_part_is_that_of_one_call():
    assert grade_norm(build_session("-J, -x", "print(x.shape)")).printed.strip() == "(3,)"


def test_printed_output_is_that_of_the_first_failed_part():
    source = edit_source(VECTORIZED, ("J = cost + ", "print(bool(lambda_)); J = cost - "))
    assert grade_source(source).printed.strip() == "True"


def test_output_under_wrong_conventions_is_not_shown():
    printing = "    if y.min() > 0:\n        print('labels from 1')\n    Y = "
    source = edit_source(VECTORIZED, *BY_COLUMNS, ("    Y = ", printing), ("cost + ", "cost - "))
    session = RecordingSession(source)
    report = grade_source(session)
    labels = [*request.arguments[5:6] for request in session.requests]
    assert any(y.min() > 0 for y in labels)
    assert report.score < report.max_score and report.printed == ""


def test_terminated_call_is_not_repeated_for_its_output():
    def get_termination_code(request):
        return request.arguments[0].size == LARGE_SIZE and "timeout"

    session = build_session("J, x", "print('text')", get_termination_code=get_termination_code)
    report = grade_norm(session, lambda draw: [draw_vector_probe(draw, n) for n in (3, LARGE_SIZE)])
    sizes = [request.arguments[0].size for request in session.requests]
    assert sizes.count(LARGE_SIZE) == 1
    assert report.printed == "text\n"


def test_silent_function_is_not_called_again_for_its_output():
    sessions = [build_session("J, y", statement) for statement in ("pass", "print(J)")]
    for session in sessions:
        grade_norm(session)
    assert len(sessions[0].requests) == len(sessions[1].requests) - 1


# The gradient check


@pytest.mark.parametrize(
    ("results", "verdict"),
    [
        ("J, x", "right"),
        ("3 * J, 3 * x", "right"),
        ("J, 3 * x", "wrong"),
    ],
)
def test_gradient_is_checked_against_the_submitted_cost(results, verdict):
    check = grade_norm(build_session(results)).gradient_check
    assert (check.verdict, check.message) == (verdict, "")


@pytest.mark.parametrize("results", ["J", "J, x[1:]", "J, y"])
def test_check_needs_both_a_cost_and_a_gradient(results):
    assert grade_norm(build_session(results)).gradient_check is None


def test_check_is_omitted_for_a_cost_that_is_not_finite():
    assert grade_norm(build_session("J * np.nan, x")).gradient_check is None


def test_check_is_omitted_if_only_the_cost_parts_ran():
    assert grade_source(edit_source(VECTORIZED, COST_ONLY)).gradient_check is None


def test_check_uses_the_inputs_of_the_part_that_failed():
    assignment = load_assignment(REPOSITORY / "examples/softmax.py").assignment
    source = (SUBMISSIONS / "softmax/vectorised.py").read_text(encoding="utf-8")
    source = edit_source(source, ("P.mean(axis=0)", "P.mean(axis=0) + lambda_ * b"))
    assert grade_source(source, assignment).gradient_check.verdict == "wrong"


def test_check_includes_the_penalty():
    source = edit_source(VECTORIZED, ("lambda_ / m * Theta1", "lambda_ * Theta1"))
    assert grade_source(source).gradient_check.verdict == "wrong"


def test_check_combines_separate_cost_and_gradient_functions():
    unpenalized_cost = edit_source(VECTORIZED, COST_ONLY, ("    m = ", "    lambda_ = 0\n    m = "))
    cost = edit_source(VECTORIZED, COST_ONLY, ("nnCostFunction", "regularized_cost"))
    gradient = edit_source(VECTORIZED, ("return J, ", "return "), ("nnCostFunction", "gradient"))
    assert grade_source(unpenalized_cost + cost + gradient).gradient_check.verdict == "right"


def test_slight_difference_is_attributed_to_a_guard():
    check = grade_norm(build_session("J, x * (1 + 3e-6)")).gradient_check
    assert "tiny constant" in check.message


@pytest.mark.parametrize(("gradient", "verdict"), [("x", "right"), ("2 * x", "wrong")])
def test_check_takes_two_round_trips(gradient, verdict):
    session = build_session(f"J, {gradient}")
    assert grade_norm(session).gradient_check.verdict == verdict
    assert sum(bool(request.repeat_count) for request in session.requests) == 2


def test_termination_ends_the_check_without_changing_the_mark():
    session = build_session(
        "J, x", get_termination_code=lambda call: call.repeat_count and "exited"
    )
    report = grade_norm(session)
    assert (report.score, report.gradient_check.verdict) == (1, "unsure")
    assert sum(bool(request.repeat_count) for request in session.requests) == 1


@pytest.mark.parametrize(
    ("size", "call_seconds", "verdict"),
    [(LARGE_SIZE, 0.01, "right"), (LARGE_SIZE, 1, "unsure"), (5, 1, "right")],
)
def test_check_is_skipped_for_slow_calls_on_a_large_probe(size, call_seconds, verdict):
    session = build_session("J, x", call_seconds=call_seconds)
    report = grade_norm(session, lambda draw: [draw_vector_probe(draw, size)])
    assert report.gradient_check.verdict == verdict


def test_check_allows_a_slow_function_three_times_its_duration():
    session = build_session("J, x", call_seconds=1)
    grade_norm(session)
    assert session.timeouts[-1] == 3 * session.requests[-1].repeat_count


def test_large_probe_is_checked_one_point_at_a_time():
    session = build_session("J, x")
    grade_norm(session, lambda draw: [draw_vector_probe(draw, LARGE_SIZE)])
    assert {request.repeat_count for request in session.requests} == {None, 1}
