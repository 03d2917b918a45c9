"""The line that a wrong result names, and what it says about it."""

import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

from grader import check_gradient, check_layer
from grader.checker import deadline, recording

DIRECTORY = Path(__file__).parents[2] / "benchmarks" / "backward_passes" / "tuning"


def check_changed_file(directory, name, old_text, new_text):
    """Return the result after one replacement in a backward pass, and the line of the change."""
    source = (DIRECTORY / f"{name}.py").read_text(encoding="utf-8")
    before, _, after = source.rpartition(old_text)
    assert before
    path = directory / f"{name}.py"
    path.write_text(before + new_text + after, encoding="utf-8")
    namespace = runpy.run_path(str(path))
    if "LAYER" in namespace:
        return check_layer(*namespace["LAYER"]), before.count("\n") + 1
    return check_gradient(*namespace["GRADIENT"]), before.count("\n") + 1


@pytest.mark.parametrize(
    ("name", "old_text", "new_text", "expected_text"),
    [
        ("dense_staged", "dscores.sum(", "dscores.mean(", "`db2` is 1/6 times"),
        ("dense_staged", "dh * (z1 > 0)", "dh", "only the gradient through"),
        ("dense_staged", "dW1 += decay", "dW1 = decay", "overwrites the earlier terms"),
        ("dense_staged", "y] -= 1", "y] += 1", "dscores[range(n), y] -= 1"),
        ("dense_staged", '"W1": dW1', '"W1": db1', "'W1': dW1"),
        ("dense_loop", "s * (1 - s)", "s * (1 - s * s * s)", "`slope`"),
        ("attention_single", "dS.T @ Q", "dS @ Q", "a transpose is missing"),
        ("attention_single", "dS @ K * scale", "dS @ K", "`dQ` is 2 times"),
        ("batch_norm_staged", "dout * gamma", "-dout * gamma", "`dxhat` has the wrong sign"),
        ("batch_norm_fused", "grad.sum(0)", "grad.sum()", "axis=0"),
        ("recurrent_tanh", "dout[:, t] + dnext", "dout[:, t]", "dnext"),
        ("recurrent_tanh", "reversed(range(x.shape[1]))", "reversed(range(x.shape[1] - 1))", "for"),
        ("recurrent_tanh", "reversed(range(x.shape[1]))", "range(x.shape[1])", "wrong order"),
        ("recurrent_tanh", "states[t], states[t + 1]", "states[t], states[t]", "step_backward"),
        ("batch_norm_staged", "-np.sum(dxhat * xc, axis=0) / std**2", "std**3", "`dstd`"),
        ("convolution_loops", "+= w[f] * upstream", "= w[f] * upstream", "overwrites"),
    ],
)
def test_changed_line_is_named_and_explained(tmp_path, name, old_text, new_text, expected_text):
    result, line = check_changed_file(tmp_path, name, old_text, new_text)
    assert (result.file, result.line) == (str(tmp_path / f"{name}.py"), line), result
    assert expected_text in str(result).partition("\n\n")[2]


def test_late_layer_of_a_deep_network_is_cleared_if_grad_repeats_the_forward_pass():
    def run_forward(weights):
        A = [np.array([0.5, -0.3])]
        for W in weights:
            A.append(np.tanh(W @ A[-1]))
        return A

    def compute_gradient(weights):
        A, gradients = run_forward(weights), []
        dA = np.cos(A[-1])
        dZ = dA * (1 - A[-1] ** 2)
        for index in reversed(range(len(weights))):
            gradients.append(np.outer(dZ, A[index]))
            dA = weights[index].T @ dZ
            dZ = dA * np.cosh(A[index])
        return gradients[::-1]

    weights = list(np.random.default_rng(0).normal(size=(6, 2, 2)))
    result = check_gradient(lambda x: sum_sines(run_forward(x)[-1]), compute_gradient, weights)
    assert result.line == compute_gradient.__code__.co_firstlineno + 7


def test_gradient_of_a_preactivation_may_be_named_after_its_gate():
    def forward(x):
        gate = np.tanh(x * x)
        return gate, (x, gate)

    def backward(dout, cache):
        x, gate = cache
        dgate = dout * (1 - gate**2)
        return dgate * np.arctan(x)

    result = check_layer(forward, backward, np.array([0.3, 0.6, 0.9]))
    assert result.line == backward.__code__.co_firstlineno + 3


