"""Which of several functions in a submission answers each part."""

import pytest
from support.core import (
    BY_COLUMNS,
    COST_ONLY,
    VECTORIZED,
    edit_source,
    ignores_matrix_warning,
    judge_source,
    list_statuses,
)

pytestmark = ignores_matrix_warning

BLANK_STARTER = "def nnCostFunction(nn_params, X, y, lambda_):\n    return 0\n"
WRONG_COST = ("J = cost +", "J = 1 + cost +")
ALL_PASSED = ["pass"] * 5


def define_version(name, *replacements):
    return edit_source(VECTORIZED, *replacements).replace("nnCostFunction", name)


def list_selected_names(marks):
    """Return the function of each part, apart from the sigmoid gradient."""
    return [marks[index].binding.function.signature.name for index in (0, 1, 3, 4)]


def test_named_function_counts_even_beside_a_correct_one():
    marks = judge_source(
        define_version("nnCostFunction", WRONG_COST) + define_version("cost")
    ).marks
    assert list_selected_names(marks) == ["nnCostFunction"] * 4
    assert list_statuses(marks) == ["fail", "fail", "pass", "pass", "pass"]


def test_selected_name_takes_precedence_for_the_first_function_only():
    source = define_version("nnCostFunction", WRONG_COST) + define_version("custom")
    marks = judge_source(source, selected_names=["custom"]).marks
    assert (list_selected_names(marks), list_statuses(marks)) == (["custom"] * 4, ALL_PASSED)


def test_named_draft_without_the_penalty_yields_to_its_successor():
    draft = define_version("nnCostFunction", ("    m = X", "    lambda_ = 0\n    m = X"))
    marks = judge_source(draft + define_version("regularized_cost")).marks
    assert list_selected_names(marks) == ["nnCostFunction", "regularized_cost"] * 2
    assert list_statuses(marks) == ALL_PASSED


def test_named_function_without_a_gradient_yields_to_one_with_it():
    source = define_version("nnCostFunction", COST_ONLY) + define_version("backprop")
    marks = judge_source(source).marks
    assert list_selected_names(marks) == ["nnCostFunction"] * 2 + ["backprop"] * 2


def test_correct_function_is_preferred_among_unnamed_ones():
    known_mistake = ("np.log(1 - a3)) / m", "np.log(1 - a3))")
    marks = judge_source(define_version("cost_a") + define_version("cost_b", known_mistake)).marks
    assert list_statuses(marks) == ALL_PASSED


@pytest.mark.parametrize(
    ("replacement", "status"), [(WRONG_COST, "fail"), (("J = cost", "J = cots"), "error")]
)
def test_written_function_is_preferred_to_a_blank_starter(replacement, status):
    marks = judge_source(BLANK_STARTER + define_version("cost", replacement)).marks
    assert (list_selected_names(marks)[0], marks[0].status) == ("cost", status)


def test_cost_and_gradient_must_unroll_the_weights_in_the_same_order():
    gradient = define_version("gradient", ("return J, ", "return "), *BY_COLUMNS)
    assert list_statuses(judge_source(gradient).marks)[3:] == ["pass", "pass"]
    marks = judge_source(define_version("cost", COST_ONLY) + gradient).marks
    assert list_statuses(marks) == ["pass", "pass", "pass", "fail", "fail"]


@pytest.mark.parametrize(
    ("replacements", "expected"),
    [([], ALL_PASSED), ([WRONG_COST], ["fail", "fail", "pass", "pass", "pass"])],
)
def test_switch_is_set_for_each_part(replacements, expected):
    source = edit_source(
        VECTORIZED,
        ("y, lambda_):", "y, lambda_, return_gradient=False):"),
        ("    d3 = ", "    if not return_gradient:\n        return J\n    d3 = "),
        ("return J, ", "return "),
        *replacements,
    )
    assert list_statuses(judge_source(source).marks) == expected
