"""Findings for code that keeps its marks: a fallback probe was used, or an argument was changed."""

import re
from collections.abc import Iterator

from grader.diagnose.findings import build_finding, search_function_body
from grader.diagnose.runner import DiagnosticRunner
from grader.judge.binding import ProbeRef
from grader.judge.marking import Judgement, Mark, UsedFallback
from grader.load.program import Signature
from grader.location import SourceLocation
from grader.report import Finding, Severity
from grader.worker.protocol import LoadResult


def iter_warnings(mark: Mark, judgement: Judgement, runner: DiagnosticRunner) -> Iterator[Finding]:
    """Yield the warnings for `mark`. With --strict, a changed argument is an error."""
    if not mark.binding:
        return
    function = mark.binding.function
    signature = function.signature
    if mark.status == "pass":
        for warning in function.convention.warnings:
            yield build_finding(*warning, severity="warning")
    for used in mark.used_fallbacks:
        location = _trace_fallback_cause(used, mark, runner)
        location = location or _locate_fallback_cause(used, signature, judgement.load_result)
        code, message = used.fallback.code, f"{signature.name} {used.fallback.message}"
        yield build_finding(code, message, location, used.fallback.hint, severity="warning")
    defect = function.convention.defect
    if mark.mutated_parameters and not (defect and defect.code == "mutates-arguments"):
        probes = [
            probe.get_fallback(mark.binding.depth)
            for probe in judgement.probe_set.get_probes(mark.part)
        ]
        mutated_probes = (probe for probe in probes if function.call(probe).reply.mutated_indices)
        trace = runner.get_trace(function, next(mutated_probes, probes[0]))
        location = (trace and trace.mutation_location) or signature.location
        message = f"{signature.name} changes its argument {', '.join(mark.mutated_parameters)}."
        severity: Severity = "error" if judgement.is_strict else "warning"
        yield build_finding("mutates-arguments", message, location, severity=severity)


def _trace_fallback_cause(
    used: UsedFallback, mark: Mark, runner: DiagnosticRunner
) -> SourceLocation | None:
    """Return the line of the first wrong value on the probe that the fallback replaced."""
    assert mark.binding
    if not used.fallback.is_traced or used.replaced_result.error:
        return None
    fault = runner.locate_fault(
        ProbeRef(mark.part, mark.binding.function, used.depth, used.probe_index)
    )
    return fault.location if fault else None


def _locate_fallback_cause(
    used: UsedFallback, signature: Signature, load_result: LoadResult
) -> SourceLocation:
    """Return a line that matches the fallback's `line_pattern`, or else the line that raised."""
    error, pattern = used.replaced_result.error, used.fallback.line_pattern
    frames = error.frames if error else []
    default = frames[-1] if frames else signature.location
    if not pattern or (frames and re.search(pattern, default.source)):
        return default
    match = search_function_body(pattern, signature, load_result)
    # A line below the one that raised cannot be the cause.
    if not match or (frames and (match.line or 0) > (frames[0].line or 0)):
        return default
    return match
