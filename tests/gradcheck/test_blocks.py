"""Each array is judged on its own scale, and a special point hides no mistake."""

import runpy
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from grader import check_gradient

BENCHMARK_PATH = Path(__file__).parents[2] / "benchmarks" / "gradcheck_blocks.py"
benchmark = SimpleNamespace(**runpy.run_path(str(BENCHMARK_PATH)))

A, B = np.random.default_rng(0).normal(size=(2, 6, 4))


def check_weighted_sines(weight, factor, **options):
    """Check two blocks. The second has `weight`, and its gradient is off by `factor`."""
    gradient = {"a": np.cos(A), "b": factor * weight * np.cos(B)}

    def f(x):
        return np.sin(x["a"]).sum() + weight * np.sin(x["b"]).sum()

    return check_gradient(f, gradient, {"a": A, "b": B}, **options)


class TestScales:
    @pytest.mark.parametrize("locate", [True, False])
    @pytest.mark.parametrize(("factor", "expected"), [(1, "right"), (2, "wrong"), (0, "wrong")])
    def test_small_block_has_its_own_verdict(self, factor, expected, locate):
        result = check_weighted_sines(1e-10, factor, locate=locate)
        assert result.verdict == expected
        assert bool(result) is (expected == "right")

    @pytest.mark.parametrize("factor", [1, 2])
    def test_block_below_the_noise_is_unsure(self, factor):
        result = check_weighted_sines(1e-17, factor)
        assert [block.verdict for block in result.blocks] == ["right", "unsure"]
        assert "x['b']" in str(result)

    def test_each_block_has_its_own_factor(self):
        x = {"a": A, "b": B, "c": A}
        gradient = {"a": 2 * np.cos(A), "b": -np.cos(B), "c": np.cos(A)}
        result = check_gradient(lambda x: np.sin(list(x.values())).sum(), gradient, x)
        assert [block.factor for block in result.blocks] == pytest.approx([2, -1, None])

    def test_resolved_blocks_cost_no_evaluations(self):
        result = check_gradient(lambda x: np.sin(x).sum(), list(np.cos(A)), list(A))
        assert result and result.evaluations <= 40

    def test_small_blocks_are_compared_together(self):
        weights, x = np.logspace(0, -8, 24), list(np.tile(A, (4, 1)))
        gradient = [weight * np.cos(row) for weight, row in zip(weights, x, strict=True)]
        result = check_gradient(lambda x: weights @ np.sin(x).sum(axis=1), gradient, x)
        assert result and result.evaluations <= 40 + 2 * len(x)

    def test_one_wrong_block_among_many_is_found_by_bisection(self):
        x = list(np.tile(A, (10, 1)))
        gradient = list(np.cos(x))
        gradient[37] = 2 * gradient[37]
        result = check_gradient(lambda x: np.sin(x).sum(), gradient, x)
        assert [index for index, block in enumerate(result.blocks) if not block] == [37]
        assert result.evaluations <= 6 * len(x)

    @pytest.mark.parametrize(("sign", "expected"), [(1, "right"), (-1, "wrong")])
    def test_small_entry_in_float32_is_checked_without_the_large_one(self, sign, expected):
        weights, x = np.float32([1e4, 1, 2]), np.float32([1e-4, 0.5, 0.3])
        gradient = weights * np.cos(weights * x) * np.float32([1, sign, 1])
        assert check_gradient(lambda x: np.sin(weights * x).sum(), gradient, x).verdict == expected

    def test_missing_term_in_a_small_entry_is_not_slight(self):
        weights, x = np.array([1e6, 1e3, 1]), np.array([1.0, 2, 3])
        assert check_gradient(lambda x: weights @ x + 0.01 * x @ x, weights, x).verdict == "wrong"

    def test_guard_is_slight_in_every_block(self):
        x = {"a": abs(A) + 0.1, "b": 0.5}
        result = check_gradient(
            lambda x: np.log(x["a"] + 1e-7).sum() + 1e-3 * np.log(x["b"] + 1e-7),
            {"a": 1 / x["a"], "b": 1e-3 / x["b"]},
            x,
        )
        assert (result.verdict, result.reason) == ("right", "slight")

    def test_solver_tolerance_in_a_single_number_is_slight(self):
        assert check_gradient(np.sin, np.cos(0.3) * (1 + 1e-9), 0.3).reason == "slight"

    @pytest.mark.parametrize("family", benchmark.FAMILIES)
    def test_benchmark_family_has_no_wrong_verdict(self, family):
        trials = (benchmark.run_trial(benchmark.FAMILIES[family], seed) for seed in range(4))
        counts = sum(trials, Counter())
        assert counts["wrong"] == counts["missed"] == counts["gross"] == 0
        assert counts["injected wrong"] > 0


