"""Forward and backward pairs, and layer classes, in an instructor's assignment."""

import runpy
import subprocess

import numpy as np
import pytest
from support import (
    COMMAND,
    REPOSITORY,
    SUBMISSIONS,
    get_statuses,
    needs_octave,
    run_grader,
    write_variant,
)

from grader import Assignment, Function, Part, check
from grader.learn.starters import build_starter_files
from grader.spec.errors import AssignmentValidationError

RNN = REPOSITORY / "examples" / "rnn.py"
RNN_SOLUTION = SUBMISSIONS / "rnn" / "step.py"
LAYER = '''
import numpy as np

class Dense:
    def __init__(self, W, gain=1.0):
        self.W, self.gain, self.grads = W, gain, {}

    def forward(self, x):
        """Return tanh of "x @ W"."""
        self.x, self.out = x, np.tanh(x @ self.W)
        return self.out

    def backward(self, dout):
        dz = dout * (1 - self.out**2)
        self.grads["W"] = self.x.T @ dz
        return dz @ self.W.T
'''
LAYER_PARTS = """
from grader import Assignment, Function, Part

def draw_inputs(draw):
    return {"W": draw.normal((4, 3)) / 2, "x": draw.normal((5, 4))}

forward = Function(Dense.forward, ["out"], layer=Dense)
backward = Function(Dense.backward, ["dx", "self.grads.W"], layer=Dense, forward=forward)
assignment = Assignment("dense", [
    Part("forward", "Forward", 1, forward, draw_inputs),
    Part("backward", "Backward", 1, backward, draw_inputs),
])
"""
OCTAVE_SOLUTION = """1;
function [out, cache] = rnn_step_forward(x, h, Wx, Wh, b)
  out = tanh(x * Wx + h * Wh + b);
  cache = {out, struct("x", x, "h", h), Wx, Wh};
end
function [dx, dh, dWx, dWh, db] = rnn_step_backward(dout, cache)
  da = dout .* (1 - cache{1} .^ 2);
  dx = da * cache{3}'; dh = da * cache{4}';
  dWx = cache{2}.x' * da; dWh = cache{2}.h' * da; db = sum(da);
end
"""
NUMERICAL_SOLUTION = """
import numpy as np

def rnn_step_forward(x, h, Wx, Wh, b):
    return np.tanh(x @ Wx + h @ Wh + b), (x, h, Wx, Wh, b)

def rnn_step_backward(dout, cache):
    gradients = []
    for index, a in enumerate(cache):
        def f(value):
            return np.sum(dout * rnn_step_forward(*cache[:index], value, *cache[index + 1 :])[0])
        directions = np.eye(a.size).reshape(-1, *a.shape)
        gradients.append(np.reshape([{} for e in directions], a.shape))
    return gradients
"""
WRONG_BIAS = ("h.dot(Wh) + b", "h.dot(Wh) - b")
WRONG_SLOPE = ("1 - cache.out * cache.out", "1 - cache.out")


@pytest.fixture
def dense_assignment(tmp_path):
    (path := tmp_path / "dense.py").write_text(LAYER + LAYER_PARTS)
    (tmp_path / "work").mkdir()
    return path


@pytest.mark.parametrize(
    ("replacements", "statuses"),
    [
        ([], ["pass", "pass"]),
        ([WRONG_SLOPE], ["pass", "fail"]),
        ([WRONG_BIAS], ["fail", "pass"]),
        ([WRONG_BIAS, WRONG_SLOPE], ["fail", "fail"]),
        ([("x=x, h=h", "x=2 * x, h=h")], ["pass", "fail"]),
        ([("return out, SimpleNamespace", "return out  # ")], ["pass", "error"]),
    ],
)
def test_backward_pass_gets_the_own_cache(grade, tmp_path, replacements, statuses):
    path = write_variant(tmp_path, *replacements, original=RNN_SOLUTION)
    report = grade(path, assignment=RNN)
    assert get_statuses(report) == statuses
    if replacements in ([WRONG_SLOPE], [WRONG_BIAS], [WRONG_BIAS, WRONG_SLOPE]):
        assert [replacements[0][1] in item["source"] for item in report["findings"]] == [True]


@pytest.mark.parametrize(
    ("replacement", "statuses"),
    [
        (("def rnn_step_forward", "def draft"), ["missing", "pass"]),
        (("np.tanh(", "np.tan_h("), ["error", "pass"]),
        (("(x, h, Wx, Wh, next_h)", "None"), ["pass", "error"]),
    ],
)
def test_correct_cache_is_supplied_only_for_a_lost_forward_pass(
    grade, tmp_path, replacement, statuses
):
    path = write_variant(tmp_path, replacement, original=RNN)
    assert get_statuses(grade(path, assignment=RNN)) == statuses


@pytest.mark.parametrize(
    ("derivative", "method"),
    [
        ("(f(a + 1e-6 * e) - f(a - 1e-6 * e)) / 2e-6", "finite differences"),
        ("f(a + 1e-20j * e).imag / 1e-20", "complex-step differentiation"),
    ],
)
def test_backward_pass_must_backpropagate(grade, tmp_path, derivative, method):
    (path := tmp_path / "step.py").write_text(NUMERICAL_SOLUTION.format(derivative))
    report = grade(path, assignment=RNN)
    assert get_statuses(report) == ["pass", "fail"]
    [finding] = report["findings"]
    assert (finding["code"], method in finding["message"]) == ("not-backpropagation", True)


