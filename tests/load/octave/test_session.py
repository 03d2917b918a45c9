"""Calls into a real Octave process, without the sandbox. test_command.py covers the sandbox."""

import sys
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from support import needs_octave
from support.octave import format_function

from grader.arrays import map_leaves
from grader.load.octave import interpreter
from grader.load.octave.interpreter import CellArray, OctaveError, OctaveExitError
from grader.worker.protocol import CallRequest
from grader.worker.serve import handle_requests

pytestmark = needs_octave


def call_function(program, name, *arguments):
    return program.call(name, arguments, {})


def describe_failing_call(program, name, *arguments):
    with pytest.raises((OctaveError, OctaveExitError)) as raised:
        call_function(program, name, *arguments)
    return program.describe_error(raised.value)


def test_large_argument_is_unaffected_by_earlier_calls(load_files):
    body = "total = x(1, 2) + sum(x(:)); x(:) = 0; evalin('base', 'clear all');"
    program = load_files({"f.m": f"function total = add_up(x)\n{body}\nend\n"})
    arrays = {entry: np.ones((400, 300)) for entry in (1, 5)}
    arrays[5][0, 1] = 5
    for entry in (1, 1, 5, 5, 1):
        assert call_function(program, "add_up", arrays[entry]).item() == arrays[entry].sum() + entry
    with pytest.raises(ValueError, match="read-only"):  # Octave's copy would be out of date
        arrays[1][0, 1] = 2


def test_nested_values_round_trip(load_files):
    program = load_files({"f.m": "function x = identity(x)\nend\n"})
    shapes = array_shapes(min_dims=2, max_dims=4, min_side=0, max_side=3)
    # Octave drops trailing axes of length 1.
    matrices = arrays(np.float64, shapes.filter(lambda shape: len(shape) == 2 or shape[-1] != 1))

    def nest_values(values):
        return st.lists(values) | st.dictionaries(st.sampled_from(["a", "b c", "'"]), values)

    @settings(derandomize=True, max_examples=100, deadline=None)
    @given(st.recursive(matrices | st.text(max_size=5), nest_values, max_leaves=5))
    def check_round_trip(value):
        np.testing.assert_equal(call_function(program, "identity", value), value, strict=True)

    check_round_trip()
    assert call_function(program, "identity", [[], [[]], {}]) == [[], [[]], {}]
    items = call_function(program, "identity", CellArray([1, 2]))
    assert [item.shape for item in items] == [(1, 1), (1, 1)]


def test_several_large_arguments_keep_their_values_and_types(load_files):
    source = "function r = f(a, b, c)\nr = [a(2, 1), b(2, 1), c(2, 1), islogical(c)];\nend\n"
    program = load_files({"f.m": source})
    ones, counts = np.ones((400, 300)), np.arange(120_000).reshape(400, 300)
    for a, b, c in [(ones, counts, ones > 0), (ones, ones, counts), (counts, ones, ones)]:
        expected = [[a[1, 0], b[1, 0], c[1, 0], c.dtype == bool]]
        assert call_function(program, "f", a, b, c).tolist() == expected


def test_arguments_are_converted_to_matrices_and_cell_arrays(load_files):
    program = load_files({"f.m": "function x = identity(x)\nend\n"})
    tensor = np.arange(24.0).reshape(2, 3, 4)
    for argument, expected in [
        (3, [[3.0]]),
        (True, [[1.0]]),
        (np.arange(2), [[0.0], [1.0]]),
        ([1, 2], [[1.0, 2.0]]),
        (tensor, tensor),
        (tensor[0].T, tensor[0].T),
        (np.zeros((0, 3)), np.zeros((0, 3))),
        (np.array([np.nan, -np.inf]), [[np.nan], [-np.inf]]),
    ]:
        actual = call_function(program, "identity", argument)
        np.testing.assert_array_equal(actual, expected, strict=True)
    cell_array = call_function(program, "identity", [tensor, np.ones(2)])
    assert [item.shape for item in cell_array] == [(2, 3, 4), (2, 1)]


def test_outputs_of_other_types_are_converted_to_arrays_and_strings(load_files):
    values = "{sqrt(-4), single(2), int8(3), sparse(eye(2)), 1:2 > 1, eye(2), 'text', @sin}"
    program = load_files({"f.m": format_function("f", values)})
    *arrays, text, handle = call_function(program, "f")
    identity = [[1, 0], [0, 1]]
    expected = [[[2j]], [[2]], [[3]], identity, [[0, 1]], identity]
    assert [array.tolist() for array in arrays] == expected
    assert (text, handle) == ("text", "function_handle")


