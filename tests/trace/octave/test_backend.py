"""Traces, substitutions and edits in a real Octave, through the worker's requests."""

import numpy as np
import pytest
from support import needs_octave
from support.octave import open_loader

from grader.location import SourceLocation
from grader.trace.backend import EditKind, EditRequest, Substitution
from grader.trace.record import StatementKind, parse_trace
from grader.worker.protocol import CallRequest, parse_call_replies
from grader.worker.serve import handle_requests

pytestmark = needs_octave

# The body of each function, which is in its own file. It has the parameter x and the output r.
BODIES = {
    "flow": "a = x(:, 1:end);\nb = twice(a + 1);\nfor i = 1:2\n  b(i) += i\nend\nr = [a b];",
    "twice": "r = 2 * x;\nreturn\nr = 0;",
    "items": "c = {x};\nfor k = 2:3, c{k} = k * x; end\ns.w = uint8(3);\nr = c{2} + c{3};",
    "raises": "a = x';\nr = zeros(1, 2);\nr(:) = 1 + (2 * a) * twice(a);",
    "catches": "try\n  r = raises(x);\ncatch err\n  r = x;\nend\nr = r + 1;",
    "unusual": (
        "switch numel(x), case 2, [~, i] = max(x); otherwise i = 0; end\n"
        "if (i > 1) a = b = 1; elseif 1, a = 0; end, i++;\n"
        "f = @(z) z + a; hold on\ndo i--; until i < 2\n"
        "size(x); r = f(ans(2)) + ... why\n  b + i + sigmoid(0);"
    ),
    "sized": "r = numel(x) / 5000;",
    "counts": "r = x(1);\nwhile r < 3\n  r = r + 1;\nend\ndisp(r)",
    "long": "r = zeros(200);\nfor i = 1:200, r(i) = i; end",
}
X = np.array([[1.0, 2.0]])


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    files = {
        "main.m": f"function [r, unset] = main(x)\nr = x;\nif 0, {', '.join(BODIES)}, end\nend"
    }
    files |= {f"{name}.m": f"function r = {name}(x)\n{body}\nend" for name, body in BODIES.items()}
    with open_loader(tmp_path_factory.mktemp("octave")) as load_files:
        yield load_files(files)


def send_request(program, name, **options):
    [reply] = parse_call_replies(
        handle_requests(program, [CallRequest(name, [X], {}, **options)]), 1
    )
    return reply


def record_trace(program, name):
    return parse_trace(send_request(program, name, is_traced=True).trace_record)


def list_results(reply):
    return [
        trial.result if trial.result is None else trial.result.ravel().tolist()
        for trial in reply.trials
    ]


@pytest.mark.parametrize("name", ["main", "flow", "items", "catches", "unusual", "counts"])
def test_traced_call_has_the_result_of_a_plain_one(program, name):
    traced = send_request(program, name, is_traced=True)
    assert traced.trace_record
    assert repr(traced.result) == repr(send_request(program, name).result)


def test_values_have_their_lines_and_sources_across_files(program):
    trace = record_trace(program, "flow")
    rows = [
        (name, location and (location.file, location.line), sources, kind, array.ravel().tolist())
        for name, location, sources, kind, array, *_ in trace.values
    ]
    assert rows == [
        ("x", None, [], StatementKind.COPY, [1, 2]),
        ("a", ("flow.m", 2), [0], StatementKind.COPY, [1, 2]),
        ("", ("flow.m", 3), [1], StatementKind.ADD, [2, 3]),
        ("r", ("twice.m", 2), [2], StatementKind.COMPUTE, [4, 6]),
        ("b", ("flow.m", 3), [3], StatementKind.COPY, [4, 6]),
        ("i", ("flow.m", 4), [], StatementKind.LOOP, [1]),
        ("b", ("flow.m", 5), [4, 5], StatementKind.ADD, [5, 6]),
        ("i", ("flow.m", 4), [], StatementKind.LOOP, [2]),
        ("b", ("flow.m", 5), [6, 7], StatementKind.ADD, [5, 8]),
        ("r", ("flow.m", 7), [1, 8], StatementKind.COPY, [1, 2, 5, 8]),
    ]
    assert trace.final_indices == [9]
    assert (trace.calls[1].location.line, *trace.calls[1][1:]) == (3, 0, [2], [3])


