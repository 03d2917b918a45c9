"""The validation of a trace record, which the submission's process could have forged."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.core import WIRE_VALUES

from grader.trace.record import NO_CALL, parse_trace

LOCATION = ["submission.py", None, 2, "", "a = 2 * x"]
RECORD = {
    "values": [["x", None, [], 0, [2], NO_CALL, ""], ["a", LOCATION, [0], 2, [2], 0, ""]],
    "numbers": np.array([1.0, 2.0, 2.0, 4.0]),
    "calls": [[None, NO_CALL, [0], [1]]],
    "final_indices": [1],
    "operands": [],
    "mutation_location": None,
    "statements": [LOCATION],
    "raising_statement": None,
}


def test_numbers_are_split_among_the_values():
    assert [value.array.tolist() for value in parse_trace(RECORD).values] == [[1, 2], [2, 4]]


@pytest.mark.parametrize(
    "record",
    [
        None,
        {},
        RECORD | {"numbers": np.ones(3)},
        RECORD | {"numbers": "text"},
        RECORD | {"values": [["x", None, [], 9, [2], 0, ""]]},
        RECORD | {"values": [["x", None, [], 0, [float("inf")], 0, ""]]},
        RECORD | {"calls": [[None]]},
        RECORD | {"mutation_location": ["submission.py"]},
    ],
)
def test_malformed_record_gives_no_trace(record):
    assert parse_trace(record) is None


def test_forged_indices_cannot_form_a_cycle():
    trace = parse_trace(
        RECORD
        | {
            "values": [
                ["x", None, [0, 1], 0, [2], -9, ""],
                ["a", LOCATION, [-1, 0, 1], 2, [2], 9, ""],
            ],
            "calls": [[None, 0, [7], [1]], [None, 5, [], []]],
            "final_indices": [1, 2, -1],
        }
    )
    assert [(value.sources, value.call_index) for value in trace.values] == [([], -1), ([0], 1)]
    assert [(call.caller_index, call.arguments) for call in trace.calls] == [(-1, []), (0, [])]
    assert trace.final_indices == [1]


def test_operand_count_is_limited():
    assert len(parse_trace(RECORD | {"operands": [["x", [1.0]]] * 100}).operands) == 4


@settings(derandomize=True, deadline=None, database=None)
@given(st.sampled_from(list(RECORD)), WIRE_VALUES)
def test_any_field_value_gives_no_trace_or_valid_indices(key, field_value):
    if trace := parse_trace(RECORD | {key: field_value}):
        assert set(trace.final_indices) <= set(range(len(trace.values)))
        for index, value in enumerate(trace.values):
            assert set(value.sources) <= set(range(index))
            assert NO_CALL <= value.call_index < len(trace.calls)
