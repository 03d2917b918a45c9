"""The report as one HTML page that works offline. The markup is in `templates/`."""

from typing import NamedTuple

from grader.render.images import HeatMap, draw_heat_map, draw_legend
from grader.render.pages import render_page
from grader.report import Finding, Report

CONTEXT_LINES = 3  # visible on each side of a finding's line
COLLAPSED_LINES = 60  # further lines on each side that expand on a click: enough for a function
MAX_LINE_LENGTH = 240  # a pasted array can make one line megabytes long


class SourceBlock(NamedTuple):
    line_numbers: range
    text: str


class SourceExcerpt(NamedTuple):
    """The submission's source around the line of a finding, from top to bottom."""

    collapsed_above: SourceBlock
    above: SourceBlock
    marked: SourceBlock
    below: SourceBlock
    collapsed_below: SourceBlock


class GradientSection(NamedTuple):
    """The heat maps of one failed part."""

    part_id: str
    probe_label: str
    heat_maps: list[HeatMap]


def render(report: Report) -> str:
    return _render_template("report.html", report)


def render_fragment(report: Report) -> str:
    """Return `report` as a <div> for a notebook's output cell, with styles scoped to it."""
    return _render_template("fragment.html", report)


def _render_template(template_name: str, report: Report) -> str:
    gradient_sections = _build_gradient_sections(report)
    return render_page(
        template_name,
        report=report,
        findings=[(finding, _extract_excerpt(report, finding)) for finding in report.findings],
        gradient_sections=gradient_sections,
        legend=draw_legend() if gradient_sections else {},  # drawing imports Pillow
    )


def _build_gradient_sections(report: Report) -> list[GradientSection]:
    sections = []
    for part in report.parts:
        # A part that fails only because another does would repeat that part's heat maps.
        if part.status != "fail" or part.follows:
            continue
        error_maps = [
            error_map
            for error_map in report.error_maps
            if error_map.part == part.id and error_map.actual.size
        ]
        if error_maps:
            heat_maps = [draw_heat_map(error_map) for error_map in error_maps]
            sections.append(GradientSection(part.id, error_maps[0].probe, heat_maps))
    return sections


def _extract_excerpt(report: Report, finding: Finding) -> SourceExcerpt | None:
    """Return the source around `finding`, or None if `report` does not contain its line."""
    source = report.sources.get((finding.file or "", finding.cell), "").rstrip()
    # `splitlines` would also split at form feeds and Unicode separators, which end no line of code.
    lines = source.split("\n") if source else []
    if not finding.line or finding.line > len(lines):
        return None

    def extract_block(start: int, stop: int) -> SourceBlock:
        line_numbers = range(max(start, 1), min(stop, len(lines) + 1))
        text = "\n".join(truncate_line(lines[number - 1].rstrip()) for number in line_numbers)
        return SourceBlock(line_numbers, text)

    visible_start = finding.line - CONTEXT_LINES
    visible_stop = finding.line + 1 + CONTEXT_LINES
    return SourceExcerpt(
        collapsed_above=extract_block(visible_start - COLLAPSED_LINES, visible_start),
        above=extract_block(visible_start, finding.line),
        marked=extract_block(finding.line, finding.line + 1),
        below=extract_block(finding.line + 1, visible_stop),
        collapsed_below=extract_block(visible_stop, visible_stop + COLLAPSED_LINES),
    )


def truncate_line(line: str) -> str:
    return line if len(line) <= MAX_LINE_LENGTH else line[:MAX_LINE_LENGTH] + "…"
