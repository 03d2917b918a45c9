"""Explaining wrong outputs by two known mistakes at once, without trying every pair."""

from collections.abc import Iterator
from itertools import combinations, islice

import numpy as np

from grader.arrays import Array, Outputs, unroll
from grader.spec import Mistake, Probe
from grader.spec.matching import Explanation, MatchTarget, MistakeMatcher, find_differing_outputs

# Among mistakes that affect the same outputs. Half as many would leave 1% of pairs unnamed.
MAX_PAIRS = 80
MAX_TOTAL_PAIRS = 1000  # for one part; the matcher keeps the outputs of each
# With fewer output entries, every pair of effects spans the whole output space, so all rank equal.
MIN_SIZE_TO_RANK = 3

type Pair = tuple[Mistake, Mistake]


def match_listed_mistakes(
    matcher: MistakeMatcher, target: MatchTarget, known: Explanation, passed_probe: Probe | None
) -> Explanation | None:
    """Explain the outputs by the `known` mistakes and up to two more."""
    explanation = matcher.match_single(target, known)
    if explanation is None:
        explanation = match_pair(matcher, target, known, passed_probe)
    return explanation and _separate_sign(matcher, target, explanation)


def _separate_sign(
    matcher: MistakeMatcher, target: MatchTarget, explanation: Explanation
) -> Explanation:
    """Return `explanation` with a factor such as −m as two mistakes, if one is about the sign."""
    if not any(factor < 0 for _, factor in explanation):
        return explanation
    positive = tuple(item._replace(factor=abs(item.factor)) for item in explanation)
    candidates = matcher.list_candidates(target, positive)
    hypotheses = ((positive, [mistake]) for mistake in candidates if not mistake.describe_factor)
    separated = matcher.match_first(target, hypotheses)
    return separated[::-1] if separated else explanation


def match_pair(
    matcher: MistakeMatcher, target: MatchTarget, known: Explanation, passed_probe: Probe | None
) -> Explanation | None:
    """Explain `target` by the `known` mistakes and two more.

    A mistake that would have shown on `passed_probe` is not tried.
    """
    pairs = islice(_iter_pairs(matcher, target, known, passed_probe), MAX_TOTAL_PAIRS)
    return matcher.match_first(target, ((known, pair) for pair in pairs))


def _iter_pairs(
    matcher: MistakeMatcher, target: MatchTarget, known: Explanation, passed_probe: Probe | None
) -> Iterator[Pair]:
    probe, actual = observation = target.observe(0)
    target_names = {*target.output_names}
    wrong_names = find_differing_outputs(actual, matcher.evaluate(known, probe), actual)
    sample = target.small_sample or observation
    candidates: list[tuple[Mistake, frozenset[str]]] = []  # with the outputs that each affects
    for mistake in matcher.list_candidates(target, known):
        affected = matcher.find_affected_outputs(known, mistake, sample.probe, actual)
        # A mistake such as clipping may need the large probe's values to show.
        affected = affected or matcher.find_affected_outputs(known, mistake, probe, actual)
        if not (affected & target_names and affected <= wrong_names):
            continue
        if passed_probe and matcher.find_affected_outputs((), mistake, passed_probe, target_names):
            continue
        candidates.append((mistake, frozenset(affected)))

    # First, the pairs in which one mistake explains some output by itself.
    for mistake, affected_names in candidates:
        # A fitted factor explains any single number.
        names = [
            name for name in affected_names if not mistake.describe_factor or actual[name].size > 1
        ]
        observations = [observation]
        if target.small_sample and not mistake.describe_factor:
            observations.insert(0, sample)
        if any(
            all(matcher.fit_factors(known, [mistake], item, [name]) for item in observations)
            for name in names
        ):
            yield from ((mistake, other) for other, _ in candidates if other is not mistake)
    if probe.is_large:
        return

    # Then, the pairs in which both affect the same outputs.
    for group_names in dict.fromkeys(affected_names for _, affected_names in candidates):
        if group_names >= wrong_names & target_names:
            group = [mistake for mistake, names in candidates if names == group_names]
            yield from _rank_pairs(matcher, target, known, group, group_names)


def _rank_pairs(
    matcher: MistakeMatcher,
    target: MatchTarget,
    known: Explanation,
    mistakes: list[Mistake],
    affected_names: frozenset[str],
) -> list[Pair]:
    """Return the pairs whose separate effects best span the observed outputs."""
    probe, actual = target.observe(0)
    baseline = matcher.evaluate(known, probe)
    names = [
        name
        for name in sorted(affected_names)
        if name in baseline and actual[name].shape == baseline[name].shape
    ]
    pairs = list(combinations(mistakes, 2))
    if len(pairs) <= MAX_PAIRS or sum(baseline[name].size for name in names) < MIN_SIZE_TO_RANK:
        return pairs

    def flatten(outputs: Outputs) -> Array:
        # A mistake that raises or changes a shape has no effect that could be combined.
        if any(name not in outputs or outputs[name].shape != actual[name].shape for name in names):
            outputs = baseline
        return np.nan_to_num(unroll([outputs[name] for name in names]))

    effects = [flatten(matcher.evaluate_with(known, mistake, probe)) for mistake in mistakes]
    # In the coordinates of their common span, a vector has one entry for each mistake, not weight.
    vectors = np.transpose([flatten(baseline), *effects, flatten(actual)])
    origin, *effects, observed = np.linalg.qr(vectors, mode="r").T
    spans = np.array([[origin, *pair] for pair in combinations(effects, 2)])
    bases = np.linalg.qr(np.swapaxes(spans, 1, 2))[0]
    projected_norms = np.linalg.norm(observed @ bases, axis=1)
    return [pairs[index] for index in np.argsort(-projected_norms)[:MAX_PAIRS]]
