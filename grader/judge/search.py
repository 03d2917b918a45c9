"""The search for one function's calling convention, in rounds over its probes."""

from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from math import inf
from typing import NamedTuple

import numpy as np

from grader.comparison import compute_relative_error
from grader.judge.acceptance import MAX_VARIANT_ERROR
from grader.judge.binding import Binding, ProbeRef
from grader.judge.calls import CallCache
from grader.judge.exploration import Trial
from grader.judge.rounds import ExecutionPosition, Round, get_failure_key, select_common
from grader.load.program import Signature
from grader.spec import Function, Part, Probe
from grader.spec.calling import Choice

MAX_OUTPUT_ERROR = 10  # caps one output's share of a distance, which is infinite for NaN


class _Failure(NamedTuple):
    position: ExecutionPosition
    is_scalar_conversion: bool
    rank: tuple[int, int]  # in the order of the search, which tries the likeliest convention first
    binding: Binding


class ConventionSearch:
    """Finds the convention under which `signature` computes `spec`, or comes closest to it."""

    def __init__(
        self,
        cache: CallCache,
        spec: Function,
        signature: Signature,
        choices: Sequence[Choice],
        is_strict: bool,
    ) -> None:
        self._cache, self._signature, self._choices = cache, signature, choices
        self._is_strict = is_strict
        self._parts_by_base_probe: dict[Probe, list[Part]] = {}
        for part in cache.probe_set.assignment.get_parts(spec):
            base_probe = cache.probe_set.get_base_probe(part)
            self._parts_by_base_probe.setdefault(base_probe, []).append(part)
        self._base_parts = [parts[0] for parts in self._parts_by_base_probe.values()]
        self._is_known_mistake_cache: dict[Hashable, bool] = {}

    def run(self) -> Binding:
        rounds: list[Round] = []
        for latest in self._iter_rounds():
            best = max(latest.trials, key=lambda trial: (trial.is_perfect, trial.correct_count))
            if best.correct_count:
                function = latest.bind(best.convention)
                return Binding(function, latest.depth, is_confirmed=True, has_correct_output=True)
            # Once the function has run, mistakes are matched on the first probe only.
            has_run = any(earlier.completed_trials for earlier in rounds)
            if (not has_run or latest.probe is rounds[0].probe) and (
                binding := self._bind_by_known_mistake(latest)
            ):
                return binding
            rounds.append(latest)
        return self._bind_closest(rounds)

    # The order of the rounds

    def _iter_rounds(self) -> Iterator[Round]:
        """Exhaust the small probes first: on larger ones, a wrong convention takes gigabytes."""
        first_part, *other_parts = self._base_parts
        first_round = self._run_round(first_part, 0)
        yield first_round
        for part in other_parts:
            yield self._run_round(part, 0, first_round.select_for_small_probe())
        if any(trial.is_unrecoverable for trial in first_round.trials):
            return
        has_run = bool(first_round.completed_trials)
        if has_run:
            yield from self._iter_thorough_rounds(first_round)
            yield from self._iter_unguessed_rounds(first_part)
        for latest in () if self._is_strict else self._iter_fallback_rounds(first_round):
            yield latest
            if latest.completed_trials and not has_run:
                has_run = True
                yield from self._iter_thorough_rounds(latest)
        if not first_round.completed_trials:
            yield from self._iter_unguessed_rounds(first_part)

    def _iter_thorough_rounds(self, completed: Round) -> Iterator[Round]:
        """Try the rare conventions too, before the values of `completed` count as wrong."""
        if not completed.probe.is_large:
            start = [completed.trials[0], completed.completed_trials[0]]
            yield self._run_round(completed.part, completed.depth, start, is_thorough=True)

    def _iter_unguessed_rounds(self, part: Part) -> Iterator[Round]:
        """Fix each guess at its first option: a wrong one can fail as the right one does."""
        fixed_choices = [
            choice._replace(options=choice.options[:1]) if choice.is_guess else choice
            for choice in self._choices
        ]
        if fixed_choices != list(self._choices):
            yield self._run_round(part, 0, is_thorough=True, choices=fixed_choices)

    def _iter_fallback_rounds(self, previous: Round) -> Iterator[Round]:
        """Yield rounds for code that runs only at particular sizes."""
        for depth, probe in enumerate(previous.base_probe.iter_fallback_chain(), start=1):
            if not probe.fallback:
                return
            precheck_probe = probe.fallback.precheck_probe
            if (precheck_probe or probe.fallback.build_probe()).is_large:
                trials = previous.select_for_large_probe()
            else:
                trials = previous.select_for_small_probe()
            # A hard-coded size on the raising line can hide a wrong option on the same line.
            has_hardcoded_size = not previous.completed_trials and any(
                map(previous.fails_at_hardcoded_size, trials)
            )
            if (
                precheck_probe
                and not has_hardcoded_size
                and all(_fails_again(previous, trial, precheck_probe) for trial in trials)
            ):
                return
            if trials:
                with self._cache.restrict_small_calls():
                    previous = self._run_round(previous.part, depth, trials, has_hardcoded_size)
                yield previous

    def _run_round(
        self,
        part: Part,
        depth: int,
        earlier_trials: Sequence[Trial] = (),
        is_thorough: bool = False,
        choices: Sequence[Choice] = (),
    ) -> Round:
        new_round = Round(self._cache, part, self._base_parts, depth)
        new_round.run(self._signature, choices or self._choices, earlier_trials, is_thorough)
        return new_round

    # Choosing a convention when no output is correct

    def _bind_by_known_mistake(self, latest: Round) -> Binding | None:
        """Return the convention under which the most parts equal one of the assignment's mistakes.

        Such a match identifies a convention as surely as a correct output does.
        """
        parts = self._parts_by_base_probe[latest.base_probe]
        best_binding, best_count = None, 0
        for trial in latest.completed_trials:
            if trial.convention.defect:  # that is the cause, and matching takes seconds
                continue
            binding = Binding(latest.bind(trial.convention), latest.depth, is_confirmed=True)
            count = sum(self._is_known_mistake(binding.get_probe_ref(part)) for part in parts)
            if count > best_count:
                best_binding, best_count = binding, count
            if best_count == len(parts):
                break
        return best_binding

    def _is_known_mistake(self, probe_ref: ProbeRef) -> bool:
        result, names = probe_ref.call(), probe_ref.list_output_names()
        if not all(name in result.actual for name in names):
            return False
        key = probe_ref.part, result.probe, *(result.actual[name].tobytes() for name in names)
        if key not in self._is_known_mistake_cache:
            matcher = self._cache.probe_set.get_matcher(probe_ref.part.function)
            explanation = matcher.match_single(probe_ref.build_match_target())
            self._is_known_mistake_cache[key] = bool(explanation)
        return self._is_known_mistake_cache[key]

    def _bind_closest(self, rounds: Sequence[Round]) -> Binding:
        """Return the common convention with the closest values, or else the furthest failure."""
        trial_count = len({trial.convention.key for item in rounds for trial in item.trials})

        def bind(source: Round, trial: Trial) -> Binding:
            function = source.bind(trial.convention)
            return Binding(
                function, source.depth, False, trial_count=trial_count, search_part=source.part
            )

        failures: list[_Failure] = []
        for current in rounds:
            completed = select_common(current.completed_trials)
            for trial in select_common(current.failed_trials):
                if completed and _is_likelier_removed_api(current, trial, completed[0]):
                    return bind(current, trial)
                error = current.get_result(trial).error
                is_conversion = bool(error and error.is_scalar_conversion)
                rank = rounds.index(current), current.trials.index(trial)
                position = current.get_position(trial)
                failures.append(_Failure(position, is_conversion, rank, bind(current, trial)))
            if completed:
                completed.sort(key=partial(self._rank_trial, current, completed[0]))
                alternatives = [trial.convention for trial in completed[1:]]
                binding = bind(current, completed[0])
                return binding._replace(alternatives=alternatives, choices=self._choices)
        # There may be no common trial, if another function has confirmed a rare convention.
        binding = bind(rounds[0], rounds[0].trials[0])
        if failures:
            binding = _select_furthest_failure(failures)
        return binding._replace(search_part=self._base_parts[0], choices=self._choices)

    def _rank_trial(
        self, current: Round, likeliest: Trial, trial: Trial
    ) -> tuple[bool, int, float]:
        """Return a sort key for a trial with wrong values.

        Outputs that are off by a constant factor come first: code that divides by a hard-coded size
        passes a fallback probe. Next come the fewest changes of shape from the `likeliest` trial,
        since a wrong shape can give closer values by chance, and gigabytes on a large probe.
        """
        probe_ref = ProbeRef(current.part, current.bind(trial.convention), current.depth)
        result = probe_ref.call()
        written_names = (name for name, array in result.actual.items() if array.any())
        is_proportional = all(_is_proportional(probe_ref, name) for name in written_names)
        change_count = sum(
            trial.convention.options[choice.name] != likeliest.convention.options[choice.name]
            for choice in self._choices
            if choice.can_raise
        )
        error = sum(min(result.compute_error(name), MAX_OUTPUT_ERROR) for name in result.actual)
        return not is_proportional, change_count, error