def compute_centered_loss(x):
    """Return a loss whose bias cancels, as one before batch normalization does."""
    z = x["a"] + x["bias"]
    centered = z - z.mean(axis=0)
    dz = np.cos(centered) - np.cos(centered).mean(axis=0)
    return np.sin(centered).sum() / 7, {"a": dz / 7, "bias": dz.sum(axis=0) / 7}


def compute_product_loss(x):
    return np.sum(np.sin(x["a"]) * x["gain"]), {
        "a": np.cos(x["a"]) * x["gain"],
        "gain": np.sin(x["a"]),
    }


def compute_loss_without_gain(x):
    value, gradient = compute_product_loss(x)
    return value, gradient | {"a": np.cos(x["a"])}


class TestSpecialPoints:
    def test_gradient_that_is_zero_everywhere_is_right(self):
        result = check_gradient(compute_centered_loss, True, {"a": A, "bias": B[0]})
        assert result and "x['bias'] is zero everywhere" in str(result)

    def test_blind_point_is_reported_and_more_points_settle_it(self):
        x = {"a": A, "gain": 0 * B}
        result = check_gradient(compute_product_loss, True, x)
        assert (result.verdict, result.reason) == ("unsure", "stationary")
        assert "x['a']" in str(result) and "blind" in str(result)
        assert check_gradient(compute_product_loss, True, x, points=2)

    def test_gain_of_one_does_not_hide_a_missing_factor(self):
        x = {"a": A, "gain": np.ones(A.shape)}
        assert check_gradient(compute_product_loss, True, x)
        result = check_gradient(compute_loss_without_gain, True, x)
        assert (result.verdict, result.block) == ("wrong", "a")
        assert "x['gain']" in str(result)

    def test_stored_gradient_is_not_checked_at_another_point(self):
        x = {"a": A, "gain": np.ones(A.shape)}
        gradient = compute_product_loss(x)[1]
        assert check_gradient(lambda x: compute_product_loss(x)[0], lambda _: gradient, x)
        result = check_gradient(lambda x: compute_product_loss(x)[0], gradient, x)
        assert result and "all 1" in str(result)

    def test_backward_pass_with_a_cache_from_x_is_not_checked_at_another_bias(self):
        x = {"w": A, "b": 0 * B}
        slope = np.cos(A**2)
        assert check_gradient(
            lambda x: np.sin(x["w"] ** 2 + x["b"]).sum(),
            lambda x: {"w": 2 * x["w"] * slope, "b": slope},
            x,
        )

    def test_more_points_find_a_mistake_that_x_hides(self):
        assert check_gradient(lambda x: x**3, lambda x: 6 * x, 2.0)
        assert check_gradient(lambda x: x**3, lambda x: 6 * x, 2.0, points=2).verdict == "wrong"

    @pytest.mark.parametrize(("grad", "points"), [(np.cos, 0), (0.5, 2), (lambda _: np.cos(1), 2)])
    def test_invalid_points_raises(self, grad, points):
        with pytest.raises(ValueError, match="points"):
            check_gradient(np.sin, grad, 1.0, points=points)


class TestSymmetricMatrices:
    S = A.T @ A

    def test_function_of_one_triangle_gets_a_hint(self):
        def f(S):
            return 2 * np.log(np.linalg.cholesky(S).diagonal()).sum()

        assert check_gradient(f, np.linalg.inv, self.S).reason == "symmetric"
        assert check_gradient(f, 2 * np.linalg.inv(self.S), self.S).verdict == "wrong"

    def test_transposed_gradient_at_a_symmetric_point_is_wrong(self):
        assert check_gradient(lambda S: np.vdot(B[:4], S), B[:4].T, self.S).reason == "order"
