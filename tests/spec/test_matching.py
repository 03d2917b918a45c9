"""Explaining wrong outputs by known mistakes, alone and in pairs."""

from functools import cache

import numpy as np
import pytest
from support.core import LARGE_SIZE

from grader.diagnose.pairs import match_pair
from grader.spec import Draw, Function, Mistake, Probe
from grader.spec.matching import MatchTarget, MistakeMatcher, Observation
from grader.spec.mistake import InjectedMistake


class Reference:
    def compute(self, x, rate):
        return self.total(x) + self.penalty(x, rate), self.slope(x)

    def total(self, x):
        return np.sum(x**2)

    def penalty(self, x, rate):
        return rate * np.sum(np.abs(x))

    def slope(self, x):
        return 2 * x


def build_mistake(code, step_name, variation=None, **fields):
    """Without `variation`, the step is multiplied by a fitted factor."""
    if not variation:
        fields["describe_factor"] = lambda factor, inputs: str(factor)
    steps = {step_name: variation or (lambda step, *arguments: step(*arguments))}
    return Mistake(code, "", "", steps, **fields)


MISTAKES = {
    mistake.code: mistake
    for mistake in [
        build_mistake("total-scale", "total"),
        build_mistake("total-sign", "total", lambda step, x: -step(x)),
        build_mistake("total-raises", "total", lambda step, x: x[len(x)]),
        build_mistake("penalty-scale", "penalty", required_input="rate"),
        build_mistake("penalty-missing", "penalty", lambda step, x, rate: 0, required_input="rate"),
        build_mistake("slope-short", "slope", lambda step, x: step(x)[1:]),
        build_mistake("slope-reversed", "slope", lambda step, x: step(x)[::-1]),
        build_mistake("slope-scale", "slope"),
    ]
}


def build_matcher(mistakes=None):
    mistakes = list(mistakes or MISTAKES.values())
    return MistakeMatcher(Function(Reference().compute, ["J", "g"], mistakes=mistakes))


def draw_probe(sample=0, size=5, rate=0.7):
    return Probe({"x": Draw(sample).signed(0.5, 2, size), "rate": rate})


def build_target(names, total=1, penalty=1, slope=lambda x: 2 * x, **probe_options):
    """Return the outputs of code whose two terms are multiplied by `total` and `penalty`."""

    @cache
    def observe(sample):
        probe = draw_probe(sample, **probe_options)
        x, rate = probe.inputs.values()
        cost = total * np.sum(x**2) + penalty * rate * np.sum(np.abs(x))
        return Observation(probe, {"J": np.asarray(cost), "g": slope(x)})

    return MatchTarget(names, observe, draw_probe())


def get_factors(explanation):
    return explanation and {item.mistake.code: round(item.factor, 6) for item in explanation}


def inject(*codes):
    return tuple(InjectedMistake(MISTAKES[code]) for code in codes)


SINGLE_CASES = {
    "fitted factor": (build_target(["J"], total=3), {"total-scale": 3}),
    "plain mistake before a factor": (build_target(["J"], total=-1), {"total-sign": 1}),
    "factor confirmed on other samples": (build_target(["J"], penalty=3), {"penalty-scale": 3}),
    "factor of zero": (build_target(["J"], total=0), None),
    "factor near one": (build_target(["J"], total=1.01), None),
    "factor of m / (m + 1)": (build_target(["J"], total=0.928), {"total-scale": 0.928}),
    "factor near one on a large probe": (
        build_target(["J"], total=1.01, size=LARGE_SIZE),
        {"total-scale": 1.01},
    ),
    "other shape": (build_target(["g"], slope=lambda x: 2 * x[1:]), {"slope-short": 1}),
    "unknown shape": (build_target(["g"], slope=lambda x: x[2:]), None),
    "unknown values": (build_target(["g"], slope=np.sin), None),
    "absent output": (
        MatchTarget(["J"], lambda sample: Observation(draw_probe(sample), {}), draw_probe()),
        None,
    ),
    "not finite": (build_target(["J"], total=np.nan), None),
}


