"""The baseline of the benchmarks: a plain pytest grader for exercise 4.

    SUBMISSION=/path/to/submission.py pytest benchmarks/baseline

It checks the five parts against a reference, and the gradient against finite differences. It runs
the submission in its own process without a sandbox, supports one calling convention, and gives no
diagnosis.
"""

import os
import runpy

import numpy as np
import reference

MAX_INITIAL_WEIGHT = 0.12
FINITE_DIFFERENCE_STEP = 1e-4


def build_arguments(input_size, hidden_size, label_count, example_count):
    """Return random arguments for nnCostFunction, all except lambda_."""
    rng = np.random.default_rng(0)
    X = rng.random((example_count, input_size))
    y = rng.integers(label_count, size=example_count)
    weight_count = (input_size + 1) * hidden_size + (hidden_size + 1) * label_count
    weights = rng.uniform(-MAX_INITIAL_WEIGHT, MAX_INITIAL_WEIGHT, weight_count)
    return weights, input_size, hidden_size, label_count, X, y


SUBMISSION = runpy.run_path(os.environ["SUBMISSION"])
FULL_SIZE_ARGUMENTS = build_arguments(400, 25, 10, example_count=5000)


def assert_cost_matches(lambda_):
    actual, _ = SUBMISSION["nnCostFunction"](*FULL_SIZE_ARGUMENTS, lambda_)
    expected, _ = reference.compute_cost_and_gradient(*FULL_SIZE_ARGUMENTS, lambda_)
    assert np.allclose(actual, expected)


def assert_gradient_matches(lambda_):
    _, actual = SUBMISSION["nnCostFunction"](*FULL_SIZE_ARGUMENTS, lambda_)
    _, expected = reference.compute_cost_and_gradient(*FULL_SIZE_ARGUMENTS, lambda_)
    assert np.allclose(actual, expected)


def test_unregularized_cost_matches_reference():
    assert_cost_matches(lambda_=0.0)


def test_regularized_cost_matches_reference():
    assert_cost_matches(lambda_=1.0)


def test_sigmoid_gradient_matches_reference():
    z = np.arange(-5.0, 6.0)
    assert np.allclose(SUBMISSION["sigmoidGradient"](z), reference.compute_sigmoid_gradient(z))


def test_unregularized_gradient_matches_reference():
    assert_gradient_matches(lambda_=0.0)


def test_regularized_gradient_matches_reference():
    assert_gradient_matches(lambda_=3.0)


def test_gradient_matches_finite_differences():
    weights, *other_arguments = build_arguments(3, 5, 3, example_count=5)

    def evaluate(point):
        return SUBMISSION["nnCostFunction"](point, *other_arguments, 3.0)

    expected = np.empty(weights.size)
    for index in range(weights.size):
        offset = np.zeros(weights.size)
        offset[index] = FINITE_DIFFERENCE_STEP
        cost_difference = evaluate(weights + offset)[0] - evaluate(weights - offset)[0]
        expected[index] = cost_difference / (2 * FINITE_DIFFERENCE_STEP)
    _, actual = evaluate(weights)
    assert np.allclose(actual, expected)
