"""Finding the variation of the reference that reproduces a submission's outputs."""

import io
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import redirect_stdout, suppress
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from grader.arrays import Inputs, Outputs, are_equal, unroll
from grader.comparison import MATCH_TOLERANCE
from grader.diagnose.variation import rules
from grader.diagnose.variation.operations import (
    History,
    Operation,
    OperationHook,
    Position,
    copy_array,
)
from grader.diagnose.variation.rules import Variation
from grader.spec import Function, Mistake
from grader.spec.matching import (
    CONFIRMATION_COUNT,
    MIN_FACTOR_DISTANCE,
    TRIAL_FACTOR,
    Explanation,
    MatchTarget,
    Observation,
    find_differing_outputs,
)
from grader.spec.mistake import WHOLE_REFERENCE, inject_mistakes

# For all parts of one function. Counting operations keeps reports independent of the machine.
# In `ex4` it takes 0.4 s, and most matches need under half as many.
MAX_OPERATIONS = 100_000
# For a reference whose operations are slow, as with large arrays or another library.
MAX_CPU_SECONDS = 1.5
# The executions of a site are also varied one by one, as for the layers of a network.
MAX_SEPARATE_OCCURRENCES = 4
USUAL_FACTORS = (2.0, 0.5)


class Match(NamedTuple):
    position: Position
    variation: Variation
    factor: float = 1.0


class Recording(NamedTuple):
    outputs: Outputs
    history: History
    order: list[Position]


class _BudgetExceededError(Exception):
    pass


class VariationSearch:
    """The search for one function of the assignment, within one budget for all of its parts."""

    def __init__(self, spec: Function) -> None:
        self._spec = spec
        self._hook = OperationHook(spec.reference)
        self._spent_seconds = self._deadline = 0.0

    def find_match(self, target: MatchTarget, known: Explanation) -> Match | None:
        """Return a variation that explains `target` on every sample, with the `known` mistakes."""
        start_seconds = time.thread_time()
        self._deadline = start_seconds + MAX_CPU_SECONDS - self._spent_seconds
        try:
            with redirect_stdout(io.StringIO()):  # standard output carries the report
                return _TargetSearch(self, target, known).run()
        except _BudgetExceededError:
            return None
        finally:
            self._spent_seconds += time.thread_time() - start_seconds

    def build_mistake(self, match: Match, message: str) -> Mistake:
        """Return `match` in a form that combines with the assignment's own mistakes."""
        steps = {WHOLE_REFERENCE: partial(self.call_reference, match)}
        return Mistake(match.variation.code, message, "", steps)

    def record(self, inputs: Inputs, known: Explanation = ()) -> Recording | None:
        """Return None if the reference cannot run through the hook, or raises on `inputs`."""
        recorded: list[Any] = []

        def call_reference(**arguments: Any) -> Any:
            result, *recorded[:] = self._hook.record(partial(self._inject(known), **arguments))
            return result

        with suppress(Exception), redirect_stdout(io.StringIO()):
            return Recording(self._spec.evaluate(inputs, call_reference), *recorded)
        return None

    def evaluate(self, match: Match, inputs: Inputs, known: Explanation) -> Outputs:
        """Return the varied outputs, or none if the variation makes the reference raise."""
        self.check_budget()
        try:
            return self._spec.evaluate(
                inputs, partial(self.call_reference, match, self._inject(known))
            )
        except ValueError:
            return {}

    def check_budget(self) -> None:
        if self._hook.operation_count > MAX_OPERATIONS or time.thread_time() > self._deadline:
            raise _BudgetExceededError

    def _inject(self, known: Explanation) -> Callable[..., Any]:
        return inject_mistakes(self._spec.reference, known) if known else self._spec.reference

    def call_reference(
        self,
        match: Match | None,
        reference: Callable[..., Any],
        /,
        *arguments: Any,
        **keywords: Any,
    ) -> Any:
        """Call a version of the reference within the hook's limit. Raise ValueError if it fails."""
        changes = {match.position: match.variation.change} if match else {}
        try:
            with redirect_stdout(io.StringIO()):
                return self._hook.call(partial(reference, *arguments, **keywords), changes)
        except Exception as error:  # a changed value can break the instructor's code in any way
            raise ValueError(f"the varied {self._spec.name} raises {error!r}") from error