@pytest.mark.parametrize(("target", "expected"), SINGLE_CASES.values(), ids=SINGLE_CASES)
def test_single_mistake(target, expected):
    assert get_factors(build_matcher().match_single(target)) == expected


@pytest.mark.parametrize(
    ("factors", "expected"),
    [
        ({"total": -1}, {"total-sign": 1}),
        ({"total": -1, "penalty": 0}, {"total-sign": 1, "penalty-missing": 1}),
        ({"penalty": 0}, {"penalty-missing": 1}),
    ],
)
def test_known_mistakes_are_kept_only_where_they_are_necessary(factors, expected):
    known = inject("slope-reversed", "total-sign")
    explanation = build_matcher().match_single(build_target(["J"], **factors), known)
    assert get_factors(explanation) == expected


def test_known_mistake_suffices_without_any_further_candidate():
    matcher = build_matcher([MISTAKES["total-sign"]])
    known = inject("total-sign")
    assert matcher.match_single(build_target(["J"], total=-1), known) == known


@pytest.mark.parametrize(
    ("size", "expected"),
    [(5, {"total-scale": -3}), (LARGE_SIZE, {"total-sign": 1, "total-scale": 3})],
)
def test_simplest_explanation_comes_first_unless_the_probe_is_large(size, expected):
    target = build_target(["J"], total=-3, size=size)
    assert get_factors(build_matcher().match_single(target, inject("total-sign"))) == expected


def list_candidate_codes(target, known=()):
    return {mistake.code for mistake in build_matcher().list_candidates(target, known)}


def test_mistake_is_not_tried_where_its_required_input_is_zero():
    target = build_target(["J"], total=3, rate=0)
    assert "penalty-scale" not in list_candidate_codes(target)
    assert "penalty-scale" in list_candidate_codes(target, inject("total-sign"))


def test_large_probe_tries_only_mistakes_that_affect_the_wrong_outputs():
    both = Mistake("both", "", "", MISTAKES["total-sign"].steps | MISTAKES["slope-short"].steps)
    matcher = build_matcher([both, MISTAKES["total-sign"], MISTAKES["slope-reversed"]])
    only_cost = build_target(["J"], total=3, size=LARGE_SIZE)
    cost_and_slope = build_target(["J"], total=3, slope=np.sin, size=LARGE_SIZE)
    assert matcher.list_candidates(only_cost, ()) == [MISTAKES["total-sign"]]
    assert matcher.list_candidates(cost_and_slope, ()) == [both, MISTAKES["total-sign"]]


def test_mistakes_of_another_function_are_not_applicable():
    matcher = build_matcher([MISTAKES["total-sign"]])
    assert matcher.select_applicable(inject("slope-short", "total-sign")) == inject("total-sign")


PAIR_CASES = {
    "in different outputs": (
        build_target(["J", "g"], total=-1, slope=lambda x: 6 * x),
        {"total-sign": 1, "slope-scale": 3},
    ),
    "in one output": (
        build_target(["g"], slope=lambda x: 6 * x[::-1]),
        {"slope-reversed": 1, "slope-scale": 3},
    ),
    "in one number": (
        build_target(["J"], total=3, penalty=0),
        {"penalty-missing": 1, "total-scale": 3},
    ),
    "unknown values": (build_target(["g"], slope=np.sin), None),
    "in different outputs of a large probe": (
        build_target(["J", "g"], total=-1, slope=lambda x: 6 * x, size=LARGE_SIZE),
        {"total-sign": 1, "slope-scale": 3},
    ),
    "in one output of a large probe": (
        build_target(["g"], slope=lambda x: 6 * x[::-1], size=LARGE_SIZE),
        None,
    ),
}


@pytest.mark.parametrize(("target", "expected"), PAIR_CASES.values(), ids=PAIR_CASES)
def test_pair_of_mistakes(target, expected):
    assert get_factors(match_pair(build_matcher(), target, (), None)) == expected


