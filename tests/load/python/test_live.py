"""`LiveProgram`, which wraps functions that already exist in the process."""

import functools
import statistics
import types

import numpy as np
import pytest
from numpy import atleast_1d

from grader.load.python.live import LiveProgram


def invert(x):
    return 1 / x


def scale_inverse(k, x, *, offset=0):
    return k * invert(x) + offset


helpers = types.ModuleType("helpers")
helpers.reciprocal = invert


class Inverter:
    def __call__(self, x):
        return invert(x)


def get_signature(function):
    return LiveProgram({"f": function}).functions[0]


def test_signature_omits_arguments_bound_by_partial():
    signature = get_signature(functools.partial(scale_inverse, 2))
    assert (signature.name, signature.parameters) == ("f", ["x", "offset"])
    assert signature.defaults == {"offset": "0"}
    assert (signature.data_globals, signature.constant_globals) == ([], [])
    assert signature.callees == ["invert"]


def test_keyword_only_parameter_is_passed_by_keyword():
    assert LiveProgram({"f": functools.partial(scale_inverse, 2)}).call("f", [4, 1], {}) == 1.5


def test_ufunc_is_callable():
    assert LiveProgram({"f": np.exp}).call("f", [0], {}) == 1


def test_builtin_without_a_signature_has_one_parameter():
    assert get_signature(max).parameters == ["x"]


def test_error_is_located_in_the_source_file():
    program = LiveProgram({"f": scale_inverse})
    with pytest.raises(ZeroDivisionError) as exception_info:
        program.call("f", [2, 0], {})
    assert program.describe_error(exception_info.value).frames[-1].source == "return 1 / x"


@pytest.mark.parametrize(
    ("function", "expected_source"),
    [
        (np.vectorize(invert), "def invert(x):"),
        (functools.cache(invert), "def invert(x):"),
        (Inverter(), "def __call__(self, x):"),
        (Inverter().__call__, "def __call__(self, x):"),
    ],
    ids=["vectorize", "decorator", "callable instance", "bound method"],
)
def test_wrapper_is_located_at_the_wrapped_function(function, expected_source):
    signature = get_signature(function)
    assert (signature.parameters, signature.location.source) == (["x"], expected_source)


def build_closure(function):
    return lambda x: function(x)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: helpers.reciprocal(x),
        lambda x: map(lambda z: invert(z) + 1, x),  # noqa: C417
        build_closure(invert),
        lambda x: invert(statistics.mean(atleast_1d(x))),
    ],
    ids=["module attribute", "nested function", "closure", "beside library functions"],
)
def test_callees_contain_only_the_learners_functions(function):
    assert get_signature(function).callees == ["invert"]


def compute_power(x, exponent):
    return x * compute_power(x, exponent - 1) if exponent else 1


def test_recursive_function_is_not_its_own_callee():
    assert get_signature(compute_power).callees == []
