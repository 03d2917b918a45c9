"""Finding sigmoidGradient under another name, behind a switch, or in a nested function."""

import re

import pytest
from support import get_codes, get_statuses, write_variant

from grader.assignments.ex4 import SIGMOID_GRADIENT_ALIASES
from grader.spec.calling import normalize_name

SIGMOID = "def sigmoid(z):\n    return 1 / (1 + np.exp(-z))\n"
SIGMOID_GRADIENT = "def sigmoidGradient(z):\n    g = sigmoid(z)\n    return g * (1 - g)\n"
CORRECT_FORMULA, WRONG_FORMULA = "g * (1 - g)", "z * (1 - z)"


def write_with_switch(directory, parameter, formula):
    name = parameter.partition("=")[0].strip("*, ")
    switched = f"""def sigmoid(z, {parameter}):
    g = 1 / (1 + np.exp(-z))
    if {name}:
        return {formula}
    return g
"""
    return write_variant(
        directory,
        (SIGMOID_GRADIENT, ""),
        ("sigmoid(z2)", f"sigmoid(z2, {name}=False)"),
        ("sigmoid(z3)", f"sigmoid(z3, {name}=False)"),
        ("sigmoidGradient(z2)", f"sigmoid(z2, {name}=True)"),
        (SIGMOID, switched),
    )


def write_nested(directory, definitions, *changes):
    body = "".join(f"    {line}\n" for line in definitions.splitlines())
    return write_variant(
        directory, (SIGMOID_GRADIENT, ""), *changes, ("    cut = ", body + "    cut = ")
    )


@pytest.mark.parametrize("parameter", ["derivative=False", "deriv", "*, prime=False", "grad=0"])
def test_sigmoid_with_a_derivative_switch_passes(parameter, grade, tmp_path):
    report = grade(write_with_switch(tmp_path, parameter, CORRECT_FORMULA))
    assert (report["score"], get_codes(report)) == (100, [])
    assert report["conventions"][1].endswith("=True")


def test_mistake_behind_a_switch_is_located(grade, tmp_path):
    report = grade(write_with_switch(tmp_path, "derivative=False", WRONG_FORMULA))
    assert get_statuses(report) == ["pass", "pass", "fail", "fail", "fail"]
    assert [(finding["code"], finding["source"]) for finding in report["findings"]] == [
        ("sigmoid-gradient-of-activation", f"return {WRONG_FORMULA}")
    ]


def test_unrelated_parameter_is_not_a_derivative_switch(grade, tmp_path):
    assert (
        get_statuses(grade(write_with_switch(tmp_path, "clipped=False", CORRECT_FORMULA)))[2]
        == "missing"
    )


def test_extra_parameter_keeps_its_default(grade, tmp_path):
    signature = "def sigmoidGradient(z, grad=None):\n    assert grad is None\n"
    assert grade(write_variant(tmp_path, ("def sigmoidGradient(z):\n", signature)))["score"] == 100


@pytest.mark.parametrize(
    ("definitions", "changes"),
    [
        (SIGMOID_GRADIENT, []),
        (SIGMOID_GRADIENT + SIGMOID, [(SIGMOID, "")]),
        ("sigmoidGradient = lambda z: sigmoid(z) * (1 - sigmoid(z))", []),
        ("from numpy import cosh\nsigmoidGradient = lambda z: 0.25 / cosh(z / 2) ** 2", []),
    ],
)
def test_nested_function_is_graded_unless_strict(definitions, changes, grade, tmp_path):
    path = write_nested(tmp_path, definitions, *changes)
    report = grade(path)
    assert (report["score"], get_codes(report)) == (100, [])
    assert get_statuses(grade(path, strict=True))[2] == "missing"


def test_mistake_in_a_nested_function_is_located(grade, tmp_path):
    report = grade(write_nested(tmp_path, SIGMOID_GRADIENT.replace(CORRECT_FORMULA, WRONG_FORMULA)))
    assert get_statuses(report) == ["pass", "pass", "fail", "fail", "fail"]
    assert [(finding["code"], finding["source"]) for finding in report["findings"]] == [
        ("sigmoid-gradient-of-activation", f"return {WRONG_FORMULA}")
    ]


def test_nested_function_that_reads_enclosing_variables_is_missing(grade, tmp_path):
    definitions = (
        "stored = lambda z: a2[:, 1:]\nsigmoidGradient = lambda z: stored(z) * (1 - stored(z))"
    )
    report = grade(write_nested(tmp_path, definitions))
    assert get_statuses(report) == ["pass", "pass", "missing", "pass", "pass"]


def test_top_level_function_takes_precedence_over_a_nested_one(grade, tmp_path):
    path = write_nested(
        tmp_path,
        SIGMOID_GRADIENT,
        (SIGMOID, SIGMOID + SIGMOID_GRADIENT.replace(CORRECT_FORMULA, WRONG_FORMULA)),
    )
    assert get_statuses(grade(path)) == ["pass", "pass", "fail", "pass", "pass"]


def is_alias(name):
    return re.fullmatch(SIGMOID_GRADIENT_ALIASES, normalize_name(name)) is not None


@pytest.mark.parametrize(
    "name",
    [
        "sigmoid_grad",
        "sig_derivative",
        "sigmoidPrime",
        "logistic_diff",
        "g_dash",
        "activation_slope",
        "d_sigmoid",
        "dg",
        "sigmoid_d",
        "grad_sigmoid",
        "computeSigmoidFunctionGradient",
    ],
)
def test_synonym_is_an_alias(name):
    assert is_alias(name)


@pytest.mark.parametrize(
    "typo",
    [
        "gard",
        "gardient",
        "rgadient",
        "grdaient",
        "gred",
        "gredient",
        "gridient",
        "fradient",
        "radient",
        "grdient",
        "gadient",
    ],
)
def test_gradient_with_one_typo_is_an_alias(typo):
    assert is_alias(f"sigmoid_{typo}")
    assert is_alias(f"{typo}_sigmoid")


@pytest.mark.parametrize(
    "name",
    ["sigmoid", "sigmoid_graph", "graph_sigmoid", "sigmoid_grid", "sigmoid_guard", "plot_sigmoid"],
)
def test_other_word_is_not_an_alias(name):
    assert not is_alias(name)


def test_function_with_a_misspelled_name_is_graded(grade, tmp_path):
    assert grade(write_variant(tmp_path, ("sigmoidGradient", "sigmoidGardient")))["score"] == 100
