"""Inputs that each depend on one heuristic or threshold of the gradient checker."""

import math

import numpy as np
import pytest

from grader import check_gradient
from grader.gradcheck.derivative import DerivativeEstimate, DerivativeEstimator
from grader.gradcheck.directions import DirectionSampler
from grader.gradcheck.discrepancy import (
    DirectionalCheck,
    _confirm_discrepancy,
    _is_refuted_by,
)
from grader.gradcheck.noise import NoiseEstimate, estimate_noise
from grader.gradcheck.objective import Objective, compute_norm, infer_epsilon
from grader.gradcheck.patterns import PatternMatcher
from grader.gradcheck.problem import Problem
from grader.gradcheck.tensors import FLOAT32_EPSILON, FLOAT64_EPSILON

X = np.random.default_rng(0).normal(size=12)


def sum_sines(x):
    return np.sin(x).sum()


def round_to_float32(value):
    return float(np.float32(value))


def sum_mixed_precision_terms(x):
    """Add a float32 term, which is constant over small steps, to a float64 term."""
    return round_to_float32(3 + 3e-4 * sum_sines(x)) + 1e-3 * (x @ x)


def compute_mixed_precision_gradient(x):
    return 3e-4 * np.cos(x) + 2e-3 * x


def add_error(gradient, index, relative_error):
    """Return a copy of `gradient` with an error at `index`, relative to its largest entry."""
    wrong_gradient = gradient.copy()
    wrong_gradient[index] += relative_error * abs(gradient).max()
    return wrong_gradient


def check_with_seeds(f, gradient, x):
    """Return the results for 12 seeds, whose average depends less on rounding than one does."""
    return [check_gradient(f, gradient, x, seed=seed) for seed in range(12)]


def get_mean_evaluations(results):
    return np.mean([result.evaluations for result in results])


def make_objective(f, gradient, x):
    problem = Problem(f, gradient, x, args=(), batched=False)
    problem.sample_x()
    return Objective(problem, problem.sample)


def make_estimator(f, gradient, x, noise_level=1e-16):
    return DerivativeEstimator(make_objective(f, gradient, x), NoiseEstimate(noise_level))


def make_estimate(direction, value, error, step=1e-3):
    return DerivativeEstimate(np.array(direction, float), step, value, error, 0.0, 0.0, 0.0, 0.0)


class TestVerdict:
    # The bits of 1e9 show that it is a float32 value. Those of a power of two do not.
    @pytest.mark.parametrize("offset", [1e9, 2**30])
    @pytest.mark.parametrize("gradient", [0 * X, np.cos(X)], ids=["zero", "correct"])
    def test_float32_value_too_large_to_change_is_unsure(self, offset, gradient):
        result = check_gradient(lambda x: round_to_float32(offset + sum_sines(x)), gradient, X)
        assert (result.verdict, result.reason) == ("unsure", "noise")

    @pytest.mark.parametrize("locate", [True, False])
    def test_discrepancy_next_to_a_pole_is_unsure(self, locate):
        x = math.pi / 2 - 1e-14
        result = check_gradient(np.tan, 1 / np.cos(x) ** 2, x, locate=locate)
        assert (result.verdict, result.reason) == ("unsure", "noise")

    @pytest.mark.parametrize("locate", [True, False])
    @pytest.mark.parametrize("seed", range(4))
    def test_subgradient_at_opposite_kinks_is_unsure(self, seed, locate):
        def f(x):
            return abs(x[0]) - abs(x[1]) + sum_sines(x)

        x = np.array([0, 0, 0, *X])
        gradient = np.cos(x)
        gradient[:2] += [1, -1]
        result = check_gradient(f, gradient, x, seed=seed, locate=locate)
        assert (result.verdict, result.reason) == ("unsure", "kink")

    def test_relu_derivative_of_zero_at_nearly_cancelling_kinks_is_unsure(self):
        def f(x):  # the slope in x[0] changes from 0.98 to 1
            return max(x[0], 0) - 0.98 * max(-x[0], 0) + sum_sines(x)

        x = np.array([0, *abs(X)])
        result = check_gradient(f, np.cos(x), x)
        assert (result.verdict, result.reason) == ("unsure", "kink")

    def test_nan_entry_on_a_small_kink_is_unsure(self):
        x = np.array([0, *abs(X)])
        gradient = np.array([math.nan, *np.cos(x[1:])])
        result = check_gradient(lambda x: 0.01 * max(x[0], 0) + sum_sines(x), gradient, x)
        assert (result.verdict, result.reason) == ("unsure", "kink")

    def test_slight_errors_in_a_few_small_entries_are_wrong(self):
        x = np.linspace(0, 1.5, 12)
        gradient = np.cos(x)
        gradient[-2:] += 1e-7
        assert check_gradient(sum_sines, gradient, x).reason == "entries"

    def test_extra_direction_separates_a_factor_from_a_single_entry(self):
        x = np.array([1e-9, *abs(X)])  # the first entry dominates the gradient
        assert check_gradient(lambda x: np.log(x).sum(), 2 / x, x).reason == "factor"

    def test_extra_direction_is_skipped_to_locate_an_entry_in_60_evaluations(self):
        x = X + 1e6  # needs extra evaluations, to find the noise level and the step
        result = check_gradient(sum_sines, add_error(np.cos(x), 11, 0.1), x)
        assert (result.reason, result.index) == ("entry", 11)
        assert result.evaluations <= 60

    @pytest.mark.parametrize(
        ("f", "x"),
        [(lambda x: sum_sines(1e5 * x), X), (lambda x: np.tanh(x * 1e9).sum(), X / 1e9)],
        ids=["high frequency", "saturating"],
    )
    def test_high_curvature_is_not_mistaken_for_a_kink(self, f, x):
        assert check_gradient(f, np.full(x.size, math.nan), x).verdict == "wrong"

    def test_factor_shared_by_all_blocks_names_no_entry(self):
        result = check_gradient(lambda x: x[0] @ x[1], [2 * X, 2 * X], [X, X])
        assert (result.reason, result.block, result.index) == ("factor", None, None)


