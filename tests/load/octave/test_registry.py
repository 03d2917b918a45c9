"""Resolving function names to files. No test needs Octave."""

import pytest
from support.octave import LOAD_REQUEST, InMemoryFiles, format_function

from grader.load.octave.registry import FunctionRegistry

BUILTIN_NAMES = {"exp", "feval", "mean", "sum"}


def build_registry(files):
    registry = FunctionRegistry(files.entry, files, LOAD_REQUEST)
    registry.register_functions()
    registry.resolve_helpers(BUILTIN_NAMES.intersection)
    return registry


def resolve_helper_paths(expression, *paths):
    """Return the path of each helper of a submitted file that evaluates `expression`."""
    contents = {"a/f.m": format_function("f", expression)}
    contents |= dict.fromkeys(paths, format_function("misnamed", 1))
    registry = build_registry(InMemoryFiles(contents))
    helpers = registry.helpers | registry.private_helpers.get("a", {})
    return {name: helper.file for name, helper in helpers.items()}


def test_only_referenced_files_are_parsed():
    files = InMemoryFiles(
        {
            "a/ex4/f.m": format_function("f", "[near(), far(), mean([1 3]), feval('byName')]"),
            "a/ex4/near.m": format_function("misnamed", 1),
            "a/ex4/byName.m": format_function("byName", 4),
            "a/ex4/unused.m": "(",
            "near.m": format_function("near", -1),
            "b/far.m": format_function("far", -1),
            "a/ex4/deep/far.m": format_function("far", 3),
            "a/ex1/mean.m": format_function("mean", -1),
        }
    )
    expected = ["a/ex4/byName.m", "a/ex4/deep/far.m", "a/ex4/f.m", "a/ex4/near.m"]
    assert sorted(build_registry(files).learner_files) == expected


def test_no_driver_is_read_if_every_helper_is_a_sibling_or_a_handout():
    contents = {"f.m": format_function("f", "g() + sum(sigmoid(0))"), "main.m": "addpath lib"}
    files = InMemoryFiles(contents | {"g.m": format_function("g", 1)})
    build_registry(files)
    assert files.read_paths == ["f.m", "g.m"]


@pytest.mark.parametrize(
    ("driver_path", "driver_source", "expected_directory"),
    [
        ("a/main.m", "", "<handout>"),
        ("a/main.m", "% addpath('../b')", "<handout>"),
        ("a/main.m", "addpath('../b')", "b"),
        ("a/main.m", "if true addpath ../b % comment\r\nend", "b"),
        ("a/main.m", "addpath('..\\B\\')", "b"),
        ("a/main.m", "addpath('../c')", "<handout>"),
        ("a/main.m", "addpath(genpath('../c'))", "c/d"),
        ("a/main.m", "addpath(genpath('../e'))", "<handout>"),
        ("a/main.m", "addpath(genpath('../..'))", "b"),
        ("a/main.m", "addpath('../b'); addpath('../c/d');", "c/d"),
        ("a/main.m", "addpath('../b'); addpath('../c/d', '-end');", "b"),
        ("a/main.m", "addpath('../b', '../c/d')", "b"),
        ("a/main.m", "addpath('../x:../c/d')", "c/d"),
        ("a/main.m", "addpath([pwd '/../b'])", "b"),
        ("a/main.m", "here = fileparts(mfilename('fullpath')); addpath([here '/../b'])", "b"),
        ("a/main.m", "addpath(fullfile(fileparts(pwd), 'c', 'd'))", "c/d"),
        ("a/main.m", "addpath('C:\\Users\\ann\\course\\c\\d')", "c/d"),
        ("a/main.m", "addpath(genpath('/home/ann/course/c'))", "c/d"),
        ("a/main.m", "addpath(); addpath(,); addpath", "<handout>"),
        ("main.m", "addpath a b", "b"),
        ("main.m", "addpath(genpath(pwd))", "b"),
        ("main.m", "addpath b", "<handout>"),  # it cannot call a/f.m
        ("b/main.m", "addpath('.')", "<handout>"),
    ],
)
def test_driver_sets_the_path(driver_path, driver_source, expected_directory):
    contents = {"a/f.m": format_function("f", "sigmoid(0)"), driver_path: driver_source}
    for directory in ("b", "c/d", "e/private"):
        contents[f"{directory}/sigmoid.m"] = format_function("sigmoid", 1)
    helper = build_registry(InMemoryFiles(contents)).helpers["sigmoid"]
    assert helper.file == f"{expected_directory}/sigmoid.m"


@pytest.mark.parametrize("paths", [["g.m"], ["b/g.m"], ["a/old/g.m", "a/new/g.m"]])
def test_helper_outside_the_directory_or_with_two_candidates_is_undefined(paths):
    assert resolve_helper_paths("g()", *paths) == {}


@pytest.mark.parametrize(
    ("directory", "is_graded"), [("lib", True), ("private", True), ("solutions", False)]
)
@pytest.mark.parametrize("expression", ["1", "sigmoidGradient()"])
def test_graded_function_must_be_on_the_path(directory, is_graded, expression):
    contents = {
        "nnCostFunction.m": format_function("nnCostFunction", expression),
        f"{directory}/sigmoidGradient.m": format_function("sigmoidGradient", 1),
    }
    assert ("sigmoidGradient" in build_registry(InMemoryFiles(contents)).functions) == is_graded


