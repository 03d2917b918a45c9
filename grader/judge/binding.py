"""`Binding`, the result of the convention search, and `ProbeRef`, one call under a binding."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from grader.judge.calls import BoundFunction, CallResult
from grader.spec import Part, Probe
from grader.spec.calling import Choice, Convention
lazy from grader.spec.matching import MatchTarget, Observation


class Binding(NamedTuple):
    """The function and convention under which a part is marked."""

    function: BoundFunction
    depth: int  # how many fallbacks down from the base probe the convention was found
    is_confirmed: bool  # it gave correct values, or exactly those of a known mistake
    has_correct_output: bool = False

    # If it is not confirmed, the diagnosis may explain the failure under another convention.

    trial_count: int = 0  # how many conventions were tried
    search_part: Part | None = None  # the part on whose base probe it was chosen
    alternatives: Sequence[Convention] = ()  # the others that ran there, the closest first
    choices: Sequence[Choice] = ()  # what the search varied

    def with_convention(self, convention: Convention) -> Binding:
        return self._replace(function=self.function.with_convention(convention))

    def get_probe_ref(self, part: Part, index: int = 0) -> ProbeRef:
        return ProbeRef(part, self.function, self.depth, index)


class ProbeRef(NamedTuple):
    """One of a part's probes by position, so that it can be found in any sample of the probes."""

    part: Part
    function: BoundFunction
    depth: int = 0  # in the fallback chain
    probe_index: int = 0

    def get_probe(self, sample: int = 0) -> Probe:
        probe_set = self.function.probe_set
        probes = probe_set.get_probes(self.part, sample)
        probe = probes[self.probe_index]
        # A fixed probe is the same in every sample, so the base probe is resampled instead.
        if sample and probe is probe_set.get_probes(self.part)[self.probe_index]:
            probe = probes[0]
        return probe.get_fallback(self.depth)

    def call(self, sample: int = 0) -> CallResult:
        return self.function.call(self.get_probe(sample))

    def list_output_names(self) -> list[str]:
        return self.part.select_outputs(self.part.function.get_expected(self.get_probe()))

    def build_match_target(self) -> MatchTarget:
        @cache
        def observe(sample: int) -> Observation:
            result = self.call(sample)
            return Observation(result.probe, result.actual)

        base_probe = self.function.probe_set.get_base_probe(self.part)
        return MatchTarget(self.list_output_names(), observe, base_probe)
