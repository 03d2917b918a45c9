"""The two implementations of `Session`: in this process, and in a confined worker."""

from contextlib import ExitStack, closing

import numpy as np
import pytest
from support.core import TIMEOUT_SECONDS, define_functions

from grader.load.program import LoadRequest
from grader.load.python.live import LiveProgram
from grader.sandbox.launcher import Launcher
from grader.sandbox.policy import Policy
from grader.worker.in_process import InProcessSession
from grader.worker.protocol import CallRequest
from grader.worker.session import WorkerSession
from grader.worker.sources import SourceTree

SOURCE = """\
import os
import numpy as np
buffer = np.zeros(1)
def scale(x, factor):
    x *= factor
    return x
def reuse_buffer(x):
    buffer[0] = x
    return buffer
def divide(x):
    return x / 0
def print_text(text):
    print(text)
def raise_not_implemented():
    raise NotImplementedError
def exit_process():
    os._exit(3)
def loop_forever():
    while True:
        pass
"""


@pytest.fixture(scope="module")
def open_worker_session(tmp_path_factory):
    def open_session(source, name="submission.py"):
        root = tmp_path_factory.mktemp("submission").resolve()
        (root / name).write_text(source, encoding="utf-8")
        sources, load_request = SourceTree(root / name, root), LoadRequest([], {}, "")
        session = WorkerSession(launcher, Policy(2048, True), sources, load_request)
        stack.enter_context(closing(session)).wait_until_loaded()
        return session

    with Launcher() as launcher, ExitStack() as stack:
        yield open_session


@pytest.fixture(scope="module")
def worker_session(open_worker_session):
    return open_worker_session(SOURCE)


@pytest.fixture(params=["in-process", "worker"])
def session(request):
    if request.param == "worker":
        return request.getfixturevalue("worker_session")
    return InProcessSession(LiveProgram(define_functions(SOURCE)))


def call_function(session, name, *arguments, timeout=TIMEOUT_SECONDS, **options):
    session.submit([CallRequest(name, list(arguments), {}, **options)], timeout)
    [reply] = session.collect()
    return reply


def test_load_result_has_signatures_and_sources(session):
    signature = session.load_result.functions[0]
    assert (signature.name, signature.parameters) == ("scale", ["x", "factor"])
    assert signature.location.line == 4
    assert session.load_result.sources[signature.location.file, None] == SOURCE


def test_each_call_of_a_batch_gets_its_own_arguments(session):
    x = np.ones(2)
    session.submit([CallRequest("scale", [x, factor], {}) for factor in (2, 1)], TIMEOUT_SECONDS)
    replies = [(reply.result.tolist(), reply.mutated_indices) for reply in session.collect()]
    assert replies == [([2, 2], (0,)), ([1, 1], ())]
    assert x.tolist() == [1, 1]


def test_repeated_calls_vary_only_the_given_arguments(session):
    varied = [(1, [2, 3, 4])]
    reply = call_function(session, "scale", np.ones(1), 2, repeat_count=3, varied_arguments=varied)
    assert np.ravel(reply.repeated_results).tolist() == [2, 3, 4]


def test_repeated_calls_copy_a_reused_result_buffer(session):
    varied = [(0, [1, 2])]
    reply = call_function(session, "reuse_buffer", 1, repeat_count=2, varied_arguments=varied)
    assert np.ravel(reply.repeated_results).tolist() == [1, 2]


def test_exception_has_its_line_and_does_not_terminate(session):
    reply = call_function(session, "divide", 1)
    assert (reply.error.code, reply.is_terminated) == ("exception", False)
    assert [(frame.line, frame.function) for frame in reply.error.frames] == [(11, "divide")]


def test_floating_point_warning_is_not_an_error(session):
    session.restart()
    assert call_function(session, "divide", np.ones(1)).result == np.inf
    assert session.printed == ""


def test_not_implemented_error_means_not_written(session):
    assert call_function(session, "raise_not_implemented").error.code == "not-written"


def test_restart_discards_printed_output(session):
    call_function(session, "print_text", "first")
    session.restart()
    call_function(session, "print_text", "second")
    assert session.printed.strip() == "second"


def test_keyboard_interrupt_propagates_from_an_in_process_call():
    session = InProcessSession(
        LiveProgram(define_functions("def f():\n    raise KeyboardInterrupt"))
    )
    with pytest.raises(KeyboardInterrupt):
        call_function(session, "f")


@pytest.mark.parametrize(
    ("name", "timeout", "code"),
    [("exit_process", TIMEOUT_SECONDS, "exited"), ("loop_forever", 0.1, "timeout")],
)
def test_terminated_worker_is_replaced_for_the_next_call(worker_session, name, timeout, code):
    reply = call_function(worker_session, name, timeout=timeout)
    assert (reply.error.code, reply.is_terminated) == (code, True)
    assert call_function(worker_session, "scale", 2, 3).result == 6


def test_termination_gives_one_reply_for_the_whole_batch(worker_session):
    requests = [CallRequest("scale", [2, 3], {}), CallRequest("exit_process", [], {})]
    worker_session.submit(requests, TIMEOUT_SECONDS)
    assert [reply.is_terminated for reply in worker_session.collect()] == [True]


def test_unreadable_file_is_a_load_error(open_worker_session):
    assert open_worker_session("{", "submission.ipynb").load_result.error.code == "unreadable"
