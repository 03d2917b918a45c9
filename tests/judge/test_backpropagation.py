"""A gradient from finite differences or a library earns nothing; backpropagation always does."""

import textwrap
from importlib.util import find_spec

import pytest
from support import REPOSITORY, SUBMISSIONS, get_codes, get_statuses, needs_octave, write_variant

SOFTMAX = str(REPOSITORY / "examples" / "softmax.py")
# The body of `softmax_cost` continues with a snippet that may replace `gradient`.
SOFTMAX_TEMPLATE = """\
import numpy as np
{imports}

def softmax_cost(W, b, X, y, lambda_):
    Y = np.eye(len(b))[y]

    def cost(w, np=np, X=X, Y=Y):
        V = w[: W.size].reshape(W.shape)
        E = np.exp(X @ V + w[W.size :])
        return -(Y * np.log(E / E.sum(1)[:, None])).sum() / len(X) + lambda_ / 2 * (V**2).sum()

    def backpropagate(W, b, np=np, X=X, Y=Y):
        E = np.exp(X @ W + b)
        dZ = (E / E.sum(1)[:, None] - Y) / len(X)
        return np.concatenate([(X.T @ dZ + lambda_ * W).ravel(), dZ.sum(0)])

    def central(h):
        return np.array([cost(w + h * e) - cost(w - h * e) for e in units]) / (2 * h)

    w = np.append(W, b)
    units = np.eye(len(w))
    gradient = backpropagate(W, b)
{snippet}
    gradient = np.asarray(gradient)
    return cost(w), gradient[: W.size].reshape(W.shape), gradient[W.size :]
"""
TORCH_GRADIENT = """
t = torch.tensor(w, requires_grad=True)
cost(t, torch, torch.tensor(X), torch.tensor(Y)).backward()
"""
# Each case is an import statement and a snippet.
OTHER_METHODS = {
    "central 1e-3": ("", "gradient = central(1e-3)"),
    "central 1e-7": ("", "gradient = central(1e-7)"),
    "forward": ("", "gradient = [(cost(w + 1e-7 * e) - cost(w)) / 1e-7 for e in units]"),
    "extrapolated": ("", "gradient = (4 * central(5e-4) - central(1e-3)) / 3"),
    "biases only": ("", "gradient[W.size :] = central(1e-5)[W.size :]"),
    "complex step": ("", "gradient = [cost(w + 1e-20j * e).imag / 1e-20 for e in units]"),
    "complex step 1e-4": ("", "gradient = [np.imag(cost(w + 1e-4j * e)) / 1e-4 for e in units]"),
    "approx_fprime": ("from scipy.optimize import approx_fprime as f", "gradient = f(w, cost)"),
    "scipy.differentiate": (
        "from scipy.differentiate import jacobian",
        "gradient = jacobian(lambda v: np.apply_along_axis(cost, 0, v), w).df",
    ),
    "numdifftools": ("import numdifftools", "gradient = numdifftools.Gradient(cost)(w)"),
    "autograd": (
        "from autograd import grad as f, numpy as anp",
        "gradient = f(lambda v: cost(v, anp))(w)",
    ),
    "autograd forward": (
        "from autograd import make_jvp, numpy as anp",
        "gradient = [make_jvp(lambda v: cost(v, anp))(w)(e)[1] for e in units]",
    ),
    "jax": ("import jax", "gradient = jax.jit(jax.grad(lambda v: cost(v, jax.numpy)))(w)"),
    "jax forward": ("import jax", "gradient = jax.jacfwd(lambda v: cost(v, jax.numpy))(w)"),
    "torch": ("import torch", f"{TORCH_GRADIENT}gradient = t.grad"),
}
BACKPROPAGATION = {
    "float32": ("", "gradient = backpropagate(*map(np.float32, (W, b)), np, np.float32(X))"),
    "float32 result": ("", "gradient = np.float32(gradient)"),
    "rounded": ("", "gradient = gradient.round(9)"),
    "smooth error": ("", "gradient = backpropagate(W * (1 + 1e-7), b)"),
    "random noise": ("", "gradient += np.random.default_rng().normal(0, 1e-9, len(w))"),
    "from an update": ("", "gradient = (w - (w - 1e-4 * gradient)) / 1e-4"),
    # A solver at its threshold takes one more step or not, as the last bits of a value decide.
    "stopping test": ("", "gradient *= 1 + 1e-11 * (hash(w.sum()) % 7 < 3)"),
    "spectrum": ("", "z = np.fft.fft(gradient); gradient = np.fft.ifft(z.real + 1j * z.imag).real"),
    "np.imag": ("", "z = np.fft.fft(gradient); gradient = np.imag(1j * np.fft.ifft(z))"),
    "asserted": ("", "assert np.allclose(gradient, central(1e-5))"),
    "complex step printed": ("", "print(gradient[0] - cost(w + 1e-20j * units[0]).imag / 1e-20)"),
    "scipy asserted": (
        "from scipy.optimize import approx_fprime",
        "assert np.allclose(gradient, approx_fprime(w, cost), atol=1e-5)",
    ),
    "autograd printed": (
        "from autograd import grad, numpy as anp",
        "print(gradient - grad(lambda v: cost(v, anp))(w))",
    ),
    "jax.numpy": ("import jax", "gradient = backpropagate(W, b, jax.numpy)"),
    "torch tensors": (
        "import torch",
        "T = torch.tensor; gradient = backpropagate(T(W), T(b), torch, T(X), T(Y))",
    ),
    "torch asserted": ("import torch", f"{TORCH_GRADIENT}assert np.allclose(gradient, t.grad)"),
}