class TestDirections:
    def test_zero_and_subnormal_entries_use_the_geometric_mean_scale(self):
        sampler = DirectionSampler(np.array([1e-30, -1e-10, 0, 1e-320]), seed=0)
        assert sampler.relative_scale == pytest.approx([1e-30, 1e-10, 1e-20, 1e-20], abs=0, rel=0.1)

    def test_components_have_distinct_magnitudes_from_half_to_one(self):
        sampler = DirectionSampler(X, seed=0)
        magnitudes = abs(sampler.draw_direction(sampler.uniform_scale))
        assert len(set(magnitudes)) == X.size
        assert 0.5 <= magnitudes.min() < magnitudes.max() <= 1


class TestPrecision:
    @pytest.mark.parametrize(
        ("numbers", "expected"),
        [(X, FLOAT64_EPSILON), (X.astype("f4"), FLOAT32_EPSILON), ([3.0, 0.25], FLOAT64_EPSILON)],
    )
    def test_epsilon_is_inferred_from_significant_bits(self, numbers, expected):
        assert infer_epsilon(np.array(numbers, float)) == expected

    def test_float32_gradient_converted_to_float64_passes(self):
        gradient = np.cos(X).astype("f4").astype(float)
        assert check_gradient(sum_sines, gradient, X).verdict == "right"

    @pytest.mark.parametrize("scale", [1e-200, 1e200])
    def test_norm_does_not_underflow_or_overflow(self, scale):
        with np.errstate(all="ignore"):
            assert compute_norm(scale * np.array([3.0, 4.0])) / scale == pytest.approx(5)


class TestNoise:
    @pytest.mark.parametrize(
        ("f", "x"),
        [
            pytest.param(lambda x: round_to_float32(sum_sines(x)), X, id="float32 value"),
            pytest.param(lambda x: round_to_float32(X @ x) / 3, 0 * X, id="scaled, at f(x) = 0"),
        ],
    )
    def test_float32_arithmetic_in_f_is_detected(self, f, x):
        objective = make_objective(f, X / 3, x)
        estimate_noise(objective, DirectionSampler(x, seed=0))
        assert objective.value_epsilon == FLOAT32_EPSILON

    def test_constant_float32_value_has_float32_noise(self):
        noise = estimate_noise(make_objective(lambda x: 1e9, X, X), DirectionSampler(X, seed=0))
        assert noise.level >= FLOAT32_EPSILON * 1e9 / 2

    def test_noise_is_at_least_half_the_grid_spacing_of_the_values(self):
        objective = make_objective(lambda x: sum_sines(x) + 2.0**22 - 2.0**22, np.cos(X), X)
        assert estimate_noise(objective, DirectionSampler(X, seed=0)).level >= 2.0**-32

    def test_small_error_is_detected_in_a_sum_that_cancels(self):
        x = np.linspace(-1, 1, 1000)
        gradient = np.cos(x)
        gradient[-1] += 1e-7 * gradient.max()
        assert check_gradient(sum_sines, gradient, x).verdict == "wrong"

    def test_narrowing_stops_when_noise_hides_the_linear_term(self):
        rng = np.random.default_rng(0)
        objective = make_objective(lambda x: sum_sines(x) + 1e-3 * rng.normal(), np.cos(X), X)
        estimate_noise(objective, DirectionSampler(X, seed=0))
        assert objective.problem.evaluation_count == 15  # x, and two windows of 7 points

    def test_narrowing_stops_at_the_minimum_width_on_a_domain_boundary(self):
        result = check_gradient(math.sqrt, 1.0, 0.0)
        assert (result.verdict, result.reason) == ("unsure", "domain")
        assert result.evaluations <= 33  # 4 points in each of 7 windows, and 5 more

    def test_kink_near_x_is_not_mistaken_for_noise(self):
        x = np.array([1 + 1e-6, *abs(X)])
        assert (
            check_gradient(lambda x: 1e4 + abs(x - 1).sum(), np.sign(x - 1), x).reason == "agrees"
        )

    def test_small_error_is_detected_where_the_second_derivative_jumps(self):
        assert check_gradient(lambda x: x * abs(x) + x, 1 + 1e-7, 0.0).verdict == "wrong"

    @pytest.mark.parametrize("decimal_count", [4, 6])
    @pytest.mark.parametrize("seed", range(4))
    def test_rounded_term_is_not_mistaken_for_a_constant(self, decimal_count, seed):
        def f(x):
            return round(sum_sines(x), decimal_count) + x @ x

        assert check_gradient(f, np.cos(X) + 2 * X, X, seed=seed).verdict == "right"