def test_cell_arrays_of_any_shape_keep_the_order_of_mixed_items(load_files):
    values = "{{1, 'a'; {}, {2, {3}}}, 4:5, {'b', 6}, cell(1, 0), {7; 8}, ones(1, 1, 2), {9}}"
    program = load_files({"f.m": format_function("f", values)})
    result = map_leaves(lambda leaf: np.ravel(leaf).tolist(), call_function(program, "f"))
    first = [[1], [], ["a"], [[2], [[3]]]]
    assert result == [first, [4, 5], [["b"], [6]], [], [[7], [8]], [1, 1], [[9]]]


def test_dict_argument_is_a_struct(load_files):
    source = """function result = f(options)
        result = [options.layers{2}.W(options.mask), isempty(options.unset), numel(options.mode)];
        """
    layers = [{"W": np.zeros((1, 3))}, {"W": np.array([[4, 5, 6]])}]
    mask = np.array([True, False, True])
    options = {"layers": layers, "mask": mask, "unset": None, "mode": "train"}
    assert call_function(load_files({"f.m": source}), "f", options).tolist() == [[4, 6, 1, 5]]


def test_structs_and_maps_are_returned_as_dicts(load_files):
    values = """{struct('b', 1, 'a', struct('c', {{2}})), struct('W', {3, 4}), struct(), ...
        containers.Map({'y', 'x'}, {5, 6}), containers.Map(2, 7)}"""
    result = call_function(load_files({"f.m": format_function("f", values)}), "f")
    assert result == [
        {"b": 1, "a": {"c": [2]}},
        [{"W": 3}, {"W": 4}],
        {},
        {"x": 6, "y": 5},
        {"2": 7},
    ]


def test_crlf_on_standard_error_is_accepted(load_files, monkeypatch, capfd):
    start_program = interpreter.start_program
    wrapper = r"""if True:
        import subprocess, sys
        for line in subprocess.Popen(sys.argv[1:], stderr=subprocess.PIPE).stderr:
            sys.stderr.buffer.write(line.replace(b"\n", b"\r\n"))
            sys.stderr.buffer.flush()
        """

    def start_wrapped_program(command, **options):
        return start_program([sys.executable, "-I", "-c", wrapper, *command], **options)

    monkeypatch.setattr(interpreter, "start_program", start_wrapped_program)
    program = load_files({"f.m": "function r = f()\nfprintf(2, 'one\\ntwo');\nr = 3;"})
    assert call_function(program, "f") == 3
    assert capfd.readouterr().err == "one\ntwo"


def test_unassigned_output_is_none(load_files):
    source = """function [a b] = assign_first()
          a = 1;
        function [a b] = assign_second()
          b = 2;
        function [a b] = assign_neither()
        function a = assign_nothing()
        function a = increment_output()
          a += 1;
        function [a b] = call_first()
          [a b] = assign_first();
        """
    program = load_files({"f.m": source})
    assert call_function(program, "assign_first") == (1, None)
    assert call_function(program, "assign_second") == (None, 2)
    assert call_function(program, "assign_neither") == (None, None)
    assert call_function(program, "assign_nothing") is None
    assert describe_failing_call(program, "increment_output").code == "undefined-name"
    assert describe_failing_call(program, "call_first").frames[0].line == 10


def test_undefined_name_in_a_helper_is_not_taken_for_an_unassigned_output(load_files, capfd):
    source = "function a = f()\nprintf('called');\na = g();\nfunction b = g()\nb = a;"
    assert describe_failing_call(load_files({"f.m": source}), "f").frames[-1].line == 5
    assert capfd.readouterr().out == "called"


def test_interactive_commands_do_not_break_the_protocol(load_files):
    source = """function result = f()
        clear all; close all; clc; more on; format long; warning on
        pause; keyboard; input('go?'); fclose all; cd ..; pkg load statistics
        figure; h = plot(1:3); hold on; imagesc(eye(2)); drawnow
        fprintf(2, 'no newline'); printf('<<octave is ready>>\\n'); disp(ones(900))
        result = g() + sigmoid(0);
        end
        """
    program = load_files({"f.m": source + format_function("g", 1)})
    assert [call_function(program, "f").item() for _ in range(3)] == [1.5] * 3


