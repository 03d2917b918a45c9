"""One report from several, for a learner who gives each part its own function, or none."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from grader.report import Finding, PartResult, Report
from grader.spec import Assignment


def merge_reports(
    assignment: Assignment, reports: Mapping[str, Report], hints: Mapping[str, str]
) -> Report:
    """Take each part from its entry in `reports`. A part without one is missing, with its hint."""
    part_ids_by_report: dict[int, list[str]] = {}
    for part_id, report in reports.items():
        part_ids_by_report.setdefault(id(report), []).append(part_id)
    subsets = [_select_parts(reports[ids[0]], ids) for ids in part_ids_by_report.values()]
    results = {result.id: result for subset in subsets for result in subset.parts}
    parts = tuple(
        results.get(part.id)
        or PartResult(part.id, part.title, "missing", 0, part.points, detail=hints[part.id])
        for part in assignment.parts
    )
    if not subsets:
        return Report(assignment.name, "no functions yet", 0, parts)
    return replace(
        subsets[-1],
        parts=parts,
        findings=_merge_findings([*subset.findings for subset in subsets]),
        conventions=tuple(dict.fromkeys([*subset.conventions for subset in subsets])),
        assumptions=tuple(dict.fromkeys([*subset.assumptions for subset in subsets])),
        sources=frozendict({**subset.sources for subset in subsets}),
        error_maps=tuple([*subset.error_maps for subset in subsets]),
    )


def _select_parts(report: Report, part_ids: Sequence[str]) -> Report:
    """Return what `report` says about `part_ids` alone."""
    parts = tuple(
        part if part.follows in part_ids else replace(part, follows=None)
        for part in report.parts
        if part.id in part_ids
    )
    findings = []
    for finding in report.findings:
        selected_ids = tuple(part_id for part_id in finding.parts if part_id in part_ids)
        if selected_ids or not finding.parts:  # a warning costs no part
            findings.append(replace(finding, parts=selected_ids))
    # The gradient check would only point at a part that the learner has not reached yet.
    has_no_omitted_failure = all(
        part.id in part_ids or part.status == "pass" for part in report.parts
    )
    return replace(
        report,
        parts=parts,
        findings=tuple(findings),
        error_maps=tuple(item for item in report.error_maps if item.part in part_ids),
        gradient_check=report.gradient_check if has_no_omitted_failure else None,
    )


def _merge_findings(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Merge equal findings from two versions of a function, and put errors first."""
    merged: dict[object, Finding] = {}
    for finding in findings:
        key = finding.code, finding.message, finding.source
        first = merged.get(key, finding)
        merged[key] = replace(first, parts=tuple(dict.fromkeys(first.parts + finding.parts)))
    return tuple(sorted(merged.values(), key=lambda finding: finding.severity != "error"))
