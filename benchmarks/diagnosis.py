"""Measure how often the first error of a report is on the line of a random one-line change.

The solutions are the correct Python ones of a manifest, or those in each given directory: for its
assignment.py if it has one, and otherwise for ex4. A change counts if it loses marks. A solution
that does not get full marks unchanged is skipped.
"""

import ast
import hashlib
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from harness import create_parser, get_errors, parse_count, parse_existing_path
from mutations import Mutation, list_mutations

from grader.diagnose.diagnosis import RAISE_VARIABLE
from grader.load.cell import Cell
from grader.load.document import read_cells
from grader.load.python.parsing import parse_cell
from grader.options import Options
from grader.pipeline import grade_path
from grader.report import Finding
from grader.sandbox.launcher import Launcher

MUTANT_TIMEOUT_SECONDS = 10
HALVES = ("tuning", "held-out")
OUTCOMES = ("changed line", "adjacent line", "unrelated line", "no line")
CONFIRMATION = "the result is right"  # in `Finding.trace`


class Solution(NamedTuple):
    label: str
    path: Path  # of a copy, which is overwritten with each mutant
    options: Options
    entry_names: list[str]  # these functions and their callees are changed; all if it is empty


class Mutant(NamedTuple):
    mutation: Mutation
    cell: Cell
    content: bytes  # of the whole file


def select_rows(manifest: Path, half: str, is_octave: bool = False) -> list[dict[str, Any]]:
    """Split the correct solutions in one language by the hash of their repository's name."""
    rows = [
        row
        for row in map(json.loads, manifest.read_text(encoding="utf-8").splitlines())
        if (row["kind"] == "m") == is_octave and set(row["expected"].values()) == {"pass"}
    ]
    rows.sort(key=lambda row: hashlib.sha256(row["repo"].encode()).digest())
    return rows[HALVES.index(half) :: 2]


def extract_solution(row: dict[str, Any], clones: Path, directory: Path) -> Solution:
    """Write the row's file, and the source files near it, from its clone into `directory`."""
    clone = clones / row["repo"].replace("/", "+")
    git = ["git", "-C", clone / "repo" if (clone / "repo").is_dir() else clone]
    suffix = ".m" if row["kind"] == "m" else ".py"
    listing = subprocess.check_output([*git, "ls-tree", "-rz", "--name-only", row["commit"]])
    for name in listing.decode(errors="replace").split("\0"):
        is_near = Path(name).is_relative_to(Path(row["path"]).parent.parent)
        if name == row["path"] or (name.endswith(suffix) and is_near):
            shown = subprocess.run([*git, "show", f"{row['commit']}:{name}"], capture_output=True)
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_bytes(shown.stdout)
    names = [row.get("cost_function"), row.get("gradient_function")]
    entry_names = [name.rpartition(".")[2] for name in names if name]
    return Solution(row["repo"], directory / row["path"], Options(root=directory), entry_names)


def copy_solutions(source: Path, directory: Path) -> Iterator[Solution]:
    assignment = source / "assignment.py"
    options = Options(assignment) if assignment.exists() else Options()
    for path in sorted(source.glob("solution*.py")):
        (directory / path.stem).mkdir(parents=True)
        copy = Path(shutil.copy(path, directory / path.stem))
        yield Solution(f"{source.name}/{path.name}", copy, options, [])


def iter_mutants(solution: Solution, original: bytes, rng: random.Random) -> Iterator[Mutant]:
    """Yield the mutants of `solution` in random order."""
    functions = [
        (node, cell)
        for cell in read_cells(solution.path.name, original)
        for statement in parse_cell(cell)
        for node in getattr(statement, "body", []) * isinstance(statement, ast.ClassDef)
        or [statement]
        if isinstance(node, ast.FunctionDef)
    ]
    names = set(solution.entry_names) or {function.name for function, _ in functions}
    for _ in functions:
        names |= {*list_names(function) for function, _ in functions if function.name in names}
    choices = [
        (mutation, cell)
        for function, cell in functions
        if function.name in names
        for mutation in list_mutations(function, rng)
    ]
    rng.shuffle(choices)
    for mutation, cell in choices:
        text = mutation.apply(cell.text)
        if cell.number is not None:
            notebook = json.loads(original, strict=False)
            cells = notebook.get("cells") or notebook["worksheets"][0]["cells"]
            cells[cell.number - 1]["source" if "cells" in notebook else "input"] = text
            text = json.dumps(notebook)
        yield Mutant(mutation, cell, text.encode())


def list_names(node: ast.AST, context: type[ast.expr_context] = ast.expr_context) -> set[str]:
    """Return the variables and attributes in `node`. `a[0] = 1` counts as storing `a`."""
    names = set()
    for item in ast.walk(node):
        if isinstance(getattr(item, "ctx", None), context):
            while isinstance(item, ast.Subscript):
                item = item.value
            names.add(getattr(item, "id", None) or getattr(item, "attr", ""))
    return names - {""}