def test_uncommon_language_features_work(load_files):
    source = """function [result, varargout] = f(varargin)
        narginchk(0, 1); validateattributes(1, {'numeric'}, {'scalar'}); assert(true); tic;
        set_base;
        table = containers.Map(1, 2); formula = inline('multiply_by_two(x)', 'x');
        result = [base, table(1), formula(1.5), get_four(), bsxfun(@plus, 2, 3), ...
             % a comment between continued lines
             2 ** 3 .- 2];
        varargout{1} = struct('a', 1, 'b', 2);
        function value = get_four()
          value = 4;
        end
        end"""
    program = load_files(
        {
            "f.m": source,
            "set_base.m": "base = 3 .- 2;",
            "multiply_by_two.m": "function z = multiply_by_two(z)\nz *= 2;",
        }
    )
    numbers, fields = call_function(program, "f")
    assert numbers.tolist() == [[1, 2, 3, 4, 5, 6]]
    assert fields == {"a": 1, "b": 2}


def test_varargout_yields_two_outputs(load_files):
    program = load_files({"f.m": "function varargout = f()\nvarargout = {1, 2, 3};"})
    assert call_function(program, "f") == (1, 2)


def test_optimization_functions_are_available(load_files):
    program = load_files({"f.m": format_function("f", "fzero(@(x) x - 4, [0 8])")})
    assert call_function(program, "f") == 4


def test_only_a_first_call_with_small_arguments_echoes_values(load_files, capfd):
    program = load_files({"f.m": "function f(x)\nf_size = numel(x)\nfunction g(x)\ng_size = 1"})
    call_function(program, "f", np.ones(500))
    call_function(program, "f", np.ones(2))
    call_function(program, "g", [np.ones(500), np.ones(1)])
    assert capfd.readouterr().out == "f_size = 500\n"


def test_disp_output_is_limited(load_files, capfd):
    source = "function f()\nfor i = 1:5000, disp(ones(20)), end\nprintf('finished')"
    call_function(load_files({"f.m": source}), "f")
    output = capfd.readouterr().out
    assert output.endswith("[[20 20], too large to show]\nfinished")
    assert len(output) < 50_000


def test_learner_file_shadows_a_builtin_only_in_learner_code(load_files):
    builtin_names = ["fwrite", "numel", "fopen", "size"]
    contents = {"f.m": format_function("f", " + ".join(builtin_names) + " + mean([1 3])")}
    contents |= {f"{name}.m": format_function(name, 10) for name in builtin_names}
    assert call_function(load_files(contents), "f") == 42


def test_helpers_in_other_directories_and_misnamed_helpers_are_called(load_files):
    program = load_files(
        {
            "a/nnCostFunction (1).m": format_function("typo", "[near(), feval('far'), sigmoid(0)]"),
            "a/near.m": format_function("misnamed", 1),
            "a/b/far.m": format_function("far", 2),
        }
    )
    assert call_function(program, "nnCostFunction").tolist() == [[1, 2, 0.5]]


def test_private_function_is_visible_only_in_its_parent_directory(load_files):
    program = load_files(
        {
            "f.m": format_function("f", "[g(), from_lib(), from_tools(), numel(1)]"),
            "g.m": format_function("g", 3),
            "private/g.m": format_function("g", "h()"),
            "private/h.m": format_function("h", 1),
            "private/numel.m": "function count = numel(x)\ncount = 4;",
            "lib/from_lib.m": format_function("from_lib", "g() * numel(1)"),
            "lib/private/g.m": format_function("g", 2),
            "tools/from_tools.m": format_function("from_tools", "g()"),
        }
    )
    assert call_function(program, "f").tolist() == [[1, 2, 3, 4]]


def test_error_in_a_private_function_names_a_file_that_is_not_on_the_path(load_files):
    program = load_files(
        {
            "a/f.m": format_function("f", "g()"),
            "a/private/g.m": format_function("g", "h()"),
            "b/h.m": format_function("h", 1),
        }
    )
    error_info = describe_failing_call(program, "f")
    assert "b/h.m is not on Octave's path" in error_info.message
    assert [frame.file for frame in error_info.frames] == ["a/f.m", "a/private/g.m"]


