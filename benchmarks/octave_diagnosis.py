"""Measure, as diagnosis.py does, how often the changed line is found in Octave solutions.

The changes are in the graded functions and in the helpers that they call, in any file.
"""

import os
import random
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from diagnosis import (
    CONFIRMATION,
    HALVES,
    MUTANT_TIMEOUT_SECONDS,
    Solution,
    extract_solution,
    print_table,
    select_rows,
)
from harness import create_parser, get_errors, parse_count, parse_existing_path
from octave_mutations import Mutation, list_mutations, list_statements

from grader.diagnose.diagnosis import RAISE_VARIABLE
from grader.load.octave.parsing import ParsedFile, parse_file
from grader.pipeline import grade_path
from grader.report import Finding
from grader.sandbox.launcher import Launcher

HANDOUT_NAME = "sigmoid"  # the learner does not write it


def read_reachable_files(solution: Solution) -> dict[Path, ParsedFile]:
    """Return the submitted file, and the files beside it that it or `sigmoidGradient` reaches."""
    files: dict[Path, ParsedFile] = {}
    paths = [solution.path, solution.path.with_name("sigmoidGradient.m")]
    for path in paths:  # the list grows during the loop
        if path not in files and path.exists():
            files[path] = parse_file(path.name, path.read_bytes())
            names = [*function.referenced_names for function in files[path].definitions]
            paths += [path.with_name(f"{name}.m") for name in names if name != HANDOUT_NAME]
    return files


def grade_mutants(
    launcher: Launcher, solution: Solution, seed: int
) -> Iterator[tuple[Path, Mutation, Finding]]:
    """Yield each mutation that loses marks, in random order, with its file and its first error."""
    rng = random.Random(f"{seed} {solution.label}")
    files = read_reachable_files(solution)
    choices = [
        (path, mutation)
        for path, parsed_file in files.items()
        for definition in parsed_file.definitions
        for mutation in list_mutations(definition, rng)
    ]
    rng.shuffle(choices)
    options = solution.options._replace(timeout=MUTANT_TIMEOUT_SECONDS)
    for path, mutation in choices:
        original, lines = path.read_bytes(), files[path].source.split("\n")
        lines[mutation.line - 1] = mutation.text
        path.write_text("\n".join(lines), encoding="utf-8")
        if errors := get_errors(grade_path(launcher, solution.path, options)):
            yield path, mutation, errors[0]
        path.write_bytes(original)


def classify_finding(path: Path, mutation: Mutation, finding: Finding) -> str:
    """Return one of `diagnosis.OUTCOMES`, by the same rules."""
    if not (finding.file and finding.line):
        return "no line"
    changed, reported_path = mutation.statement, path.with_name(Path(finding.file).name)
    if reported_path == path and finding.line in changed.line_numbers:
        return "changed line"
    is_adjacent = any(
        finding.line in statement.line_numbers
        and (
            {*changed.writes, changed.function_name} & statement.reads
            or changed.reads & {*statement.writes, statement.function_name}
        )
        for definition in parse_file(path.name, reported_path.read_bytes()).definitions
        for statement in list_statements(definition)
    )
    return "adjacent line" if is_adjacent else "unrelated line"


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("manifest", type=parse_existing_path, help="JSON lines, one a solution")
    parser.add_argument("clones", type=parse_existing_path, help="has a clone at each OWNER+NAME")
    parser.add_argument("--half", choices=HALVES, default=HALVES[0], help="of the manifest")
    parser.add_argument("--each", type=parse_count, default=15, help="changes per solution")
    parser.add_argument("--seed", type=int, default=0, help="draws other changes")
    parser.add_argument("--misses", action="store_true", help="list the changes not located")
    options = parser.parse_args()
    os.environ[RAISE_VARIABLE] = "1"

    counts: dict[str, Counter[str]] = {}
    with tempfile.TemporaryDirectory() as temporary, Launcher() as launcher:
        for index, row in enumerate(select_rows(options.manifest, options.half, is_octave=True)):
            solution = extract_solution(row, options.clones, Path(temporary, str(index)))
            graded = grade_mutants(launcher, solution, options.seed)
            for path, mutation, finding in islice(graded, options.each):
                outcome = classify_finding(path, mutation, finding)
                proof = "confirmed" if CONFIRMATION in finding.trace else "not confirmed"
                for label in (mutation.kind, f"~ {proof}", "~~ all"):
                    counts.setdefault(label, Counter())[outcome] += 1
                if options.misses and outcome != "changed line":
                    print(
                        f"{solution.label} {path.name}:{mutation.line} [{mutation.kind}] {outcome}"
                    )
                    print(f"  + {mutation.text.strip()}")
                    print(f"  {finding.code} at {finding.line}: {finding.source}")
                    print(f"  {finding.trace}", flush=True)
    if not counts:
        sys.exit("No change lost marks.")
    print_table({label.lstrip("~ "): counts[label] for label in sorted(counts)})


if __name__ == "__main__":
    main()
