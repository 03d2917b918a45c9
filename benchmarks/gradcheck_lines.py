"""Measures how often the gradient checker names the changed line of a backward pass.

    python benchmarks/gradcheck_lines.py [tuning|held_out] [--count N] [--seed N] [--verbose]

Each file in backward_passes/ defines `LAYER` or `GRADIENT`, the arguments of a checker. It gets
random one-line changes in its functions named "backward", or below the comment "# Backward pass".
A change counts if the code still runs and its gradient changes. The exit status is 1 if the target
is missed.
"""

import argparse
import ast
import random
import runpy
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from mutations import Mutation, list_mutations

from grader import check_gradient, check_layer
from grader.gradcheck.layer import LayerFunction
from grader.gradcheck.problem import Sample, open_problem

DIRECTORY = Path(__file__).parent / "backward_passes"
MARKER = "# Backward pass"
MIN_RELATIVE_CHANGE = 1e-4
MIN_FOUND_FRACTION = 0.85


def list_backward_mutations(source: str, rng: random.Random) -> list[Mutation]:
    lines = source.splitlines()
    mutations = []
    for function in ast.walk(ast.parse(source)):
        if isinstance(function, ast.FunctionDef):
            numbers = range(function.lineno, (function.end_lineno or 0) + 1)
            markers = [number for number in numbers if MARKER in lines[number - 1]]
            if markers or "backward" in function.name:
                first_line = min(markers, default=0)
                candidates = list_mutations(function, rng)
                mutations += [item for item in candidates if item.statement.lineno > first_line]
    rng.shuffle(mutations)
    return mutations


def compute_sample(namespace: dict[str, Any]) -> Sample:
    arguments = namespace.get("GRADIENT")
    if arguments is None:
        layer = LayerFunction(namespace["LAYER"][0], namespace["LAYER"][1:], seed=0)
        arguments = layer.compute_value, layer.compute_gradient, layer.x
    with open_problem(*arguments) as problem:
        problem.sample_x()
        return problem.sample


def has_other_gradient(sample: Sample, original: Sample) -> bool:
    if sample.value != original.value or sample.arrays.keys() != original.arrays.keys():
        return False
    tolerance = MIN_RELATIVE_CHANGE * np.abs(original.gradient).max()
    return not np.abs(sample.gradient - original.gradient).max() <= tolerance


def iter_mutants(
    path: Path, directory: Path, seed: int
) -> Iterator[tuple[Mutation, dict[str, Any]]]:
    """Yield each mutation that changes the gradient, with the globals of the changed file."""
    source = path.read_text(encoding="utf-8")
    original = compute_sample(runpy.run_path(str(path)))
    for index, mutation in enumerate(list_backward_mutations(source, random.Random(seed))):
        mutant_path = directory / f"{path.stem}_{index}.py"
        mutant_path.write_text(mutation.apply(source), encoding="utf-8")
        namespace: dict[str, Any] = {"__name__": mutant_path.stem}
        try:
            exec(compile(mutation.apply(source), mutant_path, "exec"), namespace)
            sample = compute_sample(namespace)
        except Exception:  # the traceback already names a line
            continue
        if has_other_gradient(sample, original):
            yield mutation, namespace


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("set", choices=["tuning", "held_out"], nargs="?", default="held_out")
    parser.add_argument("--count", type=int, default=30, help="changes per file")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="print each miss")
    options = parser.parse_args()
    print("| Backward pass | Changes | Changed line | Another line | No line | Not wrong |")
    print("|---|---|---|---|---|---|")
    totals: Counter[str] = Counter()
    durations = []
    for path in sorted((DIRECTORY / options.set).glob("*.py")):
        counts: Counter[str] = Counter()
        with tempfile.TemporaryDirectory() as directory:
            mutants = iter_mutants(path, Path(directory), options.seed)
            for _, (mutation, namespace) in zip(range(options.count), mutants, strict=False):
                start_time = time.process_time()
                if "LAYER" in namespace:
                    result = check_layer(*namespace["LAYER"])
                else:
                    result = check_gradient(*namespace["GRADIENT"])
                durations.append(time.process_time() - start_time)
                outcome = "found" if result.line in mutation.line_numbers else "other"
                if result.line is None:
                    outcome = "none" if result.verdict == "wrong" else "not wrong"
                counts[outcome] += 1
                is_repaired = "right at this point" in result.message
                totals[f"repaired {outcome}"] += is_repaired
                if options.verbose and outcome != "found":
                    changed = mutation.apply(path.read_text()).splitlines()[
                        mutation.node.lineno - 1
                    ]
                    print(f"{mutation.node.lineno}: {changed.strip()}  ({mutation.kind})")
                    print("   ", result.line, *result.message.split("\n\n")[-1].split("\n")[1:])
        totals.update(counts, all=counts.total())
        cells = [counts[outcome] for outcome in ("found", "other", "none", "not wrong")]
        print(f"| {path.stem} | {counts.total()} | {' | '.join(map(str, cells))} |", flush=True)
    print(
        f"\nThe changed line: {totals['found']} of {totals['all']} "
        f"({totals['found'] / totals['all']:.1%}). With an edit shown: {totals['repaired found']} "
        f"of {totals['repaired found'] + totals['repaired other']}. CPU seconds per check: median "
        f"{statistics.median(durations):.2f}, maximum {max(durations):.1f}."
    )
    return int(totals["found"] < MIN_FOUND_FRACTION * totals["all"])


if __name__ == "__main__":
    sys.exit(main())
