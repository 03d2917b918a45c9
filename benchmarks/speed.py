"""Time cold runs of `grader run`, alternating with the plain pytest baseline.

Every run grades a distinct submission, and each time and ratio is a median. The exit status is 1
if a target is missed. Linux only, because the peak memory is read from /proc.
"""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil
from harness import (
    CORRECT_SOURCE,
    CORRECT_SUBMISSION,
    REPOSITORY,
    SUBMISSIONS,
    WRONG_SUBMISSIONS,
    add_baseline_option,
    add_grader_option,
    compile_package,
    create_parser,
    make_distinct_source,
    parse_count,
    parse_existing_path,
    replace_text,
    time_baseline,
    time_command,
)

# The targets. A speedup is the baseline's time divided by the grader's.
MIN_CORRECT_SPEEDUP = 3.5
MIN_KNOWN_MISTAKE_SPEEDUP, MIN_UNKNOWN_MISTAKE_SPEEDUP = 2.5, 2
MIN_OCTAVE_SPEEDUP = 1.5
MIN_SLOWEST_SPEEDUP = 0.5  # of the files in --cases
MAX_PEAK_MB = 150  # only for the cases that have a speedup target

# The least that an isolating grader can do: start a second interpreter, and call the code twice.
FLOOR_SOURCE = f"""
import os, sys
worker_source = '''
import gc, os, runpy
gc.disable()
import numpy as np
cost = runpy.run_path({str(CORRECT_SUBMISSION)!r})["nnCostFunction"]
X = np.load({str(REPOSITORY / "fixtures" / "digits.npy")!r}, mmap_mode="r")
for lambda_ in 0, 1:
    cost(np.full(10285, 0.01), 400, 25, 10, X, np.arange(5000) % 10, lambda_)
os._exit(0)
'''
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os._exit(os.spawnl(os.P_WAIT, sys.executable, sys.executable, "-c", worker_source))
"""
COURSE_PARAMETERS = "nn_params, input_layer_size, hidden_layer_size, num_labels, X, y, lambda_"
FIXED_SIZES = ("    cut =", "    input_layer_size, hidden_layer_size = 400, 25\n    cut =")
# Permuted layer sizes, examples in columns with a bias row, and one-hot labels.
RARE_CONVENTION_WRAPPER = """
def cost(w, a, b, c, X, y, z):
    return solve(0, w, c, a, b, X[1:].T, y.argmax(axis=0), z)
"""


class Case(NamedTuple):
    label: str
    file_name: str
    source: str
    min_speedup: float = 0  # 0 if the case has no target
    expected_status: int = 0
    baseline_source: str = CORRECT_SOURCE  # the same computation, in the baseline's convention


def read_sample(name: str) -> str:
    return (SUBMISSIONS / name).read_text(encoding="utf-8")


def build_cases() -> list[Case]:
    notebook = read_sample("notebook.ipynb")
    cases = [
        Case("correct script", "ex4.py", CORRECT_SOURCE, MIN_CORRECT_SPEEDUP),
        Case("notebook", "ex4.ipynb", notebook, MIN_CORRECT_SPEEDUP),
        *build_wrong_cases(),
        Case("20 MB notebook", "ex4.ipynb", add_large_outputs(notebook)),
        build_loop_case(),
        build_rare_convention_case(),
    ]
    if shutil.which("octave-cli"):
        source = read_sample("octave/nnCostFunction.m")
        cases.append(Case("Octave", "nnCostFunction.m", source, MIN_OCTAVE_SPEEDUP))
    return cases


def build_wrong_cases() -> list[Case]:
    def build_case(name: str, source: str, min_speedup: float) -> Case:
        return Case(f"wrong: {name}", "ex4.py", source, min_speedup, 1, baseline_source=source)

    unknown_source = replace_text(CORRECT_SOURCE, "sigmoid(z2)]", "np.tanh(z2)]")
    return [
        *(
            build_case(path.stem, path.read_text(encoding="utf-8"), MIN_KNOWN_MISTAKE_SPEEDUP)
            for path in WRONG_SUBMISSIONS
        ),
        build_case("unknown mistake", unknown_source, MIN_UNKNOWN_MISTAKE_SPEEDUP),
        build_case("the same, fixed sizes", replace_text(unknown_source, *FIXED_SIZES), 0),
    ]


def add_large_outputs(notebook_source: str) -> str:
    """Return the notebook with 100 images of 200 kB."""
    notebook = json.loads(notebook_source)
    image = {"output_type": "display_data", "metadata": {}, "data": {"image/png": "A" * 200_000}}
    notebook["cells"][2]["outputs"] = [image] * 100
    return json.dumps(notebook)


def build_loop_case() -> Case:
    source = read_sample("loops.py")
    baseline_source = replace_text(source, 'order="F"', 'order="C"')
    baseline_source = replace_text(baseline_source, "y[t] - 1", "y[t]")
    return Case("loop over the examples", "ex4.py", source, baseline_source=baseline_source)


