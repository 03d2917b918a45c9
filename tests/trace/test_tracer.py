"""The values, lines and data flow that a traced call records."""

import sys

import numpy as np
import pytest
from support.core import RecordingSession

from grader.trace.record import NO_CALL, StatementKind, parse_trace
from grader.worker.protocol import CallRequest

X = np.array([[0.5, -1.5, 2.0], [1.25, 0.75, -0.25]])


def call_traced(source, *arguments, **options):
    session = RecordingSession(source.lstrip("\n"))
    session.submit([CallRequest("f", list(arguments or [X]), {}, is_traced=True, **options)], 1)
    [reply] = session.collect()
    return reply


def trace_call(source, *arguments, **options):
    return parse_trace(call_traced(source, *arguments, **options).trace_record)


def get_value(trace, name):
    """Return the last value that was assigned to `name`."""
    return [value for value in trace.values if value.name == name][-1]


def list_names(trace, indices):
    return [trace.values[index].name for index in indices]


def list_source_names(trace, name):
    return list_names(trace, get_value(trace, name).sources)


def list_source_lines(trace, name):
    return [trace.values[index].location.line for index in get_value(trace, name).sources]


def test_each_assignment_has_its_value_line_sources_and_kind():
    trace = trace_call("""
def f(x):
    doubled = 2 * x
    total = (doubled
             + x)
    row = total[0]
    return row
""")
    assert [
        (value.name, value.location and value.location.line, value.sources, value.kind)
        for value in trace.values
    ] == [
        ("x", None, [], StatementKind.COPY),
        ("doubled", 2, [0], StatementKind.COMPUTE),
        ("total", 3, [1, 0], StatementKind.ADD),
        ("row", 5, [2], StatementKind.COPY),
        ("", 6, [3], StatementKind.COPY),
    ]
    np.testing.assert_array_equal(get_value(trace, "total").array, 3 * X)
    assert (trace.final_indices, trace.operands, trace.mutation_location) == ([4], [], None)


def test_global_links_the_function_that_assigns_it_to_its_reader():
    trace = trace_call("""
def store(x):
    global doubled
    doubled = 2 * x
def f(x):
    store(x)
    return doubled
""")
    assert list_names(trace, trace.values[trace.final_indices[0]].sources) == ["doubled"]


def test_loop_records_every_iteration_as_a_snapshot():
    trace = trace_call("""
def f(x):
    total = np.zeros(3)
    for t in range(2):
        total += x[t]
    return total
""")
    totals = [value.array for value in trace.values if value.name == "total"]
    np.testing.assert_array_equal(totals, [np.zeros(3), X[0], X[0] + X[1]])
    assert get_value(trace, "t").kind == StatementKind.LOOP


def test_returned_elements_have_separate_sources():
    trace = trace_call("""
def f(x):
    cost, gradient = x.sum(), 2 * x
    return cost / 2, gradient / 2
""")
    sources = [list_names(trace, trace.values[index].sources) for index in trace.final_indices]
    assert sources == [["cost"], ["gradient"]]


def test_helper_call_links_arguments_and_results():
    trace = trace_call("""
def square(z):
    return z * z
def f(x):
    a = square(x + 1) - 1
    b = square(a)
    c = x / 2
    return b
""")
    outer, first, second = trace.calls
    assert (outer.location, outer.caller_index) == (None, NO_CALL)
    assert [(call.location.line, call.caller_index) for call in (first, second)] == [(4, 0), (5, 0)]
    assert list_names(trace, first.arguments) == [""]
    assert list_names(trace, second.arguments) == ["a"]
    assert get_value(trace, "a").sources == [0, *first.results]
    assert get_value(trace, "b").sources == second.results
    assert [trace.values[index].call_index for index in second.arguments + second.results] == [0, 2]
    assert list_source_names(trace, "c") == ["x"]


def test_value_returned_into_its_own_argument_is_a_copy_of_the_result():
    trace = trace_call("""
def square(z):
    return z * z
def f(x):
    x = square(x)
    return x
""")
    assert get_value(trace, "x").sources == trace.calls[1].results


def test_lambda_computes_its_result():
    trace = trace_call("""
magnitude = lambda z: abs(z)
def f(x):
    return magnitude(x)
""")
    [result_index] = trace.calls[1].results
    assert trace.values[result_index].kind == StatementKind.COMPUTE