def test_pair_omits_a_mistake_that_would_have_shown_on_a_passed_probe():
    target = build_target(["J"], total=3, penalty=0)
    assert match_pair(build_matcher(), target, (), draw_probe(rate=0)) is None


def test_pair_among_many_mistakes_is_found_with_few_evaluations():
    calls = []

    def add_wave(frequency):
        def variation(step, x):
            calls.append(frequency)
            return step(x) + np.sin(frequency * x)

        return build_mistake(f"wave-{frequency}", "slope", variation)

    matcher = build_matcher([add_wave(frequency) for frequency in range(1, 31)])
    target = build_target(["g"], slope=lambda x: 2 * x + np.sin(29 * x) + np.sin(30 * x), size=20)
    assert get_factors(match_pair(matcher, target, (), None)) == {"wave-29": 1, "wave-30": 1}
    calls.clear()
    assert match_pair(matcher, build_target(["g"], slope=np.tan, size=20), (), None) is None
    assert len(calls) <= 30 + 2 * 80  # all 435 pairs would take 870 calls


def test_pair_tries_only_mistakes_that_affect_the_wrong_outputs():
    both = Mistake("both", "", "", MISTAKES["total-sign"].steps | MISTAKES["slope-short"].steps)
    matcher = build_matcher([both, *MISTAKES.values()])
    tried_codes = set()

    def record_hypotheses(target, hypotheses):
        tried_codes.update(mistake.code for _, pair in hypotheses for mistake in pair)

    matcher.match_first = record_hypotheses
    match_pair(matcher, build_target(["J"], total=-1), (), None)
    assert tried_codes == {"total-scale", "total-sign", "penalty-scale", "penalty-missing"}


def test_pair_includes_mistakes_that_have_no_effect_on_the_passed_probe():
    signed = build_mistake("penalty-signed", "penalty", lambda step, x, rate: rate * x.sum())
    matcher = build_matcher([signed, MISTAKES["penalty-scale"]])

    def observe(sample):
        probe = draw_probe(sample)
        x, rate = probe.inputs.values()
        return Observation(probe, {"J": np.asarray(np.sum(x**2) + 3 * rate * x.sum())})

    explanation = match_pair(matcher, MatchTarget(["J"], observe, None), (), draw_probe(rate=0))
    assert get_factors(explanation) == {"penalty-signed": 1, "penalty-scale": 3}


def test_mistakes_are_injected_in_the_order_of_the_assignment():
    matcher, probe = build_matcher(), draw_probe()
    outputs = matcher.evaluate(inject("slope-reversed", "slope-short"), probe)
    np.testing.assert_array_equal(outputs["g"], 2 * probe.inputs["x"][1:][::-1])


def test_mistake_that_raises_affects_no_output():
    matcher = build_matcher()
    assert (
        matcher.find_affected_outputs((), MISTAKES["total-raises"], draw_probe(), ["J", "g"])
        == set()
    )


def test_factor_is_not_fitted_to_a_term_that_is_not_finite():
    not_finite = build_mistake("total-nan", "total", lambda step, x: np.nan)
    matcher = build_matcher([not_finite, MISTAKES["total-scale"]])
    observation = build_target(["J"], total=3).observe(0)
    assert (
        matcher.fit_factors((), [not_finite, MISTAKES["total-scale"]], observation, ["J"]) is None
    )


def test_pairs_in_one_number_are_not_ranked():
    def add_power(power):
        return build_mistake(
            f"power-{power}", "total", lambda step, x: step(x) + abs(x[0]) ** power
        )

    def observe(sample):
        probe, outputs = build_target(["J"]).observe(sample)
        first = abs(probe.inputs["x"][0])
        return Observation(probe, {"J": np.asarray(outputs["J"] + first**14 + first**15)})

    matcher = build_matcher([add_power(power) for power in range(1, 16)])
    explanation = match_pair(matcher, MatchTarget(["J"], observe, None), (), None)
    assert get_factors(explanation) == {"power-14": 1, "power-15": 1}
