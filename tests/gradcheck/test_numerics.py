"""The gradient checker on functions for which fixed-step finite differences fail."""

import math
import runpy
import tracemalloc
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from grader import check_gradient

BENCHMARK_PATH = Path(__file__).parents[2] / "benchmarks" / "gradcheck.py"
benchmark = SimpleNamespace(**runpy.run_path(str(BENCHMARK_PATH)))

X = np.random.default_rng(0).normal(size=12)
SEEDS = range(5)


def sum_sines(x):
    return np.sin(x).sum()


def sum_logs_or_raise(x):
    if (x <= 0).any():
        raise RuntimeError("x must be positive")
    return np.log(x).sum()


def make_point(first_entry):
    """Return `first_entry`, followed by positive entries of ordinary size."""
    return np.array([first_entry, *abs(X)])


# Each value is (f, grad, x).
ILL_CONDITIONED_PROBLEMS = {
    "linear": (lambda x: X @ x, lambda x: X, np.zeros(12)),
    "linear in float32 at 0": (lambda x: float(np.float32(X @ x)) / 3, lambda x: X / 3, 0 * X),
    "float32 in f": (lambda x: float(sum_sines(x.astype("f4"))) / 3, lambda x: np.cos(x) / 3, X),
    "float32 gradient": (sum_sines, lambda x: np.cos(x).astype("f4"), X),
    "rounded value": (lambda x: round(sum_sines(x), 5), np.cos, X),
    "cancelled offset": (lambda x: sum_sines(x) + 1e9 - 1e9, np.cos, X),
    "tiny values": (lambda x: 1e-250 * sum_sines(x), lambda x: 1e-250 * np.cos(x), X),
    "tiny units": (lambda x: sum_sines(x * 1e90), lambda x: 1e90 * np.cos(x * 1e90), X / 1e90),
    "tiny x": (lambda x: (np.exp(x) - 1 + x).sum(), lambda x: np.exp(x) + 1, X * 1e-15),
    "large x": (sum_sines, np.cos, X + 1e6),
    "high frequency": (lambda x: sum_sines(1e5 * x), lambda x: 1e5 * np.cos(1e5 * x), X),
    "raises near x": (sum_logs_or_raise, lambda x: 1 / x, make_point(1e-9)),
    "complex near x": (lambda x: (x - 1) ** 0.5, lambda x: 0.5 / (x - 1) ** 0.5, 1 + 1e-7),
    "kink near x": (lambda x: abs(x - 1).sum(), lambda x: np.sign(x - 1), make_point(1 + 1e-4)),
    "discontinuous f''": (lambda x: x @ abs(x) + x.sum(), lambda x: 2 * x + 1, make_point(0)),
}


@pytest.mark.parametrize("name", ILL_CONDITIONED_PROBLEMS)
def test_correct_gradient_passes_and_doubled_gradient_fails(name):
    f, grad, x = ILL_CONDITIONED_PROBLEMS[name]
    for seed in SEEDS:
        assert check_gradient(f, grad, x, seed=seed).verdict == "right"
        result = check_gradient(f, 2 * grad(x), x, seed=seed)
        assert result.verdict == "wrong"
        assert result.given / result.expected == pytest.approx(2, rel=0.1)


@pytest.mark.parametrize("constant", [0, 3.0, -0.1])
def test_zero_gradient_of_a_constant_passes(constant):
    assert check_gradient(lambda x: constant, 0 * X, X).verdict == "right"


def test_zero_gradient_of_a_coarsely_rounded_function_does_not_pass():
    assert check_gradient(lambda x: round(sum_sines(x), 2), 0 * X, X).verdict != "right"


@pytest.mark.parametrize("locate", [True, False])
@pytest.mark.parametrize(
    ("f", "grad", "x", "reason"),
    [
        (lambda x: abs(x).sum(), np.sign, make_point(0), "kink"),
        (np.max, [1, 0, 0], [2, 2, 1], "kink"),
        (np.linalg.norm, [math.nan, math.nan], [0, 0], "kink"),
        (np.cbrt, math.inf, 0.0, "kink"),
        (lambda x: x @ x, lambda x: 2 * x, np.zeros(3), "stationary"),
        (lambda x: np.cos(x).sum(), lambda x: -np.sin(x), np.full(3, math.pi), "stationary"),
        (lambda x: sum_sines(x) + 1e15, np.cos, X, "noise"),
        (lambda x: math.nan, X, X, "domain"),
        (math.sqrt, math.inf, 0.0, "domain"),
        (lambda x: (x**1.5).sum(), lambda x: 1.5 * x**0.5, make_point(0), "domain"),
    ],
)
def test_undecidable_problem_is_unsure_with_reason_and_advice(f, grad, x, reason, locate):
    for seed in SEEDS:
        result = check_gradient(f, grad, x, seed=seed, locate=locate)
        assert (result.verdict, result.reason) == ("unsure", reason)
        assert "try" in str(result).lower()


