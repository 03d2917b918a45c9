"""Matching outputs with those of the reference with known mistakes injected.

The match is by value, so it does not depend on the style or the language of the code.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from grader.arrays import Outputs, unroll
from grader.comparison import MATCH_TOLERANCE, outputs_agree
from grader.spec.function import Function
from grader.spec.mistake import InjectedMistake, Mistake, inject_mistakes
from grader.spec.probe import Probe

# A fitted factor can match any one number. Two further samples rule out chance.
CONFIRMATION_COUNT = 2
# A factor this near 1 can mimic any small error. On a small probe no real factor is so near:
# m/(m + 1) with 13 examples is 0.07 from 1.
MIN_FACTOR_DISTANCE = 0.05
# The outputs are linear in a factor, so any value but 1 gives the direction in which it moves them.
TRIAL_FACTOR = 2.0

type Explanation = tuple[InjectedMistake, ...]
# Mistakes with their factors, and further mistakes whose factors are still to be fitted.
type Hypothesis = tuple[Explanation, Sequence[Mistake]]


class Observation(NamedTuple):
    probe: Probe
    outputs: Outputs  # the submission's


class MatchTarget(NamedTuple):
    """Wrong outputs to explain."""

    output_names: Sequence[str]
    # Takes the number of a sample. Sample 0 is fitted; later ones are called only to confirm.
    observe: Callable[[int], Observation]
    small_probe: Probe  # of the same part, to find cheaply which outputs a mistake affects
    # Outputs on a small probe. They reject a hypothesis faster than a large first sample does.
    small_sample: Observation | None = None


class MistakeMatcher:
    def __init__(self, function: Function) -> None:
        self._function = function
        self._index_by_id = {id(mistake): index for index, mistake in enumerate(function.mistakes)}
        self._added_mistakes: list[Mistake] = []
        self._outputs_cache: dict[Hashable, Outputs] = {}

    def add_mistake(self, mistake: Mistake) -> None:
        """Accept `mistake` as a known one in explanations. It is never tried as a candidate."""
        self._added_mistakes.append(mistake)  # keeps its id from being reused
        self._index_by_id[id(mistake)] = len(self._index_by_id)

    def match_single(self, target: MatchTarget, known: Explanation = ()) -> Explanation | None:
        """Explain `target` by the `known` mistakes, by one other, or by both."""
        if known and (explanation := self.match_first(target, [(known, ())])) is not None:
            return explanation
        bases = [(), known] if known else [()]
        # The simplest explanation comes first, unless evaluations are slow: then the likeliest.
        if target.observe(0).probe.is_large:
            bases.reverse()
        candidates = self.list_candidates(target, known)
        hypotheses = ((base, [mistake]) for base in bases for mistake in candidates)
        return self.match_first(target, hypotheses)

    def match_first(
        self, target: MatchTarget, hypotheses: Iterable[Hypothesis]
    ) -> Explanation | None:
        """Return the necessary mistakes of the first hypothesis that holds on every sample."""
        first, names = target.observe(0), target.output_names
        if not all(np.isfinite(first.outputs.get(name, np.nan)).all() for name in names):
            return None  # NaN agrees with nothing
        for base, mistakes in hypotheses:
            has_factor = any(mistake.describe_factor for mistake in mistakes)
            sample = None if has_factor else target.small_sample
            if sample and not self.fit_factors(base, mistakes, sample, names):
                continue
            explanation = self.fit_factors(base, mistakes, first, names)
            confirmations = map(target.observe, range(1, CONFIRMATION_COUNT + 1))
            if explanation and all(
                self._explains(explanation, observation, names) for observation in confirmations
            ):
                return self.drop_unnecessary(explanation, first.probe, names)
        return None

    def list_candidates(self, target: MatchTarget, known: Explanation) -> list[Mistake]:
        """Return the mistakes to try, in order."""
        probe, actual = target.observe(0)
        mistakes = [
            mistake
            for mistake in self._function.mistakes
            if known or mistake.can_affect(probe.inputs)
        ]
        # A fitted factor can mimic a plain mistake, such as a lost sign, so it is tried later.
        mistakes.sort(key=lambda mistake: bool(mistake.describe_factor))
        if not probe.is_large:
            return mistakes
        wrong_names = find_differing_outputs(actual, self.evaluate((), probe), actual)

        def is_plausible(mistake: Mistake) -> bool:
            affected = self.find_affected_outputs((), mistake, target.small_probe, actual)
            if not affected:  # a mistake such as clipping may need the large probe's values to show
                can_run = bool(self.evaluate_with((), mistake, target.small_probe))
                return can_run and mistake.can_affect(probe.inputs)
            return bool(affected & {*target.output_names}) and affected <= wrong_names

        return list(filter(is_plausible, mistakes))

    def select_applicable(self, explanation: Explanation) -> Explanation:
        """Return those of the mistakes that belong to this matcher's function."""
        return tuple(
            injected for injected in explanation if id(injected.mistake) in self._index_by_id
        )

    def drop_unnecessary(
        self, explanation: Explanation, probe: Probe, output_names: Sequence[str]
    ) -> Explanation:
        """Return those of the mistakes that make a difference to `output_names`."""
        observation = Observation(probe, self.evaluate(explanation, probe))
        return tuple(
            injected
            for injected in explanation
            if not self._explains(exclude_mistake(explanation, injected), observation, output_names)
        )

    def evaluate(self, explanation: Explanation, probe: Probe) -> Outputs:
        """Return the reference's outputs with the mistakes injected; none if it then raises."""
        if not explanation:
            return self._function.get_expected(probe)
        key = probe, *[injected.key for injected in explanation]
        if key not in self._outputs_cache:
            ordered = sorted(explanation, key=lambda item: self._index_by_id[id(item.mistake)])
            try:
                reference = inject_mistakes(self._function.reference, ordered)
                self._outputs_cache[key] = self._function.evaluate(probe.inputs, reference)
            except ValueError, IndexError, ArithmeticError:
                self._outputs_cache[key] = {}
        return self._outputs_cache[key]

    def evaluate_with(self, known: Explanation, mistake: Mistake, probe: Probe) -> Outputs:
        factor = TRIAL_FACTOR if mistake.describe_factor else 1.0
        return self.evaluate((*known, InjectedMistake(mistake, factor)), probe)

    def find_affected_outputs(
        self, known: Explanation, mistake: Mistake, probe: Probe, output_names: Iterable[str]
    ) -> set[str]:
        """Return those of `output_names` that change when `mistake` is added to `known`."""
        if not (known or mistake.can_affect(probe.inputs)):
            return set()
        if not (outputs := self.evaluate_with(known, mistake, probe)):
            return set()
        return find_differing_outputs(outputs, self.evaluate(known, probe), output_names)

    def fit_factors(
        self,
        base: Explanation,
        mistakes: Sequence[Mistake],
        observation: Observation,
        output_names: Sequence[str],
    ) -> Explanation | None:
        """Return `base` plus `mistakes`, with fitted factors, if that reproduces `observation`."""
        unscaled = [mistake for mistake in mistakes if not mistake.describe_factor]
        explanation = (*base, *map(InjectedMistake, unscaled))
        if scaled := [mistake for mistake in mistakes if mistake.describe_factor]:
            factors = self._solve_factors(explanation, scaled, observation, output_names)
            if factors is None:
                return None
            explanation += tuple(map(InjectedMistake, scaled, factors, strict=True))
        return explanation if self._explains(explanation, observation, output_names) else None

    def _solve_factors(
        self,
        base: Explanation,
        mistakes: Sequence[Mistake],
        observation: Observation,
        output_names: Sequence[str],
    ) -> list[float] | None:
        """Return the least-squares factor of each of `mistakes`, or None if it is implausible."""
        probe = observation.probe
        versions = [
            observation.outputs,
            self.evaluate(base, probe),
            *(self.evaluate_with(base, mistake, probe) for mistake in mistakes),
        ]
        shapes = {
            tuple(outputs[name].shape if name in outputs else None for name in output_names)
            for outputs in versions
        }
        if len(shapes) > 1:
            return None
        actual, unscaled, *scaled = (
            unroll([outputs[name] for name in output_names]) for outputs in versions
        )
        directions = (np.array(scaled).T - unscaled[:, None]) / (TRIAL_FACTOR - 1)
        if not (np.isfinite(directions).all() and np.isfinite(actual).all() and directions.any()):
            return None
        factors = 1 + np.linalg.lstsq(directions, actual - unscaled)[0]
        is_term_absent = np.abs(factors).min() < MATCH_TOLERANCE  # a mistake of its own
        is_near_one = np.abs(factors - 1).min() < MIN_FACTOR_DISTANCE and not probe.is_large
        return None if is_term_absent or is_near_one else list(map(float, factors))

    def _explains(
        self, explanation: Explanation, observation: Observation, output_names: Sequence[str]
    ) -> bool:
        outputs = self.evaluate(explanation, observation.probe)
        return bool(outputs) and outputs_agree(
            observation.outputs, outputs, output_names, MATCH_TOLERANCE
        )


def exclude_mistake(explanation: Explanation, excluded: InjectedMistake) -> Explanation:
    return tuple(injected for injected in explanation if injected is not excluded)


def find_differing_outputs(actual: Outputs, expected: Outputs, names: Iterable[str]) -> set[str]:
    return {
        name
        for name in names
        if name not in expected or not outputs_agree(actual, expected, [name], MATCH_TOLERANCE)
    }
