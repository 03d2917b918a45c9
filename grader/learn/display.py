"""Displaying a report in a Jupyter kernel, or in any other Python session."""

import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from grader.render import render
from grader.render.file_names import rename_files
from grader.report import Report
lazy from grader.render.html import render_fragment


@dataclass(frozen=True, repr=False)
class DisplayedReport(Report):
    """A report that a notebook shows as HTML, and does not repeat as the value of its cell."""

    execution_count: int | None = field(default=None, compare=False)  # of the cell that showed it

    def __str__(self) -> str:
        return render(self, "text")

    def __repr__(self) -> str:
        return f"<Report: {self.score:g}/{self.max_score:g} for {self.submission}>"

    def _repr_html_(self) -> str:
        return render_fragment(self)

    def _ipython_display_(self) -> None:
        if get_shell().execution_count != self.execution_count:
            self.publish()

    def publish(self) -> None:
        get_shell().display_pub.publish({"text/plain": str(self), "text/html": self._repr_html_()})


def display_report(report: Report) -> DisplayedReport:
    shell = get_shell()
    execution_count = shell.execution_count if shell else None
    renamed = rename_files(
        report, lambda file: _get_display_name(file, report.sources.get((file, None), ""))
    )
    displayed = DisplayedReport(**vars(renamed), execution_count=execution_count)
    if shell:
        displayed.publish()
    else:
        encoding = sys.stdout.encoding or "utf-8"  # a pipe on Windows cannot encode λ
        print(str(displayed).encode(encoding, "backslashreplace").decode(encoding), end="")
    return displayed


def get_shell() -> Any:
    ipython = sys.modules.get("IPython")
    return ipython.get_ipython() if ipython else None


def _get_display_name(file: str, source: str) -> str:
    """Return a name for `file`, which for a notebook's cell is a meaningless temporary path."""
    shell, path = get_shell(), Path(file)
    # Colab's IPython has no `format_code_name`, which gives a cell's execution count.
    format_code_name = shell and getattr(shell.compile, "format_code_name", None)
    if format_code_name and (label := format_code_name(file)):
        return " ".join(label)
    if re.search(r"ipykernel_\d+|ipython-input-", file):
        definition = re.search(r"def (\w+)", source)
        return f"the cell of {definition[1]}" if definition else "a cell"
    return str(path.relative_to(Path.cwd())) if path.is_relative_to(Path.cwd()) else file
