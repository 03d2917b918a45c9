"""Selecting a function, listing its choices, and building its call."""

import numpy as np
import pytest
from support.conventions import PARAMETERS, build_signature

from grader.arrays import unroll
from grader.assignments.conventions import adapter as adapter_module
from grader.assignments.conventions.adapter import NetworkAdapter
from grader.assignments.ex4 import STARTERS
from grader.assignments.probes import draw_small_probe
from grader.spec import Draw
from grader.spec.calling import Convention, FunctionQuery

ADAPTER = NetworkAdapter(PARAMETERS.split(", "), STARTERS / "starter.py.txt")
INPUTS = draw_small_probe(Draw(0), (4, 7, 3), 11, is_penalised=True).inputs
THETAS, X, y, LAMBDA = INPUTS.values()
TARGETS = np.eye(3)[y]
WITH_LAMBDA, WITHOUT_LAMBDA = "theta, X, y, lam", "theta, X, y"


def build_query(output="J", lambda_=0.0, selected_names=(), strict=False):
    inputs = INPUTS | {"lambda_": lambda_}
    return FunctionQuery("nnCostFunction", inputs, [output], selected_names, strict)


def define_functions(*names):
    return [build_signature(name=name) for name in names]


def find_names(functions, **query_fields):
    candidates = ADAPTER.find_candidates(functions, build_query(**query_fields))
    return [function.name for function in candidates]


def list_choices(signature, **query_fields):
    return ADAPTER.list_choices(signature, build_query(**query_fields), None)


def list_choice_names(signature, **query_fields):
    return {choice.name for choice in list_choices(signature, **query_fields)}


def build_call(parameters, *descriptions, inputs=INPUTS, **fields):
    """Call with the options that have these `descriptions`, and otherwise with the first ones."""
    signature = build_signature(parameters, **fields)
    options = {}
    for choice in list_choices(signature):
        selected = [option for option in choice.options if option.description in descriptions]
        options[choice.name] = (selected or choice.options)[0]
    return ADAPTER.build_call(Convention(signature, options), inputs)


class TestFindCandidates:
    def test_assignment_name_is_first_and_then_the_latest_definition(self):
        functions = define_functions("nnCostFunction", "cost1", "cost2")
        assert find_names(functions) == ["nnCostFunction", "cost2", "cost1"]

    def test_strict_accepts_only_the_assignment_name(self):
        assert find_names(define_functions("nnCostFunction", "cost"), strict=True) == [
            "nnCostFunction"
        ]

    def test_selected_functions_are_sorted_for_the_output(self):
        functions = define_functions("cost", "grad", "loss")
        assert find_names(functions, selected_names=["grad", "cost"]) == ["cost", "grad"]

    @pytest.mark.parametrize("name", ["numericalGradient", "check_grad", "train_nn", "plot_cost"])
    def test_excluded_name_is_never_a_candidate(self, name):
        assert find_names(define_functions(name)) == []

    @pytest.mark.parametrize(
        "name", ["J", "loss", "backward", "nn", "feed_forward", "nnCostFunction"]
    )
    def test_unrelated_name_is_ignored_beside_a_related_one(self, name):
        assert find_names(define_functions(name, "ошибка")) == [name]

    def test_unrelated_name_is_a_candidate_if_there_is_no_other(self):
        assert find_names(define_functions("ошибка")) == ["ошибка"]

    @pytest.mark.parametrize(
        "parameters", ["theta, a, b", "W1, W2, a, b", "a, X, y", "a, b, c, d, e, f, g"]
    )
    def test_signature_that_resembles_a_cost_function_is_a_candidate(self, parameters):
        assert find_names([build_signature(parameters)]) == ["cost"]

    @pytest.mark.parametrize("parameters", ["a, b, c", "a, X, c", "theta, X, lam"])
    def test_other_signature_is_not_a_candidate(self, parameters):
        assert find_names([build_signature(parameters)]) == []

    def test_data_globals_count_as_inputs(self):
        assert find_names([build_signature("a", data_globals=["X", "y"])]) == ["cost"]

    def test_no_role_is_inferred_for_a_function_with_too_few_inputs(self, monkeypatch):
        names = []
        monkeypatch.setattr(adapter_module, "infer_role", names.append)
        find_names([build_signature("z", "sigmoid")])
        assert names == []

    def test_cost_prefers_lambda_and_gradient_prefers_the_name(self):
        functions = [
            build_signature(WITH_LAMBDA, "cost_reg"),
            build_signature(WITH_LAMBDA, "grad_reg"),
            build_signature(WITHOUT_LAMBDA, "cost"),
            build_signature(WITHOUT_LAMBDA, "grad"),
        ]
        assert find_names(functions) == ["cost_reg", "grad_reg", "cost", "grad"]
        assert find_names(functions, output="Theta1_grad") == [
            "grad_reg",
            "grad",
            "cost_reg",
            "cost",
        ]

    def test_global_learning_rate_counts_as_lambda(self):
        functions = [
            build_signature(WITHOUT_LAMBDA, "cost1", constant_globals=["alpha"]),
            build_signature(WITHOUT_LAMBDA, "cost2"),
        ]
        assert find_names(functions) == ["cost1", "cost2"]

    def test_unregularised_helper_is_dropped_only_for_a_penalised_probe(self):
        functions = [
            build_signature(WITHOUT_LAMBDA, "cost"),
            build_signature(WITH_LAMBDA, "loss"),
            build_signature(WITH_LAMBDA, "cost_reg", callees=["cost", "loss"]),
        ]
        assert find_names(functions) == ["cost_reg", "loss", "cost"]
        assert find_names(functions, lambda_=1.0) == ["cost_reg", "loss"]

    def test_number_of_candidates_is_limited(self):
        assert len(find_names(define_functions(*(f"cost{index}" for index in range(9))))) == 6


