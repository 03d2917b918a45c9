"""Inferring roles from the names and defaults of parameters."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.conventions import build_signature

from grader.assignments.conventions.roles import (
    COURSE_ROLES,
    INJECTABLE_GLOBALS_PATTERN,
    ROLE_PATTERNS,
    infer_role,
    list_role_orders,
    parse_default,
)

STANDARD_ROLES = ("weights", "inputs", "hidden", "classes", "X", "y", "lambda")
NAMES_BY_ROLE = {
    "theta1": "Theta1 W1 w_1 initial_Theta1",
    "theta2": "Theta2 W2 weights2",
    "weights": "theta params nnTheta thetas_flattened serializeThetas unrolled_params",
    "lambda": "lambda Lambda _lambda lamda lmbda myLamdba lb l λ reg reg_param regularization",
    "X": "x X_train flattenedX all_X features",
    "y": "Y y_onehot y_matrix all_y labels targets",
    "sizes": "layer_sizes layers architecture",
    "shapes": "shapes theta_shapes",
    "shape1": "theta1_shape shape1",
    "shape2": "theta2_shape shape2",
    "inputs": "input_size n_inputs num_features n1",
    "hidden": "hidden_size numHiddenUnits s2",
    "classes": "K num_classes output_layer_size",
    "m": "m n_samples training_set_size",
    "rate": "learning_rate learningRate lr alpha",
}


def list_orders(parameters, **fields):
    orders = list_role_orders(build_signature(parameters, **fields), STANDARD_ROLES)
    return [" ".join(roles) for roles in orders]


@pytest.mark.parametrize("role", NAMES_BY_ROLE)
def test_role_is_inferred_from_its_usual_names(role):
    for name in NAMES_BY_ROLE[role].split():
        assert infer_role(name) == role, name
        assert re.fullmatch(INJECTABLE_GLOBALS_PATTERN, name), name


@pytest.mark.parametrize(
    "name",
    [
        "nn_cost_lambda",
        "nnCostLambda",
        "best_lamda",
        "_l2_lambda",
        "decay_lmbda",
        "cost_lam",
        "cost_λ",
        "cost_lambda_val",
    ],
)
def test_lambda_accepts_any_qualifier(name):
    assert infer_role(name) == "lambda"


@pytest.mark.parametrize(
    "name",
    [
        "matlab",
        "total_lb",
        "slam",
        "lambdas",
        "use_lambda",
        "withRegLambda",
        "_use_lambda",
        "data",
        "cost",
    ],
)
def test_unrelated_name_has_no_role(name):
    assert infer_role(name) is None


def test_course_roles_agree_with_the_patterns():
    for name, role in COURSE_ROLES.items():
        matches = [key for key, pattern in ROLE_PATTERNS.items() if re.fullmatch(pattern, name)]
        assert matches[0] == role


@pytest.mark.parametrize(
    ("parameter", "default"), [("a", None), ("b", 0.5), ("c", "cost"), ("d", None), ("e", None)]
)
def test_only_a_literal_default_is_parsed(parameter, default):
    signature = build_signature("a, b=0.5, c='cost', d=np.ones(3), e=[[")
    assert parse_default(signature, parameter) == default


@pytest.mark.parametrize(
    ("parameters", "roles"),
    [
        pytest.param("X, y, theta, lam", "X y weights lambda", id="names give the order"),
        pytest.param("W1, W2, X, y, c", "theta1 theta2 X y lambda", id="matrices are the weights"),
        pytest.param("theta, X, y, c", "weights X y lambda", id="lambda before a layer size"),
        pytest.param("theta, a, b, X, y", "weights inputs hidden X y", id="standard order"),
        pytest.param("theta, X, y, alpha", "weights X y lambda", id="rate stands for lambda"),
        pytest.param("theta, X, y, alpha, lam", "weights X y rate lambda", id="rate beside lambda"),
        pytest.param("theta, X, y, alpha, lr", "weights X y lambda rate", id="two rates"),
        pytest.param("theta, X, y, Y", "weights X y targets", id="second y is the targets"),
        pytest.param("theta, X, y, Y, labels", "weights X y targets lambda", id="third y"),
        pytest.param("theta, X, y, regularize_flag", "weights X y lambda", id="role before suffix"),
        pytest.param("theta, X, y, params", "weights X y lambda", id="repeated role is unknown"),
        pytest.param("theta, X, y, reg=True", "weights X y flag", id="boolean default"),
        pytest.param("theta, X, y, returnGrad", "weights X y flag", id="switch verb"),
        pytest.param("theta, X, y, cost_only", "weights X y flag", id="switch suffix"),
        pytest.param("theta, X, y, use_lambda", "weights X y flag", id="switch for lambda"),
        pytest.param("theta, X, y, debug=None", "weights X y", id="switch with other default"),
        pytest.param("theta, X, y, c=0", "weights X y lambda", id="default 0 may be lambda"),
        pytest.param("theta, X, y, c=1", "weights X y lambda", id="default 1 may be lambda"),
        pytest.param("theta, X, y, lam, c=0", "weights X y lambda", id="default 0 beside lambda"),
        pytest.param("theta, X, y, eps=1e-9", "weights X y", id="trailing default is omitted"),
        pytest.param(
            "theta, X, y, eps=1e-9, lam=0", "weights X y default lambda", id="inner default"
        ),
    ],
)
def test_likeliest_roles(parameters, roles):
    assert list_orders(parameters)[0] == roles


@pytest.mark.parametrize(
    ("parameter", "role"), [("mode", "flag"), ("reg='l2'", "flag"), ("reg", "lambda")]
)
def test_parameter_compared_with_strings_is_a_flag_unless_its_name_has_a_role(parameter, role):
    mode_strings = {"mode": ["cost"], "reg": ["l2"]}
    orders = list_orders(f"theta, X, y, {parameter}", mode_strings=mode_strings)
    assert orders == [f"weights X y {role}"]


def test_last_unknown_parameter_may_be_sizes_the_example_count_or_a_flag():
    orders = list_orders("theta, n1, n2, n3, X, y, lam, c")
    assert [order.split()[-1] for order in orders] == ["sizes", "m", "flag"]


def test_four_unknown_names_give_every_permutation():
    assert len(set(list_orders("a, b, c, d"))) == 24


def test_number_of_orders_is_limited():
    assert len(list_orders("a, b, c, d, e, f")) <= 24


def test_standard_roles_are_tried_despite_misleading_names():
    assert list_orders("theta, n2, n1, n3, X, y, lam") == [
        "weights hidden inputs classes X y lambda",
        " ".join(STANDARD_ROLES),
    ]
    assert list_orders("theta, n1, n2, n3, X, y, lam") == [" ".join(STANDARD_ROLES)]


@pytest.mark.parametrize("parameters", ["theta, X, lam", "theta, y, lam", "X, y, lam", "W1, X, y"])
def test_weights_and_data_are_required(parameters):
    assert list_orders(parameters) == []


def test_data_may_be_global_but_weights_may_not():
    assert list_orders("theta", data_globals=["X", "y"]) == ["weights"]
    assert list_orders("X, y", data_globals=["theta"]) == []


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from(["theta", "X", "y", "Y", "W1", "W2", "lam", "K", "m", "a", "b", "c"]),
        min_size=1,
        unique=True,
    )
)
def test_every_order_gives_each_parameter_a_distinct_role(parameters):
    for order in list_orders(", ".join(parameters)):
        assert len(set(order.split())) == len(parameters)
