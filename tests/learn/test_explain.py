"""`grader explain`: its numbers, and the command."""

import re
from math import prod

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import CORRECT_SUBMISSION, SUBMISSIONS, needs_octave, run_grader, write_variant

from grader.cli import run_command
from grader.learn.explain.derivation import CRITERIA, Derivation

NUMBER_PATTERN = r"-?\d+\.\d+"


def find_row(text, label):
    [line] = [line for line in text.splitlines() if line.strip().startswith(label)]
    return line


def read_last_number(text, label):
    return float(re.findall(NUMBER_PATTERN, find_row(text, label))[-1])


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 4), min_size=2, max_size=6), st.sampled_from([*CRITERIA]), st.data())
def test_chain_rule_delta_and_finite_difference_agree_for_any_weight(sizes, loss_name, data):
    derivation = Derivation(sizes, loss_name, 1.5, data.draw(st.integers(0, 99)))
    layer = data.draw(st.integers(1, len(sizes) - 1))
    units = data.draw(st.tuples(st.integers(1, sizes[layer]), st.integers(0, sizes[layer - 1])))
    weight = derivation.parse_weight([layer, *units])
    chains = list(derivation.iter_chains(weight))
    path_sum = sum(chain.product for chain in chains)
    assert len(chains) == prod(sizes[layer + 1 :])
    assert path_sum == pytest.approx(derivation.compute_example_gradients(weight)[0], abs=1e-12)
    finite_difference = derivation.compute_finite_difference(weight, use_all_examples=False)
    assert path_sum == pytest.approx(finite_difference, abs=1e-8)


@pytest.mark.parametrize(
    "arguments", [[], ["--layers", "3,12,5,2", "--loss", "squared-error", "--weight", "1,2,0"]]
)
def test_printed_estimates_agree_and_are_not_truncated(arguments):
    result = run_grader("explain", *arguments)
    assert result.returncode == 0
    method_labels = ("the sum over the paths", "the shortcut", "(C(w")
    first, *others = (read_last_number(result.stdout, label) for label in method_labels)
    assert others == pytest.approx([first] * 2, abs=2e-9)
    batch_gradient = read_last_number(result.stdout, "their sum")
    assert batch_gradient == pytest.approx(read_last_number(result.stdout, "(J(w"), abs=2e-9)
    assert "…" not in result.stdout
    assert max(map(len, result.stdout.splitlines())) <= 100


@pytest.mark.parametrize(
    "arguments",
    [
        [CORRECT_SUBMISSION],
        [SUBMISSIONS / "loops.py"],
        [SUBMISSIONS / "split_functions.py"],
        [SUBMISSIONS / "deep" / "vectorised.py", "--assignment", "deep", "--layers", "2,2,2,1"],
        [SUBMISSIONS / "squared_error" / "textbook.py", "--assignment", "squared-error"],
    ],
)
def test_values_of_a_correct_submission_match_the_derivation(arguments):
    text = run_grader("explain", *arguments).stdout
    assert text.startswith("Your cost and gradient are right.")
    assert "✗" not in text
    lines = text.splitlines()
    row_index = lines.index(find_row(text, "δ2 = their"))
    expected_row, actual_row = lines[row_index : row_index + 2]
    assert re.findall(r"\d\.\d+", actual_row) == re.findall(r"\d\.\d+", expected_row)


def test_wrong_variable_is_marked_and_the_worst_weight_is_selected(tmp_path):
    path = write_variant(tmp_path, ("sigmoidGradient(z2)", "sigmoidGradient(a2[:, 1:])"))
    text = run_grader("explain", path).stdout
    assert text.startswith("Your gradient is wrong.")
    assert "✗" not in find_row(text, "yours: d3, line 32")
    assert find_row(text, "yours: d2, line 33").count("✗") == 4
    assert "✗" in text.split("(J(w")[1].splitlines()[1]
    assert "✗" not in text.split(" Theta2_grad  ")[1]


@needs_octave
def test_octave_submission_shows_its_variables():
    text = run_grader("explain", SUBMISSIONS / "octave").stdout
    assert "yours: delta2" in text
    assert "✗" not in text


def test_submission_with_hard_coded_sizes_gets_a_padded_network(tmp_path):
    path = write_variant(
        tmp_path, ("reshape(hidden_layer_size, input_layer_size + 1)", "reshape(25, 401)")
    )
    text = run_grader("explain", path).stdout
    assert "A 2-4-10 network" in text
    assert read_last_number(text, "yours: d2") == read_last_number(text, "δ2 = their")
    assert "✗" not in text
    assert "…" not in text

    result = run_grader("explain", path, "--layers", "2,3,2")
    assert result.returncode == 1
    assert "It does not run on the network below." in result.stdout
    assert "the sum over the paths" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["--layers", "400,25,10"], "from 1 to 12"),
        (["--weight", "1,3,0"], "TO goes from 1 to 2"),
        (["--weight", "1"], "three numbers"),
        ([CORRECT_SUBMISSION, "--layers", "2,2,2,1"], "one hidden layer"),
        ([CORRECT_SUBMISSION, "--loss", "squared-error"], "loss is cross-entropy"),
    ],
)
def test_invalid_option_is_a_usage_error(arguments, expected_message, capsys):
    assert run_command(["explain", *map(str, arguments)]) == 2
    stdout, stderr = capsys.readouterr()
    assert not stdout
    assert expected_message in stderr


def test_layers_must_be_integers():
    result = run_grader("explain", "--layers", "two")
    assert (result.returncode, result.stdout) == (2, "")
    assert "whole numbers" in result.stderr


def test_negated_delta_is_labelled_and_the_finding_is_repeated_last(tmp_path):
    text = run_grader("explain", write_variant(tmp_path, ("d3 = a3 - Y", "d3 = Y - a3"))).stdout
    assert "(−δ)" in find_row(text, "yours: d3")
    assert "wrong sign" in text.rpartition("✗")[2]