class _TargetSearch:
    def __init__(self, search: VariationSearch, target: MatchTarget, known: Explanation) -> None:
        self._search, self._target, self._known = search, target, known
        self._first, self._names = target.observe(0), target.output_names

    def run(self) -> Match | None:
        inputs = self._first.probe.inputs
        unvaried = self._search.record(inputs)
        recording = self._search.record(inputs, self._known) if self._known else unvaried
        if not (unvaried and recording):
            return None
        # The sites of an injected mistake's own code are no part of the reference.
        order = [position for position in recording.order if position.site in unvaried.history]
        recording = recording._replace(order=order)
        for positions in self._group_positions(recording):
            for match in self._iter_matches(recording, positions):
                if self._explains(match, self._first) and self._is_confirmed(match):
                    return match
        return None

    def _group_positions(self, recording: Recording) -> Iterator[list[Position]]:
        """Yield the positions that affect exactly the wrong outputs, then those that affect more.

        The latter matter if the submission computes a value twice, for the cost and the gradient.
        """
        actual, inputs = self._first.outputs, self._first.probe.inputs
        wrong_names = find_differing_outputs(actual, recording.outputs, actual)
        judged_names = {*self._names}
        exact: list[Position] = []
        others: list[Position] = []
        irrelevant_sites: set[int] = set()
        origins = _map_origins(recording)
        effects: dict[tuple[Position, ...], set[str]] = {}
        for position in _list_positions(recording):
            if position.site in irrelevant_sites:  # One execution affects no more than all do.
                continue
            if (key := origins[position]) not in effects:
                outputs = self._search.evaluate(Match(position, _DISTURBANCE), inputs, self._known)
                effects[key] = find_differing_outputs(recording.outputs, outputs, actual)
            affected = effects[key]
            if affected & judged_names >= wrong_names & judged_names:
                (exact if affected == wrong_names else others).append(position)
            elif position.occurrence is None:
                irrelevant_sites.add(position.site)
        yield exact
        yield others

    def _iter_matches(self, recording: Recording, positions: list[Position]) -> Iterator[Match]:
        seen: set[Hashable] = set()

        def apply_rules(selected_rules: Sequence[rules.Rule], has_sources: bool) -> Iterator[Match]:
            for rule, position in product(selected_rules, positions):
                self._search.check_budget()
                operation = get_operation(recording.history, position)
                sources = _list_sources(recording, position) if has_sources else []
                for variation in rule(operation, sources):
                    key = _get_result_key(variation, recording.history, position)
                    if key and key not in seen:
                        seen.add(key)
                        yield Match(position, variation)

        yield from apply_rules(rules.LOCAL_RULES, has_sources=False)
        for position in positions:
            for index in rules.list_scalable_indices(get_operation(recording.history, position)):
                yield from self._fit_factors(recording, position, index)
        yield from apply_rules(rules.BROAD_RULES, has_sources=True)

    def _fit_factors(self, recording: Recording, position: Position, index: int) -> Iterator[Match]:
        """Yield the factor that fits if the outputs are linear in it, and the two usual ones."""

        def build_match(factor: float) -> Match:
            return Match(position, rules.build_scale_variation(index, factor), factor)

        trial = self._search.evaluate(
            build_match(TRIAL_FACTOR), self._first.probe.inputs, self._known
        )
        versions = self._first.outputs, recording.outputs, trial
        if not all(name in trial for name in self._names):
            return
        actual, unscaled, scaled = (
            unroll([item[name] for name in self._names]) for item in versions
        )
        if scaled.shape != actual.shape:
            return
        direction = (scaled - unscaled) / (TRIAL_FACTOR - 1)
        factor = float(1 + direction @ (actual - unscaled) / (direction @ direction))
        if abs(factor - 1) > MIN_FACTOR_DISTANCE and abs(factor) > MATCH_TOLERANCE:
            yield build_match(factor)
        if index == rules.RESULT:
            yield from map(build_match, USUAL_FACTORS)

    def _explains(self, match: Match, observation: Observation) -> bool:
        outputs = self._search.evaluate(match, observation.probe.inputs, self._known)
        return not find_differing_outputs(observation.outputs, outputs, self._names)

    def _is_confirmed(self, match: Match) -> bool:
        """Return whether `match` holds on other inputs, and makes a difference on some of them."""
        samples = [self._target.observe(sample + 1) for sample in range(CONFIRMATION_COUNT)]
        if not all(self._explains(match, sample) for sample in samples):
            return False
        return any(
            not are_equal(probe.inputs, self._first.probe.inputs)
            and (recording := self._search.record(probe.inputs, self._known))
            and find_differing_outputs(outputs, recording.outputs, self._names)
            for probe, outputs in samples
        )


