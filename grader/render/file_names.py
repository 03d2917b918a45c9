"""Replacing the file names in a report with those that its reader knows."""

from collections.abc import Callable
from dataclasses import replace

from grader.report import Report


def rename_files(report: Report, rename: Callable[[str], str]) -> Report:
    """Return `report` with `rename` applied to the files of its findings, frames and sources."""
    findings = tuple(
        replace(
            finding,
            file=finding.file and rename(finding.file),
            frames=tuple(frame._replace(file=rename(frame.file)) for frame in finding.frames),
        )
        for finding in report.findings
    )
    sources = {(rename(file), cell): text for (file, cell), text in report.sources.items()}
    return replace(report, findings=findings, sources=frozendict(sources))