def _select_furthest_failure(failures: Sequence[_Failure]) -> Binding:
    """A vector in a row makes `b[i]` an array, and NumPy's refusal to convert that is no progress.

    So such an error yields to that of a likelier convention on the same line.
    """
    furthest = max(failures, key=lambda failure: failure.position)
    if not furthest.is_scalar_conversion:
        return furthest.binding
    lines = [line for line, _ in furthest.position]
    rivals = (item for item in failures if [line for line, _ in item.position] == lines)
    return min(rivals, key=lambda item: item.rank).binding


def _fails_again(previous: Round, trial: Trial, probe: Probe) -> bool:
    """Return whether the convention fails on `probe` as it did in the `previous` round."""
    result = previous.bind(trial.convention).call(probe)
    if trial.is_runaway:  # The allocation that fails depends on the memory limit.
        return result.reply.is_out_of_memory
    if result.error or trial.failure_key:
        return get_failure_key(result) == trial.failure_key
    return all(MAX_VARIANT_ERROR < result.compute_error(name) < inf for name in result.actual)


def _is_likelier_removed_api(current: Round, failed: Trial, completed: Trial) -> bool:
    """Return whether `failed` raises on a removed library call, and was tried before `completed`.

    Correct code that today's libraries reject may still run, wrongly, under another convention.
    An error before that of the likeliest convention comes from `failed`'s own options.
    """
    error = current.get_result(failed).error
    is_earlier = current.trials.index(failed) < current.trials.index(completed)
    likeliest_position = current.get_position(current.trials[0])
    is_progress = current.get_position(failed) >= likeliest_position
    return bool(error and error.code == "removed-api" and is_earlier and is_progress)


def _is_proportional(probe_ref: ProbeRef, name: str) -> bool:
    results = [probe_ref.call()]
    if results[0].expected[name].size == 1:  # any one number is a multiple of another
        results.append(probe_ref.call(sample=1))
    if not all(result.has_expected_shape(name) for result in results):
        return False
    actual = np.ravel([result.actual[name] for result in results])
    expected = np.ravel([result.expected[name] for result in results])
    factor = (actual @ expected) / (expected @ expected)
    # A hard-coded size is larger than the probe's. A factor above 1 comes from broadcasting.
    is_divided = abs(factor) < 1
    return is_divided and compute_relative_error(actual / factor, expected) <= MAX_VARIANT_ERROR
