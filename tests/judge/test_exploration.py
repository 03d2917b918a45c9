"""The order and extent of the search through the choices, with simulated outcomes."""

import pytest

from grader.judge.exploration import Trial, explore_conventions
from grader.load.program import Signature
from grader.spec.calling import Choice, Option

SIGNATURE = Signature("f", [], {}, [], [], [], None)


def build_choice(name, option_count, rare_values=(), **flags):
    options = [Option(value, is_rare=value in rare_values) for value in range(option_count)]
    return Choice(name, options, **flags)


def build_silent_choice(name, option_count, **flags):
    return build_choice(name, option_count, can_raise=False, can_change_values=True, **flags)


def get_values(convention):
    return tuple(option.value for option in convention.options.values())


class SimulatedRunner:
    """`get_outcome(*values)` returns a failure key, or the count of correct outputs out of two."""

    def __init__(self, get_outcome):
        self.get_outcome, self.batch_sizes = get_outcome, []

    def run_trial(self, convention):
        values = get_values(convention)
        outcome = self.get_outcome(*values)
        if isinstance(outcome, str):
            return Trial(convention, outcome, is_unrecoverable=outcome == "timeout")
        return Trial(convention, None, outcome, outcome == 2, output_bytes=bytes(values))

    def prefetch(self, conventions):
        self.batch_sizes.append(len(conventions))


def list_tried_values(choices, get_outcome, **options):
    trials = explore_conventions(SIGNATURE, choices, SimulatedRunner(get_outcome), **options)
    return [get_values(trial.convention) for trial in trials]


def test_perfect_or_unrecoverable_trial_ends_the_search():
    choices = [build_choice("a", 3, can_change_values=True)]
    assert list_tried_values(choices, lambda a: 2) == [(0,)]
    assert list_tried_values(choices, lambda a: "timeout") == [(0,)]


def test_search_continues_from_each_new_failure():
    def get_outcome(*values):
        return next((f"line {line}" for line, value in enumerate(values) if value != 3), 2)

    tried = list_tried_values([build_choice(name, 4) for name in "abcd"], get_outcome)
    assert tried[-1] == (3, 3, 3, 3)
    assert len(tried) < 50


def test_constant_failure_tries_each_option_that_can_raise_once_and_rare_ones_last():
    choices = [build_choice("a", 3, [1]), build_choice("b", 2), build_silent_choice("c", 2)]
    tried = list_tried_values(choices, lambda *values: "line 1")
    assert tried == [(0, 0, 0), (2, 0, 0), (0, 1, 0), (1, 0, 0)]


def test_trial_count_is_limited_and_batches_grow():
    runner = SimulatedRunner(lambda *values: f"failure {values}")
    choices = [build_choice(name, 6) for name in "abcd"]
    assert len(explore_conventions(SIGNATURE, choices, runner)) == 240
    assert runner.batch_sizes[:4] == [1, 2, 4, 8]
    assert len(runner.batch_sizes) < 20


def test_wrong_values_vary_only_the_choices_that_change_values_and_safe_ones_first():
    choices = [
        build_choice("a", 2),
        build_silent_choice("b", 3),
        build_choice("c", 2, can_change_values=True),
    ]
    tried = list_tried_values(choices, lambda *values: 0)
    assert tried == [(0, 0, 0), (0, 1, 0), (0, 2, 0), (0, 0, 1), (0, 1, 1), (0, 2, 1)]


def test_search_does_not_continue_from_a_failure_once_the_function_has_run():
    choices = [build_choice("a", 2), build_choice("b", 2, can_change_values=True)]
    assert list_tried_values(choices, lambda a, b: "line 1" if b else 0) == [(0, 0), (0, 1)]


def test_combination_count_is_limited():
    choices = [build_silent_choice(name, 4) for name in "abcd"]
    assert len(list_tried_values(choices, lambda *values: 0)) == 48


def test_guess_is_varied_after_the_other_choices():
    choices = [
        build_silent_choice("guess", 2, is_guess=True),
        build_choice("b", 3, can_change_values=True),
    ]
    assert list_tried_values(choices, lambda *values: 0)[:4] == [(0, 0), (0, 1), (0, 2), (1, 0)]


def test_correct_output_leaves_only_common_options_that_can_raise():
    choices = [build_silent_choice("a", 2), build_choice("b", 4, [0, 2], can_change_values=True)]
    assert list_tried_values(choices, lambda *values: 1) == [(0, 0), (0, 1), (0, 3)]


def test_no_convention_is_tried_twice():
    calls = []
    choices = [build_choice(name, 3) for name in "ab"]
    list_tried_values(choices, lambda *values: calls.append(values) or f"failure {values}")
    assert len(calls) == 9


def test_thorough_search_continues_from_wrong_values():
    choices = [build_choice("a", 2, [1]), build_silent_choice("b", 2)]

    def get_outcome(a, b):
        return 2 if a and b else 0

    earlier = explore_conventions(SIGNATURE, choices, SimulatedRunner(get_outcome))
    assert not any(trial.is_perfect for trial in earlier)
    tried = list_tried_values(choices, get_outcome, earlier_trials=earlier[:1], is_thorough=True)
    assert tried[-1] == (1, 1)


def test_option_that_changes_no_output_is_not_continued_from():
    class ConstantRunner(SimulatedRunner):
        def run_trial(self, convention):
            return Trial(convention, output_bytes=b"constant")

    choices = [build_choice(name, 2) for name in "abc"]
    trials = explore_conventions(SIGNATURE, choices, ConstantRunner(None), is_thorough=True)
    assert len(trials) == 4


@pytest.mark.parametrize(("is_finite", "expected_count"), [(True, 4), (False, 6)])
def test_option_that_changes_no_finite_output_is_tried_in_one_order(is_finite, expected_count):
    class OrderRunner(SimulatedRunner):
        def run_trial(self, convention):
            order, _ = get_values(convention)
            return Trial(convention, output_bytes=bytes([order]), is_finite=is_finite)

    choices = [build_silent_choice("order", 2), build_choice("labels", 3, can_change_values=True)]
    assert len(explore_conventions(SIGNATURE, choices, OrderRunner(None))) == expected_count


def test_count_of_trials_that_run_out_of_memory_is_limited():
    class RunawayRunner(SimulatedRunner):
        def run_trial(self, convention):
            return Trial(convention, "out of memory", is_runaway=True)

    assert len(explore_conventions(SIGNATURE, [build_choice("a", 9)], RunawayRunner(None))) == 5


def test_earlier_trial_is_continued_from_only_if_it_ends_differently():
    choices = [build_choice("a", 3)]
    earlier = explore_conventions(SIGNATURE, choices, SimulatedRunner(lambda a: "line 1"))[1:2]
    assert list_tried_values(choices, lambda a: "line 1", earlier_trials=earlier) == [(1,)]
    assert len(list_tried_values(choices, lambda a: "line 2", earlier_trials=earlier)) == 3
