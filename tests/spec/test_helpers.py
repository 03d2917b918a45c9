"""`independent_parts`: a wrong helper costs its own part only, and excuses no other mistake."""

import pytest
from support import SUBMISSIONS, write_variant

from grader.assignments import l_layer
from grader.export.student import export_student_bundle

SOLUTION = SUBMISSIONS / "l_layer" / "vectorised.py"  # its caches differ from the reference's
ASSIGNMENT = l_layer.assignment.changed(independent_parts=True)
WRONG_FORWARD = ("W.dot(A) + b", "W.dot(A) - b")
WRONG_BACKWARD = ("np.mean(dZ, axis=1, keepdims=True)", "np.mean(dZ, axis=0, keepdims=True)")
RAISING_BACKWARD = ("    W, A = cache\n", "    raise NotImplementedError\n")
WRONG_ACTIVATION = ("relu_backward(dA, sums) if", "sigmoid_backward(dA, sums) if")
WRONG_CACHE = ("caches[k - 1], name", "caches[-1], name")
KEYWORDS = ("linear_backward(dZ, inputs)", "linear_backward(cache=inputs, dZ=dZ)")
# With it, the grader repeats calls to look for finite differences.
LOADS_SCIPY = (
    "    W, A = cache\n",
    "    import scipy.optimize\n    scipy.optimize.fmin\n    W, A = cache\n",
)
CHAIN = """
from grader import Assignment, Function, Part

def step(x):
    return x * x + 1

def twice(x):
    return step(step(x))

assignment = Assignment("chain", [
    Part(f.__name__, "Title", 1, Function(f), lambda draw: {"x": draw.normal(4)})
    for f in (step, twice)
], independent_parts=True)
"""


def list_lost_parts(report):
    return [part["id"] for part in report["parts"] if part["status"] != "pass"]


@pytest.mark.parametrize(
    ("replacements", "lost_parts"),
    [
        (
            [WRONG_FORWARD, WRONG_BACKWARD, KEYWORDS, LOADS_SCIPY],
            ["linear_forward", "linear_backward"],
        ),
        ([RAISING_BACKWARD, WRONG_ACTIVATION], ["linear_backward", "linear_activation_backward"]),
        ([WRONG_ACTIVATION, WRONG_CACHE], ["linear_activation_backward", "L_model_backward"]),
    ],
)
def test_each_mistake_costs_one_part(grade, tmp_path, replacements, lost_parts):
    path = write_variant(tmp_path, *replacements, original=SOLUTION)
    assert list_lost_parts(grade(path, assignment=ASSIGNMENT)) == lost_parts


@pytest.mark.parametrize(
    ("body", "lost_parts"),
    [("step(step(x))", ["step"]), ("step(x)", ["step", "twice"])],
)
def test_bundle_marks_a_caller_as_the_assignment_does(grade, tmp_path, body, lost_parts):
    (assignment := tmp_path / "hw.py").write_text(CHAIN)
    export_student_bundle(str(assignment), bundle := tmp_path / "hw.zip")
    (path := tmp_path / "work.py").write_text(
        f"def step(x):\n    return x * x\n\ndef twice(x):\n    return {body}\n"
    )
    for source in (assignment, bundle):
        assert list_lost_parts(grade(path, assignment=source)) == lost_parts
