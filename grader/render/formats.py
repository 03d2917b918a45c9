"""The table of output formats, and the side effects that some platforms need around rendering.

To add a format NAME, write `grader/render/NAME.py` with `render(report) -> str`, and add the line
`"NAME": Format(),` to `FORMATS`. Renderers are pure: environment variables, the clock and files
belong in a `publish` function here.

`grader run --help` reads the table, so this module must not import NumPy.
"""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from grader.paths import find_work_tree
from grader.render.ci_commands import JSON_ESCAPE, MARKUP_ESCAPE, TEXT_ESCAPE
lazy from grader.render import classroom50, github
lazy from grader.report import Report

# Takes a report and the directory that its findings' paths are relative to. Returns the document.
# As an alias it is evaluated lazily; written out in `Format`, it would import `Report` and NumPy.
type Publisher = Callable[[Report, Path], str]


class Format(NamedTuple):
    # For `escape_ci_commands` on standard output. None if the format itself contains commands.
    escape_format: str | None = TEXT_ESCAPE
    suffixes: tuple[str, ...] = ()  # an --output file with one of these selects the format
    is_for_ci: bool = False  # the platform needs a document even if there is no mark
    # For a format that cannot omit the score: the one that is printed if there is no mark.
    unmarked_format: str | None = None
    default_pass_score: float | None = None  # None means the maximum score
    publish: Publisher | None = None  # `grader run` calls this instead of `render`
    is_for_students: bool = False  # it cannot hide a part from them, so hidden ones are omitted


def _publish_on_github(report: Report, root: Path) -> str:
    """Append to the step summary, and return the log with paths relative to the checkout."""
    checkout = find_work_tree(Path(report.submission).parent.resolve())
    checkout = checkout or Path(os.environ.get("GITHUB_WORKSPACE", root)).resolve()
    report = github.rebase_paths(report, root, checkout)
    if summary_path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(summary_path, "a", encoding="utf-8") as file:
            file.write(github.render_summary(report))
    return github.render(report)


def _publish_on_classroom50(report: Report, root: Path) -> str:
    return classroom50.render(report, os.environ, time.time())


FORMATS = {
    "text": Format(),
    "json": Format(JSON_ESCAPE, suffixes=(".json",)),
    "html": Format(MARKUP_ESCAPE, suffixes=(".html", ".htm"), is_for_students=True),
    "junit": Format(MARKUP_ESCAPE, suffixes=(".xml",), is_for_ci=True, is_for_students=True),
    "github": Format(
        escape_format=None, is_for_ci=True, publish=_publish_on_github, is_for_students=True
    ),
    "gradescope": Format(JSON_ESCAPE, is_for_ci=True),
    # Classroom 50 treats any exit status other than 0 as an error, and enters no score. It runs in
    # GitHub Actions, where an annotation can give the reason.
    "classroom50": Format(
        JSON_ESCAPE,
        is_for_ci=True,
        unmarked_format="github",
        default_pass_score=0,
        publish=_publish_on_classroom50,
        is_for_students=True,
    ),
    "prairielearn": Format(JSON_ESCAPE, is_for_ci=True, default_pass_score=0),
}


def select_shown_parts(report: Report, format_name: str) -> Report:
    return report.without_hidden_parts() if FORMATS[format_name].is_for_students else report


def infer_format(output: Path | None) -> str:
    """Return the name of the format that the suffix of `output` selects, else "text"."""
    for name, output_format in FORMATS.items():
        if output and output.suffix.lower() in output_format.suffixes:
            return name
    return "text"