class TestDerivative:
    def test_rounding_noise_ends_the_step_reduction(self):
        x = X * 1e-15
        result = check_gradient(lambda x: (np.exp(x) - 1 + x).sum(), np.exp(x) + 1, x)
        assert result.verdict == "right"
        assert result.evaluations <= 60

    def test_small_error_is_detected_in_a_high_frequency_function(self):
        gradient = 1e5 * np.cos(1e5 * X)
        gradient[-1] += 0.01
        assert check_gradient(lambda x: sum_sines(1e5 * x), gradient, X).verdict == "wrong"

    def test_step_ratio_resolves_a_nearby_kink_in_few_evaluations(self):
        x = np.array([1 + 1e-7, *abs(X)])
        results = check_with_seeds(lambda x: abs(x - 1).sum(), np.sign(x - 1), x)
        assert {result.verdict for result in results} == {"right"}
        assert get_mean_evaluations(results) <= 59

    def test_one_step_reduction_does_not_overshoot_into_rounding_noise(self):
        results = check_with_seeds(lambda x: (np.exp(x) - 1 + x).sum(), 0 * X, 1e-15 * X)
        assert np.median([result.resolution for result in results]) < 1e-7

    def test_step_reduction_accelerates_if_the_first_is_not_enough(self):
        results = check_with_seeds(lambda x: sum_sines(1e12 * x), 1e12 * np.cos(1e12 * X), X)
        assert get_mean_evaluations(results) <= 125

    @pytest.mark.parametrize("seed", [9, 20])
    def test_resolution_comes_from_the_most_precise_step(self, seed):
        def f(x):
            return round(sum_sines(x), 4) + np.exp(3 * x).sum()

        assert check_gradient(f, np.cos(X) + 3 * np.exp(3 * X), X, seed=seed).resolution < 0.6

    def test_step_shrinks_quickly_outside_the_domain(self):
        estimator = make_estimator(math.log, 1e9, 1e-9)
        assert estimator.estimate_derivative(np.ones(1), step=0.25) is not None

    def test_initial_step_does_not_underflow(self):
        noise = NoiseEstimate(1e-16, nonsmooth_distance=1e-310)
        estimator = DerivativeEstimator(make_objective(sum_sines, np.cos, X), noise)
        assert estimator.choose_initial_step(np.ones(X.size)) >= 1e-100

    def test_estimate_at_a_discontinuity_is_not_significant(self):
        estimator = make_estimator(lambda x: np.sign(x - 1), 1.0, 1.0)
        assert not estimator.estimate_derivative(np.ones(1), step=0.25).is_significant

    def test_contradicted_noise_level_grows_at_least_fourfold(self):
        estimator = make_estimator(sum_sines, np.cos, X, noise_level=1.0)
        estimator.increase_noise(1.5)
        assert estimator.noise.level == 4

    def test_quantized_term_does_not_hide_a_single_wrong_entry(self):
        gradient = np.cos(X) + 2 * X
        gradient[-1] += 0.1 * abs(gradient).max()
        result = check_gradient(lambda x: round(sum_sines(x), 4) + x @ x, gradient, X)
        assert (result.reason, result.index) == ("entry", X.size - 1)