def get_operation(history: History, position: Position) -> Operation:
    """Return the operation at `position`, or the first of all those that it stands for."""
    return history[position.site][position.occurrence or 0]


def _list_positions(recording: Recording) -> list[Position]:
    """Return the sites to vary in all their executions, then the executions to vary alone."""
    history = recording.history
    variable = [item for item in recording.order if rules.is_variable(get_operation(history, item))]
    sites = [Position(site, None) for site, occurrence in variable if occurrence == 0]
    return sites + [
        item for item in variable if 1 < len(history[item.site]) <= MAX_SEPARATE_OCCURRENCES
    ]


def _map_origins(recording: Recording) -> dict[Position, tuple[Position, ...]]:
    """Return the executions that compute each position's results, which a helper only passes on."""
    origins: dict[Position, tuple[Position, ...]] = {}
    previous_result, origin = None, Position(0, None)
    for position in recording.order:
        result = get_operation(recording.history, position).result
        is_real = rules.is_real(result) and rules.is_real(previous_result)
        if not (is_real and np.any(result) and np.array_equal(result, np.asarray(previous_result))):
            origin = position
        site = Position(position.site, None)
        origins |= {position: (origin,), site: (*origins.get(site, ()), origin)}
        previous_result = result
    return origins


def _list_sources(recording: Recording, position: Position) -> list[tuple[rules.ValueRef, Any]]:
    end = recording.order.index(Position(position.site, position.occurrence or 0))
    is_relative = position.occurrence is None and len(recording.history[position.site]) > 1
    return rules.list_sources(recording.history, recording.order[:end], is_relative)


def _get_result_key(variation: Variation, history: History, position: Position) -> Hashable:
    """Return what identifies the varied result, or None if it is not worth a whole call."""
    if variation.source and variation.source.occurrence < 0:
        return position, variation.template, variation.source  # `history` has later executions too
    site, occurrence = position
    # The last execution too, since a change to an accumulator has no effect in the first.
    indices = {0, len(history[site]) - 1} if occurrence is None else {occurrence}
    results, is_changed = [], False
    for operation in (history[site][index] for index in sorted(indices)):
        copied = operation._replace(operands=tuple(map(copy_array, operation.operands)))
        try:
            result = np.asarray(variation.change(copied, history), float)
        except Exception:  # such as operands that the other operator does not take
            return None
        has_valid_shape = variation.code == "wrong-axis" or result.shape == np.shape(
            operation.result
        )
        if not (has_valid_shape and np.isfinite(result).all()):
            return None
        is_changed = is_changed or not np.array_equal(result, operation.result)
        results.append((result.shape, result.tobytes()))
    return (position, *results) if is_changed else None


def _disturb_result(operation: Operation, _: History) -> Any:
    """Change each entry in its own way, so that no later operation cancels the change."""
    result = operation.run()
    if np.asarray(result).dtype == bool:
        return ~result
    weights = 0.6 + 0.3 * np.sin(1.0 + np.arange(np.size(result))).reshape(np.shape(result))
    return result * weights + 0.01


_DISTURBANCE = Variation("", "", _disturb_result)