def test_function_may_change_the_path(load_files):
    source = """function result = f()
        addpath ../b
        addpath(genpath(fullfile(fileparts(mfilename('fullpath')), '..', 'c')));
        result = [g(), mean(1)];
        rmpath('../b');"""
    helpers = {"b/g.m": format_function("g", 1), "c/d/mean.m": "function x = mean(x)\nx *= 2;"}
    assert call_function(load_files({"a/f.m": source} | helpers), "f").tolist() == [[1, 2]]


def test_state_is_kept_between_calls(load_files):
    source = """function result = f()
        persistent call_count = 0;
        global history
        history(end + 1) = ++call_count;
        result = [history, g()];"""
    helper = "function result = g()\npersistent total = 0;\ntotal += 10;\nresult = total;"
    program = load_files({"f.m": source, "g.m": helper})
    assert [call_function(program, "f").tolist() for _ in range(2)] == [[[1, 10]], [[1, 2, 20]]]


@pytest.mark.parametrize("has_driver_file", [False, True])
@pytest.mark.parametrize("template", ["{}", "function main()\n{}end\n"])
def test_globals_have_the_values_that_the_driver_gives_them(load_files, has_driver_file, template):
    script = """clear; load('data.mat'); unused = exit(1);
        global offset options activation m from_data
        global limit = 4
        base = 2;  % a comment
        offset = 100; offset = base ...
            - 1;
        if false, offset = 200; end
        options.scale = base; [~, options.shift] = deal(0, 3);
        activation = @(z) 10 * sigmoid(z);
        from_data = size(X, 1); m = 300;
        J = nnCostFunction();
        offset = 400;
        """
    function = """function result = nnCostFunction()
        global offset options activation limit m from_data
        result = [offset, options.scale, options.shift, limit, activation(0), m, from_data];
        end"""
    script = template.format(script)
    separate_files = {"nnCostFunction.m": function, "main.m": script}
    program = load_files(separate_files if has_driver_file else {"main.m": script + function})
    assert program.call("nnCostFunction", [], {"m": 6}).tolist() == [[1, 2, 3, 4, 5, 6]]


# A is 2x3x2 and holds 1 to 12. N has one NaN.
MATLAB_EXPRESSIONS = {
    "sum(A, [1 2])": [[[21, 57]]],
    "sum(A, dimensions)": [[18, 26, 34]],
    "sum(A(:, :, 1), 1:3)": [[21]],
    "sum(A, 'all', 'double') + sum([1 2]) + sum([1; 2], 1)": [[84]],
    "sum(A > 2, 'all')": [[10]],
    "sum(sparse(eye(2)), 'all') + sum(eye(2), [1 2])": [[4]],
    "sum([], 'all')": [[0]],
    "sum(N, 'omitnan')": [[4, 2]],
    "sum(N, 2, 'omitnan')": [[3], [3]],
    "sum([NaN 1], 1, 'omitnan')": [[0, 1]],
    "sum(N, 'all', 'includenan')": [[np.nan]],
    "sumsq(A(1:3), 'all')": [[14]],
    "prod(N, 'all', 'omitnan')": [[6]],
    "mean(A, 'all')": [[6.5]],
    "mean(N, [1 2], 'omitnan')": [[2]],
    "median(A, [1 2])": [[[3.5, 9.5]]],
    "mode([1 2; 2 3], 'all')": [[2]],
    "var(A, 0, 'all')": [[13]],
    "std([1 3 NaN], 1, 'omitnan')": [[1]],
    "var([1 3 NaN], 'omitnan')": [[2]],
    "[any(A > 11, 'all'), all(A > 1, [1 2 3])]": [[1, 0]],
    "max(A, [], 'all')": [[12]],
    "min(A, [], [1 3])": [[1, 3, 5]],
    "max(N, [], 'includenan')": [[3, np.nan]],
    "max(N, 2, 'omitnan') + max(0, 1)": [[3, 3], [4, 3]],
    "nthargout(2, @() max(N, [], 'all'))": [[2]],
    "nthargout(2, @() max(N, [], 2, 'linear'))": [[3], [2]],
    "[height(A), width(A)]": [[2, 3]],
    "[sumsqr(N), sumsqr({1, [2 3]}), meansqr([1 3]), sumabs(-N)]": [[14, 14, 5, 6]],
    "[nansum(N), nanmean(N)]": [[4, 2, 2, 2]],
    "[logsig(0), tansig(0), sigmf(3, [2 3])]": [[0.5, 0, 0.5]],
    "ind2vec([2 1], 3)": [[0, 1], [1, 0], [0, 0]],
    "vec2ind(ind2vec([2 1 3]))": [[2, 1, 3]],
    "dummyvar([3; 1])": [[0, 0, 1], [1, 0, 0]],
    "onehotencode(categorical([7; 5]), 2)": [[0, 1], [1, 0]],
    "onehotencode([2 1], 1, 'ClassNames', 1:3)": [[0, 1], [1, 0], [0, 0]],
    "padarray([5; 6], [0 1], 1, 'pre')": [[1, 5], [1, 6]],
    "padarray(5, 1)": [[0], [5], [0]],
    "gather(gdivide(gmultiply(gadd(gpuArray(1), 2), 4), gsubtract(5, 3)))": [[6]],
}


