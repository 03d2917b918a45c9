"""The status of a part, with fallback probes, prerequisites and --strict."""

import pytest
from support.core import RecordingSession, build_assignment, draw_vector_probe, judge_source

from grader.spec import FallbackProbe, Probe


def double(x):
    return 2 * x


def mark_body(body, probes=draw_vector_probe, **options):
    """Return the mark of a function with `body`, and the sizes that it was called on."""
    session = RecordingSession(f"def double(x):\n    {body}")
    [mark] = judge_source(session, build_assignment(double, probes), **options).marks
    return mark, {request.arguments[0].size for request in session.requests}


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("return x + x", "pass"),
        ("return 2.0001 * x", "pass"),
        ("return 2.001 * x", "fail"),
        ("return 2 * x[1:]", "fail"),
        ("return np.nan * x", "fail"),
        ("return 0 * x", "missing"),
        ("pass", "missing"),
        ("raise NotImplementedError", "missing"),
        ("return 2 * y", "error"),
    ],
)
def test_status(body, status):
    assert mark_body(body)[0].status == status


def test_zeros_are_an_answer_where_the_reference_returns_zeros():
    def draw_probes(draw):
        return [draw_vector_probe(draw), {"x": 0 * draw.normal(3)}]

    assert mark_body("return 2 * x", draw_probes)[0].status == "pass"
    assert mark_body("return 2 * x if x.any() else x[1:]", draw_probes)[0].status == "fail"
    assert mark_body("return 2 * x if x.any() else None", draw_probes)[0].status == "missing"


@pytest.mark.parametrize(
    ("source", "status"), [("def other(x): ...", "missing"), ("def double(x, y): ...", "error")]
)
def test_status_without_a_callable_function(source, status):
    [mark] = judge_source(source, build_assignment(double, draw_vector_probe)).marks
    assert (mark.status, mark.binding) == (status, None)


def test_changed_argument_fails_only_with_strict():
    body = "x *= 2; return x"
    marks = [mark_body(body, strict=strict)[0] for strict in (False, True)]
    assert [(mark.status, mark.mutated_parameters) for mark in marks] == [
        ("pass", ["x"]),
        ("fail", ["x"]),
    ]


def draw_fallback_chain(draw, code="hardcoded-size"):
    """Return a probe of size 5, which falls back to size 10 and then to size 20."""
    largest = draw_vector_probe(draw, 20)
    middle = draw_vector_probe(draw, 10, fallback=FallbackProbe(lambda: largest, code, "20"))
    return [draw_vector_probe(draw, 5, fallback=FallbackProbe(lambda: middle, code, "10"))]


@pytest.mark.parametrize(
    ("body", "messages", "depth", "expected_sizes"),
    [
        ("return 2 * x", [], 0, {5}),
        ("return 2 * x.reshape(10)", ["10"], 1, {5, 10}),
        ("return 2 * x.reshape(20)", ["20"], 2, {5, 10, 20}),
    ],
)
def test_first_correct_fallback_earns_the_part(body, messages, depth, expected_sizes):
    mark, sizes = mark_body(body, draw_fallback_chain)
    assert (mark.status, mark.pass_depth, sizes) == ("pass", depth, expected_sizes)
    assert [used.fallback.message for used in mark.used_fallbacks] == messages


def test_part_is_lost_if_the_last_fallback_is_wrong():
    mark, _ = mark_body("return 3 * x.reshape(20)", draw_fallback_chain)
    assert (mark.status, mark.failure.probe.size) == ("fail", 20)


def test_strict_never_calls_a_fallback_with_a_warning():
    mark, sizes = mark_body("return 2 * x.reshape(10)", draw_fallback_chain, strict=True)
    assert (mark.status, sizes) == ("error", {5})


def test_strict_allows_a_fallback_without_a_warning():
    body = "return 2 * x.reshape(10)"
    mark, _ = mark_body(body, lambda draw: draw_fallback_chain(draw, code=""), strict=True)
    assert (mark.status, mark.used_fallbacks) == ("pass", [])


def test_fallback_is_not_called_once_another_probe_has_lost_the_part():
    def draw_probes(draw):
        return [draw_vector_probe(draw, 3), *draw_fallback_chain(draw), draw_vector_probe(draw, 4)]

    mark, sizes = mark_body("return 2 * x[:3]", draw_probes)
    assert (mark.status, sizes) == ("fail", {3, 4, 5})


@pytest.mark.parametrize(("limit", "status"), [(3, "pass"), (4, "fail"), (5, "pass")])
def test_probe_counts_only_if_its_prerequisite_is_passed(limit, status):
    def draw_probes(draw):
        dependent = draw_vector_probe(draw, 5, prerequisite=draw_vector_probe(draw, 4))
        return [draw_vector_probe(draw, 3), dependent]

    mark, sizes = mark_body(f"return 2 * x[:{limit}]", draw_probes)
    # The prerequisite is called only after a failure.
    assert (mark.status, 4 in sizes) == (status, limit < 5)


def test_failure_is_wrong_values_before_an_error_and_on_the_reported_probe():
    def draw_probes(draw):
        return [draw_vector_probe(draw, size, is_reported=size in (4, 6)) for size in (3, 4, 5, 6)]

    mark, _ = mark_body("return 2 * x if x.size == 3 else x + x[4]", draw_probes)
    assert (mark.status, mark.failure.probe.size) == ("fail", 6)


def test_termination_loses_the_part_without_trying_a_fallback():
    def draw_probes(draw):
        return [Probe({"x": draw.normal(3)}), *draw_fallback_chain(draw)]

    session = RecordingSession(
        "def double(x):\n    return 2 * x",
        lambda request: request.arguments[0].size == 5 and "exited",
    )
    [mark] = judge_source(session, build_assignment(double, draw_probes)).marks
    assert (mark.status, mark.failure.error.code) == ("error", "exited")
