"""`layers` and `l-layer`: their references, their example solutions, and the usual mistakes."""

import pytest
from support import SUBMISSIONS, get_codes, get_statuses

from grader import Draw, check_gradient, check_layer
from grader.assignments import BUILT_IN_ASSIGNMENTS, FUNCTION_NAMES, l_layer, layers
from grader.assignments.lookup import load_assignment

SOLUTIONS = {
    "layers": SUBMISSIONS / "layers" / "loops.py",
    "l-layer": SUBMISSIONS / "l_layer" / "vectorised.py",
}


@pytest.mark.parametrize("name", SOLUTIONS)
def test_example_solution_passes_strictly_without_findings(grade, name):
    report = grade(SOLUTIONS[name], assignment=name, strict=True)
    assert (report["score"], report["findings"]) == (100, [])


@pytest.mark.parametrize(
    "part", [part for part in layers.assignment.parts if part.function.forward], ids=lambda p: p.id
)
def test_backward_reference_agrees_with_finite_differences(part):
    forward = part.function.forward
    inputs = part.draw_probes(Draw(0))[-1].inputs
    arguments = [inputs[name] for name in forward.parameters]
    assert check_layer(forward.reference, part.function.reference, *arguments)


def test_network_reference_agrees_with_finite_differences():
    inputs = l_layer.assignment.parts[-1].draw_probes(Draw(0))[-1].inputs

    def evaluate(parameters):
        AL, caches = l_layer.L_model_forward(inputs["X"], parameters)
        gradients = l_layer.L_model_backward(AL, inputs["Y"], caches)
        return l_layer.compute_cost(AL, inputs["Y"]), {
            key: gradients[f"d{key}"] for key in parameters
        }

    assert check_gradient(evaluate, True, inputs["parameters"])


@pytest.mark.parametrize("name", BUILT_IN_ASSIGNMENTS)
def test_function_names_are_those_of_the_assignment(name):
    functions = load_assignment(name).assignment.functions
    assert FUNCTION_NAMES[name] == tuple(function.name for function in functions)


@pytest.mark.parametrize(
    ("path", "graded_as", "expected"),
    [
        (SOLUTIONS["layers"], "ex4", "layers"),
        (SOLUTIONS["l-layer"], "layers", "l-layer"),
        (SUBMISSIONS / "vectorised.py", "l-layer", "ex4"),
    ],
)
def test_file_of_another_assignment_is_told_the_flag(grade, path, graded_as, expected):
    [finding] = grade(path, assignment=graded_as)["findings"]
    assert finding["code"] == "other-assignment"
    assert finding["hint"] == f"Grade it with --assignment {expected}."


def test_blank_starter_has_one_finding(grade, tmp_path):
    (path := tmp_path / "work.py").write_text(layers.assignment.read_starters()["starter.py.txt"])
    [finding] = grade(path, assignment="layers")["findings"]
    assert finding["parts"] == list(FUNCTION_NAMES["layers"])
    assert "Also not written: affine_backward, relu_forward" in finding["message"]


def test_one_common_function_name_is_not_another_assignment(grade, tmp_path):
    (path := tmp_path / "work.py").write_text("def compute_cost(AL, Y):\n    return 1\n")
    report = grade(path, assignment="layers")
    assert set(get_statuses(report)) == {"missing"}
    assert "other-assignment" not in get_codes(report)


@pytest.mark.parametrize(
    ("file_name", "name", "text"),
    [("overlap.py", "layers", "] = mask"), ("sum_over_units.py", "l-layer", "axis=0")],
)
def test_wrong_example_fails_one_part_on_its_line(grade, file_name, name, text):
    report = grade(SUBMISSIONS / "layers_wrong" / file_name, assignment=name)
    assert [status for status in get_statuses(report) if status != "missing"] == ["pass", "fail"]
    assert any(text in item["source"] for item in report["findings"])


def test_backward_pass_from_autodiff_loses_only_its_part(grade, tmp_path):
    path = tmp_path / "layers.py"
    replacement = """
from autograd import make_vjp, numpy as anp

def relu_forward(x):
    return np.maximum(x, 0), x

def relu_backward(dout, cache):
    return make_vjp(lambda x: anp.maximum(x, 0))(cache)[0](dout)
"""
    path.write_text(SOLUTIONS["layers"].read_text() + replacement)
    report = grade(path, assignment="layers")
    assert (report["score"], get_codes(report)) == (95, ["not-backpropagation"])
