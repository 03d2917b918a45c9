"""Choosing the convention under which to explain a function that is wrong under all of them.

The learner most likely meant the one under which the most intermediate values are correct.
"""

from collections.abc import Iterator
from functools import partial

from grader.diagnose.anomalies import has_unmatched_integers
from grader.diagnose.runner import DiagnosticRunner
from grader.judge.binding import Binding
from grader.judge.calls import BoundFunction
from grader.judge.marking import Mark, mark_part
from grader.spec.calling import Choice, Option

MAX_OPTIONS_RANKED = 5  # of each choice
TRACEABLE_CODES = ("shape-mismatch", "exception")


def rebind_for_explanation(mark: Mark, runner: DiagnosticRunner, is_strict: bool) -> Mark:
    """Return `mark` under the best-ranked convention, provided that its status stays the same."""
    binding = mark.binding
    if not (binding and mark.failure):
        return mark
    if binding.alternatives:
        bindings = [binding, *map(binding.with_convention, binding.alternatives)]
        best = _select_most_correct(bindings, runner)
    else:
        best = _select_among_errors(binding, runner)
    if best.choices and mark.status == "fail":
        best = _select_rare_option(best, runner)
    if (
        best is not binding
        and (rebound := mark_part(mark.part, best, is_strict)).status == mark.status
    ):
        mark = rebound
    assert mark.binding
    runner.set_rivals(mark.binding.function, partial(_iter_rivals, mark.binding, binding, runner))
    return mark


def _iter_rivals(
    chosen: Binding, judged: Binding, runner: DiagnosticRunner
) -> Iterator[BoundFunction]:
    """Yield the function under each other convention that gives as many correct values.

    A fault before the first use of the labels, for example, leaves their range open.
    """
    if chosen.is_confirmed or not chosen.search_part:
        return
    convention = chosen.function.convention
    others = (
        [judged.function.convention, *judged.alternatives]
        if judged.alternatives
        else [
            convention.with_option(choice, option)
            for choice in chosen.choices
            if choice.can_change_values
            for option in _list_ranked_options(choice)
        ]
    )
    correct_count = _count_correct_values(chosen, runner)
    rivals = map(chosen.with_convention, others)
    for rival in sorted(rivals, key=_measure_error) if judged.alternatives else rivals:
        is_other = rival.function.convention.key != convention.key
        if is_other and _count_correct_values(rival, runner) == correct_count:
            yield rival.function


def _measure_error(binding: Binding) -> float:
    assert binding.search_part
    result = binding.get_probe_ref(binding.search_part).call()
    return sum(map(result.compute_error, result.actual))


def _list_ranked_options(choice: Choice) -> list[Option]:
    return sorted(choice.options, key=lambda option: option.is_rare)[:MAX_OPTIONS_RANKED]


def _count_correct_values(binding: Binding, runner: DiagnosticRunner) -> int:
    assert binding.search_part
    graph = runner.build_graph(binding.get_probe_ref(binding.search_part))
    return graph.count_correct_values() if graph else 0


def _select_most_correct(bindings: list[Binding], runner: DiagnosticRunner) -> Binding:
    def get_score(binding: Binding) -> int:
        count = _count_correct_values(binding, runner)
        options = binding.function.convention.options.values()
        # Under another shape, broadcasting can hide a fault and make further values correct.
        return 2 * count + 1 if any(option.is_declared for option in options) else count

    return max(bindings, key=get_score)


def _select_rare_option(binding: Binding, runner: DiagnosticRunner) -> Binding:
    """Try the rare options too if an array of integers, such as the targets, is unmatched."""
    assert binding.search_part
    graph = runner.build_graph(binding.get_probe_ref(binding.search_part))
    if not (graph and has_unmatched_integers(graph)):
        return binding
    convention = binding.function.convention
    others = (
        binding.with_convention(convention.with_option(choice, option))
        for choice in binding.choices
        for option in _list_ranked_options(choice)
        if choice.can_change_values and option.is_rare
    )
    return _select_most_correct([binding, *others], runner)


def _select_among_errors(binding: Binding, runner: DiagnosticRunner) -> Binding:
    """Vary each choice that changes values, among the options that raise on the same line."""
    part = binding.search_part
    if not (part and binding.choices) or binding.get_probe_ref(part).get_probe().is_large:
        return binding

    def get_frames(candidate: Binding) -> object:
        error = candidate.get_probe_ref(part).call().error
        return (error.code, error.frames) if error and error.code in TRACEABLE_CODES else None

    for choice in binding.choices:
        if not (choice.can_change_values and (frames := get_frames(binding))):
            continue
        convention = binding.function.convention
        options = _list_ranked_options(choice)
        others = {
            option: binding.with_convention(convention.with_option(choice, option))
            for option in options
            if option != convention.options[choice.name]
        }
        # An error elsewhere may be due to the option, unless that is the likeliest one.
        likeliest = [item for key, item in others.items() if key == options[0] and get_frames(item)]
        equal = [item for item in others.values() if get_frames(item) == frames]
        if likeliest and options[0].is_declared:  # Broadcasting may only postpone its error.
            [binding] = likeliest
        elif likeliest or equal:
            binding = _select_most_correct([*likeliest, binding, *equal], runner)
    return binding