@needs_octave
def test_octave_cache_may_be_a_cell_array(grade, tmp_path):
    (path := tmp_path / "step.m").write_text(OCTAVE_SOLUTION)
    assert get_statuses(grade(path, assignment=RNN)) == ["pass", "pass"]


def test_work_may_be_spread_over_files_that_import_each_other(grade, tmp_path):
    solution = (SUBMISSIONS / "l_layer" / "vectorised.py").read_text()
    start = solution.index("def L_model_backward")
    middle, end = solution.index("def L_model_forward"), solution.index("def compute_cost")
    (tmp_path / "steps.py").write_text(solution[:middle] + solution[end:start])
    (tmp_path / "net.py").write_text(
        f"from steps import *\n{solution[middle:end]}{solution[start:]}"
    )
    assert grade(tmp_path, assignment="l-layer")["score"] == 100


@pytest.mark.parametrize(
    ("old", "new", "statuses"),
    [
        ("self.out", "self.y", ["pass", "pass"]),
        ("self.x.T @ dz", "self.x.T @ dout", ["pass", "fail"]),
        ("np.tanh(x @", "np.sin(x @", ["fail", "pass"]),
        ("class Dense", "class Other", ["missing", "missing"]),
    ],
)
def test_layer_class_keeps_its_state(grade, dense_assignment, old, new, statuses):
    (path := dense_assignment.parent / "work" / "layer.py").write_text(LAYER.replace(old, new))
    report = grade(path.parent, assignment=dense_assignment)
    assert get_statuses(report) == statuses
    if "fail" in statuses:
        assert new in report["findings"][0]["source"]


def test_debugger_repeats_the_forward_pass(tmp_path):
    path = write_variant(tmp_path, WRONG_SLOPE, original=RNN_SOLUTION)
    command = [*COMMAND, "debug", path, "--assignment", RNN]
    output = subprocess.run(
        command, input="p cache.x.shape\nq\n", capture_output=True, encoding="utf-8"
    ).stdout
    assert "cache: from your forward pass" in output
    assert "(3, 4)" in output


def test_live_layer_class_is_checked(dense_assignment):
    (path := dense_assignment.parent / "work" / "layer.py").write_text(LAYER)
    assert check(runpy.run_path(str(path))["Dense"], assignment=dense_assignment).score == 2


def test_starter_of_a_layer_class_has_its_methods_and_docstrings(grade, dense_assignment):
    path = dense_assignment.parent / "work" / "start.py"
    assert run_grader("init", path, "--assignment", dense_assignment).returncode == 0
    layer = runpy.run_path(str(path))["Dense"]
    assert layer.forward.__doc__ == 'Return tanh of "x @ W".'
    assert "np.tanh" not in path.read_text()
    assert get_statuses(grade(path, assignment=dense_assignment)) == ["missing", "missing"]


def test_starter_gives_the_keys_of_dicts(tmp_path):
    function = Function(lambda parameters: {"dW": parameters["W"]}, name="step")
    part = Part("step", "Step", 1, function, lambda draw: {"parameters": {"W": draw.normal(3)}})
    [text] = build_starter_files(tmp_path / "work.py", Assignment("hw", [part]), "hw.py").values()
    assert "Return a dict with the keys dW." in text
    assert "parameters['W'] is a vector of 3" in text


def test_dict_may_hold_the_gradients_of_many_layers():
    def scale(x):
        return {f"d{index}": x[: index % 3 + 1] * index for index in range(40)}

    assert len(Function(scale).evaluate({"x": np.ones(3)})) == 40


def double(x):
    return 2 * x, None


def propagate(dout, cache):
    return 2 * dout


FORWARD = Function(double, ["out"], cache="cache")
FORWARD_PART = Part("forward", "Forward", 1, FORWARD, dict)
BACKWARD_PART = Part("backward", "Backward", 1, Function(propagate, forward=FORWARD), dict)


@pytest.mark.parametrize(
    ("define", "message"),
    [
        (lambda: Assignment("a", [FORWARD_PART], starters="text"), "starters must be a directory"),
        (lambda: Assignment("a", [FORWARD_PART], handouts=["a.py"]), "handouts must be a dict"),
        (lambda: Assignment("a", [FORWARD_PART], handouts={"a.py": 1}), r"handouts\['a.py'\]"),
        (lambda: Assignment("a", [FORWARD_PART], strict="no"), "strict must be True or False"),
        (lambda: Assignment("a", [BACKWARD_PART, FORWARD_PART]), "double must have a part"),
        (lambda: Part("a", "A", 1, FORWARD, dict, builds_on=["b"]), "builds_on must be"),
        (lambda: Function(double, [1]), r"outputs\[0\] must be a string"),
        (lambda: Function(double, cache=True), "cache must be the name"),
        (lambda: Function(double, mutable="y"), "no parameter 'y'"),
        (lambda: Function(double, ["self.dx"]), "needs layer="),
        (lambda: Function(propagate, forward=double), "forward must be a Function"),
        (lambda: Function(propagate, forward=Function(double)), "forward must set cache="),
    ],
)
def test_error_in_a_definition_names_the_field(define, message):
    with pytest.raises(AssignmentValidationError, match=message):
        define()
