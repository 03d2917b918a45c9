"""Matching traced values with the reference's, and the values that carry no information."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.diagnose.candidates import CandidateFinder
from grader.diagnose.dataflow import DataflowGraph, Status
from grader.diagnose.fault_localization import FaultLocalizer
from grader.diagnose.leads import LeadFinder
from grader.diagnose.reference_trace import trace_reference
from grader.diagnose.value_index import ValueIndex
from grader.location import SourceLocation
from grader.spec import Function
from grader.trace.record import NO_CALL, StatementKind, Trace, TracedValue, parse_trace

MATRIX = np.array([[0.5, 1.5, 2.25], [-0.75, 3.5, 4.125]])


def divide_by_three(x):
    return np.exp(x) / 3


def build_index(reference=divide_by_three, **inputs):
    return ValueIndex(trace_reference(Function(reference), reference, inputs or {"x": MATRIX}))


def build_value(array, name="a", line=1, sources=(), kind=StatementKind.COMPUTE):
    location = SourceLocation("submission.py", None, line) if line else None
    return TracedValue(name, location, list(sources), kind, np.array(array, float), NO_CALL)


def build_graph(*values):
    return DataflowGraph(Trace(list(values), [], [], [], None), build_index())


LAYOUTS = {
    "same": (MATRIX, 1),
    "transposed": (MATRIX.T, 1),
    "row": (MATRIX[1], 1),
    "column": (MATRIX[:, 2:], 1),
    "flat": (MATRIX.ravel(), 1),
    "flat by columns": (MATRIX.ravel("F"), 1),
    "without its first column": (MATRIX[:, 1:], 1),
    "with another first column": (np.c_[[7.5, 8.5], MATRIX], 1),
    "multiple that the reference applies": (MATRIX * -3, -3),
    "float32 error": (MATRIX * (1 + 1e-6), 1),
    "other multiple": (5 * MATRIX, None),
    "near miss": (MATRIX * 1.001, None),
    "reshaped": (MATRIX.reshape(3, 2), None),
    "infinite": (MATRIX * np.inf, None),
    "empty": (MATRIX[:0], None),
}


@pytest.mark.parametrize(("array", "expected_scale"), LAYOUTS.values(), ids=LAYOUTS)
def test_array_matches_in_any_layout(array, expected_scale):
    match = build_index().find_match(array)
    assert (match and round(match.scale, 4)) == expected_scale


def test_entry_must_match_more_tightly_and_outside_a_loop_exactly():
    def get_status(*numbers):
        return build_graph(*map(build_value, numbers)).get_status(0)

    assert get_status(3.5 * (1 + 1e-8), 1.5) is Status.SIMILAR
    assert get_status(3.5 * (1 + 5e-6), 1.5) is Status.UNMATCHED
    assert get_status(3.5 * (1 + 1e-8)) is Status.UNMATCHED
    assert get_status(3.5) is Status.SIMILAR


def compute_loss(X, W, v):
    total = np.sum(np.tanh(X @ W) - X @ W * v * np.cos(v))
    for _ in range(3):
        v = np.sin(v)
    return total + np.sum(v) + np.sum(W**2)


X, W, V = (np.random.default_rng(0).normal(size=shape) for shape in ((5, 3), (3, 4), 4))
REGROUPINGS = {
    "subexpression": np.tanh(X @ W),
    "term of a product": np.outer(X[:, 1], W[1]),
    "running sum of a product": X[:, :2] @ W[:2],
    "sum of one term": np.tanh(X @ W).sum(),
    "sums by row": np.tanh(X @ W).sum(axis=1),
    "other factors": V * np.cos(V),
    "other terms": np.sin(np.sin(np.sin(V))).sum() + np.sum(W**2),
    "vectorised loop": np.array([np.sin(V), np.sin(np.sin(V)), np.sin(np.sin(np.sin(V)))]),
}


@pytest.mark.parametrize("array", REGROUPINGS.values(), ids=REGROUPINGS)
def test_other_grouping_of_the_reference_is_a_landmark(array):
    index = build_index(compute_loss, X=X, W=W, v=V)
    assert index.find_match(np.asarray(array)).is_exact
    assert not index.find_match(np.asarray(array + 0.1))


UNINFORMATIVE_VALUES = {
    "argument": [build_value(MATRIX, line=None)],
    "empty": [build_value([])],
    "size": [build_value(7)],
    "counter": [build_value(7), build_value(8)],
    "identity": [build_value(np.eye(3))],
    "range": [build_value([1, 2, 3])],
    "constant": [build_value(np.ones((2, 3)))],
}
INFORMATIVE_VALUES = {
    "fraction": [build_value(0.5)],
    "targets": [build_value([[0, 1], [1, 0], [0, 1]])],
    "accumulator": [build_value([0, 0]), build_value([0.5, 1.5])],
}


@pytest.mark.parametrize("values", UNINFORMATIVE_VALUES.values(), ids=UNINFORMATIVE_VALUES)
def test_uninformative_value(values):
    assert build_graph(*values).get_status(0) is Status.NEUTRAL


@pytest.mark.parametrize("values", INFORMATIVE_VALUES.values(), ids=INFORMATIVE_VALUES)
def test_informative_value(values):
    assert build_graph(*values).get_status(0) is not Status.NEUTRAL


def test_backward_search_stops_at_landmarks_and_skips_values_with_a_correct_use():
    graph = build_graph(
        build_value(MATRIX + 1, line=1),
        build_value(MATRIX, line=2, sources=[0]),
        build_value(MATRIX + 2, line=3, sources=[0, 1]),
        build_value(MATRIX + 3, line=4, sources=[2]),
    )
    assert graph.list_unexplained([3]) == [2, 3]


def test_arbitrary_entries_of_an_allocation_are_not_unmatched():
    value = build_value(MATRIX + 0.123, line=2)
    allocation = value._replace(location=value.location._replace(source="dx = np.empty(x.shape)"))
    statuses = [build_graph(item).get_status(0) for item in (value, allocation)]
    assert statuses == [Status.UNMATCHED, Status.NEUTRAL]


def test_loop_counts_as_much_as_one_correct_statement():
    rows = [build_value(row, line=2) for row in MATRIX]
    graph = build_graph(build_value(MATRIX, line=None), *rows, build_value(MATRIX + 1, line=3))
    vectorized = build_graph(build_value(MATRIX, line=None), build_value(MATRIX, line=2))
    assert graph.count_correct_values() == vectorized.count_correct_values() > 0


ARRAYS = [MATRIX, MATRIX[0], MATRIX[:0], MATRIX[:1, :1], MATRIX * np.inf, MATRIX * np.nan]
ARRAYS += [np.ones((2, 1, 3, 2, 2)), np.array(0.0), np.array(np.inf), np.exp(MATRIX) / 3]
INDICES = st.lists(st.integers(0, 7), max_size=3)
LOCATIONS = st.sampled_from([None, *(["f.py", None, line, "", ""] for line in (None, 1, 2))])
FORGED_VALUES = st.tuples(
    st.sampled_from(["", "a", "a[0]"]),
    LOCATIONS,
    INDICES,
    st.sampled_from(StatementKind),
    st.sampled_from(ARRAYS),
    st.integers(-1, 2),
)


@settings(derandomize=True, deadline=None, database=None, max_examples=30)
@given(
    st.lists(FORGED_VALUES, max_size=8),
    st.lists(st.tuples(LOCATIONS, st.integers(-1, 2), INDICES, INDICES), max_size=3),
    INDICES,
)
def test_any_valid_trace_gives_suspects_at_its_own_lines(values, calls, final_indices):
    record = {
        "values": [[*fields, array.shape, call, ""] for *fields, array, call in values],
        "numbers": np.concatenate([[], *(value[4].ravel() for value in values)]),
        "calls": calls,
        "final_indices": final_indices,
        "operands": [],
        "statements": [],
    }
    trace = parse_trace(record | dict.fromkeys(["mutation_location", "raising_statement"]))
    with np.errstate(all="ignore"):
        graph = DataflowGraph(trace, build_index(), [np.tanh])
        localizer = FaultLocalizer(graph, ["result"], is_scalar=False)
        lead = LeadFinder(graph, localizer).locate_lead()
        assert not (lead and lead.is_confirmed)
        for suspect in localizer.list_suspects():
            assert suspect.location.line in (None, 1, 2)
            if (index := suspect.value_index) is not None:
                finder = CandidateFinder(graph, trace.values[index].name, index)
                assert all(item.first_array is not None for item in finder.list_candidates(True))
