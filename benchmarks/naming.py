"""Measure how well known mistakes are named and located, in styles held out from the diagnosis.

styles/ contains correct solutions of exercise 4. Beside each, NAME.edits has one mistake per line:

    finding code | numbers of the parts that fail | old text | new text

The old text occurs exactly once, which determines the changed line. The lines are model-labelled.
Run with OPENBLAS_NUM_THREADS=1.
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import nbformat
from harness import create_parser, get_errors

from grader.options import Options
from grader.pipeline import grade_path
from grader.report import Report
from grader.sandbox.launcher import Launcher

STYLES_DIRECTORY = Path(__file__).resolve().parent / "styles"
SOLUTION_NAMES = ("loop.py", "classy.py", "columns.py", "split.ipynb", "vectorised")

type Location = tuple[int | None, int | None]  # the notebook cell and the line, from 1


class Edit(NamedTuple):
    finding_code: str
    failed_parts: str  # such as "1245"
    old_text: str
    new_text: str


class Trial(NamedTuple):
    """The report on a solution with one edit."""

    solution_name: str
    edit: Edit
    edit_location: Location | None  # None for Octave, which is not traced
    report: Report

    @property
    def error_codes(self) -> list[str]:
        return [finding.code for finding in get_errors(self.report)]

    @property
    def error_locations(self) -> list[Location]:
        return [(finding.cell, finding.line) for finding in get_errors(self.report)]

    @property
    def has_expected_marks(self) -> bool:
        return format_failed_parts(self.report) == self.edit.failed_parts

    @property
    def is_named(self) -> bool:
        return self.error_codes[:1] == [self.edit.finding_code]

    @property
    def is_located(self) -> bool:
        return self.error_locations[:1] == [self.edit_location]


def format_failed_parts(report: Report) -> str:
    numbered_parts = enumerate(report.parts, 1)
    return "".join(str(number) for number, part in numbered_parts if part.status != "pass")


def read_edits(solution: Path) -> list[Edit]:
    lines = solution.with_suffix(".edits").read_text(encoding="utf-8").splitlines()
    return [Edit(*line.split(" | ")) for line in lines]


def find_line_numbers(text: str, source: str) -> list[int]:
    """Return the line number of each occurrence of `text`, which contains no newline."""
    numbered_lines = enumerate(source.split("\n"), 1)
    return [*[number] * line.count(text) for number, line in numbered_lines]


def apply_edit(edit: Edit, solution: Path, output_directory: Path) -> Location | None:
    """Write the edited `solution` to `output_directory`, and return the location of the edit."""
    locations: list[Location] = []
    is_octave = solution.is_dir()
    for path in solution.glob("*.m") if is_octave else [solution]:
        output_path = output_directory / path.name
        if path.suffix == ".ipynb":
            notebook = nbformat.read(path, as_version=4)  # type: ignore[no-untyped-call]
            for cell_number, cell in enumerate(notebook.cells, 1):
                line_numbers = find_line_numbers(edit.old_text, cell.source)
                locations += [(cell_number, line_number) for line_number in line_numbers]
                cell.source = cell.source.replace(edit.old_text, edit.new_text)
            nbformat.write(notebook, output_path)  # type: ignore[no-untyped-call]
        else:
            source = path.read_text(encoding="utf-8")
            line_numbers = find_line_numbers(edit.old_text, source)
            locations += [(None, line_number) for line_number in line_numbers]
            output_path.write_text(source.replace(edit.old_text, edit.new_text), encoding="utf-8")
    if len(locations) != 1:
        raise ValueError(
            f"{solution.name} contains {edit.old_text!r} {len(locations)} times, not once."
        )
    return None if is_octave else locations[0]


def run_trials(launcher: Launcher, solution: Path) -> Iterator[Trial]:
    for edit in read_edits(solution):
        with TemporaryDirectory() as directory:
            location = apply_edit(edit, solution, Path(directory))
            submission = Path(directory) if solution.is_dir() else Path(directory, solution.name)
            yield Trial(solution.name, edit, location, grade_path(launcher, submission, Options()))


def format_success_rate(outcomes: list[bool]) -> str:
    if not outcomes:
        return "-"
    return f"{sum(outcomes)}/{len(outcomes)} ({sum(outcomes) / len(outcomes):.0%})"


def print_row(label: str, trials: list[Trial], unedited_reports: list[Report]) -> None:
    wrong_mark_count = sum(not trial.has_expected_marks for trial in trials)
    wrong_mark_count += sum(bool(format_failed_parts(report)) for report in unedited_reports)
    named_rate = format_success_rate([trial.is_named for trial in trials])
    located_rate = format_success_rate(
        [trial.is_located for trial in trials if trial.edit_location]
    )
    false_positive_count = sum(len(get_errors(report)) for report in unedited_reports)
    print(
        f"{label:12} {wrong_mark_count:11} {named_rate:>15} {located_rate:>15} "
        f"{false_positive_count:16}",
        flush=True,
    )


def print_misses(trials: list[Trial], unedited_reports: list[Report]) -> None:
    for report in unedited_reports:
        for finding in get_errors(report):
            print(f"{Path(report.submission).name}, unedited: {finding.code}: {finding.message}")
    for trial in trials:
        edit, misses = trial.edit, []
        if not trial.has_expected_marks:
            failed_parts = format_failed_parts(trial.report) or "none"
            misses.append(f"failed parts {failed_parts}, expected {edit.failed_parts}")
        if not trial.is_named:
            misses.append(f"named {trial.error_codes}")
        if trial.edit_location and not trial.is_located:
            misses.append(f"located at {trial.error_locations}, expected {trial.edit_location}")
        if misses:
            details = "; ".join(misses)
            print(f"{trial.solution_name} {edit.finding_code} `{edit.new_text}`: {details}")


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("solutions", nargs="*", choices=SOLUTION_NAMES, help="default: all")
    parser.add_argument("--misses", action="store_true", help="list each miss")
    options = parser.parse_args()

    unedited_reports: list[Report] = []
    all_trials: list[Trial] = []
    print(f"{'':12} {'wrong marks':>11} {'named':>15} {'located':>15} {'false positives':>16}")
    with Launcher() as launcher:
        for name in options.solutions or SOLUTION_NAMES:
            solution = STYLES_DIRECTORY / name
            unedited_report = grade_path(launcher, solution, Options(root=STYLES_DIRECTORY))
            trials = list(run_trials(launcher, solution))
            print_row(name, trials, [unedited_report])
            unedited_reports.append(unedited_report)
            all_trials += trials
    print_row("all", all_trials, unedited_reports)
    if options.misses:
        print_misses(all_trials, unedited_reports)


if __name__ == "__main__":
    main()