class TestListChoices:
    @pytest.mark.parametrize(
        ("file", "expected"),
        [
            ("cost.py", ["weights row by row", "labels from 0"]),
            ("cost.m", ["weights column by column", "labels from 1 in a column"]),
        ],
    )
    def test_strict_leaves_only_the_convention_of_the_starter(self, file, expected):
        choices = list_choices(build_signature(file=file), strict=True)
        options = [*choice.options for choice in choices]
        assert [option.description for option in options if option.description] == [
            *expected,
            "as --strict requires",
        ]
        assert len(options) == len(choices)

    def test_strict_ignores_the_parameter_names(self):
        signature = build_signature("theta, n2, n1, n3, X, y, lam")
        [option] = list_choices(signature, strict=True)[0].options
        assert option.value == ADAPTER.standard_roles

    @pytest.mark.parametrize(("parameters", "strict"), [("network", False), (WITH_LAMBDA, True)])
    def test_uncallable_function_has_an_empty_choice(self, parameters, strict):
        [choice] = list_choices(build_signature(parameters), strict=strict)
        assert not choice.options

    def test_separate_matrices_have_a_layout_and_no_order(self):
        separate = list_choice_names(build_signature("W1, W2, X, y"))
        unrolled = list_choice_names(build_signature())
        assert (separate - unrolled, unrolled - separate) == (
            {"layout", "gradient_order"},
            {"order", "packing", "unrolling"},
        )

    def test_np_matrix_is_not_tried_for_octave(self):
        octave = list_choice_names(build_signature(file="cost.m"))
        assert list_choice_names(build_signature()) - octave == {"use_matrices"}

    def test_dataframes_are_tried_only_if_the_code_uses_pandas(self):
        with_pandas = list_choice_names(build_signature(dataframe_parameters=["y"]))
        assert with_pandas - list_choice_names(build_signature()) == {"use_dataframes"}