def test_generator_expression_belongs_to_its_line():
    trace = trace_call("""
def f(x):
    total = sum(row.sum() for row in x)
    return total
""")
    assert (len(trace.calls), list_source_names(trace, "total")) == (1, ["x"])


def test_attributes_of_self_are_shared_between_methods():
    trace = trace_call("""
class Model:
    def forward(self, x):
        self.a = x * self.scale
    def run(self, x):
        self.scale = 0.5
        self.forward(x)
        error = self.a - 1
        return error
def f(x):
    return Model().run(x)
""")
    assert list_source_names(trace, "self.a") == ["self.scale", "x"]
    assert list_source_names(trace, "error") == ["self.a"]


def test_attributes_of_self_are_not_arguments_of_a_plain_helper():
    trace = trace_call("""
def square(z):
    return z * z
class Model:
    def run(self, x):
        self.a = x / 2
        return square(x)
def f(x):
    return Model().run(x)
""")
    assert list_names(trace, trace.calls[-1].arguments) == ["x"]


def test_helper_locals_do_not_replace_those_of_the_caller():
    trace = trace_call("""
def helper(z):
    a = z + 1
    return 0
def f(x):
    a = x / 2
    helper(x)
    b = a * a
    return b
""")
    assert list_source_lines(trace, "b") == [5]


def test_modification_through_an_alias_is_a_source():
    trace = trace_call("""
def f(x):
    a = 2 * x
    alias = a
    alias[:, 0] = 0
    b = a + 1
    return b
""")
    assert list_source_lines(trace, "b") == [4]


def test_unmodified_alias_is_not_a_source():
    trace = trace_call("""
def f(x):
    a = 2 * x
    alias = a
    b = a + 1
    return b
""")
    assert list_source_lines(trace, "b") == [2]


def test_item_taken_from_a_container_has_only_that_source():
    trace = trace_call("""
def f(x):
    layers = [x / 2, x / 4]
    last = layers[1]
    return last
""")
    assert list_source_names(trace, "last") == ["layers[1]"]


def test_elements_of_a_tuple_assignment_have_separate_sources():
    trace = trace_call("def f(x, y):\n    a, b = x / 2, y / 2\n", X, -X)
    assert (list_source_names(trace, "a"), list_source_names(trace, "b")) == (["x"], ["y"])


def test_in_place_addition_of_zero_is_not_a_copy():
    trace = trace_call("""
def f(x):
    a = 2 * x
    penalty = 0 * x
    a += penalty
    return a
""")
    assert get_value(trace, "a").kind == StatementKind.ADD
    assert list_source_names(trace, "a") == ["a", "penalty"]


def test_appending_records_only_the_new_item():
    trace = trace_call("""
def f(x):
    layers = [x / 2]
    layers.append(x / 4)
    cache = {"a": layers[0]}
    return 0
""")
    assert [value.name for value in trace.values] == [
        "x",
        "layers[0]",
        "layers[1]",
        "cache['a']",
        "",
    ]


def test_only_numbers_and_small_containers_are_recorded():
    trace = trace_call("""
def f(x):
    text, names = "cost", np.array(["a"])
    data, deep = [0.5] * 1000, [[[[[0.5]]]]]
    mask = x > 0
    return None
""")
    assert [value.name for value in trace.values] == ["x", "mask"]


def test_object_with_to_numpy_is_recorded_as_its_array():
    trace = trace_call("""
class Table:
    to_numpy = np.arange(3.0).copy
def f(x):
    table = Table()
    return 0
""")
    np.testing.assert_array_equal(get_value(trace, "table").array, [0, 1, 2])


def test_first_line_that_changes_an_argument_is_recorded():
    trace = trace_call("""
def f(x):
    view = x[0]
    view[0] = 0
    x[1, 1] = 0
    return 0
""")
    assert trace.mutation_location.line == 3


def test_exception_records_what_the_innermost_line_read():
    trace = trace_call("""
def multiply(a, b):
    return a @ b
def f(x):
    left, right, unused = x / 2, x / 4, x / 8
    return multiply(left, right) + unused
""")
    assert list_names(trace, trace.final_indices) == ["left", "right"]
    assert [text for text, _ in trace.operands] == ["a", "b"]
    assert trace.calls[1].results == []


