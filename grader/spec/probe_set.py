"""The probes of every part: the fixed ones that decide the marks, and the seeded ones.

The fixed probes are the same for every submission. The convention search, the marks and the
diagnosis use them, so none of these depends on the seed. The seeded probes have the same design
with other numbers, and only rule out stored answers; see `grader.judge.verification`.
"""

import copy
from collections import defaultdict
from collections.abc import Callable, Hashable

from grader.arrays import are_equal
from grader.spec.assignment import Assignment, Part, Probes
from grader.spec.draw import FIXED_SEED, SEED_OFFSET, Draw
from grader.spec.function import Function
from grader.spec.probe import Probe
lazy from grader.spec.matching import MistakeMatcher


class SharedProbes:
    """The fixed probes of a class, so that they and their expected values are computed once."""

    def __init__(self) -> None:
        self._entries: defaultdict[Hashable, list[tuple[Draw, list[Probe]]]] = defaultdict(list)

    def get_probes(self, part: Part, draw: Draw) -> list[Probe]:
        """Return the probes of an earlier draw that saw the same files, or else new ones."""
        entries = self._entries[part.probes, part.function, draw.seed, draw.fixtures]
        for earlier_draw, probes in entries:
            lookups = earlier_draw.file_lookups.items()
            if all(draw.look_up_file(lookup) == result for lookup, result in lookups):
                return probes
        entries.append((draw, probes := part.draw_probes(draw)))
        return probes


class ProbeSet:
    """Draws each part's probes when they are first needed, and keeps them."""

    def __init__(
        self,
        assignment: Assignment,
        make_draw: Callable[[int], Draw],
        seed: int,
        shared_probes: SharedProbes | None = None,
    ) -> None:
        self.assignment, self.seed, self._make_draw = assignment, seed, make_draw
        self._shared_probes = shared_probes
        self._probes: dict[tuple[Probes, Function, int], list[Probe]] = {}
        self._seeded_indices: dict[Part, list[int]] = {}
        self._matchers: dict[Function, MistakeMatcher] = {}

    def with_own_sizes(self, own_sizes: tuple[int, ...]) -> ProbeSet:
        def make_draw(seed: int) -> Draw:
            draw = self._make_draw(seed)
            draw.own_sizes = own_sizes
            return draw

        return ProbeSet(self.assignment, make_draw, self.seed)

    def without_hidden_parts(self) -> ProbeSet:
        """Return a set that shares its probes with this one, so that results serve for both."""
        visible = copy.copy(self)
        visible.assignment = self.assignment.without_hidden_parts
        return visible

    def get_probes(self, part: Part, sample: int = 0) -> list[Probe]:
        """Return the fixed probes of `part`. A later `sample` has other numbers."""
        return self._draw_probes(part, FIXED_SEED + sample)

    def get_seeded_probes(self, part: Part, sample: int = 0) -> list[Probe]:
        """Return the probes of `part` for the submission's seed."""
        return self._draw_probes(part, SEED_OFFSET + abs(self.seed) + sample)

    def get_seeded_indices(self, part: Part) -> list[int]:
        """Return the indices of the probes that are also called with the seed's numbers."""
        if part not in self._seeded_indices:
            pairs = zip(self.get_probes(part), self.get_seeded_probes(part), strict=False)
            varying = {
                index: seeded
                for index, (fixed, seeded) in enumerate(pairs)
                if not are_equal(fixed.inputs, seeded.inputs)
            }
            small_indices = [index for index, probe in varying.items() if not probe.is_large]
            self._seeded_indices[part] = small_indices or list(varying)[:1]
        return self._seeded_indices[part]

    def get_repeated_probe(self, function: Function) -> Probe:
        """Return the probe on which `function` is called twice in a row.

        It is a seeded one, since the search may have called a fixed one long before.
        """
        return self.get_seeded_probes(self.assignment.get_parts(function)[0])[0]

    def list_required_probes(self, function: Function) -> list[Probe]:
        """Return the probes on which a correct `function` is called, in the order of the calls."""
        parts, repeated = self.assignment.get_parts(function), self.get_repeated_probe(function)
        fixed = [*self.get_probes(part) for part in parts]
        seeded = [
            self.get_seeded_probes(part)[index]
            for part in parts
            for index in self.get_seeded_indices(part)
        ]
        return [*fixed, repeated, repeated.repetition, *seeded]

    def get_base_probe(self, part: Part) -> Probe:
        """Return the first probe of `part`, on which conventions are searched."""
        return self.get_probes(part)[0]

    def get_output_names(self, part: Part) -> list[str]:
        """Return the outputs that `part` judges on its base probe."""
        return part.select_outputs(part.function.get_expected(self.get_base_probe(part)))

    def get_matcher(self, function: Function) -> MistakeMatcher:
        """Return the matcher of `function`, whose cache is valid for these probes."""
        if function not in self._matchers:
            self._matchers[function] = MistakeMatcher(function)
        return self._matchers[function]

    def draw_all(self) -> None:
        for part in self.assignment.parts:
            self.get_seeded_indices(part)

    def _draw_probes(self, part: Part, seed: int) -> list[Probe]:
        """Every part starts from `seed`, so parts can be designed to differ in one input."""
        key = part.probes, part.function, seed
        if key not in self._probes:
            draw = self._make_draw(seed)
            if self._shared_probes and not draw.is_seeded:
                self._probes[key] = self._shared_probes.get_probes(part, draw)
            else:
                self._probes[key] = part.draw_probes(draw)
        return self._probes[key]