class TestDiscrepancy:
    def test_correct_gradient_is_tested_in_four_directions(self):
        # One evaluation at x, 7 for the noise, and at least 6 for each direction.
        assert check_gradient(sum_sines, np.cos, X).evaluations >= 1 + 7 + 4 * 6

    @pytest.mark.parametrize("seed", [1, 2])
    def test_search_is_repeated_after_an_unconfirmed_discrepancy(self, seed):
        # The first discrepancy includes the derivative of the float32 term.
        gradient = add_error(compute_mixed_precision_gradient(X), 4, 0.1)
        result = check_gradient(sum_mixed_precision_terms, gradient, X, seed=seed)
        assert (result.reason, result.index) == ("entry", 4)

    def test_small_step_from_a_kink_is_not_reused_for_the_next_direction(self):
        x = np.array([0, *abs(X[:2])])
        gradient = add_error(np.cos(x), 2, 0.05)
        result = check_gradient(lambda x: sum_sines(x) + 0.01 * abs(x[0]), gradient, x, seed=3)
        assert (result.reason, result.index) == ("entry", 2)

    def test_confirmation_uses_new_points(self):
        points = []

        def f(x):
            points.append(x)
            return 3 * x

        estimator = make_estimator(f, 1.0, 0.0)
        discrepancy = estimator.estimate_derivative(np.ones(1), step=1e-3)
        assert _confirm_discrepancy(estimator, discrepancy)
        assert len(set(points)) == len(points)

    def test_discrepancy_from_a_constant_float32_term_is_not_confirmed(self):
        estimator = make_estimator(lambda x: round_to_float32(3 + x), 1.0, 0.0)
        discrepancy = estimator.estimate_derivative(np.ones(1), step=1e-9)
        assert discrepancy.is_significant
        assert not _confirm_discrepancy(estimator, discrepancy)
        assert estimator.noise.level > 1e-8

    @pytest.mark.parametrize(("error", "expected"), [(1e-12, True), (0.1, False)])
    def test_precise_estimate_in_the_other_scale_refutes_a_discrepancy(self, error, expected):
        estimates = (make_estimate([1, 1], value=0.0, error=error),)
        passed_check = DirectionalCheck(np.ones(2), estimates, resolutions=8 * error)
        discrepancy = make_estimate([1, -1], value=1.0, error=0.01)
        assert _is_refuted_by(discrepancy, passed_check) is expected


class TestLocalization:
    def test_single_wrong_entry_is_located_without_bisection(self):
        x = np.linspace(-1, 1, 10_000)
        result = check_gradient(sum_sines, add_error(np.cos(x), 777, 0.1), x)
        assert result.index == 777
        assert result.evaluations <= 60

    def test_larger_step_for_one_entry_confirms_an_error_near_the_noise(self):
        gradient = add_error(np.cos(X) + 2 * X, 4, 1e-3)
        result = check_gradient(lambda x: round(sum_sines(x), 5) + x @ x, gradient, X, seed=3)
        assert (result.reason, result.index) == ("entry", 4)

    def test_bisection_does_not_refine_its_estimates(self):
        gradient = add_error(compute_mixed_precision_gradient(X), 11, 0.1)
        result = check_gradient(sum_mixed_precision_terms, gradient, X)
        assert result.index == 11
        assert result.evaluations <= 110

    def test_weighted_search_stops_if_a_kink_makes_it_imprecise(self):
        result = check_gradient(np.max, [1, 0, 3], [2, 2, 1], seed=4)
        assert result.index == 2
        assert result.evaluations <= 112

    def test_largest_entry_is_tried_before_bisection(self):
        x = np.linspace(-1, 1, 1000)
        results = check_with_seeds(sum_sines, 2 * np.cos(x), x)
        assert all(result.index is not None for result in results)
        assert get_mean_evaluations(results) <= 60

    def test_reported_entry_contributes_substantially_to_the_discrepancy(self):
        x = np.linspace(0, 1.5, 100)
        gradient = np.cos(x) + 1e-6
        gradient[-10:] = 0
        for seed in range(5):
            assert check_gradient(sum_sines, gradient, x, seed=seed).index >= 90


class TestPatterns:
    def test_correction_that_explains_little_does_not_match(self):
        # A factor that corrects half of the estimates leaves residuals within their error bounds.
        estimates = [make_estimate([1, 0], 1.0, 0.6), make_estimate([0, 1], 0.0, 0.6)]
        matcher = PatternMatcher(make_estimator(np.sum, [10, 10], [1, 1]), estimates)
        assert matcher.match_pattern(None) is None

    def test_block_whose_true_gradient_is_zero_has_no_factor(self):
        for result in check_with_seeds(lambda x: sum_sines(x[0]), [np.cos(X), X], [X, X]):
            assert (result.reason, result.block, result.factor) == ("flat", 1, None)

    def test_number_whose_true_derivative_is_zero_has_no_factor(self):
        for result in check_with_seeds(lambda x: sum_sines(x[0]), [np.cos(X), 0.3], [X, 0.7]):
            assert (result.reason, result.block, result.factor) == ("entry", 1, None)
