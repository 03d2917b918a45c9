"""The options that are open for a function, and their order."""

import numpy as np
import pytest
from support.conventions import build_convention, build_signature

from grader.assignments.conventions import choices
from grader.spec.calling import Convention

PYTHON, OCTAVE = build_signature(), build_signature(file="cost.m")
LABEL_OPTIONS = {option.description: option for option in choices.LABELS.options}


def list_values(choice):
    return [option.value for option in choice.options]


def list_first_labels(signature, confirmed=None):
    choice = choices.build_labels_choice(signature, confirmed)
    return [label_format.first_label for label_format in list_values(choice)]


def confirm_labels(description):
    return Convention(PYTHON, {"labels": LABEL_OPTIONS[description]})


def build_flags_choice(flags, **fields):
    signature = build_signature(f"theta, {flags}", **fields)
    roles = ("weights", *["flag"] * (len(signature.parameters) - 1))
    return choices.build_flags_choice(signature, roles)


def test_order_of_the_language_is_first():
    assert list_values(choices.build_order_choice(PYTHON, None)) == ["C", "F"]
    assert list_values(choices.build_order_choice(OCTAVE, None)) == ["F", "C"]


def test_confirmed_order_is_the_only_option():
    confirmed = build_convention(PYTHON, order="F")
    assert list_values(choices.build_order_choice(PYTHON, confirmed)) == ["F"]


def test_confirmed_separate_matrices_leave_the_order_open():
    confirmed = build_convention(PYTHON, layout=np.asarray)
    assert list_values(choices.build_order_choice(PYTHON, confirmed)) == ["C", "F"]


def test_octave_y_is_never_one_hot_and_starts_at_1_first():
    assert list_first_labels(OCTAVE) == [1, 1, 0, 0]


@pytest.mark.parametrize("signature", [PYTHON, build_signature("theta, X, Y", file="cost.m")])
def test_other_functions_may_take_one_hot_labels(signature):
    assert None in list_first_labels(signature)


def test_confirmed_labels_exclude_the_other_base():
    assert set(list_first_labels(PYTHON, confirm_labels("labels from 1"))) == {1, None}


def test_confirmed_one_hot_labels_are_first_and_leave_the_base_open():
    first_labels = list_first_labels(PYTHON, confirm_labels("one-hot labels"))
    assert first_labels[0] is None
    assert set(first_labels) == {0, 1, None}


def test_zero_first_option_moves_the_last_class_to_the_front():
    encode = LABEL_OPTIONS["one-hot labels, 0 first"].value.encode
    assert encode(np.array([2, 0]), 3).tolist() == [[1, 0, 0], [0, 1, 0]]


def test_pair_of_weight_keys_adds_a_dict_packing():
    signature = build_signature(lookup_keys=["W1", "W2", "b1", "b2", "Theta1"])
    options = choices.build_packing_choice(signature).options
    [dict_option] = options[len(choices.PACKING.options) :]
    assert dict_option.value(["first", "second"], "C") == {"W1": "first", "W2": "second"}
    assert choices.build_packing_choice(signature).options == options


@pytest.mark.parametrize(
    ("flag", "mode_strings", "values"),
    [
        ("f", [], [True, False]),
        ("f=True", [], [True, False]),
        ("f=False", [], [False, True]),
        ("f", ["cost"], ["cost", "both"]),
        ("f='grad'", ["cost", "grad"], ["grad", "cost", "both"]),
        ("f", ["a", "b", "c", "d"], ["a", "b", "c", "both"]),
    ],
)
def test_flag_values_start_with_the_default(flag, mode_strings, values):
    choice = build_flags_choice(flag, mode_strings={"f": mode_strings} if mode_strings else {})
    assert list_values(choice) == [(("f", value),) for value in values]


def test_at_most_three_flags_are_varied():
    choice = build_flags_choice("a, b, c, d")
    assert len(choice.options) == 8
    assert choice.options[1].description == "a=True, b=True, c=False"


def test_only_a_function_with_flags_can_omit_outputs():
    assert build_flags_choice("f").can_omit_outputs
    assert not choices.build_flags_choice(PYTHON, ("weights",)).can_omit_outputs
