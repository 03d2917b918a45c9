"""The marks of a submission. Each part is all or nothing, against the reference."""

from collections.abc import Sequence
from typing import NamedTuple

from grader.judge.acceptance import is_correct, is_near
from grader.judge.backpropagation import find_other_method
from grader.judge.binding import Binding
from grader.judge.calls import BoundFunction, CallCache, CallResult
from grader.judge.libraries import require_libraries
from grader.judge.observer import CallObserver
from grader.judge.selection import FunctionSelector
from grader.judge.verification import Rejection, verify_part
from grader.load.program import Signature
from grader.report import Status
from grader.spec import FallbackProbe, Part, Probe, ProbeSet
from grader.spec.calling import OWN_SIZES_CHOICE
from grader.spec.layer import CORRECTION_CHOICE
from grader.worker.protocol import LoadResult
lazy from grader.judge.helpers import replace_helpers


class UsedFallback(NamedTuple):
    fallback: FallbackProbe
    replaced_result: CallResult  # on the probe that the fallback replaced
    # The position of that probe, as in `ProbeRef`.
    probe_index: int = 0
    depth: int = 0


class Mark(NamedTuple):
    part: Part
    status: Status
    binding: Binding | None = None  # None if no function could be called
    failure: CallResult | None = None  # the call that lost the part
    used_fallbacks: Sequence[UsedFallback] = ()  # those that carry a warning
    mutated_parameters: Sequence[str] = ()
    pass_depth: int = 0  # how many fallbacks down from its base probe the part was passed
    candidates: Sequence[Signature] = ()  # without a binding: the functions that were considered
    other_method: str = ""  # what computes the gradient, if it is not backpropagation
    rejection: Rejection | None = None  # why it is lost, although the fixed probes were passed


class Judgement(NamedTuple):
    """The marks, and what they were made from."""

    marks: Sequence[Mark]
    probe_set: ProbeSet
    load_result: LoadResult
    selected_names: Sequence[str]
    is_strict: bool


def judge_submission(cache: CallCache, selected_names: Sequence[str], is_strict: bool) -> Judgement:
    session, probe_set, timeout = cache.session, cache.probe_set, cache.limits.timeout
    observer = CallObserver(cache, is_enabled=not is_strict)
    marks = _mark_parts(cache, observer, selected_names, is_strict)
    if own_sizes := _find_own_sizes(marks):
        # The code may hard-code the size of its training split, or of its hidden layer.
        own_cache = CallCache(session, probe_set.with_own_sizes(own_sizes), timeout)
        own_marks = _mark_parts(own_cache, observer, selected_names, is_strict)
        if _collect_passed_parts(own_marks) > _collect_passed_parts(marks):
            marks, probe_set = own_marks, own_cache.probe_set
    return Judgement(marks, probe_set, session.load_result, selected_names, is_strict)


def _find_own_sizes(marks: Sequence[Mark]) -> tuple[int, ...]:
    """Return the sizes of the learner's own call of a function that has lost a part, if unusual."""
    sizes = (
        mark.binding.function.convention.get_value(OWN_SIZES_CHOICE)
        for mark in marks
        if mark.binding and mark.failure and not mark.failure.reply.is_terminated
    )
    return next(filter(None, sizes), ())


def _collect_passed_parts(marks: Sequence[Mark]) -> set[str]:
    return {mark.part.id for mark in marks if mark.status == "pass"}


def _mark_parts(
    cache: CallCache, observer: CallObserver, selected_names: Sequence[str], is_strict: bool
) -> list[Mark]:
    load_result = cache.session.load_result
    selector = FunctionSelector(cache, observer, selected_names, is_strict)
    marks: list[Mark] = []
    for part in cache.probe_set.assignment.parts:
        if binding := selector.bind_part(part):
            # First, since it decides whether large probes are skipped.
            other_method = find_other_method(part, binding) or _inherit_method(part, marks)
            mark = mark_part(part, binding, is_strict)
            if mark.status != "pass" and (
                corrected := _mark_with_corrections(mark, marks, is_strict)
            ):
                mark = corrected
                assert mark.binding
                # Its further calls would run the wrong helpers, if those were replaced.
                if mark.binding.function.cache is cache:
                    other_method = other_method or find_other_method(part, mark.binding)
            is_slow = mark.failure and mark.failure.reply.is_terminated
            if other_method and (mark.status == "pass" or is_slow):
                mark = Mark(part, "fail", binding, other_method=other_method)
            marks.append(mark)
        else:
            candidates = selector.find_candidates(part)
            is_written = load_result.error or load_result.syntax_errors or candidates
            marks.append(Mark(part, "error" if is_written else "missing", candidates=candidates))
    # Any call counts, since the judge may have passed over the function that needs the library.
    require_libraries(*cache.errors[mark.part.function] for mark in marks if mark.status != "pass")
    return marks