def build_rare_convention_case() -> Case:
    source = replace_text(
        CORRECT_SOURCE,
        f"def nnCostFunction({COURSE_PARAMETERS})",
        f"def solve(_, {COURSE_PARAMETERS})",
    )
    return Case("rare convention", "ex4.py", source + RARE_CONVENTION_WRAPPER)


def measure_peak_mb(grader: Path, submission: Path) -> float:
    """Return the peak resident memory of the largest process of one `grader run`, by polling."""
    root_process = psutil.Popen([grader, "run", submission], stdout=subprocess.DEVNULL)
    peak_kb = 0
    while root_process.poll() is None:
        with suppress(psutil.Error, OSError, IndexError):  # a process may exit at any time
            for process in (root_process, *root_process.children(recursive=True)):
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak_kb = max(peak_kb, int(status.partition("VmHWM:")[2].split()[0]))
    return peak_kb / 1024


def compare_times(
    label: str,
    time_subject: Callable[[int], float],
    time_peer: Callable[[], float],
    pair_count: int,
) -> tuple[float, str]:
    """Alternate the two. Return the median speedup of the subject, and the start of its row."""
    pairs = [(time_subject(pair_index), time_peer()) for pair_index in range(pair_count)]
    speedup = statistics.median(peer_seconds / seconds for seconds, peer_seconds in pairs)
    seconds, peer_seconds = map(statistics.median, zip(*pairs, strict=True))
    return (
        speedup,
        f"{label:40}{1000 * seconds:6.0f} ms{1000 * peer_seconds:7.0f} ms{speedup:8.2f}x",
    )


def benchmark_slowest_file(
    directory: Path, grader: Path, time_peer: Callable[[], float], pair_count: int
) -> bool:
    """Print the row of the slowest submission in `directory`. Return whether it is fast enough."""

    def time_file(path: Path) -> float:
        return time_command([grader, "run", path], expected_statuses=(0, 1, 2))

    slowest = max(directory.iterdir(), key=lambda path: min(time_file(path), time_file(path)))
    label = f"slowest: {slowest.name}"
    speedup, row = compare_times(label, lambda _: time_file(slowest), time_peer, pair_count)
    is_met = speedup >= MIN_SLOWEST_SPEEDUP
    print(f"{row}{'':9}  target {MIN_SLOWEST_SPEEDUP:g}x{'' if is_met else ': missed'}")
    return is_met


def benchmark_case(
    case: Case, grader: Path, baseline: Path, pair_count: int, directory: Path
) -> bool:
    """Print the row of `case`, and return whether it meets its targets."""
    submission, baseline_submission = directory / case.file_name, directory / "plain.py"
    baseline_submission.write_text(case.baseline_source, encoding="utf-8")

    def time_grader(pair_index: int) -> float:
        submission.write_text(make_distinct_source(case.source, pair_index), encoding="utf-8")
        return time_command([grader, "run", submission], [case.expected_status])

    time_peer = partial(time_baseline, baseline, baseline_submission, case.expected_status)
    speedup, row = compare_times(case.label, time_grader, time_peer, pair_count)
    peak_mb = measure_peak_mb(grader, submission)
    row += f"{peak_mb:6.0f} MB"
    meets_targets = True
    if case.min_speedup:
        meets_targets = speedup >= case.min_speedup and peak_mb <= MAX_PEAK_MB
        row += f"  target {case.min_speedup:g}x, {MAX_PEAK_MB} MB"
    print(row if meets_targets else f"{row}: missed", flush=True)
    return meets_targets


def main() -> int:
    parser = create_parser(__doc__)
    add_grader_option(parser)
    add_baseline_option(parser)
    parser.add_argument("--pairs", type=parse_count, default=15, help="pairs of runs per case")
    parser.add_argument(
        "--cases",
        type=parse_existing_path,
        metavar="DIR",
        help="also time the slowest submission in DIR",
    )
    options = parser.parse_args()
    compile_package(options.grader)

    print(f"{'':40}{'grader':>9}{'baseline':>10}{'speedup':>9}{'peak':>9}")
    time_peer = partial(time_baseline, options.baseline, CORRECT_SUBMISSION, 0)
    floor_command = [sys.executable, "-c", FLOOR_SOURCE]
    _, row = compare_times("floor", lambda _: time_command(floor_command), time_peer, options.pairs)
    print(row)
    with tempfile.TemporaryDirectory() as directory:
        shutil.copy(SUBMISSIONS / "octave/sigmoidGradient.m", directory)
        results = [
            benchmark_case(case, options.grader, options.baseline, options.pairs, Path(directory))
            for case in build_cases()
        ]
    if options.cases:
        results.append(
            benchmark_slowest_file(options.cases, options.grader, time_peer, options.pairs)
        )
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
