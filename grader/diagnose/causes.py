"""One finding for each root cause, with all the parts that it costs."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cache

import numpy as np

from grader.comparison import MATCH_TOLERANCE, outputs_agree
from grader.diagnose.failing_probe import find_first_wrong_probe
from grader.diagnose.failures import (
    diagnose_error,
    diagnose_function_syntax,
    diagnose_missing_function,
    diagnose_unwritten,
    mention_while_loop,
)
from grader.diagnose.fault_description import FaultLocation
from grader.diagnose.findings import build_condition_finding, build_finding
from grader.diagnose.layer_faults import blame_caller, find_wrong_forward
from grader.diagnose.other_convention import diagnose_matrix_arguments
from grader.diagnose.pairs import match_listed_mistakes
from grader.diagnose.rejections import diagnose_rejection
from grader.diagnose.runner import DiagnosticRunner
from grader.diagnose.unwritten import merge_unwritten
from grader.diagnose.variation.explanation import VariationExplainer
from grader.diagnose.warnings import iter_warnings
from grader.diagnose.wrong_guess import diagnose_wrong_guess
from grader.diagnose.wrong_values import WrongValuesReporter, classify_convention, classify_failure
from grader.judge.binding import ProbeRef
from grader.judge.marking import Judgement, Mark
from grader.report import Finding
from grader.spec.matching import Explanation, MatchTarget, Observation, exclude_mistake

# The difference of two calls has more rounding error than either.
DIFFERENCE_TOLERANCE = 10 * MATCH_TOLERANCE
# After one of these, the difference of two calls says nothing about what a later part adds.
INCOMPARABLE_CODES = {"ignores-weights", "not-deterministic", "not-finite", "not-written"}


class CauseFinder:
    def __init__(self, judgement: Judgement, runner: DiagnosticRunner) -> None:
        self._judgement, self._runner = judgement, runner
        self._probe_set = judgement.probe_set
        self._marks = {mark.part.id: mark for mark in judgement.marks}
        self._findings: dict[Hashable, Finding] = {}  # by a key that identifies the cause
        self._keys_by_line: dict[Hashable, Hashable] = {}  # of the findings that were traced
        self._explanations: dict[str, Explanation] = {}  # by part id
        self._follows: dict[str, str] = {}
        self._variations = VariationExplainer()
        self._diagnosed_ids: set[str] = set()

    def find_causes(self) -> tuple[list[Finding], dict[str, str]]:
        """Return the findings, errors first and then by part, and each `PartResult.follows`."""
        for mark in sorted(self._judgement.marks, key=_rank_for_diagnosis):
            self._diagnose_part(mark)
        for mark in self._judgement.marks:
            for warning in iter_warnings(mark, self._judgement, self._runner):
                lost_mark = mark if warning.severity == "error" else None
                self._add_finding((warning.code, *_get_line_key(warning)), warning, lost_mark)

        part_ids = list(self._marks)

        def get_sort_key(finding: Finding) -> tuple[bool, int]:
            part_index = part_ids.index(finding.parts[0]) if finding.parts else -1
            return finding.severity != "error", part_index

        findings = sorted(self._findings.values(), key=get_sort_key)
        return merge_unwritten(findings, self._judgement.marks), self._follows

    def _diagnose_part(self, mark: Mark) -> None:
        if mark.part.id in self._diagnosed_ids:
            return
        self._diagnosed_ids.add(mark.part.id)
        if not mark.binding:
            finding = diagnose_missing_function(mark, self._judgement)
        elif mark.other_method:
            if (base := self._marks.get(mark.part.builds_on or "")) and base.other_method:
                self._share_findings(mark, base.part.id, is_only_cause=True)
                return
            signature = mark.binding.function.signature
            message = f"{signature.name} uses {mark.other_method}, which is not backpropagation."
            finding = build_finding("not-backpropagation", message, signature.location)
        elif not mark.failure:
            return
        elif syntax_finding := diagnose_function_syntax(mark, self._judgement):
            finding = syntax_finding
        elif mark.rejection:
            finding = diagnose_rejection(mark, self._judgement.load_result)
        elif mark.status != "missing" and (defect := mark.binding.function.convention.defect):
            finding = build_finding(*defect)
        elif forward_id := find_wrong_forward(mark, self._judgement.marks):
            self._share_findings(mark, forward_id, is_only_cause=False)
            return
        elif mark.status == "fail":
            self._diagnose_values(mark)
            return
        elif mark.status == "missing":
            finding = diagnose_unwritten(mark, self._runner)
        else:
            finding = diagnose_error(mark, self._runner)
            if finding.code == "timeout" and (mistake := mark.part.function.timeout_mistake):
                message = f"{mistake.message}. {finding.message}"
                finding = build_condition_finding(
                    mistake, message, mark, self._judgement.load_result
                )
            elif finding.code == "timeout":
                finding = mention_while_loop(finding, mark, self._judgement.load_result)
            elif finding.code == "shape-mismatch":
                finding = (
                    diagnose_matrix_arguments(mark, finding, self._judgement.load_result) or finding
                )
            if callee_id := self._find_failed_callee(finding, mark):
                self._share_findings(mark, callee_id, is_only_cause=True)
                return
            finding = blame_caller(finding, self._judgement.marks)
            finding = self._check_guess(mark, finding)
        # Each unwritten part has its own message. Other errors are one cause if on one line.
        subject = finding.message if finding.code == "not-written" else ""
        self._add_cause((finding.code, finding.frames[-1:] or finding.line, subject), finding, mark)

    def _check_guess(self, mark: Mark, finding: Finding) -> Finding:
        return diagnose_wrong_guess(mark, finding, self._judgement.marks, self._runner) or finding

    def _find_failed_callee(self, finding: Finding, mark: Mark) -> str | None:
        """Return the id of a failed part, if the error arose inside that part's function."""
        raising_function = finding.frames[-1].function if finding.frames else None
        for part_id, other in self._marks.items():
            if (
                other.status == "fail"
                and other.binding
                and other.part.function is not mark.part.function
                and other.binding.function.signature.name == raising_function
            ):
                return part_id
        return None

    # Wrong values

    def _diagnose_values(self, mark: Mark) -> None:
        probe_ref = find_first_wrong_probe(mark, self._judgement.marks)
        matcher = self._probe_set.get_matcher(mark.part.function)
        base = self._marks.get(mark.part.builds_on or "")
        base_ref = None
        if base and self._have_paired_probes(mark, base):
            base_ref = probe_ref._replace(part=base.part)
        failed_base = base if base and base.status != "pass" else None
        if failed_base:
            self._diagnose_part(failed_base)
        known = self._get_known_mistakes(base)

        applicable = matcher.select_applicable(known)
        necessary = matcher.drop_unnecessary(
            applicable, probe_ref.get_probe(), probe_ref.list_output_names()
        )
        reporter = self._create_reporter(mark, probe_ref)
        explanation, defect = None, None
        # Nothing can match while the part includes an unknown mistake of its base part.
        if known or not failed_base:
            passed_probe = base_ref.get_probe() if base_ref else None
            small_sample = self._runner.observe_small_sample(probe_ref)
            target = probe_ref.build_match_target()._replace(small_sample=small_sample)
            explanation = match_listed_mistakes(matcher, target, applicable, passed_probe)
            if not explanation:
                defect = classify_convention(mark) or classify_failure(probe_ref)
            if not (explanation or defect):
                explanation = self._variations.explain(probe_ref, necessary, reporter.build_namer)

        if explanation:
            self._report_mistakes(mark, probe_ref, explanation)
        elif failed_base:
            self._diagnose_increment(mark, probe_ref, failed_base, base_ref)
        elif necessary:
            # An earlier mistake would cost this part anyway, and may hide whatever else is wrong.
            self._report_mistakes(mark, probe_ref, necessary, is_complete=False)
        else:
            fault = self._runner.locate_fault(probe_ref)
            if defect:
                finding = self._check_guess(mark, reporter.report_defect(defect, fault))
            else:
                finding = reporter.report_unmatched(fault)
            # Another part with the same general defect has the same cause.
            key = finding.code, finding.message if defect else mark.part.id
            self._add_unnamed_cause(key, finding, fault, mark)

    def _create_reporter(self, mark: Mark, probe_ref: ProbeRef) -> WrongValuesReporter:
        return WrongValuesReporter(mark, probe_ref, self._runner, self._judgement.load_result)

    def _diagnose_increment(
        self, mark: Mark, probe_ref: ProbeRef, base: Mark, base_ref: ProbeRef | None
    ) -> None:
        """Diagnose only what the part adds to its failed `base` part."""
        is_only_cause, explanation = False, None
        if base_ref:
            target = _subtract_base_error(probe_ref, base_ref)
            probe, outputs = target.observe(0)
            expected = mark.part.function.get_expected(probe)
            is_only_cause = outputs_agree(
                outputs, expected, target.output_names, DIFFERENCE_TOLERANCE
            )
            base_codes = {self._findings[key].code for key in self._list_cause_keys(base.part.id)}
            if not (is_only_cause or base_codes & INCOMPARABLE_CODES):
                explanation = self._probe_set.get_matcher(mark.part.function).match_single(target)
        self._share_findings(mark, base.part.id, is_only_cause)
        if explanation:
            self._report_mistakes(
                mark, probe_ref, explanation, is_complete=False, is_traceable=False
            )

    def _get_known_mistakes(self, base: Mark | None) -> Explanation:
        """Return the mistakes of the `base` part, or without one all that were found so far."""
        if base:
            return self._explanations.get(base.part.id, ())
        found_so_far = [*explanation for explanation in self._explanations.values()]
        return tuple({id(injected.mistake): injected for injected in found_so_far}.values())

    def _report_mistakes(
        self,
        mark: Mark,
        probe_ref: ProbeRef,
        explanation: Explanation,
        is_complete: bool = True,
        is_traceable: bool = True,
    ) -> None:
        """`is_complete` means that `explanation` reproduces the part's outputs."""
        self._explanations[mark.part.id] = explanation
        reporter = self._create_reporter(mark, probe_ref)
        keys = [(injected.mistake.code, injected.mistake.message) for injected in explanation]
        if is_complete and all(key in self._findings for key in keys):
            # The first part that has all of these causes: once it is right, so is this one.
            first, *rest = (self._findings[key].parts for key in keys)
            if common := [item for item in first if all(item in parts for parts in rest)]:
                self._follows[mark.part.id] = common[0]
        for key, injected in zip(keys, explanation, strict=True):
            others = exclude_mistake(explanation, injected)
            finding = self._findings.get(key) or reporter.report_mistake(
                injected, others, is_complete, is_traceable
            )
            self._add_finding(key, finding, mark)

    def _add_unnamed_cause(
        self, key: Hashable, finding: Finding, fault: FaultLocation | None, mark: Mark
    ) -> None:
        """Two traces that lead to one line have one cause, even if that line is not reported."""
        if fault and finding.trace:
            key = self._keys_by_line.setdefault(fault.location[:3], key)
        self._add_cause(key, finding, mark)

    def _have_paired_probes(self, mark: Mark, base: Mark) -> bool:
        """Return whether the probes of the two parts correspond one to one."""
        counts = {len(self._probe_set.get_probes(part)) for part in (mark.part, base.part)}
        return len(counts) == 1 and mark.part.function is base.part.function

    # The table of findings

    def _list_cause_keys(self, part_id: str) -> list[Hashable]:
        return [key for key, finding in self._findings.items() if part_id in finding.parts]

    def _share_findings(self, mark: Mark, source_id: str, is_only_cause: bool) -> None:
        """Add the part of `mark` to each finding of the part `source_id`."""
        self._diagnose_part(self._marks[source_id])
        for key in self._list_cause_keys(source_id):
            self._add_finding(key, self._findings[key], mark)
        if is_only_cause:
            self._follows[mark.part.id] = source_id

    def _add_cause(self, key: Hashable, finding: Finding, mark: Mark) -> None:
        """Add the part's only cause. If an earlier part has it too, this part follows that one."""
        if key in self._findings:
            self._follows[mark.part.id] = self._findings[key].parts[0]
        self._add_finding(key, finding, mark)

    def _add_finding(self, key: Hashable, finding: Finding, mark: Mark | None) -> None:
        finding = self._findings.get(key, finding)
        if mark and mark.part.id not in finding.parts:
            finding = replace(finding, parts=(*finding.parts, mark.part.id))
        self._findings[key] = finding
        if finding.trace and finding.line:
            self._keys_by_line.setdefault(_get_line_key(finding), key)


def _rank_for_diagnosis(mark: Mark) -> tuple[bool, bool]:
    """Finite wrong values come first: their mistake may be why another part has NaN, or raises."""
    outputs = mark.failure.actual.values() if mark.failure else ()
    return mark.status != "fail", not all(np.isfinite(array).all() for array in outputs)


def _subtract_base_error(probe_ref: ProbeRef, base_ref: ProbeRef) -> MatchTarget:
    """Return the outputs on `probe_ref`, less the error that the function makes on `base_ref`."""

    @cache
    def observe(sample: int) -> Observation:
        result, base = probe_ref.call(sample), base_ref.call(sample)
        outputs = {
            name: array - base.actual[name] + base.expected[name]
            for name, array in result.actual.items()
            if base.has_expected_shape(name) and array.shape == base.actual[name].shape
        }
        return Observation(result.probe, outputs)

    return probe_ref.build_match_target()._replace(observe=observe)


def _get_line_key(finding: Finding) -> tuple[str | None, int | None, int | None]:
    return finding.file, finding.cell, finding.line
