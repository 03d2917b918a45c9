"""Turning a variation that matches into a mistake, which later parts then know."""

from collections.abc import Callable
from functools import cache

from grader.arrays import are_equal
from grader.diagnose.value_names import ValueNamer
from grader.judge.binding import ProbeRef
from grader.spec.matching import CONFIRMATION_COUNT, Explanation
from grader.spec.mistake import InjectedMistake

# A submission with only listed mistakes does not pay for importing these.
lazy from grader.diagnose.variation.inputs import iter_input_mistakes
lazy from grader.diagnose.variation.search import VariationSearch
lazy from grader.diagnose.variation.wording import describe_match


class VariationExplainer:
    def __init__(self) -> None:
        self._get_search = cache(lambda spec: VariationSearch(spec))

    def explain(
        self, probe_ref: ProbeRef, known: Explanation, build_namer: Callable[[], ValueNamer]
    ) -> Explanation | None:
        """Return the `known` mistakes and one variation, if they give the part's outputs."""
        spec, result = probe_ref.part.function, probe_ref.call()
        if result.probe.is_large or not _can_identify_variation(probe_ref):
            return None
        search = self._get_search(spec)
        # Only the hook can stop a loop that a variation has made infinite.
        recording = search.record(result.probe.inputs)
        if not (recording and recording.order):
            return None
        matcher, namer = probe_ref.function.probe_set.get_matcher(spec), build_namer()
        target = probe_ref.build_match_target()
        for mistake in iter_input_mistakes(spec, result.probe, namer, search):
            matcher.add_mistake(mistake)
            if explanation := matcher.match_first(target, [(known, [mistake])]):
                return explanation
        if not (match := search.find_match(target, known)):
            return None
        message = describe_match(match, search, result.probe.inputs, known, namer)
        mistake = search.build_mistake(match, message)
        matcher.add_mistake(mistake)
        return (*known, InjectedMistake(mistake))


def _can_identify_variation(probe_ref: ProbeRef) -> bool:
    """Zeros cannot, since many variations give them. Nor can inputs that have no other sample."""
    result, names = probe_ref.call(), probe_ref.list_output_names()
    if any(result.expected[name].any() and not result.actual[name].any() for name in names):
        return False
    samples = (probe_ref.get_probe(sample + 1) for sample in range(CONFIRMATION_COUNT))
    return not all(are_equal(sample.inputs, result.probe.inputs) for sample in samples)
