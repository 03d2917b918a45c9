"""The learner's own calls in Octave: what is observed of them, and the marks that they settle."""

import numpy as np
import pytest
from support import SUBMISSIONS, needs_octave
from support.own_calls import get_basis

pytestmark = needs_octave

DATA_FILES = {
    r"^data(\.mat)?$": {"X": np.arange(6.0).reshape(3, 2), "y": np.array([[1], [2], [3]], "uint8")}
}
FUNCTION = "function J = cost(a, b)\n  global m\n  error('The body is not run.');\nend\n"
# Each maps a script to the first argument of its only call. Octave starts once for all of them.
SCRIPTS = {
    "load('data.mat'); y(y == 3) = 0; cost(y, 0)": [1, 2, 0],
    "load data\ncost(-y, 0)": [-1, -2, -3],
    "d = load(fullfile('C:\\\\a', 'data.mat'), 'y'); cost(d.y, numfields(d))": [1, 2, 3],
    "y = 7; load('-mat', 'data.mat', 'X'); cost(y, X)": 7,
    "y = 7; if exist('data.mat', 'file') && exist('y'), load data.mat, end; cost(y, 0)": [1, 2, 3],
    "load data; for i = 1:3 y(i) = y(i) - 1; unknown_plot(y); end; cost(y, 0)": [0, 1, 2],
    "a = 1; b = 1; for i = 1:9, a = b; b = i; if i == 3, break; end; end; cost(a, 0)": 2,
    "a = unknown(); a = 4; unknown(a); pause; input('?'); cost(a, 0); a = 5;": 4,
    "a = [1 2]; clear a; a(1) = 3; cost(a, 0)": 3,
    "clear all; a = 1; f = @(p) cost(p, 0); a = 2; g = f; fmincg(g, a, optimset())": 2,
    "f = @(p) cost(p, 0); w = fminunc(f, 8, optimset('MaxIter', 9));": 8,
    "fmincg('cost', 6, [], 0);": 6,
    "prepare; run('prepare.m'); cost(shift(y), 0)": [11, 12, 13],
    "w = descend(9);": 9,
    "while true, try, cost(5, 0); catch, break; end, end": 5,
}
HELPERS = {
    "prepare.m": "load data\nfunction y = shift(y)\n  y += 10;\nend\n",
    "descend.m": "function w = descend(w)\n  plot(w); disp(w); input('?');\n"
    "  while true\n    w -= 0.1 * cost(w, 0);\n  end\nend\n",
}


def follow_script(load_files, script, **files):
    program = load_files({"cost.m": FUNCTION, "main.m": script} | HELPERS | files)
    return program.follow_calls("cost", DATA_FILES)


def get_first_argument(call):
    return call.arguments["a"].entries.squeeze().tolist()


@pytest.mark.parametrize("start", range(0, len(SCRIPTS), 8))
def test_statements_that_lead_to_a_call_are_run(load_files, capfd, start):
    scripts = list(SCRIPTS)[start : start + 8]
    calls = follow_script(load_files, "\nclear\n".join(scripts))
    assert list(map(get_first_argument, calls)) == [SCRIPTS[script] for script in scripts]
    assert capfd.readouterr().out == ""


def test_call_that_cannot_be_followed_settles_nothing(load_files):
    scripts = [
        "load data; w = 1; for i = 1:1e9, w = w - 0.1 * y; end; cost(w, 0)",
        "load data; w = fminunc(@(p) p ^ 2, 1); cost(w, y)",
        "load data; load other.mat; cost(y, 0)",
        "load data.txt; cost(y, 0)",
        "load data; cost(y, 0, 0)",
    ]
    calls = follow_script(load_files, "\nclear\n".join(scripts))
    assert [call.is_unfollowable for call in calls] == [True] * len(scripts)


def test_code_that_is_not_the_program_has_no_calls(load_files):
    files = {
        "submit.m": "function submit()\n  cost(1, 0);\nend\n",
        "other.m": "load data\ncost(1, 0)\nfunction cost(a, b)\nend\n",
    }
    script = "cost(from_the_prompt, 0)\nreturn\ncost(1, 0)"
    assert follow_script(load_files, script, **files) == []


def test_call_has_its_location_and_the_globals_at_it(load_files):
    script = "function main()\n  set_count();\n  descend(zeros(300));\nend\n"
    setter = "function set_count()\n  global m\n  m = 400;\nend\n"
    [call] = follow_script(load_files, script, **{"set_count.m": setter})
    assert (call.location.file, call.location.line) == ("descend.m", 4)
    assert (call.arguments["a"].shape, call.arguments["a"].entries.shape) == ((300, 300), (2, 2))
    assert (call.global_values["m"].entries, call.global_values["m"].location.line) == (400, 2)


