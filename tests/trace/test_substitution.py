"""Calls in which given arrays replace what one statement assigns."""

import numpy as np
import pytest
from support.core import RecordingSession

from grader.location import SourceLocation
from grader.trace.backend import RESULT_NAME, Substitution
from grader.worker.protocol import CallRequest


def substitute(source, line, *alternatives):
    """Return the result of `f([1, 2])` with each of `alternatives`, then without any."""
    session = RecordingSession(source.lstrip("\n"))
    location = SourceLocation(session.load_result.functions[0].location.file, None, line)
    substitutions = [
        Substitution(location, {name: list(map(np.array, rows)) for name, rows in values.items()})
        for values in alternatives
    ]
    request = CallRequest("f", [np.array([1.0, 2.0])], {})
    session.submit([request._replace(substitutions=substitutions), request], 1)
    changed, unchanged = session.collect()
    results = [*(trial.result for trial in changed.trials), unchanged.result]
    return [np.asarray(result).tolist() for result in results]


def test_each_substitution_has_its_own_call_and_the_code_is_restored():
    source = "def f(x):\n    a = 2 * x\n    return a + 1"
    assert substitute(source, 2, {"a": [[5.0, 6.0]]}, {"a": [0.5]}) == [[6, 7], 1.5, [3, 5]]


CASES = {
    "loop": ("t = 0\nfor v in x:\n    a = v\n    t = 10 * t + a\nreturn t", 4, {"a": [7.0]}, 72),
    "raising statement": ("a = x @ np.ones(3)\nreturn a", 2, {"a": [4.0]}, 4),
    "alias": ("a = x\na[0] = 0\nreturn x", 3, {"a": [[8.0, 9.0]]}, [8, 9]),
    "copy": ("a = x\nreturn x", 2, {"a": [[8.0, 9.0]]}, [1, 2]),
    "index": ("i = 0\nreturn x[i]", 2, {"i": [1.0]}, 2),
    "list item": (
        "a = [1.0, 2.0]\nfor i in (0, 1, 0):\n    a[i] += 1\nreturn a",
        4,
        {"a[0]": [10.0, 30.0], "a[1]": [20.0]},
        [30, 20],
    ),
    "tuple item": ("a = (x, 3.0)\nreturn a[1]", 2, {"a[1]": [4.0]}, 4),
    "result": (
        "def g():\n    return 1.0, 2.0\na, b = g()\nreturn a * b",
        3,
        {RESULT_NAME: [3.0, 5.0]},
        15,
    ),
    "endless loop": ("a = 1\nwhile a > 0:\n    x += 1\n    a -= a * a", 2, {"a": [0.5]}, None),
}


@pytest.mark.parametrize(("body", "line", "values", "expected"), CASES.values(), ids=list(CASES))
def test_substituted_result(body, line, values, expected):
    source = "def f(x):\n    " + body.replace("\n", "\n    ")
    assert substitute(source, line, values)[0] == expected