@pytest.mark.parametrize(
    ("expected_path", "other_path"),
    [
        ("a/g.m", "a/g (1).m"),
        ("a/g (10).m", "a/g (9).m"),
        ("a/g (1).m", "g.m"),
        ("a/z/z/g.m", "b/g.m"),
        ("a/lib/g.m", "a/old/g.m"),
        ("a/private/g.m", "a/g.m"),
    ],
)
def test_helper_precedence(expected_path, other_path):
    assert resolve_helper_paths("g()", other_path, expected_path) == {"g": expected_path}


@pytest.mark.parametrize(
    "stem", ["G", "g(1)", "g (1)", "g_(2)", "g - (1)", "g - Copy", "g copy 2", "g-1", "g (1) (1)"]
)
def test_copy_suffix_is_recognized(stem):
    assert resolve_helper_paths("g()", f"a/{stem}.m") == {"g": f"a/{stem}.m"}


@pytest.mark.parametrize("stem", ["g2", "g_1", "g+(1)", "g (old)", "old_g"])
def test_other_affix_names_a_different_function(stem):
    assert resolve_helper_paths("g()", f"a/{stem}.m") == {}


def test_only_a_sibling_with_the_exact_name_shadows_a_builtin():
    paths = resolve_helper_paths("exp(sum(mean(1)))", "a/exp.m", "a/Sum.m", "b/mean.m")
    assert paths == {"exp": "a/exp.m"}


def test_helper_is_registered_as_a_function_and_may_call_into_the_submitted_file():
    contents = {
        "f.m": format_function("f", "g()") + format_function("sigmoid", 1),
        "g.m": format_function("g", "sigmoid()"),
    }
    registry = build_registry(InMemoryFiles(contents))
    assert list(registry.functions) == ["f", "sigmoid", "g"]
    assert registry.helpers["sigmoid"].file == "f.m"


def test_handout_is_used_only_without_a_learner_file_on_the_path():
    assert resolve_helper_paths("sigmoid(0)") == {"sigmoid": "<handout>/sigmoid.m"}
    assert resolve_helper_paths("sigmoid(0)", "a/sigmoid.m") == {"sigmoid": "a/sigmoid.m"}


def test_handout_calls_the_siblings_of_the_submitted_file():
    assert resolve_helper_paths("sigmoid(0)", "a/exp.m")["exp"] == "a/exp.m"


@pytest.mark.parametrize(
    ("entry", "expected_path", "other_paths"),
    [
        ("nnCostFunction (1).m", "sigmoidGradient.m", ["nnCostFunction.m"]),
        ("nnCostFunction-1.m", "sigmoidGradient-1.m", ["sigmoidGradient.m"]),
        ("NNCOSTFUNCTION.M", "sigmoidgradient.m", []),
        ("ann_1_nnCostFunction.m", "ann_1_sigmoidGradient.m", ["bo_2_sigmoidGradient.m"]),
        ("ann_1_nnCostFunction.m", "ann_1_sigmoidGradient-2.m", []),
    ],
)
def test_renamed_file_is_paired_with_its_renamed_sibling(entry, expected_path, other_paths):
    contents = dict.fromkeys([entry, expected_path, *other_paths], format_function("misnamed", 1))
    functions = build_registry(InMemoryFiles(contents)).functions
    actual = [(name, function.file) for name, function in functions.items()]
    assert actual == [("nnCostFunction", entry), ("sigmoidGradient", expected_path)]


@pytest.mark.parametrize(
    ("entry", "source", "expected_names"),
    [
        ("second_try.m", "function J = mine(w, X, y)", ["mine"]),
        ("nnCostFunction (1).m", "J = 1;", []),
        ("ex4.m", "J = 1;", ["nnCostFunction"]),
    ],
)
def test_sibling_is_not_graded_instead_of_the_submitted_file(entry, source, expected_names):
    contents = {entry: source, "nnCostFunction.m": "function J = nnCostFunction(w, X, y)"}
    assert list(build_registry(InMemoryFiles(contents)).functions) == expected_names


def test_sibling_with_one_parameter_is_graded_despite_an_equal_parameter_count():
    contents = {"f.m": "function f(z)", "sigmoidGradient.m": "function sigmoidGradient(z)"}
    assert list(build_registry(InMemoryFiles(contents)).functions) == ["f", "sigmoidGradient"]


def test_unreadable_sibling_and_malformed_header_are_reported():
    contents = {"f.m": format_function("f", 1) + "function [a b = g()", "sigmoidGradient.m": ""}
    registry = build_registry(InMemoryFiles(contents))
    actual = [
        (error.code, error.frames[0].file, error.frames[0].line) for error in registry.list_errors()
    ]
    assert actual == [("unreadable", "sigmoidGradient.m", None), ("syntax-error", "f.m", 4)]
    assert list(registry.functions) == ["f"]
