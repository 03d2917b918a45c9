"""A round of the convention search: the trials on one probe, and which are worth continuing."""

import re
from collections.abc import Hashable, Sequence
from functools import cached_property
from itertools import compress, zip_longest

import numpy as np

from grader.arrays import list_arrays
from grader.judge.binding import ProbeRef
from grader.judge.calls import BoundFunction, CallCache, CallResult
from grader.judge.exploration import Trial, explore_conventions
from grader.load.program import Signature
from grader.spec import Part
from grader.spec.calling import Choice, Convention

# Errors that no other convention would change.
UNRECOVERABLE_CODES = {"syntax-error", "missing-module", "not-written", "timeout", "blocked"}
MAX_FAILURES_CARRIED_OVER = 2
MAX_CONVENTIONS_ON_LARGE_PROBE = 2  # with more, none is worth a call that can take a second

# How far a call ran: the line and instruction offset of each frame, outermost first.
type ExecutionPosition = list[tuple[int, int]]
RETURNED: ExecutionPosition = [(2**31, 0)]


class Round:
    """Runs trials on the probe `depth` fallbacks down from the base probe of `part`.

    `base_parts` has one part for each distinct base probe of the function, `part` among them.
    """

    def __init__(
        self, cache: CallCache, part: Part, base_parts: Sequence[Part], depth: int
    ) -> None:
        self._cache, self._base_parts = cache, base_parts
        self.part, self.depth = part, depth
        self.base_probe = cache.probe_set.get_base_probe(part)
        self.probe = self.base_probe.get_fallback(depth)
        self.trials: list[Trial] = []
        self._can_omit_outputs = False

    def run(
        self,
        signature: Signature,
        choices: Sequence[Choice],
        earlier_trials: Sequence[Trial] = (),
        is_thorough: bool = False,
    ) -> None:
        self._can_omit_outputs = any(choice.can_omit_outputs for choice in choices)
        self.trials = explore_conventions(signature, choices, self, earlier_trials, is_thorough)

    def bind(self, convention: Convention) -> BoundFunction:
        return BoundFunction(self.part.function, convention, self._cache)

    def get_result(self, trial: Trial) -> CallResult:
        return self.bind(trial.convention).call(self.probe)

    # Running trials

    def prefetch(self, conventions: Sequence[Convention]) -> None:
        self._cache.prefetch((self.bind(convention), self.probe) for convention in conventions)

    def run_trial(self, convention: Convention) -> Trial:
        function = self.bind(convention)
        result = function.call(self.probe)
        if failure_key := get_failure_key(result):
            return Trial(
                convention,
                failure_key,
                is_unrecoverable=self._is_unrecoverable(function),
                is_runaway=result.reply.is_out_of_memory and not self.probe.is_large,
            )
        verdicts = _judge_outputs(result)
        if self._is_correct_by_chance(function, verdicts):
            verdicts = [False] * len(verdicts)
        if any(verdicts):
            if not self.depth:
                function.prefetch_parts()
            for part in self._base_parts:
                if part is not self.part:
                    other_result = ProbeRef(part, function, self.depth).call()
                    verdicts += _judge_outputs(other_result) or [False]
        is_complete = result.actual.keys() == result.expected.keys()
        return Trial(
            convention,
            correct_count=sum(verdicts),
            is_perfect=all(verdicts) and (is_complete or not self._can_omit_outputs),
            output_bytes=b"".join(array.tobytes() for array in result.actual.values()),
            is_finite=all(np.isfinite(array).all() for array in result.actual.values()),
        )

    def _is_unrecoverable(self, function: BoundFunction) -> bool:
        if self._cache.limits.find_termination(function.signature.name, self.probe):
            return True
        error = function.call(self.probe).error
        return error.code in UNRECOVERABLE_CODES if error else not self._can_omit_outputs

    def _is_correct_by_chance(self, function: BoundFunction, verdicts: Sequence[bool]) -> bool:
        """Resample a lone correct number: a wrong convention gives one once in 1,000 seeds."""
        correct_arrays = compress(function.call(self.probe).actual.values(), verdicts)
        if sum(array.size for array in correct_arrays) != 1:
            return False
        return not any(_judge_outputs(ProbeRef(self.part, function, self.depth).call(sample=1)))

    # Selecting trials

    @cached_property
    def completed_trials(self) -> list[Trial]:
        """Of the trials that returned values, the first for each distinct set of values."""
        trial_by_outputs: dict[bytes, Trial] = {}
        for trial in self.trials:
            if not trial.failure_key:
                trial_by_outputs.setdefault(trial.output_bytes, trial)
        return list(trial_by_outputs.values())

    @cached_property
    def failed_trials(self) -> list[Trial]:
        """Of the trials that failed, the likeliest for each failure, the furthest failure first."""
        trial_by_failure: dict[Hashable, Trial] = {}
        for trial in sorted(self.trials, key=lambda trial: not trial.convention.is_common):
            if trial.failure_key:
                trial_by_failure.setdefault(trial.failure_key, trial)
        return sorted(trial_by_failure.values(), key=self.get_position, reverse=True)

    def select_for_small_probe(self) -> list[Trial]:
        """Return the trials that a round on another small probe starts from."""
        completed = select_common(self.completed_trials) or self.completed_trials
        failed = select_common(self.failed_trials)[:MAX_FAILURES_CARRIED_OVER]
        return completed + failed if completed else failed + self.failed_trials[:1]

    def select_for_large_probe(self) -> list[Trial]:
        """Return few trials: a call can take a second, and a wrong one can take gigabytes."""
        if not self.completed_trials:
            return select_common(self.failed_trials)[:1] + self.failed_trials[:1]
        # Code that is wrong on a small probe can be correct on the course's data if it ignores an
        # input and assumes its values. Few options then change its outputs.
        is_few = len(self.completed_trials) <= MAX_CONVENTIONS_ON_LARGE_PROBE
        return self.completed_trials if is_few else []

    def get_position(self, trial: Trial) -> ExecutionPosition:
        if not (error := self.get_result(trial).error):
            return RETURNED
        lines = [frame.line or 0 for frame in error.frames]
        return list(zip_longest(lines, error.offsets, fillvalue=0))

    def fails_at_hardcoded_size(self, trial: Trial) -> bool:
        """Return whether the raising line has a number too large to be a size of the base probe."""
        error = self.get_result(trial).error
        code = error.frames[-1].source.partition("#")[0] if error and error.frames else ""
        max_size = max((array.size for array in list_arrays(self.base_probe.inputs)), default=0)
        return any(int(number) > max_size for number in re.findall(r"\b\d+", code))


def get_failure_key(result: CallResult) -> Hashable | None:
    """Return what identifies an error, or a result of only zeros; None for any other result."""
    if error := result.error:
        # The shapes in a message vary with the convention, while the failure stays the same.
        return re.sub("[^a-zA-Z]", "", error.message), *error.frames
    return None if any(array.any() for array in result.actual.values()) else "no values"


def select_common(trials: Sequence[Trial]) -> list[Trial]:
    return [trial for trial in trials if trial.convention.is_common]


def _judge_outputs(result: CallResult) -> list[bool]:
    return [result.matches([name]) for name in result.actual]
