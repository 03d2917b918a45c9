"""A bounded search through the choices, on one probe.

A wrong option nearly always makes a function raise, and correcting it makes the function fail
somewhere else. So the search changes one choice at a time, and continues from each new failure.
Once the function runs, it tries the combinations of the few choices that silently change values.
"""

from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from itertools import islice, product
from typing import NamedTuple, Protocol

from grader.load.program import Signature
from grader.spec.calling import Choice, Convention, Option

# A function that raises under every convention takes about 90 trials, each a fraction of a ms.
MAX_TRIALS = 240
MAX_COMBINATIONS = 48
MAX_RUNAWAY_TRIALS = 5  # each takes about 0.3 s, and a new worker
# The search cost of changing a choice with `can_raise=False`. Other changes cost 1 or more, because
# a wrong shape can broadcast to gigabytes.
SAFE_CHANGE_COST = 0.5


class Trial(NamedTuple):
    """The outcome of one convention on one probe."""

    convention: Convention
    failure_key: Hashable | None = None  # identifies how it failed; None if it returned values
    correct_count: int = 0  # how many outputs were correct
    is_perfect: bool = False  # all of them were
    is_unrecoverable: bool = False  # no other convention could change the outcome
    output_bytes: bytes = b""  # to tell whether an option made any difference
    is_finite: bool = True  # otherwise equal outputs do not show that
    is_runaway: bool = False  # it ran out of memory on a small probe


class TrialRunner(Protocol):
    def run_trial(self, convention: Convention) -> Trial: ...

    def prefetch(self, conventions: Sequence[Convention]) -> None:
        """Prepare for `conventions`, which are likely to be tried next."""


def explore_conventions(
    signature: Signature,
    choices: Sequence[Choice],
    runner: TrialRunner,
    earlier_trials: Sequence[Trial] = (),
    is_thorough: bool = False,
) -> list[Trial]:
    """Return the trials made, in order.

    `earlier_trials` are from another probe. They are repeated, and the search continues only from
    those that now end differently. If `is_thorough`, it also continues from a convention that
    returns wrong values.
    """
    likeliest = Convention(signature, {choice.name: choice.options[0] for choice in choices})
    start = [trial.convention for trial in earlier_trials] or [likeliest]
    frontier = _Frontier(choices, start, earlier_trials, is_thorough)
    trials: dict[Hashable, Trial] = {}
    prefetched_keys: set[Hashable] = set()
    runaway_count = 0
    while frontier.queue and len(trials) < MAX_TRIALS:
        convention = frontier.queue.popleft()
        if convention.key in trials or frontier.is_redundant(convention):
            continue
        if convention.key not in prefetched_keys:
            # The batch doubles, since a search that has been long is likely to stay so.
            untried = (queued for queued in frontier.queue if queued.key not in trials)
            batch = [convention, *islice(untried, len(trials) + len(earlier_trials))]
            prefetched_keys.update(queued.key for queued in batch)
            runner.prefetch(batch)
        trial = trials[convention.key] = runner.run_trial(convention)
        runaway_count += trial.is_runaway
        if trial.is_perfect or trial.is_unrecoverable or runaway_count == MAX_RUNAWAY_TRIALS:
            break
        frontier.update(trial)
    return list(trials.values())


