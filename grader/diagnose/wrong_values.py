"""Findings for a part whose values are wrong: the message, the evidence and the line."""

import math

import numpy as np

from grader.arrays import describe_shape
from grader.comparison import MATCH_TOLERANCE, find_wrong_entries, outputs_agree
from grader.diagnose.error_patterns import Pattern, find_error_pattern
from grader.diagnose.evidence import (
    build_error_masks,
    build_measurement,
    get_quoted_result,
    measure_entry,
)
from grader.diagnose.fault_description import FaultLocation
from grader.diagnose.findings import DEFAULT_HINTS, build_condition_finding, build_located_finding
from grader.diagnose.other_convention import describe_other_convention
from grader.diagnose.runner import DiagnosticRunner
from grader.diagnose.value_names import ValueNamer
from grader.judge.binding import ProbeRef
from grader.judge.calls import CallResult
from grader.judge.marking import Mark
from grader.report import Finding, Measurement
from grader.spec import Function, Mistake
from grader.spec.matching import Explanation, Observation
from grader.spec.mistake import WHOLE_REFERENCE, InjectedMistake
from grader.worker.protocol import LoadResult

type Classification = tuple[str, str]  # a finding code, and its message


class WrongValuesReporter:
    """Builds the findings of one failed part, from its call on `probe_ref`."""

    def __init__(
        self, mark: Mark, probe_ref: ProbeRef, runner: DiagnosticRunner, load_result: LoadResult
    ) -> None:
        self._mark, self._probe_ref = mark, probe_ref
        self._runner, self._load_result = runner, load_result

    def report_mistake(
        self, injected: InjectedMistake, others: Explanation, is_complete: bool, is_traceable: bool
    ) -> Finding:
        """`others` are the part's other mistakes. Unknown ones leave this one not traceable.

        `is_complete` means that these mistakes together reproduce the part's outputs.
        """
        mistake, factor = injected
        inputs = self._probe_ref.get_probe().inputs
        factor_text = mistake.describe_factor(factor, inputs) if mistake.describe_factor else ""
        message = mistake.message.replace("{factor}", factor_text)
        evidence = self._quote_mistake(injected, others) if is_complete else ""
        message = self._append_origin(f"{message}{evidence}.", mistake)
        hint = mistake.hint or DEFAULT_HINTS.get(mistake.code, "")
        if factor < 0:
            other_advice = "" if math.isclose(factor, -1, rel_tol=MATCH_TOLERANCE) else f" {hint}"
            hint = DEFAULT_HINTS["wrong-sign"] + other_advice
        if mistake.condition_input:
            return build_condition_finding(mistake, message, self._mark, self._load_result)
        fault = None
        # A variation runs in its own copy of the reference, which has no intermediate values.
        if is_traceable and not any(WHOLE_REFERENCE in other.mistake.steps for other in others):
            is_listed = WHOLE_REFERENCE not in mistake.steps
            fault = self._runner.locate_fault(self._probe_ref, others, is_listed=is_listed)
        if fault and (fault.is_weak or (others and not fault.has_line)):
            fault = None
        if fault and others:  # correcting its line would not make any result right
            lead = f"A lead: look at line {fault.location.line}. The part has other mistakes too."
            fault = fault._replace(description=lead)
        if mistake.is_omission and not fault:
            hint = f"If this part is not written yet, it is the next step. {hint}"
        return self._build_finding(mistake.code, message, fault, hint)

    def report_defect(self, classification: Classification, fault: FaultLocation | None) -> Finding:
        return self._build_finding(*classification, fault)

    def report_unmatched(self, fault: FaultLocation | None) -> Finding:
        """Report what is known about values that no mistake explains."""
        evidence = _format_evidence(build_measurement(self._mark))
        code, message, hint = find_error_pattern(self._probe_ref, self.build_namer()) or Pattern(
            "unexplained", f"This matches no mistake that the grader knows{evidence}."
        )
        return self._build_finding(code, self._append_origin(message, None), fault, hint)

    def build_namer(self) -> ValueNamer:
        probe = self._probe_ref.get_probe()
        return ValueNamer(probe.inputs, self._runner.get_trace(self._probe_ref.function, probe))

    def _build_finding(
        self, code: str, message: str, fault: FaultLocation | None, hint: str = ""
    ) -> Finding:
        return build_located_finding(code, message, fault, self._probe_ref.function.signature, hint)

    def _quote_mistake(self, injected: InjectedMistake, others: Explanation) -> str:
        """Return numbers that show this mistake and no other, or "" if there are none."""
        mistake, factor = injected
        result, quoted = self._probe_ref.call(), get_quoted_result(self._mark)
        matcher = self._probe_ref.function.probe_set.get_matcher(self._mark.part.function)
        names = self._probe_ref.list_output_names()
        # The table's numbers are familiar, but a factor or a size may hold for one probe only.
        is_general = not others and WHOLE_REFERENCE not in mistake.steps
        if quoted and is_general and mistake.describe_factor:
            fitted = matcher.fit_factors(
                (), [mistake], Observation(quoted.probe, quoted.actual), names
            )
            is_general = fitted is not None and mistake.describe_factor(
                fitted[0].factor, quoted.probe.inputs
            ) == mistake.describe_factor(factor, result.probe.inputs)
        if is_general:
            return _format_evidence(build_measurement(self._mark))
        with_others = matcher.evaluate(others, result.probe)
        eligible = {
            name: ~find_wrong_entries(with_others[name], result.expected[name], MATCH_TOLERANCE)
            & find_wrong_entries(result.actual[name], result.expected[name], MATCH_TOLERANCE)
            for name in names
            if name in with_others and result.has_expected_shape(name)
        }
        for name, mask in eligible.items():
            if mask.any():
                measurement = measure_entry(self._probe_ref.function.signature, result, name, mask)
                return f". On {result.probe.label}{_format_evidence(measurement)}"
        return ""

    def _append_origin(self, message: str, mistake: Mistake | None) -> str:
        origin = ""
        if describe_error_origin := self._mark.part.function.describe_error_origin:
            result = self._probe_ref.call()
            is_listed = mistake and WHOLE_REFERENCE not in mistake.steps
            masks = build_error_masks(result)
            origin = describe_error_origin(result.probe, masks, mistake if is_listed else None)
        return f"{message} {origin}".rstrip()