def list_available_cases(cases):
    """PyTorch takes 3 GB, so it is not in the test extra. Its cases run where it is installed."""
    return [name for name in cases if not name.startswith("torch") or find_spec("torch")]


def write_softmax(directory, imports, snippet):
    if imports:
        pytest.importorskip(imports.split()[1])
    path = directory / "submission.py"
    snippet = textwrap.indent(snippet, "    ")
    path.write_text(SOFTMAX_TEMPLATE.format(imports=imports, snippet=snippet))
    return path


@pytest.mark.parametrize("name", list_available_cases(OTHER_METHODS))
def test_other_method_loses_the_gradient_parts(tmp_path, grade, seeds, name):
    path = write_softmax(tmp_path, *OTHER_METHODS[name])
    for seed in seeds:
        report = grade(path, assignment=SOFTMAX, seed=seed)
        assert get_codes(report) == ["not-backpropagation"], (seed, report["findings"])
        assert get_statuses(report) == ["pass", "fail", "fail"]
        assert not report["gradient_check"]


@pytest.mark.parametrize("name", list_available_cases(BACKPROPAGATION))
def test_backpropagation_keeps_its_marks(tmp_path, grade, seeds, name):
    path = write_softmax(tmp_path, *BACKPROPAGATION[name])
    for seed in seeds:
        report = grade(path, assignment=SOFTMAX, seed=seed)
        assert report["score"] == 100, (seed, report["findings"])


@pytest.mark.parametrize(
    ("replaced", "expected_score"), [("dV, dgamma, dW, dtheta", 10), ("dV, dgamma, _, _", 30)]
)
def test_parts_that_build_on_the_gradient_are_lost(
    tmp_path, grade, seeds, replaced, expected_score
):
    original = SUBMISSIONS / "squared_error" / "vectorised.py"
    statements = f"""
    def error(V, gamma, W, theta):
        return np.sum((sigmoid(sigmoid(x @ V - gamma) @ W - theta) - y) ** 2) / 2

    def slope(name):
        P = dict(V=V, gamma=gamma, W=W, theta=theta)
        steps = 1e-4 * np.eye(P[name].size).reshape(-1, *P[name].shape)
        up, down = ([error(**P | {{name: P[name] + s}}) for s in S] for S in (steps, -steps))
        return np.subtract(up, down).reshape(P[name].shape) / 2e-4

    {replaced} = map(slope, ["V", "gamma", "W", "theta"])
    return E, ("""
    path = write_variant(tmp_path, ("    return E, (", statements), original=original)
    for seed in seeds:
        report = grade(path, assignment="squared-error", seed=seed)
        assert (report["score"], get_codes(report)) == (expected_score, ["not-backpropagation"])


