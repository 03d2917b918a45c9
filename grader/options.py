"""The grading options: those of `grader run`, apart from the submission and the output."""

from pathlib import Path
from typing import NamedTuple

lazy from grader.spec import Assignment

DEFAULT_ASSIGNMENT = "ex4"


class Options(NamedTuple):
    # Quoted, since NamedTuple evaluates annotations, and that would import NumPy.
    assignment: "str | Path | Assignment" = DEFAULT_ASSIGNMENT  # noqa: UP037
    fixtures: Path | None = None
    root: Path | None = None
    function: str = ""  # one name, or "COST,GRADIENT"
    strict: bool = False
    seed: int | None = None
    timeout: float = 30.0  # CPU seconds a call; a correct loop over 5,000 examples takes up to 10
    memory: int = 2048  # MB
    sandbox: bool = True
    hidden: tuple[Path, ...] = ()  # files and directories that the submission must not read

    @property
    def selected_names(self) -> list[str]:
        """The names in `function`."""
        return self.function.replace(",", " ").split()

    def list_function_names(self, assignment: Assignment) -> list[str]:
        """Return the functions to look for in a submission, in order of precedence."""
        return self.selected_names + [function.name for function in assignment.functions]
