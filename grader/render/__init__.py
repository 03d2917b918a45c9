"""The output formats. Each is a module whose `render(report)` is a pure function of the report.

`formats.py` lists them, and says how to add one.
"""

from importlib import import_module

from grader.render.formats import select_shown_parts
lazy from grader.report import Report


def render(report: Report, format_name: str) -> str:
    """Return `report` in the format `format_name`, importing only that format's module."""
    report = select_shown_parts(report, format_name)
    return str(import_module(f"grader.render.{format_name}").render(report))