def test_matlab_calls_have_matlabs_values(load_files):
    source = f"""function [results, indices] = f()
        A = reshape(1:12, 2, 3, 2); N = [1 2; 3 NaN]; dimensions = [3 1];
        results = {{{", ".join(f"({expression})" for expression in MATLAB_EXPRESSIONS)}}};
        [~, indices] = max(N, [], 2);"""
    results, indices = call_function(load_files({"f.m": source}), "f")
    actual = dict(zip(MATLAB_EXPRESSIONS, (result.tolist() for result in results), strict=True))
    np.testing.assert_equal(actual, MATLAB_EXPRESSIONS)
    assert indices.tolist() == [[2], [1]]


def test_learners_names_precede_matlabs(load_files):
    source = "function r = f()\nmax = [1 2 3]; r = [max(1, 2, end), sum(1, 'all'), logsig(0)];"
    helpers = {"sum.m": "function r = sum(a, b)\nr = 5;", "logsig.m": "function z = logsig(z)"}
    result = call_function(load_files({"f.m": source} | helpers), "f")
    assert result.tolist() == [[2, 5, 0]]


def test_arguments_block_is_ignored(load_files):
    source = """function result = f(x)
          arguments  % validation
            x (:, 1) double {mustBeFinite}
          end
          result = x + g();
          result(3)
        end
        """
    program = load_files({"f.m": source + format_function("g", 1)})
    assert call_function(program, "f", np.arange(3)).tolist() == [[1], [2], [3]]
    assert describe_failing_call(program, "f", 1).frames[0].line == 6


def test_subfunction_is_visible_only_in_its_file(load_files):
    program = load_files(
        {
            "f.m": format_function("f", "[g(), h()]") + format_function("g", 1),
            "g.m": format_function("g", 2),
            "h.m": format_function("h", "g()"),
        }
    )
    assert call_function(program, "f").tolist() == [[1, 2]]
    assert call_function(program, "g") == 1


def test_top_level_statements_of_a_script_do_not_run(load_files):
    source = "exit(3)\n" + format_function("f", 1) + "error('ran')\nx = (\n"
    assert call_function(load_files({"ex4.m": source}), "f") == 1


def test_header_copied_from_a_callee_does_not_cause_recursion(load_files):
    program = load_files({"sigmoidGradient.m": format_function("sigmoid", "sigmoid(0)")})
    assert call_function(program, "sigmoidGradient") == 0.5


def test_malformed_header_does_not_affect_other_functions(load_files):
    program = load_files({"f.m": format_function("f", 1) + "function [a b = g()"})
    assert [error.code for error in program.syntax_errors] == ["syntax-error"]
    assert call_function(program, "f") == 1


def test_declared_globals_are_injected(load_files):
    source = format_function("f", "g()") + "function result = g()\nglobal m q\nresult = m;\nend"
    program = load_files({"f.m": source})
    assert program.functions[0].data_globals == ["m"]
    assert program.functions[0].callees == ["g"]
    assert program.call("f", [], {"m": 7}) == 7


