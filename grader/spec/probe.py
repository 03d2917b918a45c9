"""One set of arguments on which a function is compared with its reference."""

from collections.abc import Callable, Hashable, Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from grader.arrays import Inputs, Outputs, list_arrays

# The relative error allowed. On well-designed probes, correct float32 code stays below 3e-6, and
# the smallest real mistake is above 2e-4.
TOLERANCE = 1e-4
# Above this many numbers the reference takes 10 ms and a learner's loop a second, so such a probe
# is called as rarely as possible and never traced.
MAX_SMALL_PROBE_SIZE = 100_000


class Probe:
    """The arguments for one call of a reference function, by parameter name."""

    def __init__(
        self,
        inputs: Inputs,
        label: str = "a small random case",
        *,
        tolerance: float = TOLERANCE,
        fallback: FallbackProbe | None = None,
        prerequisite: Probe | None = None,
        is_reported: bool = False,
        note: str = "",
    ) -> None:
        self.inputs = inputs
        self.label = label
        self.tolerance = tolerance
        self.fallback = fallback
        self.prerequisite = prerequisite  # this probe counts only if that one is passed
        self.is_reported = is_reported  # the report quotes this probe's numbers
        self.note = note  # where its data came from
        # For `Function.get_expected`. Stored on the probe, so that the outputs are freed with it.
        self.expected_cache: dict[Hashable, Outputs] = {}

    @cached_property
    def size(self) -> int:
        """The count of numbers in the inputs."""
        return sum(array.size for array in list_arrays(self.inputs))

    @property
    def is_large(self) -> bool:
        return self.size > MAX_SMALL_PROBE_SIZE

    @property
    def example_count(self) -> int:
        """The row count of the largest array among the inputs."""
        arrays = [value for value in self.inputs.values() if getattr(value, "ndim", 0)]
        return len(max(arrays, key=lambda array: array.size, default=()))

    @cached_property
    def repetition(self) -> Probe:
        """An equal probe. Results are cached by identity, so it takes a call of its own."""
        probe = Probe(self.inputs, self.label, tolerance=self.tolerance)
        probe.expected_cache = self.expected_cache
        return probe

    def iter_fallback_chain(self) -> Iterator[Probe]:
        """Yield this probe, its fallback, the fallback of that, and so on."""
        yield self
        if self.fallback:
            yield from self.fallback.build_probe().iter_fallback_chain()

    def get_fallback(self, depth: int) -> Probe:
        """Return the probe `depth` steps down the fallback chain, or the last one."""
        return list(islice(self.iter_fallback_chain(), depth + 1))[-1] if depth else self


class FallbackProbe(NamedTuple):
    """A probe that a submission may pass in place of one that it fails.

    With a `code`, using it adds a warning, and --strict does not allow it.
    """

    build_probe: Callable[[], Probe]  # a function, since few submissions need the probe
    code: str = ""  # the warning's finding code
    message: str = ""  # the warning's text after the function's name
    line_pattern: str = ""  # a regex for the source line that makes the fallback necessary
    # A probe of the same size that is always run. If the submission fails on it as it did on the
    # smaller probe, the call on the fallback is skipped.
    precheck_probe: Probe | None = None
    hint: str = ""  # the warning's hint, if `code` has no general one
    is_traced: bool = False  # the warning's line is that of the first wrong value, if one is found