def compute_wrong_gradient(x):
    print("called")
    slope = np.cos(x)
    return 2 * slope


def sum_sines(x):
    return np.sin(x).sum()


def test_search_leaves_the_code_and_the_output_alone(capsys):
    code = compute_wrong_gradient.__code__
    result = check_gradient(sum_sines, compute_wrong_gradient, [0.3, 0.6])
    assert result.line == code.co_firstlineno + 3
    assert compute_wrong_gradient.__code__ is code
    assert capsys.readouterr().out == "called\n" * 2  # the second tests determinism


def test_edits_leave_the_data_of_a_closure_unchanged():
    data = np.array([0.5, 1.5, 2.5])

    def compute_gradient(x):
        slope = data
        slope = slope * np.sinh(data * x)
        return slope.copy()

    assert check_gradient(lambda x: sum_sines(data * x), compute_gradient, [0.1, 0.2, 0.3]).line
    assert data.tolist() == [0.5, 1.5, 2.5]


def test_edits_leave_the_containers_of_a_closure_unchanged():
    weights = np.array([0.5, 1.5, 2.5])
    model = SimpleNamespace(parameters={"w": weights})

    def compute_gradient(_):
        p, g = model.parameters, {}
        g["w"] = np.cos(p["w"]) * np.tan(p["w"] / 3)
        return g["w"]

    assert check_gradient(lambda _: sum_sines(weights), compute_gradient, weights).line
    assert model.parameters["w"] is weights
    assert weights.tolist() == [0.5, 1.5, 2.5]


def test_edits_never_append_a_list_to_itself():
    def compute_gradient(x):
        slopes = []
        for entry in x:
            slope = np.arctan(entry)
            slopes.append(slope)
        return np.array(slopes)

    assert check_gradient(sum_sines, compute_gradient, [0.1, 0.2, 0.3]).line


def test_code_without_source_still_gets_its_verdict():
    result = check_gradient(sum_sines, eval("lambda x: 2 * np.cos(x)"), [0.3, 0.6])
    assert (result.verdict, result.line, len(result.blocks)) == ("wrong", None, 1)


def test_library_function_as_gradient_gets_no_line_in_f():
    assert check_gradient(sum_sines, np.sin, [0.3, 0.6]).line is None


def test_factor_of_the_verdict_replaces_a_noisier_one():
    def compute_loss(x):
        return np.float32(500) + np.sin(x).sum(), -np.cos(x)

    result = check_gradient(compute_loss, True, np.float32([0.5]))
    assert "`-np.cos(x)` has the wrong sign" in str(result)


def test_stored_gradient_gets_no_line():
    gradient = np.ones(2)
    assert check_gradient(sum_sines, lambda _: gradient, [0.3, 0.6]).line is None


def test_call_that_is_too_long_to_record_gets_no_line(monkeypatch):
    monkeypatch.setattr(recording, "MAX_VALUE_COUNT", 3)
    result = check_gradient(sum_sines, compute_wrong_gradient, [0.3, 0.6])
    assert (result.verdict, result.line) == ("wrong", None)


@pytest.mark.parametrize("limit_name", ["MAX_CPU_SECONDS", "MAX_WALL_SECONDS"])
def test_either_time_limit_ends_the_search_with_a_guess(monkeypatch, limit_name):
    monkeypatch.setattr(deadline, limit_name, -1)
    assert "probably" in str(check_gradient(sum_sines, compute_wrong_gradient, [0.3, 0.6]))


def test_locate_false_gives_no_line():
    assert check_gradient(sum_sines, compute_wrong_gradient, [0.3, 0.6], locate=False).line is None


def test_right_gradient_does_not_import_the_tracer():
    script = """
import sys, grader
assert grader.check_layer(lambda x: x * x, lambda dout, x: 2 * x * dout, 1.5)
print(*sys.modules)
"""
    assert "grader.trace" not in subprocess.check_output([sys.executable, "-c", script], text=True)


def test_line_in_a_notebook_names_its_cell():
    cells = [
        "import numpy as np, grader\ndef forward(x):\n    return np.sin(x), x",
        "%time pass\ndef backward(dout, x):\n    dx = -dout * np.cos(x)\n    return dx",
        "grader.check_layer(forward, backward, np.array([0.3, 0.6]))",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    NotebookClient(notebook).execute()
    text = notebook.cells[-1].outputs[0].data["text/plain"]
    assert "Cell In[2], line 3, in backward\n    dx = -dout * np.cos(x)" in text
