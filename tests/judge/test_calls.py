"""Caching, prefetching and repeating the calls of a submission."""

import numpy as np
import pytest
from support.core import LARGE_SIZE, RecordingSession, build_assignment, draw_vector_probe

from grader.judge.calls import BoundFunction, CallCache
from grader.spec import Draw, Mistake, Probe, ProbeSet
from grader.spec.calling import Convention, Option

SOURCE = "def scale(x, factor=2):\n    return factor * x"
ROW_OPTIONS = {"vectors": Option((("x", (1, -1)),)), "switches": Option(())}


def scale(x, factor=2):
    return factor * x


def bind_function(session, **function_fields):
    assignment = build_assignment(scale, draw_vector_probe, **function_fields)
    cache = CallCache(session, ProbeSet(assignment, Draw, 0), timeout=30)
    options = {"vectors": Option(()), "switches": Option(())}
    convention = Convention(session.load_result.functions[0], options)
    return BoundFunction(assignment.functions[0], convention, cache)


def build_probes(*sizes):
    return [Probe({"x": np.ones(size)}) for size in sizes]


def prefetch_probes(function, probes):
    function.cache.prefetch((function, probe) for probe in probes)


def list_batch_sizes(session):
    return list(map(len, session.batches))


def test_call_is_made_once_for_each_convention_and_probe():
    session = RecordingSession(SOURCE)
    function, [probe] = bind_function(session), build_probes(3)
    assert function.call(probe) is function.call(probe)
    row_function = function.with_convention(Convention(function.signature, ROW_OPTIONS))
    assert row_function.call(probe).matches(["result"])
    assert [request.arguments[0].shape for request in session.requests] == [(3,), (1, 3)]


def test_prefetched_calls_share_one_round_trip_with_the_short_timeout():
    session = RecordingSession(SOURCE)
    function, probes = bind_function(session), build_probes(2, 3, 4)
    prefetch_probes(function, probes)
    assert all(function.call(probe).matches(["result"]) for probe in probes)
    assert (list_batch_sizes(session), session.timeouts) == ([3], [2])


def test_prefetch_omits_known_and_large_calls():
    session = RecordingSession(SOURCE)
    function, probes = bind_function(session), build_probes(2, 3, 4, 5, 6, LARGE_SIZE)
    function.call(probes[0])
    prefetch_probes(function, probes[:3])
    prefetch_probes(function, probes)
    assert list_batch_sizes(session) == [1, 2, 2]


def test_single_call_is_not_prefetched():
    session = RecordingSession(SOURCE)
    prefetch_probes(bind_function(session), build_probes(2))
    assert session.batches == []


def test_function_with_a_timeout_mistake_is_not_prefetched():
    session = RecordingSession(SOURCE)
    function = bind_function(session, timeout_mistake=Mistake("endless-loop", "", "", {}))
    prefetch_probes(function, build_probes(2, 3))
    assert session.batches == []


def test_slow_function_is_called_alone_with_the_full_timeout_after_a_failed_prefetch():
    session = RecordingSession(SOURCE, lambda request: session.timeouts[-1] < 10 and "timeout")
    function, probes = bind_function(session), build_probes(2, 3, 4, 5)
    prefetch_probes(function, probes[:2])
    prefetch_probes(function, probes[2:])
    assert all(function.call(probe).matches(["result"]) for probe in probes)
    assert session.timeouts == [2, 30, 30, 30, 30]


def test_termination_is_reused_for_other_conventions_and_stops_prefetching():
    session = RecordingSession(SOURCE, lambda request: "timeout")
    function, [probe] = bind_function(session), build_probes(3)
    function.call(probe)
    row_function = function.with_convention(Convention(function.signature, ROW_OPTIONS))
    assert row_function.call(probe).error.code == "timeout"
    prefetch_probes(function, build_probes(4, 5))
    assert list_batch_sizes(session) == [1]


def test_exhausted_budget_ends_the_calls_until_it_is_renewed():
    session = RecordingSession(SOURCE, call_seconds=25)
    function, probes = bind_function(session), build_probes(2, 3, 4, 5, 6, 7)
    *_, last_result = map(function.call, probes)
    assert session.timeouts == [30, 30, 30, 30, 20]
    assert last_result.error.message == "Its calls took over 120 s in all."
    assert function.with_new_budget().call(probes[-1]).matches(["result"])


def test_repeated_call_sends_only_the_arguments_that_differ():
    session = RecordingSession(SOURCE)
    points = [{"x": np.ones(2), "factor": factor} for factor in (2, 3)]
    reply = bind_function(session).call_repeatedly(points, timeout=5)
    np.testing.assert_equal(reply.repeated_results, [[2, 2], [3, 3]])
    assert (session.requests[0].varied_arguments, session.timeouts) == ([(1, (2, 3))], [5])


def test_call_that_raises_has_a_trace_but_no_outputs():
    function, [probe] = bind_function(RecordingSession("def scale(x):\n    1 / 0")), build_probes(3)
    assert function.record_trace(probe)
    assert not function.call(probe).has_expected_shape("result")
    assert function.call_uncached(probe.inputs, {"result": np.ones(3)}).actual == {}


def test_large_probe_is_not_traced():
    session = RecordingSession(SOURCE)
    assert bind_function(session).record_trace(*build_probes(LARGE_SIZE)) is None
    assert session.batches == []


@pytest.mark.parametrize(("size", "is_traced"), [("5000", True), ("4999 + 1 - 2", False)])
def test_trace_is_dropped_if_the_call_raises_after_size_replacement(size, is_traced):
    function = bind_function(RecordingSession(f"def scale(x):\n    return x.reshape({size})"))
    assert bool(function.record_trace(*build_probes(3), assumed_example_count=5000)) == is_traced