class _Frontier:
    """The queue of conventions to try, and how the outcome of each trial changes it."""

    def __init__(
        self,
        choices: Sequence[Choice],
        start: Sequence[Convention],
        earlier_trials: Sequence[Trial],
        is_thorough: bool,
    ) -> None:
        self.queue = deque(start)
        self._choices, self._is_thorough = choices, is_thorough
        self._seen_outcomes = set() if is_thorough else set(map(self._get_outcome, earlier_trials))
        self._first_by_outputs: dict[bytes, Convention] = {}
        self._redundant_forms: set[Hashable] = set()
        self._can_grow = True
        self._has_correct_output = False

    def is_redundant(self, convention: Convention) -> bool:
        """Labels that change no output under one order of the weights change none under another."""
        form = self._select_options(convention, can_raise=True)
        return not self._has_correct_output and form in self._redundant_forms

    def update(self, trial: Trial) -> None:
        outcome = self._get_outcome(trial)
        first = self._first_by_outputs.get(trial.output_bytes)
        is_new = not first and outcome not in self._seen_outcomes
        if first and trial.is_finite:
            self._record_duplicate(trial.convention, first)
        elif trial.output_bytes:
            self._first_by_outputs[trial.output_bytes] = trial.convention
        if trial.correct_count and not self._has_correct_output:
            self._follow_correct_output(trial.convention)
        elif is_new and self._can_grow:
            self._seen_outcomes.add(outcome)
            if trial.failure_key:
                self.queue.extend(_iter_neighbors(trial.convention, self._choices))
            else:
                self._follow_wrong_values(trial.convention)

    def _record_duplicate(self, duplicate: Convention, first: Convention) -> None:
        if self._select_options(duplicate, False) == self._select_options(first, False):
            self._redundant_forms.add(self._select_options(duplicate, can_raise=True))

    def _select_options(self, convention: Convention, can_raise: bool) -> tuple[Option, ...]:
        """Those that can raise are the form of the arguments. The others only permute entries."""
        choices = (choice for choice in self._choices if choice.can_raise == can_raise)
        return tuple(convention.options[choice.name] for choice in choices)

    def _follow_correct_output(self, convention: Convention) -> None:
        """A correct output does not come by chance, so only minor variations remain open."""
        self._has_correct_output, self._can_grow = True, False
        narrowed = [_narrow_choice(choice, convention) for choice in self._choices]
        self.queue = deque(_list_combinations(convention, narrowed))

    def _follow_wrong_values(self, convention: Convention) -> None:
        """The function runs, so try the choices that change values next."""
        if self._is_thorough:
            self.queue.extend(_iter_neighbors(convention, self._choices))
        else:
            self._can_grow, self.queue = False, deque()
        self.queue.extendleft(reversed(_list_combinations(convention, self._choices)))

    def _get_outcome(self, trial: Trial) -> Hashable:
        """Return the failure or, for a trial that ran, the options that made it run."""
        options = trial.convention.options
        return trial.failure_key or tuple(
            options[choice.name] for choice in self._choices if not choice.can_change_values
        )


def _narrow_choice(choice: Choice, convention: Convention) -> Choice:
    """Keep the current option, and the common ones if the choice can raise."""
    current = convention.options[choice.name]
    options = [
        option
        for option in choice.options
        if option == current or (choice.can_raise and not option.is_rare)
    ]
    return choice._replace(options=options)


def _iter_neighbors(convention: Convention, choices: Sequence[Choice]) -> Iterator[Convention]:
    """Yield the conventions that differ in one choice that can raise, rare options last."""
    changes = [
        (choice, option) for choice in choices if choice.can_raise for option in choice.options
    ]
    for choice, option in sorted(changes, key=lambda change: change[1].is_rare):
        yield convention.with_option(choice, option)


def _list_combinations(convention: Convention, choices: Sequence[Choice]) -> list[Convention]:
    """Vary the choices that change values. A guess that runs is probably right, so it goes last."""
    silent_choices = [choice for choice in choices if choice.can_change_values]
    unguessed_choices = [choice for choice in silent_choices if not choice.is_guess]
    return [
        *_iter_cheapest_combinations(convention, unguessed_choices),
        *_iter_cheapest_combinations(convention, silent_choices),
    ]


def _iter_cheapest_combinations(
    convention: Convention, choices: Sequence[Choice]
) -> Iterator[Convention]:
    def compute_cost(options: tuple[Option, ...]) -> float:
        return sum(
            1 + choice.options.index(option) if choice.can_raise else SAFE_CHANGE_COST
            for choice, option in zip(choices, options, strict=True)
            if option != convention.options[choice.name]
        )

    combinations = sorted(product(*(choice.options for choice in choices)), key=compute_cost)
    for options in combinations[:MAX_COMBINATIONS]:
        changes = {choice.name: option for choice, option in zip(choices, options, strict=True)}
        yield Convention(convention.signature, {**convention.options, **changes})
