"""Findings for a part that gave no values: no function, nothing written yet, or an error."""

from dataclasses import replace

from grader.diagnose.direct_causes import locate_float_index
from grader.diagnose.failing_probe import find_first_occurrence
from grader.diagnose.findings import (
    DEFAULT_HINTS,
    build_finding,
    build_located_finding,
    search_function_body,
)
from grader.diagnose.other_convention import describe_other_convention
from grader.diagnose.ranking import TRACEABLE_CODES
from grader.diagnose.runner import DiagnosticRunner
from grader.judge.binding import Binding
from grader.judge.marking import Judgement, Mark
from grader.load.program import FLOOR_DIVISION_ADVICE, ErrorInfo
from grader.location import SourceLocation
from grader.report import Finding
from grader.spec.calling import format_call
from grader.worker.protocol import LoadResult

MAX_FUNCTIONS_LISTED = 8


def diagnose_missing_function(mark: Mark, judgement: Judgement) -> Finding:
    load_result, probe_set, spec = judgement.load_result, judgement.probe_set, mark.part.function
    if load_result.error:
        return _convert_error(load_result.error)
    output_names = list(spec.get_expected(probe_set.get_base_probe(mark.part)))
    example = spec.adapter.format_example(spec.name, spec.parameters, output_names)
    hint = f"This signature works: {example}."
    if mark.candidates:
        calls = ", ".join(
            format_call(signature.name, signature.parameters) for signature in mark.candidates
        )
        reason = (
            "--strict takes only the assignment's own arguments"
            if judgement.is_strict
            else "its parameters cannot take the inputs"
        )
        message = f"Could not call {calls}: {reason}."
        return build_finding("cannot-call", message, mark.candidates[0].location, hint)
    if load_result.syntax_errors:
        return _convert_error(load_result.syntax_errors[0])

    # --function applies to the assignment's first function only.
    if spec is not probe_set.assignment.functions[0]:
        return build_finding("not-written", f"There is no function {spec.name}.", None, hint)
    message = f"There is no function {' or '.join(judgement.selected_names) or spec.name}."
    if names := [signature.name for signature in load_result.functions[:MAX_FUNCTIONS_LISTED]]:
        message += f" The file has {', '.join(names)}."
        if not judgement.is_strict:
            hint += " If yours has another name, give it with --function."
    return build_finding("not-written", message, None, hint)


def diagnose_function_syntax(mark: Mark, judgement: Judgement) -> Finding | None:
    """Return a syntax error that the function may run in spite of, such as a missing `end`."""
    assert mark.binding
    signature = mark.binding.function.signature
    names = (signature.name, *signature.callees) if signature.is_octave else ()
    errors = judgement.load_result.syntax_errors
    return next((_convert_error(e) for e in errors if e.frames[-1].function in names), None)


def diagnose_unwritten(mark: Mark, runner: DiagnosticRunner) -> Finding:
    assert mark.binding and mark.failure
    function, result = mark.binding.function, mark.failure
    spec, signature = function.spec, function.signature
    names = mark.part.select_outputs(result.expected)
    is_gradient = spec.gradient_of and next(iter(result.expected)) not in names
    subject = "the gradient" if is_gradient else ", ".join(names)
    if result.error:
        message = f"{signature.name} is not written yet."
    elif any(name in result.actual for name in names):
        message = f"{signature.name} returns only zeros for {subject}"
        other_label = _find_nonzero_call(mark)
        fault = runner.locate_lost_result(mark.binding.get_probe_ref(mark.part), bool(other_label))
        if fault or other_label:
            contrast = f", but not on {other_label}" if other_label else ""
            message = f"On {result.probe.label}, {message}{contrast}."
            return build_located_finding("unexplained", message, fault, signature)
        message += ", which counts as not written yet."
    elif isinstance(result.reply.result, str):
        message = f"{signature.name} returns {result.reply.result}, not numbers."
    else:
        message = f"{signature.name} returns nothing for {subject}."

    example = spec.adapter.format_example(signature.name, spec.parameters, list(result.expected))
    hint = f"It is called like this: {example}."
    parameters = (signature.declared or signature).parameters
    if len(parameters) != len(spec.parameters) or signature.computed_parameters:
        call = format_call(signature.name, parameters)
        hint = f"It is called like this: {call}. This signature works too: {example}."
    if result.actual.keys() >= {*names}:
        hint = "If you have written it, check its brackets and the names that it assigns to."
    elif result.reply.result is None and not (result.error or signature.is_octave):
        hint = f"If you have written it, check that it ends with `return`. {hint}"
    if mark.part is function.probe_set.assignment.parts[0]:
        hint = f"Begin here: the first part is {mark.part.title!r}. {hint}"
    return build_finding("not-written", message, _locate_unwritten(mark, runner), hint)