def classify_finding(solution: Solution, mutant: Mutant, finding: Finding) -> str:
    """Return one of OUTCOMES.

    A statement is adjacent if it reads what the changed one assigns or assigns what that one reads,
    or if either calls the function that contains the other.
    """
    mutation, cell = mutant.mutation, mutant.cell
    if not (finding.file and finding.line):
        return "no line"
    if Path(finding.file).name != solution.path.name:
        return "unrelated line"
    if finding.cell == cell.number and finding.line in mutation.line_numbers:
        return "changed line"

    def list_header_names(node: ast.stmt, context: type[ast.expr_context]) -> set[str]:
        parts = [node.target, node.iter] if isinstance(node, ast.For) else [node]
        return {*list_names(part, context) for part in parts}

    changed_reads = list_header_names(mutation.statement, ast.Load)
    changed_writes = list_header_names(mutation.statement, ast.Store) | {mutation.function_name}
    cells = read_cells(solution.path.name, mutant.content)
    [reported_cell] = [other for other in cells if other.number == finding.cell]
    for function in [*ast.walk(statement) for statement in parse_cell(reported_cell)]:
        for node in ast.walk(function) if isinstance(function, ast.FunctionDef) else ():
            is_simple = isinstance(node, ast.stmt) and not hasattr(node, "body")
            if not (is_simple or isinstance(node, ast.For)):
                continue
            last_line = node.end_lineno if is_simple else node.lineno
            if node.lineno <= finding.line <= last_line and (
                changed_writes & list_header_names(node, ast.Load)
                or changed_reads & (list_header_names(node, ast.Store) | {function.name})
            ):
                return "adjacent line"
    return "unrelated line"


def grade_mutants(
    launcher: Launcher, solution: Solution, seed: int
) -> Iterator[tuple[Mutant, Finding]]:
    """Yield each mutant that loses marks, with its first error."""
    original = solution.path.read_bytes()
    report = grade_path(launcher, solution.path, solution.options)
    if report.score < report.max_score:
        print(f"{solution.label} is skipped: it scores {report.score:g}.", file=sys.stderr)
        return
    options = solution.options._replace(timeout=MUTANT_TIMEOUT_SECONDS)
    for mutant in iter_mutants(solution, original, random.Random(f"{seed} {solution.label}")):
        solution.path.write_bytes(mutant.content)
        if errors := get_errors(grade_path(launcher, solution.path, options)):
            yield mutant, errors[0]


def print_miss(solution: Solution, mutant: Mutant, finding: Finding, outcome: str) -> None:
    mutation, line = mutant.mutation, mutant.mutation.node.lineno
    print(f"{solution.label}:{line} [{mutation.kind}] {outcome}")
    print(f"  - {mutant.cell.lines[line - 1].strip()}")
    print(f"  + {mutation.apply(mutant.cell.text).split('\n')[line - 1].strip()}")
    print(f"  {finding.code} at {finding.line}: {finding.source}\n  {finding.trace}", flush=True)


def print_table(counts: dict[str, Counter[str]]) -> None:
    print(f"{'':18}{'changes':>8}", *(f"{outcome:>16}" for outcome in OUTCOMES))
    for label, outcomes in counts.items():
        total = outcomes.total()
        shares = (f"{outcomes[name]:9} {outcomes[name] / total:6.1%}" for name in OUTCOMES)
        print(f"{label:18}{total:8}", *shares)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument(
        "directories",
        nargs="*",
        type=parse_existing_path,
        help="directories with correct files named solution*.py",
    )
    parser.add_argument("--manifest", type=parse_existing_path, help="JSON lines, one a solution")
    parser.add_argument("--clones", type=parse_existing_path, help="has a clone at each OWNER+NAME")
    parser.add_argument("--half", choices=HALVES, default=HALVES[0], help="of the manifest")
    parser.add_argument("--each", type=parse_count, default=15, help="changes per solution")
    parser.add_argument("--seed", type=int, default=0, help="draws other changes")
    parser.add_argument("--misses", action="store_true", help="list the changes not located")
    options = parser.parse_args()
    os.environ[RAISE_VARIABLE] = "1"  # A crash must not count as a finding without a line.
    if bool(options.manifest) != bool(options.clones):
        parser.error("--manifest and --clones require each other")

    counts: dict[str, Counter[str]] = {}
    with tempfile.TemporaryDirectory() as temporary, Launcher() as launcher:
        rows = select_rows(options.manifest, options.half) if options.manifest else []
        solutions = [
            extract_solution(row, options.clones, Path(temporary, str(index)))
            for index, row in enumerate(rows)
        ]
        for source in options.directories:
            solutions += copy_solutions(source, Path(temporary, source.name))
        for solution in solutions:
            graded = grade_mutants(launcher, solution, options.seed)
            for mutant, finding in islice(graded, options.each):
                outcome = classify_finding(solution, mutant, finding)
                proof = "confirmed" if CONFIRMATION in finding.trace else "not confirmed"
                for label in (mutant.mutation.kind, f"~ {proof}", "~~ all"):
                    counts.setdefault(label, Counter())[outcome] += 1
                if options.misses and outcome != "changed line":
                    print_miss(solution, mutant, finding, outcome)
    if not counts:
        sys.exit("No change lost marks. Give --manifest and --clones, or a directory.")
    print_table({label.lstrip("~ "): counts[label] for label in sorted(counts)})


if __name__ == "__main__":
    main()