def test_rounding_errors_of_saturated_units_are_no_finite_differences(tmp_path, grade):
    """The factors of `d` cancel inexactly, so its error is hundreds of times that of float64."""
    source = """
import numpy as np
def cost(w, b, X, y):
    z = X @ w + b
    a = 1 / (1 + np.exp(-z))
    d = {error} / len(y)
    return np.mean(np.logaddexp(0, z) - y * z), X.T @ d, d.sum()
"""
    assignment = tmp_path / "logistic.py"
    assignment.write_text(
        source.format(error="(a - y)")
        + """
from grader import Assignment, Function, Part
def probes(draw):
    return dict(w=2 * draw.normal(6), b=0.3, X=draw.normal((5, 6)), y=draw.labels(2, 5) * 1.0)
function = Function(cost, outputs=["J", "dw", "db"], gradient_of=["w", "b"])
assignment = Assignment("logistic", [Part("all", "All", 100, function, probes)])
"""
    )
    path = tmp_path / "submission.py"
    error = "((1 - y) / (1 - a) - y / a) * np.exp(-z) / (1 + np.exp(-z)) ** 2"
    path.write_text(source.format(error=error))
    scores = {grade(path, assignment=str(assignment), seed=seed)["score"] for seed in range(25, 35)}
    assert scores == {100}


def test_numerical_slope_of_the_activation_costs_no_backpropagation_marks(tmp_path, grade, seeds):
    slope = "return (sigmoid(z + 1e-5) - sigmoid(z - 1e-5)) / 2e-5"
    path = write_variant(tmp_path, ("return g * (1 - g)", slope))
    assert {grade(path, seed=seed)["score"] for seed in seeds} == {100}


@needs_octave
@pytest.mark.parametrize(
    "quotient",
    ["(f(w + 1e-4 * e) - f(w - 1e-4 * e)) / 2e-4", "imag(f(w + 1e-20i * e)) / 1e-20"],
)
def test_cost_keeps_its_marks_without_a_call_on_the_full_data(tmp_path, grade, quotient):
    path = tmp_path / "nnCostFunction.m"
    path.write_text(f"""
function [J, grad] = nnCostFunction(w, input_size, hidden_layer_size, num_labels, X, y, lambda)
  f = @(v) measure(v, hidden_layer_size, num_labels, X, y, lambda);
  J = f(w);
  grad = zeros(size(w));
  for k = 1:numel(w)
    e = zeros(size(w)); e(k) = 1;
    grad(k) = {quotient};
  end
end

function J = measure(w, H, K, X, y, lambda)
  [m, n] = size(X);
  A = reshape(w(1:H * (n + 1)), H, []); B = reshape(w(H * (n + 1) + 1:end), K, []);
  h = 1 ./ (1 + exp(-[ones(m, 1), 1 ./ (1 + exp(-[ones(m, 1), X] * A.'))] * B.'));
  Y = y == 1:K;
  J = -sum((Y .* log(h) + (1 - Y) .* log(1 - h))(:)) / m;
  J += lambda / 2 / m * (sum(A(H + 1:end) .^ 2) + sum(B(K + 1:end) .^ 2));
end
""")
    report = grade(path)
    assert get_statuses(report) == ["pass", "pass", "missing", "fail", "fail"]
    assert "not-backpropagation" in get_codes(report)