def test_assignment_that_raises_records_no_value():
    trace = trace_call("def f(x):\n    x = x @ x\n")
    assert len(trace.values) == 1


def test_handled_exception_leaves_no_operands():
    trace = trace_call("""
def f(x):
    try:
        a = x @ x
    except ValueError:
        a = x @ x.T
    return a
""")
    assert trace.operands == []
    assert trace.values[trace.final_indices[0]].location.line == 6


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("a = 1 + 2 * (x @ x[:, 1:])", {"x": (2, 3), "x[:, 1:]": (2, 2)}),
        ("a = x.dot(x / 2)", {"x": (2, 3), "x / 2": (2, 3)}),
        ("a = np.hstack([np.ones((3, 1)), x])", {"np.ones((3, 1))": (3, 1), "x": (2, 3)}),
        ("a = divmod(x, x.T)", {"x": (2, 3), "x.T": (3, 2)}),
        ("x[0] = x.T", {"x[0]": (3,), "x.T": (3, 2)}),
        ("x += x.T", {"x": (2, 3), "x.T": (3, 2)}),
        ("a, b, c = x / 2", {"x / 2": (2, 3)}),
        ("a = x[0, 0] = x / 2", {"x / 2": (2, 3)}),
    ],
)
def test_operands_are_those_of_the_innermost_failing_operation(line, expected):
    trace = trace_call(f"def f(x):\n    {line}\n")
    assert {text: array.shape for text, array in trace.operands} == expected


def test_loop_over_every_weight_of_a_small_probe_is_traced():
    trace = trace_call("def f(x):\n    for i in range(1000):\n        a = i / 2\n")
    assert len(trace.values) > 2000


@pytest.mark.parametrize(
    "body",
    ["for i in range(7000):\n        a = i / 2", "a = np.zeros(3_000_000)"],
    ids=["values", "numbers"],
)
def test_call_beyond_a_limit_returns_its_result_without_a_trace(body):
    reply = call_traced(f"def f(x):\n    {body}\n    return 7\n")
    assert (reply.result, reply.trace_record) == (7, None)


def test_previous_trace_function_is_restored_after_an_exception():
    previous = sys.gettrace()
    assert call_traced("def f(x):\n    raise ValueError\n").error
    assert sys.gettrace() is previous


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("5000", 4),
        ("len(range(5000))", 4),
        ("np.ones((5000, 1)).sum()", 4),
        ("2 * 5000", 8),
        ("-1 / 5000", -1 / 4),
        ("1 / (2 * 5000)", 1 / 8),
        ("(lambda: 5000)()", 4),
        ("4999", 4999),
    ],
)
def test_size_replacement_covers_folded_constants(expression, expected):
    reply = call_traced(f"def f(x):\n    return {expression}\n", size_replacement=(5000, 4))
    assert reply.result == expected


def test_size_replacement_covers_helpers_and_ends_with_the_call():
    session = RecordingSession("def count():\n    return 5000\ndef f():\n    return count()\n")
    request = CallRequest("f", [], {})
    session.submit([request._replace(is_traced=True, size_replacement=(5000, 4)), request], 1)
    assert [reply.result for reply in session.collect()] == [4, 5000]


def test_size_replacement_leaves_library_code_alone():
    source = "from calendar import isleap\ndef f(x):\n    return isleap(1900)\n"
    assert call_traced(source, size_replacement=(100, 7)).result == 0


@pytest.mark.parametrize("call", ["np.add.at(sums, [0, 1], rows)", "np.exp(rows, out=sums)"])
def test_function_that_writes_into_an_argument_assigns_it(call):
    trace = trace_call(f"def f(x):\n    rows = 2 * x\n    sums = np.zeros(x.shape)\n    {call}")
    assert "rows" in list_source_names(trace, "sums")


def test_each_unpacked_variable_has_only_its_own_result():
    trace = trace_call("""
def g(x):
    return x + 1, x * 3

def f(x):
    first, second = np.zeros(x.shape), np.zeros(x.shape)
    first[:], second[:] = g(x)
""")
    sources = [trace.values[index] for index in get_value(trace, "first").sources]
    results = [value.array.tolist() for value in sources if not value.name]
    assert results == [(X + 1).tolist()]
