"""Choosing among the probes on which a part fails."""

from collections.abc import Iterator, Sequence

from grader.judge.acceptance import is_correct
from grader.judge.binding import ProbeRef
from grader.judge.calls import CallResult
from grader.judge.marking import Mark


def find_first_wrong_probe(mark: Mark, marks: Sequence[Mark]) -> ProbeRef:
    """Return the first probe on which the function returns wrong values."""
    assert mark.binding
    function = mark.binding.function
    base_ref = ProbeRef(mark.part, function, _get_min_depth(mark, marks))
    wrong_refs = (
        probe_ref
        for probe_ref in _iter_probe_refs(base_ref)
        if probe_ref.call().actual and not is_correct(function, mark.part, probe_ref.get_probe())
    )
    return next(wrong_refs, base_ref)


def find_first_occurrence(mark: Mark) -> ProbeRef | None:
    """Return the part's first probe that raises the same error, since a small one can be traced."""
    assert mark.binding and mark.failure and mark.failure.error
    probes = mark.binding.function.probe_set.get_probes(mark.part)
    if mark.failure.probe not in probes:
        return None
    code, frames = mark.failure.error.code, mark.failure.error.frames
    for index in range(probes.index(mark.failure.probe) + 1):
        probe_ref = mark.binding.get_probe_ref(mark.part, index)
        error = probe_ref.call().error
        if error and (error.code, error.frames) == (code, frames):
            return probe_ref
    return None


def find_smallest_failure(mark: Mark, marks: Sequence[Mark]) -> CallResult:
    """Return the call that the part's finding is about. Small probes come first in a part."""
    assert mark.failure
    if mark.rejection or mark.failure.reply.is_terminated:
        return mark.failure
    if mark.failure.error:
        probe_ref = find_first_occurrence(mark)
        return probe_ref.call() if probe_ref else mark.failure
    return find_first_wrong_probe(mark, marks).call()


def _get_min_depth(mark: Mark, marks: Sequence[Mark]) -> int:
    """If another part passed only at hard-coded sizes, those sizes are not the mistake here."""
    assert mark.binding
    depths = (other.pass_depth for other in marks if other.part.function is mark.part.function)
    return max(mark.binding.depth, *depths)


def _iter_probe_refs(base_ref: ProbeRef) -> Iterator[ProbeRef]:
    """Yield the part's probes at each depth from that of `base_ref`, the reported ones last."""
    probes = base_ref.function.probe_set.get_probes(base_ref.part)
    # The chain is lazy, since drawing a large fallback takes milliseconds.
    for depth, _ in enumerate(base_ref.get_probe().iter_fallback_chain(), base_ref.depth):
        for index, probe in enumerate(probes):
            if not probe.is_reported:
                yield base_ref._replace(depth=depth, probe_index=index)
    # At the least depth, their further samples are the smallest.
    yield from (
        base_ref._replace(probe_index=i) for i, probe in enumerate(probes) if probe.is_reported
    )
