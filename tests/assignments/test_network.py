"""The reference against the course's published values, and against complex-step derivatives."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.arrays import roll, unroll
from grader.assignments.network import CROSS_ENTROPY, SQUARED_ERROR, Network

network = Network()


def evaluate(thetas, X, labels_from_one, lambda_):
    Y = network.encode_targets(np.asarray(labels_from_one) - 1, len(thetas[-1]))
    return network.evaluate(thetas, X, Y, lambda_)


@pytest.mark.parametrize(("lambda_", "cost"), [(0, 3.08745), (1.5, 3.64704)])
def test_cost_matches_the_course_submission_values(lambda_, cost):
    X = np.sin(np.arange(1, 33)).reshape(16, 2, order="F") / 5
    weights = np.r_[np.sin(np.arange(1, 24, 2)), np.cos(np.arange(1, 40, 2))]
    thetas = roll(weights, [(4, 3), (4, 5)], "F")
    result = evaluate(thetas, X, 1 + np.arange(1, 17) % 4, lambda_)
    assert result.cost == pytest.approx(cost, abs=5e-6)


def test_cost_and_gradient_match_the_course_test_case():
    thetas = roll(np.arange(1, 19) / 10, [(2, 3), (4, 3)], "F")
    X, y = np.cos([[1, 2], [3, 4], [5, 6]]), [4, 2, 3]
    assert evaluate(thetas, X, y, 0).cost == pytest.approx(7.406970, abs=1e-6)
    result = evaluate(thetas, X, y, 4)
    assert result.cost == pytest.approx(19.473637, abs=1e-6)
    published = (
        "0.76614 0.97990 0.37246 0.49749 0.64174 0.74614 0.88342 0.56876 0.58467"
        " 0.59814 1.92598 1.94462 1.98965 2.17855 2.47834 2.50225 2.52644 2.72233"
    )
    gradient = unroll(list(result.gradient.values()), "F")
    assert gradient == pytest.approx(np.array(published.split(), float), abs=5e-6)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    sizes=st.lists(st.integers(1, 4), min_size=2, max_size=6),
    loss=st.sampled_from([CROSS_ENTROPY, SQUARED_ERROR]),
    lambda_=st.floats(0, 5),
    seed=st.integers(0, 2**32),
)
def test_gradient_equals_the_complex_step_derivative(sizes, loss, lambda_, seed):
    rng = np.random.default_rng(seed)
    shapes = [(outputs, inputs + 1) for inputs, outputs in pairwise(sizes)]
    weights = rng.normal(size=sum(rows * columns for rows, columns in shapes))
    X, Y = rng.normal(size=(5, sizes[0])), rng.integers(0, 2, (5, sizes[-1]))

    def evaluate_at(vector):
        return Network(loss).evaluate(roll(vector, shapes), X, Y, lambda_)

    derivatives = [
        evaluate_at(weights + 1e-30j * direction).cost.imag / 1e-30
        for direction in np.eye(weights.size)
    ]
    assert unroll(list(evaluate_at(weights).gradient.values())) == pytest.approx(
        derivatives, abs=1e-12
    )