def _locate_unwritten(mark: Mark, runner: DiagnosticRunner) -> SourceLocation:
    """Return the definition of a function that is not started. Of another, that says nothing."""
    assert mark.binding and mark.failure
    result, definition = mark.failure, mark.binding.function.signature.location
    if result.error or result.reply.result is None:
        return definition
    graph = runner.build_graph(mark.binding.get_probe_ref(mark.part))
    if not (graph and graph.count_exact_values()):
        return definition
    last = graph.trace.statements[-1]
    is_absent = result.actual.keys().isdisjoint(mark.part.select_outputs(result.expected))
    if is_absent and last.source.startswith("return"):
        return last
    return SourceLocation(definition.file, None, None)


def _find_nonzero_call(mark: Mark) -> str:
    """Return the label of another part's probe on which the outputs of `mark` are not zeros."""
    assert mark.binding
    results = (
        mark.binding.get_probe_ref(part).call()
        for part in mark.binding.function.probe_set.assignment.parts
        if part.function is mark.part.function and part.builds_on == mark.part.id
    )
    return next((item.probe.label for item in results if not item.is_unwritten(mark.part)), "")


def diagnose_error(mark: Mark, runner: DiagnosticRunner) -> Finding:
    assert mark.binding and mark.failure
    function = mark.binding.function
    probe_ref = find_first_occurrence(mark)
    result = probe_ref.call() if probe_ref else mark.failure
    error, label = result.error, result.probe.label
    assert error
    if not error.frames:
        message = f"{function.signature.name} was called on {label}. {error.message}"
        return build_finding(error.code, message, function.signature.location)
    if error.code == "removed-api" and FLOOR_DIVISION_ADVICE in error.message:
        graph = runner.build_graph(probe_ref) if probe_ref else None
        if graph and (fault := locate_float_index(graph)):
            location, trace = fault.location, fault.description
            return build_finding(
                error.code, error.message, location, trace=trace, frames=error.frames
            )
    if error.code not in TRACEABLE_CODES:
        return _convert_error(error)

    message, location, trace = error.message, error.frames[-1], ""
    fault, shapes = runner.locate_error(probe_ref) if probe_ref else (None, "")
    if error.code == "shape-mismatch" and shapes:
        message = f"The shapes do not fit. On {label}: {shapes}"
    if fault:
        location, trace = fault.location if fault.has_line else location, fault.description
    hint = f"{DEFAULT_HINTS.get(error.code, '')} {_describe_search(mark.binding)}".strip()
    hint = describe_other_convention(mark) or hint
    return build_finding(error.code, message, location, hint, trace=trace, frames=error.frames)


def mention_while_loop(finding: Finding, mark: Mark, load_result: LoadResult) -> Finding:
    """Name the function's first `while` loop in the hint, since it is only a lead."""
    assert mark.binding
    loop = search_function_body(r"^\s*while\b", mark.binding.function.signature, load_result)
    if not loop:
        return finding
    hint = f"Does the loop on line {loop.line} ever end? If the code is only slow, raise --timeout."
    return replace(finding, hint=hint)


def _convert_error(error: ErrorInfo) -> Finding:
    location = error.frames[-1] if error.frames else None
    return build_finding(error.code, error.message, location, frames=error.frames)


def _describe_search(binding: Binding) -> str:
    if binding.trial_count <= 1 or binding.function.convention.basis:
        return ""
    spec, signature = binding.function.spec, binding.function.signature
    description = f"None of {binding.trial_count} ways of passing the arguments got further."
    example = spec.adapter.format_example(spec.name, spec.parameters, [])
    # The example is of no use to a learner who has already written that signature.
    if format_call(signature.name, signature.parameters).removesuffix(")") in example:
        return description
    return f"{description} This signature works: {example}."