def test_following_leaves_no_state(load_files):
    program = load_files(
        {
            "cost.m": "function J = cost(a, b)\n  global scale\n  J = scale * count();\nend\n",
            "count.m": "function n = count()\n  persistent total = 0;\n  n = ++total;\nend\n",
            "main.m": "global scale\nscale = 2;\nnnCostFunction;\nscale = 3;\ncost(count(), 0)",
        }
    )
    assert program.call("cost", [], {}) == 2
    assert list(map(get_first_argument, program.follow_calls("cost", DATA_FILES))) == [1]
    assert program.call("cost", [], {}) == 4


COST_SOURCE = (SUBMISSIONS / "octave" / "nnCostFunction.m").read_text()
DERIVATIVE_SOURCE = (SUBMISSIONS / "octave" / "sigmoidGradient.m").read_text()
LOAD_DATA = "load('ex4data1.mat'); load('ex4weights.mat');\nw = [Theta1(:); Theta2(:)];\n"
CALL = "J = nnCostFunction(w, 400, 25, 10, X, y, 1);\n"
TARGETS = "(y == 1:num_labels)"


@pytest.fixture
def grade_program(grade, tmp_path):
    def grade_program(script, *changes, is_one_file=False):
        source = COST_SOURCE
        for old, new in changes:
            assert old in source
            source = source.replace(old, new)
        (tmp_path / "sigmoidGradient.m").write_text(DERIVATIVE_SOURCE)
        if is_one_file:
            (tmp_path / "main.m").write_text(f"1;\n{source}{script}")
            return grade(tmp_path / "main.m")
        (tmp_path / "nnCostFunction.m").write_text(source)
        (tmp_path / "ex4.m").write_text(script)
        return grade(tmp_path / "nnCostFunction.m")

    return grade_program


def test_driver_that_prepares_the_data_makes_a_matching_function_correct(grade_program):
    script = f"{LOAD_DATA}y = y - 1; X = [ones(rows(X), 1) X];\n{CALL}"
    changes = (TARGETS, "(y == 0:num_labels - 1)"), ("[ones(m, 1), X]", "X")
    report = grade_program(script, *changes)
    assert (report["score"], get_basis(report)) == (100, "call")


def test_driver_that_shifts_the_labels_makes_the_template_wrong(grade_program):
    assert grade_program(f"{LOAD_DATA}y = y - 1;\n{CALL}")["score"] == 5


@pytest.mark.parametrize(("reseeding", "expected_score"), [("rand('state', 1);", 100), ("", 5)])
def test_shuffled_labels_must_match_their_examples(grade_program, reseeding, expected_score):
    shuffle = f"rand('state', 1); X = X(randperm(5000), :); {reseeding} y = y(randperm(5000));"
    assert grade_program(f"{LOAD_DATA}{shuffle}\n{CALL}")["score"] == expected_score


@pytest.mark.parametrize(
    ("value", "expected_codes"), [("X' / 2", []), ("reshape(X / 2, 400, [])", ["wrong-input"])]
)
def test_reshape_is_no_transpose(grade_program, value, expected_codes):
    change = "m = size(X, 1);", "X = X'; m = size(X, 1);"
    report = grade_program(f"{LOAD_DATA}X = {value};\n{CALL}", change)
    codes = [finding["code"] for finding in report["findings"]]
    assert (report["score"], codes) == (5 if expected_codes else 100, expected_codes)


def test_course_driver_allows_no_other_order_of_classes(grade_program):
    change = TARGETS, "(mod(y, num_labels) + 1 == 1:num_labels)"
    assert grade_program(LOAD_DATA + CALL, change)["score"] == 5


def test_global_that_is_computed_from_the_data_has_its_value(grade_program):
    script = f"global identity\n{LOAD_DATA}identity = eye(max(y));\n{CALL}"
    change = f"Y = {TARGETS}", "global identity\nY = identity(y, 1:num_labels)"
    assert grade_program(script, change)["score"] == 100


@pytest.mark.parametrize(
    ("script", "change", "expected_source"),
    [
        ("global m\nm = 400;\n", ("m = size(X, 1);", "global m"), "m = 400;"),
        (f"{LOAD_DATA}m = 5000;\n{CALL}", ("m = size(X, 1);", "global m"), "m = 5000;"),
        (
            f"{LOAD_DATA}global Y\nY = zeros(5000, 10);\n{CALL}",
            (f"Y = {TARGETS};", "global Y"),
            "Y = zeros(5000, 10);",
        ),
    ],
)
def test_wrong_value_at_the_top_level_loses_marks(grade_program, script, change, expected_source):
    report = grade_program(script, change, is_one_file=True)
    finding = report["findings"][0]
    assert (report["score"], finding["code"]) == (5, "wrong-input")
    assert finding["source"] == expected_source
