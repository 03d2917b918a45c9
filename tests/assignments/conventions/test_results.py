"""Finding the cost and the gradient in a return value."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.conventions import build_convention, build_signature

from grader.arrays import unroll
from grader.assignments.conventions.results import parse_cost_and_gradient

J, A, B = np.asarray(2.5), np.arange(1.0, 16).reshape(3, 5), np.arange(21.0, 29).reshape(2, 4)
VECTOR = unroll([A, B])
GRADIENT = {"Theta1_grad": A, "Theta2_grad": B}
EXPECTED = {"J": J, **GRADIENT}


def parse(result, expected=EXPECTED, name="cost", order="C"):
    convention = build_convention(build_signature(name=name), order=order)
    return parse_cost_and_gradient(convention, result, expected)


def assert_outputs(actual, expected):
    assert actual.keys() == expected.keys()
    for name in expected:
        np.testing.assert_array_equal(actual[name], expected[name], strict=True)


@pytest.mark.parametrize(
    "result",
    [
        pytest.param([J, VECTOR], id="vector"),
        pytest.param([VECTOR, J], id="gradient first"),
        pytest.param([J.reshape(1, 1), VECTOR[:, None]], id="1×1 cost and column"),
        pytest.param([VECTOR[:, None], J], id="column first"),
        pytest.param([A[None], B[None], J], id="matrices with an extra axis"),
        pytest.param([J, [A, B]], id="matrices"),
        pytest.param([J, A.T, B.T], id="transposed matrices"),
        pytest.param([J, A.ravel(), B.ravel()], id="flat matrices"),
        pytest.param([J, None, "text", np.ones(4), VECTOR], id="unrelated values"),
        pytest.param([J, {"dW2": B, "dW1": A}], id="last layer first"),
        pytest.param([J, {"dW10": B, "dW9": A}], id="numeric key order"),
        pytest.param({"J": J, "a2": J, "g1": A, "a3": np.ones(4), "g2": B}, id="interleaved keys"),
        pytest.param({"J": J, "hidden": A, "final": B}, id="unnumbered keys"),
    ],
)
def test_outputs_are_found(result):
    assert_outputs(parse(result), EXPECTED)


@pytest.mark.parametrize("pieces", [[unroll([A, B], "F")], [A.ravel("F"), B.ravel("F")]])
def test_gradient_is_read_in_the_order_of_the_weights(pieces):
    assert_outputs(parse([J, *pieces], order="F"), EXPECTED)


def test_square_matrices_are_not_transposed():
    expected = {"J": J, "Theta1_grad": A[:, :3], "Theta2_grad": B[:, :2]}
    result = [J, A[:, :3].T, B[:, :2].T]
    assert_outputs(parse(result, expected), dict(zip(expected, result, strict=True)))


@pytest.mark.parametrize(
    ("result", "outputs"), [(J, {"J": J}), (VECTOR, GRADIENT), ([None, A, B], GRADIENT), (None, {})]
)
def test_absent_output_is_omitted(result, outputs):
    assert_outputs(parse(result), outputs)


def test_only_the_cost_is_parsed_if_only_it_is_expected():
    assert_outputs(parse([VECTOR, J], {"J": J}), {"J": J})
    assert parse(VECTOR, {"J": J}) == {}


@pytest.mark.parametrize(
    ("costs", "selected"), [([2.5, 9], 2.5), ([9, 2.5], 2.5), ([3, 9], 3), ([4, 2.5, 9], 4)]
)
def test_closer_of_the_first_and_last_cost_is_selected(costs, selected):
    assert parse([*costs, VECTOR])["J"] == selected


@pytest.mark.parametrize(("first_factor", "selected_factor"), [(1.0001, 1.0001), (1.01, 3)])
def test_regularised_version_is_selected_unless_the_first_is_correct(first_factor, selected_factor):
    outputs = parse([first_factor * J, first_factor * VECTOR, 3 * J, 3 * VECTOR])
    assert_outputs(outputs, {name: selected_factor * array for name, array in EXPECTED.items()})


def test_non_scalar_first_result_is_the_cost():
    assert_outputs(parse([np.ones(2), VECTOR], name="backprop"), {"J": np.ones(2), **GRADIENT})


def test_gradient_of_the_wrong_size_is_returned_for_each_matrix():
    outputs = parse([J, VECTOR[1:]])
    assert_outputs(outputs, {"J": J, **dict.fromkeys(GRADIENT, VECTOR[1:])})


@pytest.mark.parametrize("result", [VECTOR, A, [A[:, 1:], B[:, 1:]]])
def test_result_with_the_size_of_a_gradient_is_not_the_cost(result):
    assert parse(result).keys() == GRADIENT.keys()


def test_single_result_of_unknown_size_follows_the_function_name():
    assert parse(np.ones(2), name="nnCost").keys() == {"J"}
    assert parse(np.ones(2), name="nnGradient").keys() == GRADIENT.keys()
    assert parse(J, name="nnGradient").keys() == {"J"}


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([J, A, B, A.T, VECTOR, VECTOR[1:], np.ones(0), None, "text", {}])))
def test_any_result_gives_only_expected_names_and_both_matrices_or_neither(result):
    assert parse(result).keys() - {"J"} in (set(), GRADIENT.keys())