def _format_evidence(measurement: Measurement | None) -> str:
    if not measurement:
        return ""
    actual, expected = measurement.format_numbers()
    return f": {measurement.name} is {actual}, expected {expected}"


def classify_convention(mark: Mark) -> Classification | None:
    message = describe_other_convention(mark)
    return ("wrong-convention", message) if message else None


def classify_failure(probe_ref: ProbeRef) -> Classification | None:
    """Return a general defect of the outputs, if they have one."""
    function, result, names = probe_ref.function, probe_ref.call(), probe_ref.list_output_names()
    spec, function_name, probe = function.spec, function.signature.name, result.probe

    if missing_names := [name for name in names if name not in result.actual]:
        return "not-written", f"{function_name} returns nothing for {', '.join(missing_names)}."
    for name in names:
        if not result.has_expected_shape(name):
            code, description = _describe_wrong_shape(spec, result, name)
            return code, f"On {probe.label}, {description}."
    if not all(np.isfinite(result.actual[name]).all() for name in names):
        return "not-finite", f"{function_name} returns NaN or infinity, on {probe.label}."

    repeated = function.call_uncached(probe.inputs, result.expected)
    if not outputs_agree(repeated.actual, result.actual, names, MATCH_TOLERANCE):
        message = f"{function_name} returns other values each time, for the same arguments."
        return "not-deterministic", message

    if global_names := ", ".join(spec.adapter.find_shadowing_globals(function.signature)):
        return (
            "ignores-weights",
            f"{function_name} reads the global {global_names}, not its argument.",
        )
    if spec.gradient_of:
        other_weights = {
            name: probe_ref.get_probe(sample=1).inputs[name] for name in spec.gradient_of
        }
        varied = function.call_uncached({**probe.inputs, **other_weights}, result.expected)
        if outputs_agree(varied.actual, result.actual, names, 0):
            message = f"{function_name} returns the same values, whatever weights it is passed."
            return "ignores-weights", message
    return None


def _describe_wrong_shape(spec: Function, result: CallResult, name: str) -> Classification:
    actual, expected = result.actual[name], result.expected[name]
    cost_name, *gradient_names = result.expected
    if spec.gradient_of and name == cost_name:
        return "cost-not-scalar", f"your cost is {describe_shape(actual)}, not one number"
    if spec.gradient_of and actual.ndim == 1 and expected.ndim == 2:
        weight_count = sum(result.expected[gradient].size for gradient in gradient_names)
        return (
            "shape-mismatch",
            f"your gradient has {actual.size} entries, for {weight_count} weights",
        )
    shapes = f"{describe_shape(actual)}; it should be {describe_shape(expected)}"
    return "shape-mismatch", f"your {name} is {shapes}"
