"""The validation of replies, which the submission's process could have forged."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.core import WIRE_VALUES

from grader.arrays import iter_leaves
from grader.location import SourceLocation
from grader.worker.protocol import MALFORMED_REPLY, WORKER_CODES, parse_call_replies

FRAME = ["submission.py", None, 3, "cost", "return a @ b"]
RESULT = {"result": 1.5, "mutated_indices": []}


def parse_error(code="exception", message="ValueError", frames=(FRAME,), offsets=(0,)):
    [reply] = parse_call_replies([{"error": [code, message, list(frames), list(offsets)]}], 1)
    return reply.error


def test_replies_keep_their_order():
    error = {"error": ["shape-mismatch", "ValueError", [FRAME], [12]]}
    first, second = parse_call_replies([RESULT | {"mutated_indices": [2]}, error], 2)
    assert (first.result, first.mutated_indices, first.error) == (1.5, (2,), None)
    assert second.error[:4] == ("shape-mismatch", "ValueError", [SourceLocation(*FRAME)], [12])
    assert not second.is_terminated


@pytest.mark.parametrize(
    "message",
    [
        None,
        RESULT,
        [],
        [RESULT] * 2,
        [RESULT] * 4,
        [None],
        [{}],
        [{"result": 1}],
        [RESULT | {"mutated_indices": [float("inf")]}],
        [{"error": "text"}],
        [{"error": [["exception"], "", [], []]}],
        [{"error": ["exception", "", [["submission.py"]], []]}],
    ],
)
def test_malformed_message_terminates_the_worker(message):
    assert parse_call_replies(message, 3) == [MALFORMED_REPLY]
    assert MALFORMED_REPLY.is_terminated


@pytest.mark.parametrize("code", ["timeout", "penalty-missing", ""])
def test_code_that_a_worker_may_not_report_becomes_exception(code):
    assert parse_error(code).code == "exception"


def test_text_is_truncated_and_encodable():
    assert parse_error(message="\ud800" + "x" * 10_000).message == "?" + "x" * 599


def test_only_the_innermost_frames_are_kept():
    frames = [["submission.py", None, line, "", ""] for line in range(1, 101)]
    error = parse_error(frames=frames, offsets=range(1, 101))
    assert [frame.line for frame in error.frames] == error.offsets == list(range(93, 101))


def test_cell_and_line_numbers_are_clamped():
    [frame] = parse_error(frames=[["submission.py", -5, 10**30, "", ""]]).frames
    assert (frame.cell, frame.line) == (1, 2**31 - 1)


def test_counts_of_arrays_and_mutated_arguments_are_limited():
    result = [[[np.ones(2)] * 10] * 10] * 10
    [reply] = parse_call_replies([{"result": result, "mutated_indices": [*range(100)]}], 1)
    assert (reply.result, len(reply.mutated_indices)) == ("a ragged list", 8)


MESSAGES = st.one_of(
    WIRE_VALUES,
    st.fixed_dictionaries({"result": WIRE_VALUES, "mutated_indices": st.just([]) | WIRE_VALUES}),
    st.fixed_dictionaries(
        {"error": st.tuples(WIRE_VALUES, WIRE_VALUES, st.just([FRAME]) | WIRE_VALUES, st.just([]))}
    ),
)


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(MESSAGES)
def test_any_message_gives_a_known_error_or_float_arrays(message):
    [reply] = parse_call_replies([message], 1)
    if reply.error:
        assert reply.error.code in WORKER_CODES
        assert "\ud800" not in reply.error.message
    for _, leaf in iter_leaves(reply.result):
        assert isinstance(leaf, np.ndarray | str | None)
        assert getattr(leaf, "dtype", float) == np.dtype(float)
