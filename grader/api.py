"""`grader.grade`: the Python counterpart of `grader run`."""

import os
from pathlib import Path
from typing import Any

from grader.options import Options
from grader.sandbox.launcher import Launcher

# Lazy, so that the fork server imports NumPy while this process does.
lazy from grader.pipeline import grade_path
lazy from grader.report import Report


def grade(path: str | os.PathLike[str], **options: Any) -> Report:
    """Grade a .py, .ipynb or .m file, or a directory. `options` are the fields of `Options`.

    Raise GraderError for invalid arguments, or if the grader cannot run.
    """
    with Launcher() as launcher:
        return grade_path(launcher, Path(path), Options(**options))
