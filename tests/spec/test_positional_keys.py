"""Matching the keys of dicts and structs to outputs."""

import numpy as np
import pytest
from support import get_statuses, needs_octave

from grader.spec import Function
from grader.spec.keys import split_keyed_arrays


def match_keys(result, *names):
    keyed, unkeyed = split_keyed_arrays(result, names)
    return {name: array.item() for name, array in keyed.items()}, unkeyed


@pytest.mark.parametrize("name_template", ["{}", "d{}", "grad_{}"])
@pytest.mark.parametrize(
    "key_template",
    ["{}", "d{}", "d_{}", "g{}", "grad{}", "{}_grad", "dJ_d{}", "dL/d{}", "nabla_{}", "delta{}"],
)
def test_gradient_keys_are_matched_in_any_order(name_template, key_template):
    variables = ["W1", "W2", "gamma", "decay"]
    names = list(map(name_template.format, variables))
    gradients = {key_template.format(variables[index]): index for index in (3, 1, 2, 0)}
    keyed, unkeyed = match_keys([9, gradients], "loss", *names)
    assert (keyed, unkeyed) == (dict(zip(names, range(4), strict=True)), [9])


@pytest.mark.parametrize(
    ("result", "names", "expected_keyed", "expected_unkeyed"),
    [
        ({"second": 1, "first": 2}, ["dx", "dW"], {}, [1, 2]),
        ({"dw": 1, "dW": 2}, ["W", "w"], {"w": 1, "W": 2}, []),
        ({"grad_W": 1, "updated": 2}, ["W", "dW"], {"dW": 1}, [2]),
        ({"grad_w": 1, "other": 2}, ["W", "w"], {}, [1, 2]),
        ({"grads": {"db": 1, "dW": [2]}, "Loss": 3}, ["loss", "W"], {"W": 2, "loss": 3}, [1]),
        ([1, {"x": 2}], ["dx"], {}, [1, 2]),
        ({"dW": None, "db": 1}, ["b", "W"], {"b": 1}, [None]),
        ({"W": 1, "dW": 2}, ["dW"], {"dW": 2}, [1]),
    ],
)
def test_only_keys_that_identify_an_output_are_matched(
    result, names, expected_keyed, expected_unkeyed
):
    assert match_keys(result, *names) == (expected_keyed, expected_unkeyed)


def test_key_may_name_the_parameter_instead_of_the_output():
    def loss(params, bias):
        raise NotImplementedError

    function = Function(loss, ["value", "first", "second", "third"], ["params", "bias"])
    inputs = {"params": {"U": 0.0, "V": 0.0}, "bias": 0.0}
    expected = dict.fromkeys(function.outputs, np.zeros(()))
    result = [0, {"dbias": 3, "V": 2, "grad_U": 1}]
    outputs = function.adapter.parse_outputs(None, inputs, result, expected)
    assert outputs == {"value": 0, "first": 1, "second": 2, "third": 3}


ASSIGNMENT_SOURCE = """
from grader import Assignment, Function, Part

def bilinear(params, X, y):
    left, right = X @ params["U"] + params["b"], X @ params["V"]
    weights = y[:, None]
    gradients = {"U": X.T @ (weights * right), "V": X.T @ (weights * left)}
    return (weights * left * right).sum(), gradients | {"b": y @ right}

def draw_inputs(draw):
    params = {"U": draw.normal((3, 2)), "V": draw.normal((3, 2)), "b": draw.normal(2)}
    return {"params": params, "X": draw.normal((5, 3)), "y": draw.normal(5)}

function = Function(bilinear, ["loss", "U", "V", "b"], "params")
assignment = Assignment("bilinear", [
    Part("loss", "Loss", 1, function, draw_inputs, ["loss"]),
    Part("gradients", "Gradients", 1, function, draw_inputs, ["U", "V", "b"]),
])
"""
PYTHON_SOURCE = """
def bilinear(p, X, y):
    left, right = X @ p["U"] + p["b"], X @ p["V"]
    gradients = {"FIRST": (X.T * y) @ FACTOR_1, "SECOND": (X.T * y) @ FACTOR_2, "db": y @ right}
    return y @ (left * right).sum(1), gradients
"""
OCTAVE_SOURCE = """
function [loss, gradients] = bilinear(p, X, y)
  left = X * p.U + p.b;
  right = X * p.V;
  loss = y' * sum(left .* right, 2);
  gradients.FIRST = X' * (y .* FACTOR_1);
  gradients.SECOND = X' * (y .* FACTOR_2);
  gradients.db = y' * right;
end
"""


@pytest.mark.parametrize(
    ("file_name", "source"),
    [("bilinear.py", PYTHON_SOURCE), pytest.param("bilinear.m", OCTAVE_SOURCE, marks=needs_octave)],
    ids=["python", "octave"],
)
@pytest.mark.parametrize(
    ("factors", "expected_status"), [(("left", "right"), "pass"), (("right", "left"), "fail")]
)
def test_reordered_gradients_pass_and_swapped_ones_fail(
    grade, tmp_path, file_name, source, factors, expected_status
):
    replacements = {"FIRST": "dV", "SECOND": "dU", "FACTOR_1": factors[0], "FACTOR_2": factors[1]}
    for placeholder, text in replacements.items():
        source = source.replace(placeholder, text)
    (tmp_path / file_name).write_text(source)
    (tmp_path / "homework.py").write_text(ASSIGNMENT_SOURCE)
    report = grade(tmp_path / file_name, assignment=tmp_path / "homework.py")
    assert get_statuses(report) == ["pass", expected_status]