class TestBuildCall:
    def test_default_convention_is_that_of_the_starter(self):
        call = build_call(PARAMETERS)
        np.testing.assert_equal(call.arguments, [unroll(THETAS), 4, 7, 3, X, y, LAMBDA])
        assert (call.injected_globals, call.use_matrices) == ({}, False)

    def test_options_convert_the_arguments(self):
        call = build_call(
            PARAMETERS,
            "weights column by column",
            "the input size counts the bias",
            "examples in columns",
            "labels from 1 in a column",
            "np.matrix arguments",
        )
        expected = [unroll(THETAS, "F"), 5, 7, 3, X.T, y[:, None] + 1, LAMBDA]
        np.testing.assert_equal(call.arguments, expected)
        assert call.use_matrices

    def test_shapes_follow_the_layout(self):
        parameters = "W1, W2, shapes, shape1, shape2, X, y, sizes"
        arguments = build_call(parameters, "separate, transposed weight matrices").arguments
        shapes = [(5, 7), (8, 3)]
        expected = [THETAS[0].T, THETAS[1].T, shapes, *shapes, X, y, [4, 7, 3]]
        np.testing.assert_equal(arguments, expected)

    def test_second_y_gets_targets_and_a_rate_beside_lambda_is_1(self):
        arguments = build_call("theta, X, y, Y, lam, alpha").arguments
        np.testing.assert_equal(arguments[2:], [y, TARGETS, LAMBDA, 1.0])

    def test_binary_labels_are_never_shifted(self):
        inputs = draw_small_probe(Draw(0), (3, 5, 1), 11, is_penalised=False).inputs
        assert set(build_call(WITH_LAMBDA, "labels from 1", inputs=inputs).arguments[2]) == {0, 1}

    def test_flags_and_defaults_fill_the_other_arguments(self):
        call = build_call("theta, X, y, eps=0.5, a=False, b=False, c=False, d=False")
        assert call.arguments[3:] == [0.5, False, False, False, True]

    @pytest.mark.parametrize(("description", "indices"), [("", []), ("pandas arguments", [2])])
    def test_dataframe_option_gives_the_argument_indices(self, description, indices):
        call = build_call(WITH_LAMBDA, description, dataframe_parameters=["y"])
        assert call.dataframe_indices == indices

    @pytest.mark.parametrize("is_writeable", [True, False])
    def test_arranged_examples_are_shared_only_if_read_only(self, is_writeable):
        inputs = INPUTS | {"X": X.copy()}
        inputs["X"].flags.writeable = is_writeable
        first, second = (
            build_call(WITH_LAMBDA, "X with its bias column", inputs=inputs).arguments[1]
            for _ in range(2)
        )
        assert (first is not second) == first.flags.writeable == is_writeable


class TestInjectedGlobals:
    def test_data_globals_get_the_inputs(self):
        call = build_call("theta", data_globals=["X", "y", "K"])
        np.testing.assert_equal(call.injected_globals, {"X": X, "y": y, "K": 3})

    @pytest.mark.parametrize("name", ["lam", "alpha"])
    def test_global_lambda_is_set_unless_lambda_is_an_argument(self, name):
        assert build_call(WITHOUT_LAMBDA, constant_globals=[name]).injected_globals == {
            name: LAMBDA
        }
        assert build_call(WITH_LAMBDA, constant_globals=[name]).injected_globals == {}

    def test_global_weights_differ_from_the_arguments(self):
        [weights] = build_call(WITH_LAMBDA, data_globals=["Theta1"]).injected_globals.values()
        assert weights.shape == THETAS[0].shape
        assert not np.allclose(weights, THETAS[0], atol=0.1)

    def test_constant_or_non_array_weights_are_not_injected(self):
        assert build_call(WITH_LAMBDA, constant_globals=["Theta1"]).injected_globals == {}
        call = build_call(WITH_LAMBDA, "the matrices in a list", data_globals=["params"])
        assert call.injected_globals == {}

    @pytest.mark.parametrize(
        ("parameters", "names", "expected"),
        [(WITH_LAMBDA, ["Y"], TARGETS), ("theta, X", ["y", "Y"], TARGETS), ("theta, X", ["Y"], y)],
    )
    def test_second_global_y_gets_the_targets(self, parameters, names, expected):
        call = build_call(parameters, data_globals=names)
        np.testing.assert_array_equal(call.injected_globals["Y"], expected, strict=True)

    def test_constant_size_is_replaced_unless_its_name_is_ambiguous(self):
        call = build_call(WITH_LAMBDA, constant_globals=["num_labels", "m", "k", "n1", "layers"])
        assert call.injected_globals == {"num_labels": 3, "m": 11}

    def test_only_global_weight_data_shadows_the_arguments(self):
        signature = build_signature(data_globals=["X", "Theta1", "params"], constant_globals=["W2"])
        assert ADAPTER.find_shadowing_globals(signature) == ["Theta1", "params"]