@pytest.mark.parametrize("seed", range(20))
def test_quantized_float32_term_in_a_float64_sum_is_treated_as_noise(seed):
    def f(x):
        return float(np.float32(3 + 0.003 * sum_sines(x))) + 0.001 * (x @ x)

    gradient = 0.003 * np.cos(X) + 0.002 * X
    assert check_gradient(f, gradient, X, seed=seed).verdict != "wrong"
    gradient[4] += 0.01
    assert check_gradient(f, gradient, X, seed=seed).index == 4


def test_resolution_bounds_a_slight_discrepancy():
    x = abs(X)
    result = check_gradient(lambda x: np.log(x + 1e-7).sum(), 1 / x, x)
    assert (result.verdict, result.reason) == ("right", "slight")
    assert abs(1 / x - 1 / (x + 1e-7)).max() < result.resolution < 0.01


def test_large_error_is_located_despite_a_kink_in_another_entry():
    x = make_point(0)
    gradient = np.cos(x) + 0.01 * np.sign(x)
    gradient[5] += 1
    assert check_gradient(lambda x: sum_sines(x) + 0.01 * abs(x).sum(), gradient, x).index == 5


@pytest.mark.parametrize("family", benchmark.FAMILIES)
def test_benchmark_family_has_no_false_positives_or_negatives(family):
    make_problem = benchmark.FAMILIES[family]
    counts = sum((benchmark.run_trial(make_problem, seed) for seed in range(12)), Counter())
    assert counts["wrong"] == counts["missed"] == counts["mislocated"] == 0
    assert counts["right"] >= 8


def test_trained_network_is_verified_within_the_evaluation_limit():
    weights = benchmark.unroll(benchmark.load_bundled_weights())
    result = check_gradient(*benchmark.make_digit_network(weights, 5000), seed=100_002)
    assert result and result.evaluations <= benchmark.MAX_EVALUATIONS_TO_VERIFY


def test_digit_network_is_checked_within_the_evaluation_limits():
    x = np.random.default_rng(0).uniform(-0.12, 0.12, 10_285)
    f, gradient, x = benchmark.make_digit_network(x, 500)
    result = check_gradient(f, gradient, x)
    assert result.verdict == "right"
    assert result.evaluations <= benchmark.MAX_EVALUATIONS_TO_VERIFY
    gradient[7_777] += 1e-9
    result = check_gradient(f, gradient, x)
    assert result.index == 7_777
    assert result.evaluations <= benchmark.MAX_EVALUATIONS_TO_LOCATE


def test_peak_memory_is_below_25_copies_of_x():
    f, gradient, x = benchmark.make_sine_sum(100_000)
    gradient[::2] *= 2
    tracemalloc.start()
    try:
        result = check_gradient(f, gradient, x)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert result.index % 2 == 0
    assert peak_bytes < 25 * x.nbytes


deterministic = settings(derandomize=True, deadline=None, database=None, max_examples=60)
seeds = st.integers(0, 2**32)
points = arrays(float, array_shapes(min_dims=0, max_side=4), elements=st.floats(-5, 5))
finite_floats = st.floats(allow_nan=False, allow_infinity=False)


def compute_smooth_value(x):
    """Return a smooth, non-separable function of x with no stationary point."""
    return np.sin(x).sum() + np.logaddexp(0, x.sum()) + 2 * x.sum()


def compute_smooth_gradient(x):
    return np.array(np.cos(x) + 1 / (1 + np.exp(-x.sum())) + 2)


@deterministic
@given(points, seeds, st.integers(-100, 100))
def test_correct_gradient_passes_at_any_scale_of_f(x, seed, exponent):
    # With a round scale, f's values near x = 0 look quantized, and the resolution is coarser.
    scale = np.pi / 3 * 10.0**exponent
    gradient = scale * compute_smooth_gradient(x)
    result = check_gradient(lambda x: scale * compute_smooth_value(x), gradient, x, seed=seed)
    assert result.verdict == "right"
    assert result.resolution < 1e-7 * scale


@deterministic
@given(points, seeds, st.integers(0, 63), st.floats(-7, 7))
def test_injected_error_is_located_and_corrected(x, seed, flat_index, exponent):
    index = np.unravel_index(flat_index % x.size, x.shape)
    gradient = compute_smooth_gradient(x)
    expected = gradient[index]
    gradient[index] += 10**exponent
    result = check_gradient(compute_smooth_value, gradient, x, seed=seed)
    assert result.index == (index[0] if x.ndim == 1 else index)
    assert result.expected == pytest.approx(expected, abs=1e-6)


@settings(deterministic, max_examples=150)
@given(
    st.sampled_from(
        [sum_sines, np.prod, np.max, np.std, sum_logs_or_raise, lambda x: np.floor(x).sum()]
    ),
    st.lists(st.tuples(finite_floats, st.floats()), min_size=1, max_size=4),
)
def test_arbitrary_floats_give_a_verdict_in_bounded_evaluations(f, entries):
    x, gradient = np.array(entries).T
    if f is sum_logs_or_raise:
        x = abs(x) + math.ulp(0)  # x itself must be in f's domain
    result = check_gradient(f, gradient, x)
    assert result.verdict in ("right", "wrong", "unsure")
    assert result.resolution >= 0
    assert result.evaluations < 1000
