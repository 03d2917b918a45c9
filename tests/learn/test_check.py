"""`grader.check` and `Grader`, in this process and in a real kernel."""

import runpy

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient
from scipy.io import savemat
from support import CORRECT_SUBMISSION, SUBMISSIONS, write_variant

from grader import Grader, GraderError, Report, check, grade
from grader.assignments.digits import load_bundled_digits

BIAS_PENALISED = ("np.sum(Theta1[:, 1:] ** 2) + np.sum(Theta2[:, 1:] ** 2)", "np.sum(nn_params**2)")
NO_PENALTY = ("J = cost + lambda_ / (2 * m) * squares", "J = cost")


def load_functions(path=CORRECT_SUBMISSION):
    """Return the cost function and the sigmoid gradient of one of this project's examples."""
    namespace = runpy.run_path(str(path))
    return namespace["nnCostFunction"], namespace.get("sigmoidGradient")


def get_statuses(report):
    return [part.status for part in report.parts]


def test_correct_functions_get_full_marks_and_the_report_is_printed_once(capsys):
    report = check(*load_functions())
    assert isinstance(report, Report)
    assert report.score == 100
    assert capsys.readouterr().out == str(report)
    assert "100/100" in repr(report)
    assert check(*load_functions()).seed == report.seed


def test_marks_and_findings_equal_those_of_the_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = write_variant(tmp_path, BIAS_PENALISED)
    in_memory, on_disk = check(*load_functions(path), seed=5), grade(path, seed=5)
    assert in_memory.parts == on_disk.parts
    assert in_memory.findings == on_disk.findings
    assert [finding.line for finding in in_memory.findings] == [29]


def test_functions_are_identified_regardless_of_name_and_order():
    cost, sigmoid_gradient = load_functions()
    assert check(sigmoid_gradient, cost).score == 100
    assert (
        check(
            lambda z: sigmoid_gradient(z), lambda w, a, b, c, X, y, r: cost(w, a, b, c, X, y, r)
        ).score
        == 100
    )


def test_cost_and_gradient_may_be_two_functions():
    cost_and_gradient, sigmoid_gradient = load_functions()

    def first(weights, inputs, hidden, classes, X, y, penalty):
        return cost_and_gradient(weights, inputs, hidden, classes, X, y, penalty)[0]

    def second(weights, inputs, hidden, classes, X, y, penalty):
        return cost_and_gradient(weights, inputs, hidden, classes, X, y, penalty)[1]

    assert check(first, second, sigmoid_gradient).score == 100


def test_omitted_function_is_reported_as_missing():
    report = check(load_functions()[1])
    assert get_statuses(report) == ["missing", "missing", "pass", "missing", "missing"]
    assert "Pass nnCostFunction" in report.parts[0].detail
    assert not report.findings


def test_arguments_and_results_are_copied_on_every_call():
    cost, sigmoid_gradient = load_functions()
    original_sum, buffers = load_bundled_digits().X.sum(), {}

    def nnCostFunction(nn_params, input_size, hidden_size, num_labels, X, y, lambda_):
        J, gradient = cost(nn_params, input_size, hidden_size, num_labels, X, y, lambda_)
        X[:], y[:], nn_params[:] = 0, 0, 0
        buffer = buffers.setdefault(gradient.size, gradient)
        buffer[:] = gradient
        return J, buffer

    report = check(nnCostFunction, sigmoid_gradient)
    assert report.score == 100
    assert [finding.code for finding in report.findings] == ["mutates-arguments"]
    assert load_bundled_digits().X.sum() == original_sum
    assert check(nnCostFunction, sigmoid_gradient, strict=True).score == 5


def test_long_output_is_truncated_to_an_excerpt(capsys):
    def sigmoidGradient(z):
        print("λ is here\n" * 100_000)
        raise SystemExit

    report = check(sigmoidGradient)
    assert report.parts[2].status == "error"
    assert "λ is here" in report.printed
    assert len(capsys.readouterr().out) < 5000


def test_assignment_parameter_selects_the_assignment():
    cost, _ = load_functions(SUBMISSIONS / "deep" / "vectorised.py")
    report = check(cost, assignment="deep")
    assert (report.assignment, report.score) == ("deep", 100)


def test_fixtures_parameter_supplies_the_weights(tmp_path):
    savemat(
        tmp_path / "ex4weights.mat", {"Theta1": np.zeros((25, 401)), "Theta2": np.zeros((10, 26))}
    )
    report = check(*load_functions(), fixtures=str(tmp_path))
    assert report.parts[0].measurement.got == pytest.approx(10 * np.log(2))


@pytest.mark.parametrize("arguments", [(), ("submission.py",), (np.ones(3),)])
def test_arguments_other_than_functions_are_rejected(arguments):
    with pytest.raises(GraderError, match="function"):
        check(*arguments)


def test_grader_object_grades_each_part_with_its_assigned_function(tmp_path):
    unpenalised, sigmoid_gradient = load_functions(write_variant(tmp_path, NO_PENALTY))
    penalised, _ = load_functions()
    grader = Grader()
    assert set(get_statuses(grader.grade())) == {"missing"}

    grader[1] = unpenalised
    report = grader.grade()
    assert get_statuses(report) == ["pass"] + ["missing"] * 4
    assert report.parts[1].detail == "Not set yet: grader[2] = nnCostFunction"
    assert not report.findings

    grader[2] = unpenalised
    report = grader.grade()
    assert report.parts[1].status == "fail"
    assert [finding.parts for finding in report.findings] == [("regularized_cost",)]

    grader[3] = sigmoid_gradient
    grader[4] = grader[5] = penalised
    assert get_statuses(grader.grade()) == ["pass", "fail", "pass", "pass", "pass"]
    grader[2] = penalised
    assert grader.grade().score == 100
    with pytest.raises(GraderError, match="1 to 5"):
        grader[6] = penalised


def test_kernel_displays_one_html_report_per_call(tmp_path):
    cells = [
        CORRECT_SUBMISSION.read_text()
        .replace(*BIAS_PENALISED)
        .replace("    m = X", "    print(X)\n    m = X"),
        "import grader\ngrader.check(nnCostFunction, sigmoidGradient)",
        "report = grader.check(nnCostFunction, sigmoidGradient)",
        "report",
        "g = grader.Grader()\ng[2] = nnCostFunction\ng.grade()",
    ]
    notebook = nbformat.v4.new_notebook(
        cells=[nbformat.v4.new_code_cell(source) for source in cells]
    )
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": tmp_path}}).execute()
    for cell in notebook.cells[1:]:
        [output] = cell.outputs
        for text in (output.data["text/html"], output.data["text/plain"]):
            assert "Cell In[1], line 30" in text
            assert "bias" in text
            assert "ipykernel" not in text
        assert "squares = np.sum(nn_params**2)" in output.data["text/html"]