def test_item_of_a_container_is_recorded_when_it_changes(program):
    names = [value.name for value in record_trace(program, "items").values]
    assert names == ["x", "c{1}", "k", "c{2}", "k", "c{3}", "s.w", "r"]


def test_raising_statement_has_its_target_and_operands(program):
    trace = record_trace(program, "raises")
    assert (trace.raising_statement.location.line, trace.raising_statement.name) == (4, "r")
    operands = [(text, array.shape) for text, array in trace.operands]
    assert operands == [("(2 * a)", (2, 1)), ("twice(a)", (2, 1))]


def test_value_after_a_caught_error_belongs_to_the_catching_call(program):
    trace = record_trace(program, "catches")
    assert (trace.raising_statement, trace.values[-1].call_index) == (None, 0)


def test_call_with_too_many_numbers_has_no_trace(program):
    assert record_trace(program, "long") is None


def test_size_constant_is_replaced_only_for_one_request(program):
    assert send_request(program, "sized", is_traced=True, size_replacement=(5000, 2)).result == 1
    assert send_request(program, "sized", is_traced=True).result == 2 / 5000


@pytest.mark.parametrize(
    ("name", "file", "line", "values", "expected"),
    [
        ("flow", "twice.m", 2, {"r": [[[0.0, 0.0]]]}, [1, 2, 1, 2]),
        ("flow", "flow.m", 5, {"b": [[[7.0, 7.0]]]}, [1, 2, 7, 9]),
        ("raises", "raises.m", 4, {"r": [5.0]}, [5]),
        ("items", "items.m", 3, {"c{2}": [10.0], "c{3}": [20.0]}, [30]),
        ("counts", "counts.m", 2, {"r": [-np.inf]}, None),  # an endless loop
    ],
)
def test_substituted_result(program, name, file, line, values, expected):
    arrays = {key: list(map(np.array, rows)) for key, rows in values.items()}
    substitution = Substitution(SourceLocation(file, None, line), arrays)
    assert list_results(send_request(program, name, substitutions=[substitution])) == [expected]


@pytest.mark.parametrize(
    ("line", "kind", "expected"),
    [
        (3, EditKind.REPLACEMENT, [1, 2, 1, 4]),  # a - 1
        (3, EditKind.REMOVAL, [1, 2, 3, 5]),  # without the call
        (4, EditKind.REPLACEMENT, [1, 2, 4, 8]),  # for i = 2:2
        (5, EditKind.REPLACEMENT, [1, 2, 3, 4]),  # b(i) -= i
        (7, EditKind.INSERTION, [2, 4, 5, 8]),
        (7, EditKind.RESHAPING, [2, 5, 8]),
        (7, EditKind.OTHER_VARIABLE, [2, 5, 8]),  # [i b]
    ],
)
def test_edits_include_the_expected_one(program, line, kind, expected):
    request = EditRequest(SourceLocation("flow.m", None, line), [kind], 0, 200, 100)
    reply = send_request(program, "flow", edits=request)
    assert expected in list_results(reply)
    assert {trial.edit for trial in reply.trials} == {(kind, line)}


def test_edit_that_gives_too_large_a_value_has_no_result(program):
    request = EditRequest(SourceLocation("flow.m", None, 7), [EditKind.RESHAPING], 0, 200, 3)
    results = filter(None, list_results(send_request(program, "flow", edits=request)))
    assert max(map(len, results)) == 3


def test_changed_calls_print_nothing_and_leave_the_code_unchanged(program, capfd):
    request = EditRequest(SourceLocation("counts.m", None, 2), [EditKind.INSERTION], 0, 200, 100)
    reply = send_request(program, "counts", edits=request)
    assert len(reply.trials) > 5
    assert capfd.readouterr().out.count("\n") <= 1  # from the unchanged call that comes first
    assert send_request(program, "counts").result == 3