def _mark_with_corrections(mark: Mark, earlier: Sequence[Mark], is_strict: bool) -> Mark | None:
    """Pass a part that fails only through functions that have already lost their own points."""
    assert mark.binding
    lost_functions = {item.part.function for item in earlier if item.status != "pass"}
    bindings = [mark.binding]
    is_terminated = mark.failure and mark.failure.reply.is_terminated
    if mark.binding.function.probe_set.assignment.independent_parts and not is_terminated:
        signatures = {
            item.part.function: item.binding.function.signature for item in earlier if item.binding
        }
        bindings += filter(None, [replace_helpers(mark.binding, signatures, lost_functions)])
    if mark.part.function.forward in lost_functions:
        bindings += [
            item.with_convention(item.function.convention.with_option(CORRECTION_CHOICE, option))
            for item in bindings
            for option in CORRECTION_CHOICE.options
        ]
    marks = (mark_part(mark.part, binding, is_strict) for binding in bindings[1:])
    return next((other for other in marks if other.status == "pass"), None)


def mark_part(part: Part, binding: Binding, is_strict: bool) -> Mark:
    function = binding.function
    function.prefetch_parts()
    results, failed_probes = [], []
    probes = function.probe_set.get_probes(part)
    for index, probe in enumerate(probes):
        if index and function.cache.limits.is_skipped(function.signature.name, probe):
            continue
        result = function.call(probe)
        if not is_correct(function, part, probe):
            if probe.prerequisite and not is_correct(function, part, probe.prerequisite):
                continue
            if result.reply.is_terminated:
                return Mark(part, "error", binding, result)
            failed_probes.append(probe)
        results.append(result)

    # Fallbacks can be large, so they are called only while no other probe has lost the part.
    losing_probes = [probe for probe in failed_probes if not _allows_fallback(probe, is_strict)]
    used_fallbacks = []
    for probe in failed_probes:
        if losing_probes:
            break
        chain = _call_fallback_chain(function, part, probe)
        results += chain
        *_, replaced, last = chain
        if not is_correct(function, part, last.probe):
            losing_probes.append(last.probe)
            break
        fallback = replaced.probe.fallback
        # What a warning describes, such as a hard-coded size, does not cause a near miss.
        if fallback and fallback.code and not is_near(replaced, part):
            index, depth = probes.index(probe), len(chain) - 2
            used_fallbacks.append(UsedFallback(fallback, replaced, index, depth))

    mutated_indices = {*result.reply.mutated_indices for result in results}
    mutated_indices -= {*map(part.function.parameters.index, part.function.mutable)}
    mutated_parameters = [
        name for index, name in enumerate(function.signature.parameters) if index in mutated_indices
    ]
    if losing_probes:
        # A probe with a wider tolerance is an edge case, where a mistake can show in another way.
        # Wrong values explain more than an exception, and the reported probe is the familiar one.
        failure = min(
            map(function.call, losing_probes),
            key=lambda result: (
                result.probe.tolerance > probes[0].tolerance,
                _classify_failure(result, part) == "error",
                not result.probe.is_reported,
            ),
        )
        status = _classify_failure(failure, part)
        # Zeros on one probe are a mistake in code that computes the base probe correctly.
        if (
            status == "missing"
            and failure.actual
            and _has_correct_values(function, part, probes[0])
        ):
            status = "fail"
        return Mark(part, status, binding, failure, mutated_parameters=mutated_parameters)
    base_chain = enumerate(function.probe_set.get_base_probe(part).iter_fallback_chain())
    pass_depth = next(
        (depth for depth, probe in base_chain if is_correct(function, part, probe)), 0
    )
    if rejection := verify_part(function, part, pass_depth):
        if rejection.result.reply.is_terminated:
            return Mark(part, "error", binding, rejection.result)
        return Mark(part, "fail", binding, rejection.result, rejection=rejection)
    status = "fail" if is_strict and mutated_parameters else "pass"
    return Mark(part, status, binding, None, used_fallbacks, mutated_parameters, pass_depth)


def _has_correct_values(function: BoundFunction, part: Part, probe: Probe) -> bool:
    expected = function.call(probe).expected
    has_values = any(expected[name].any() for name in part.select_outputs(expected))
    return has_values and is_correct(function, part, probe)


def _inherit_method(part: Part, earlier_marks: Sequence[Mark]) -> str:
    """Return the `other_method` of the part that `part` builds on, unless it has a gradient."""
    methods = {mark.part.id: mark.other_method for mark in earlier_marks}
    return "" if part.function.variable_names else methods.get(part.builds_on or "", "")


def _allows_fallback(probe: Probe, is_strict: bool) -> bool:
    return probe.fallback is not None and not (is_strict and probe.fallback.code)


def _call_fallback_chain(function: BoundFunction, part: Part, probe: Probe) -> list[CallResult]:
    """Return the results on `probe` and its fallbacks, up to the first that is correct."""
    results = []
    for link in probe.iter_fallback_chain():
        results.append(function.call(link))
        if is_correct(function, part, link):
            break
    return results


def _classify_failure(result: CallResult, part: Part) -> Status:
    if result.error:
        return "missing" if result.error.code == "not-written" else "error"
    return "missing" if result.is_unwritten(part) else "fail"
