"""The timeout of each call, and the consequences of a termination."""

import numpy as np
import pytest
from support.core import LARGE_SIZE, build_termination

from grader.judge.limits import CallLimits
from grader.spec import Function, Mistake, Probe

FUNCTION = Function(abs)
LOOPING_FUNCTION = Function(abs, timeout_mistake=Mistake("endless-loop", "", "", {}))


def build_probe(size=3):
    return Probe({"x": np.zeros(size)})


@pytest.mark.parametrize(("timeout", "expected"), [(30, 2), (1, 0.25)])
def test_termination_shortens_the_timeout_of_that_name_and_size(timeout, expected):
    limits = CallLimits(timeout)
    limits.record_termination("f", build_probe(), build_termination("timeout"))
    assert limits.get_timeout(FUNCTION, "f", build_probe()) == expected
    assert limits.get_timeout(FUNCTION, "f", build_probe(4)) == timeout
    assert limits.get_timeout(FUNCTION, "g", build_probe()) == timeout


@pytest.mark.parametrize(("timeout", "expected"), [(100, 10), (30, 4), (1, 1)])
def test_function_with_a_timeout_mistake_gets_a_share_of_the_timeout(timeout, expected):
    assert CallLimits(timeout).get_timeout(LOOPING_FUNCTION, "f", build_probe()) == expected


def test_each_function_has_a_budget_of_four_timeouts():
    limits = CallLimits(10)
    limits.add_spent_seconds(FUNCTION, 15)
    assert limits.get_remaining_seconds(FUNCTION) == 25
    assert limits.get_remaining_seconds(LOOPING_FUNCTION) == 40


def test_short_timeout_is_reported_as_the_first_termination_of_that_size():
    limits, first = CallLimits(30), build_termination("exited")
    limits.record_termination("f", build_probe(), first)
    assert limits.record_termination("f", build_probe(), build_termination("timeout")) is first
    blocked = build_termination("blocked")
    assert limits.record_termination("f", build_probe(), blocked) is blocked


@pytest.mark.parametrize(
    ("size", "code", "expected_count"),
    [(LARGE_SIZE, "out-of-memory", 4), (LARGE_SIZE, "timeout", 0), (3, "out-of-memory", 4)],
)
def test_only_running_out_of_memory_is_retried(size, code, expected_count):
    limits, probe = CallLimits(30), build_probe(size)
    can_retry = []
    for _ in range(6):
        limits.record_termination("f", probe, build_termination(code))
        can_retry.append(limits.find_termination("f", probe) is None)
    assert sum(can_retry) == expected_count


def test_out_of_memory_is_not_retried_after_another_termination():
    limits, probe = CallLimits(30), build_probe(LARGE_SIZE)
    limits.record_termination("f", build_probe(), build_termination("exited"))
    limits.record_termination("f", probe, build_termination("out-of-memory"))
    assert limits.find_termination("f", probe)
