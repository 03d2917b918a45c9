"""Time limits count CPU time, so that the load on the machine decides no mark."""

import contextlib
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from support import get_codes, needs_octave, write_variant
from support.sandbox import linux_only

from grader.errors import GraderError
from grader.sandbox import timer, usage
from grader.sandbox.limits import CHECK_INTERVAL_SECONDS


@pytest.fixture
def run_worker(monkeypatch):
    """Return a function that simulates a worker with a `cpu_share`, and returns the timer."""
    state = SimpleNamespace(now=0.0, cpu_seconds=7.0, is_runnable=True)
    monkeypatch.setattr(timer, "time", SimpleNamespace(monotonic=lambda: state.now))
    monkeypatch.setattr(usage, "read_cpu_seconds", lambda pid: {pid: state.cpu_seconds})
    monkeypatch.setattr(usage, "is_runnable", lambda pid: state.is_runnable)

    def run(timeout, wall_seconds, cpu_share, is_runnable=True, step=1.25 * CHECK_INTERVAL_SECONDS):
        state.is_runnable = is_runnable
        worker_timer = timer.WorkerTimer()
        worker_timer.attach(1)
        worker_timer.start(timeout)
        for _ in range(round(wall_seconds / step)):
            state.now += step
            state.cpu_seconds += cpu_share * step
            worker_timer.check_while_waiting()
        return worker_timer

    return run


def test_time_in_the_run_queue_does_not_count(run_worker):
    assert run_worker(1, wall_seconds=45, cpu_share=0.02).spent_seconds == pytest.approx(0.9)
    with pytest.raises(TimeoutError):
        run_worker(1, wall_seconds=55, cpu_share=0.02)


def test_blocked_worker_gets_three_times_the_timeout(run_worker):
    run_worker(1, wall_seconds=2.8, cpu_share=0, is_runnable=False)
    with pytest.raises(TimeoutError):
        run_worker(1, wall_seconds=3.2, cpu_share=0, is_runnable=False)


def test_time_for_which_the_judge_was_suspended_does_not_count(run_worker):
    assert run_worker(1, 60, cpu_share=0, is_runnable=False, step=60).spent_seconds < 0.1


def test_starved_worker_gets_no_mark(run_worker):
    with pytest.raises(GraderError, match=r"overloaded.* 0\.1 s of CPU time in 120 s"):
        run_worker(1, wall_seconds=130, cpu_share=0.001)


@linux_only
def test_usage_of_a_blocked_process_and_of_a_running_one():
    source = "print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", source], stdin=-1, stdout=-1) as child:
        child.stdout.readline()
        while usage.is_runnable(child.pid):
            pass
        assert usage.read_cpu_seconds(os.getpid())[child.pid] > 0
        assert usage.is_runnable(os.getpid())
        child.communicate(b"\n")
    assert usage.read_cpu_seconds(child.pid) == {}


def insert_statement(directory, statement):
    """Return a correct submission whose sigmoidGradient runs `statement` first."""
    definition = "def sigmoidGradient(z):\n"
    wrapper = f"{definition}    import os, threading, time\n    {statement}\n"
    return write_variant(directory, (definition, wrapper))


@linux_only
def test_starved_submission_keeps_its_marks(tmp_path, grade):
    """The worker shares one CPU with three busy processes, and needs 0.3 s of it once."""
    cpu = min(os.sched_getaffinity(0))
    path = insert_statement(
        tmp_path,
        f"os.sched_setaffinity(0, [{cpu}])\n    while time.process_time() < 0.3: pass",
    )
    with contextlib.ExitStack() as stack:
        for _ in range(3):
            # With autogroup scheduling, only a session of its own competes with the worker.
            busy = subprocess.Popen(["sh", "-c", "while :; do :; done"], start_new_session=True)
            stack.enter_context(busy)
            stack.callback(busy.kill)
            os.sched_setaffinity(busy.pid, [cpu])
        assert grade(path, timeout=0.6)["score"] == 100


@pytest.mark.parametrize(
    "statement",
    [
        "time.sleep(600)",
        "time.process_time = time.monotonic = lambda: 0\n    while True: pass",
        "threading.Thread(target=exec, args=['while True: pass']).start(); time.sleep(600)",
    ],
    ids=["sleep", "forged clock", "other thread"],
)
def test_endless_call_is_stopped(tmp_path, grade, statement):
    report = grade(insert_statement(tmp_path, statement), timeout=0.1)
    assert set(get_codes(report)) == {"timeout"}


@needs_octave
def test_cpu_time_of_octave_counts(tmp_path, grade):
    """As blocked time, the loop would stay within three times the timeout."""
    path = tmp_path / "sigmoidGradient.m"
    path.write_text(
        "function g = sigmoidGradient(z)\n"
        "  start = cputime(); while cputime() < start + 0.5, end\n"
        "  g = exp(-z) ./ (1 + exp(-z)) .^ 2;\nend\n"
    )
    report = grade(path, timeout=0.3)
    assert "after 0.3 s" in next(f["message"] for f in report["findings"] if f["code"] == "timeout")