@pytest.mark.parametrize(
    ("statement", "expected_code", "expected_text", "expected_line"),
    [
        ("r = ones(2, 3) * ones(4, 5);", "shape-mismatch", "op1 is 2x3, op2 is 4x5", 4),
        ("r = [ones(2, 3), ones(4, 5)];", "shape-mismatch", "2x3 vs 4x5", 4),
        ("r = Thetta;", "undefined-name", "'Thetta'", 4),
        ("r = normpdf(1);", "undefined-name", "'normpdf'", 4),
        ("r = pagemtimes(1, 1);", "removed-api", "a loop over the pages", 4),
        ("r = sum(1, [1 1]);", "exception", "distinct positive integers, got [1 1]", 4),
        ("r = zeros(1e6, 1e6);", "out-of-memory", "memory", 4),
        ("error('custom message');", "exception", "custom message", 4),
        ("r = (1 + ;", "syntax-error", "cannot parse", 4),
        ("end", "syntax-error", "cannot parse", 5),
        ("for i = 1:3, endfunction", "syntax-error", "matched by 'endfunction'", 4),
    ],
)
def test_error_is_located_in_the_learners_files(
    load_files, statement, expected_code, expected_text, expected_line
):
    functions = format_function("f", "g()") + format_function("unaffected", 1)
    program = load_files(
        {
            "my dir/Ünï.m": "% one\r% two\r" + functions,
            "my dir/g.m": f"%{{\r\n%}}\r\nfunction r = g()\r\n{statement}\r\nend\r\n",
        }
    )
    error_info = describe_failing_call(program, "f")
    assert error_info.code == expected_code
    assert expected_text in error_info.message
    assert [(frame.file, frame.line, frame.source) for frame in error_info.frames] == [
        ("my dir/Ünï.m", 4, "result = g();"),
        ("my dir/g.m", expected_line, statement),
    ]
    assert call_function(program, "unaffected") == 1


def test_frames_of_handouts_and_of_octaves_files_are_omitted(load_files):
    # Octave's `std` calls Octave's `var`, whose file has the same name as the learner's helper.
    source = format_function("f", "sigmoid({})") + format_function("g", "var() + std(1:3, -1)")
    program = load_files({"f.m": source, "var.m": format_function("var", 1)})
    for name, expected_line in [("f", 2), ("g", 5)]:
        frames = describe_failing_call(program, name).frames
        assert [(frame.file, frame.line) for frame in frames] == [("f.m", expected_line)]


def test_quit_is_reported_as_exited(load_files):
    assert describe_failing_call(load_files({"f.m": "function f()\nquit\n"}), "f").code == "exited"


COUNTER_SOURCE = """function [count, doubled] = f(x)
    persistent call_count = 0;
    count = ++call_count
    if x == 1, error('one'); elseif x == 2, return; elseif x == 3, quit; end
    doubled = 2 * x;
    if x == 4, doubled = sparse(1e6, 1e6); end  % too large to be sent as a full matrix
    end
    """


def request_calls(program, values):
    """Return the result, or else the error code, of f for each of `values` in one message."""
    replies = handle_requests(program, [CallRequest("f", [value], {}) for value in values])
    return [reply["error"].code if "error" in reply else reply["result"] for reply in replies]


def test_small_calls_share_one_request(load_files, monkeypatch, capfd):
    program = load_files({"f.m": COUNTER_SOURCE})
    spy = Mock(wraps=program.interpreter.call_repeatedly)
    monkeypatch.setattr(program.interpreter, "call_repeatedly", spy)
    repeated = CallRequest("f", [0], {}, repeat_count=2, varied_arguments=[(0, [5, 6])])
    first, second = handle_requests(program, [repeated, CallRequest("f", [7], {})])
    assert [*first["repeated_results"], second["result"]] == [[1, 10], [2, 12], [3, 14]]
    assert spy.call_count == 1
    assert capfd.readouterr().out == "count = 1\n"


def test_failure_in_a_shared_request_belongs_to_its_own_call(load_files):
    program = load_files({"f.m": COUNTER_SOURCE})
    assert request_calls(program, [5, 1, 6]) == [[1, 10], "exception", [3, 12]]
    assert request_calls(program, [5, 2, 6]) == [[4, 10], [6, None], [7, 12]]
    first, error_code, last = request_calls(program, [5, 4, 6])
    assert (first[1], error_code, last[1]) == (10, "out-of-memory", 12)
    assert request_calls(program, [5, 3])[0] == "exited"


def test_prefetched_result_is_not_returned_for_other_arguments(load_files):
    program = load_files({"f.m": COUNTER_SOURCE})
    with program.prefetch_calls([("f", [5], {}), ("f", [6], {})]):
        assert program.call("f", [6], {})[1] == 12
