"""Measure `grader batch` on a small and a large class, in which one submission in five is wrong.

The baseline grades a sample of the same submissions before and after every class, with the same
number of jobs. The small class is graded anew in each round, because the speed of a shared host
varies from minute to minute. The exit status is 1 if a mark is wrong or a target is missed.
"""

import csv
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import cycle, pairwise
from pathlib import Path
from typing import NamedTuple

import psutil
from harness import (
    CORRECT_SOURCE,
    CORRECT_SUBMISSION,
    REPOSITORY,
    WRONG_SUBMISSIONS,
    Command,
    add_baseline_option,
    add_grader_option,
    compile_package,
    create_parser,
    make_distinct_source,
    parse_count,
    time_baseline,
)

from grader.sandbox.interpreter import build_environment

# The targets.
MIN_SPEEDUP = 10  # the grader's throughput divided by the baseline's
MAX_SLOWDOWN = 1.15  # of the time per student, from the small class to the large one
MAX_MEMORY_GROWTH = 1.25  # of the peak memory, likewise

BASELINE_SAMPLE_SIZE = 20
POLL_INTERVAL_SECONDS = 0.25
WRONG_SUBMISSION_PERIOD = 5
FLOOR_STUDENT_COUNT = 50  # for each job
# The least that an isolating grader can do: fork for each student, and call the code twice.
FLOOR_SOURCE = f"""
import os, runpy
import numpy as np
X = np.load({str(REPOSITORY / "fixtures" / "digits.npy")!r}, mmap_mode="r")
for _ in range({FLOOR_STUDENT_COUNT}):
    if not os.fork():
        cost = runpy.run_path({str(CORRECT_SUBMISSION)!r})["nnCostFunction"]
        for lambda_ in 0, 1:
            cost(np.full(10285, 0.01), 400, 25, 10, X, np.arange(5000) % 10, lambda_)
        os._exit(0)
    os.wait()
"""


class Duration(NamedTuple):
    wall_seconds: float
    cpu_seconds: float  # of all child processes


class BatchRun(NamedTuple):
    duration: Duration  # per student
    peak_mb: float


def write_class(directory: Path, student_count: int) -> list[Path]:
    """Write distinct submissions, and return their paths in order."""
    wrong_sources = cycle(path.read_text(encoding="utf-8") for path in WRONG_SUBMISSIONS)
    directory.mkdir()
    submissions = []
    for index in range(student_count):
        if index % WRONG_SUBMISSION_PERIOD == 0:
            path, source = directory / f"{index:05}-wrong.py", next(wrong_sources)
        else:
            path, source = directory / f"{index:05}-correct.py", CORRECT_SOURCE
        path.write_text(make_distinct_source(source, index), encoding="utf-8")
        submissions.append(path)
    return submissions


def is_correct(submission: Path) -> bool:
    return submission.stem.endswith("-correct")


def read_clocks() -> Duration:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Duration(time.perf_counter(), usage.ru_utime + usage.ru_stime)


def measure_duration_per_student(start: Duration, student_count: int) -> Duration:
    end = read_clocks()
    return Duration(
        (end.wall_seconds - start.wall_seconds) / student_count,
        (end.cpu_seconds - start.cpu_seconds) / student_count,
    )


def compute_median_duration(durations: Sequence[Duration]) -> Duration:
    return Duration(
        statistics.median(duration.wall_seconds for duration in durations),
        statistics.median(duration.cpu_seconds for duration in durations),
    )


def run_baseline(baseline: Path, submissions: list[Path], job_count: int) -> Duration:
    def grade_submission(submission: Path) -> None:
        time_baseline(baseline, submission, expected_status=0 if is_correct(submission) else 1)

    start = read_clocks()
    with ThreadPoolExecutor(job_count) as executor:
        list(executor.map(grade_submission, submissions))  # list() propagates failures
    return measure_duration_per_student(start, len(submissions))


def run_floor(job_count: int) -> Duration:
    command, environment = [sys.executable, "-c", FLOOR_SOURCE], build_environment("")
    start = read_clocks()
    processes = [subprocess.Popen(command, env=environment) for _ in range(job_count)]
    if {process.wait() for process in processes} != {0}:
        sys.exit("The floor's script failed.")
    return measure_duration_per_student(start, job_count * FLOOR_STUDENT_COUNT)


def run_batch(
    grader: Path, submissions: list[Path], output_directory: Path, job_count: int
) -> BatchRun:
    """Measure one `grader batch`. Exit if it fails or gives a wrong mark."""
    command: Command = [grader, "batch", submissions[0].parent, "--out", output_directory]
    start = read_clocks()
    process = psutil.Popen([*command, "--jobs", str(job_count)], stdout=subprocess.DEVNULL)
    # Memory is polled in a thread, so that the poll interval does not add to the duration.
    with ThreadPoolExecutor(1) as executor:
        peak_mb = executor.submit(poll_peak_mb, process, job_count)
        status = process.wait()
        duration = measure_duration_per_student(start, len(submissions))
    if status != 0:
        sys.exit(f"grader batch exited with status {status}.")
    with (output_directory / "grades.csv").open(encoding="utf-8") as file:
        has_full_score = [row["score"] == "100" for row in csv.DictReader(file)]
    if has_full_score != [is_correct(submission) for submission in submissions]:
        sys.exit("grader batch gave a wrong mark.")
    return BatchRun(duration, peak_mb.result())


def poll_peak_mb(root_process: psutil.Process, job_count: int) -> float:
    """Return the peak total memory of the command, its batch workers and their fork servers."""
    processes: list[psutil.Process] = []
    peak_bytes = 0
    while root_process.is_running():
        with suppress(psutil.Error):  # a process may exit at any time
            # Listing child processes takes CPU time from the batch, so stop once all are known.
            if len(processes) < 1 + 2 * job_count:
                workers = root_process.children()
                processes = [root_process, *workers, *[*worker.children() for worker in workers]]
            peak_bytes = max(peak_bytes, sum(process.memory_info().rss for process in processes))
        time.sleep(POLL_INTERVAL_SECONDS)
    return peak_bytes / 2**20


def print_row(label: str, duration: Duration, peak_mb: float | None = None) -> None:
    row = (
        f"{label:26}{1 / duration.wall_seconds:7.1f} per second, "
        f"{1000 * duration.cpu_seconds:6.1f} ms of CPU time per student"
    )
    print(row if peak_mb is None else f"{row}, peak {peak_mb:.0f} MB")


def report_scaling(sizes: Sequence[int], runs: list[BatchRun], unchanged_run: BatchRun) -> bool:
    """Compare the large class (the last run) with the small. Return whether targets are met."""
    *small_runs, large_run = runs
    small_duration = compute_median_duration([run.duration for run in small_runs])
    small_peak_mb = max(run.peak_mb for run in small_runs)
    print_row(f"{sizes[0]:,} students", small_duration, small_peak_mb)
    print_row(f"{sizes[1]:,} students", large_run.duration, large_run.peak_mb)
    print_row("  again, unchanged", unchanged_run.duration)
    slowdown = large_run.duration.wall_seconds / small_duration.wall_seconds
    memory_growth = large_run.peak_mb / small_peak_mb
    print(
        f"large class / small class: {slowdown:.2f}x the time per student (limit {MAX_SLOWDOWN}x), "
        f"{memory_growth:.2f}x the memory (limit {MAX_MEMORY_GROWTH}x)"
    )
    return slowdown <= MAX_SLOWDOWN and memory_growth <= MAX_MEMORY_GROWTH


def report_speedup(
    sizes: Sequence[int], runs: list[BatchRun], baseline_durations: list[Duration]
) -> bool:
    """Compare each run with the baselines before and after it. Return whether the target is met."""
    print_row("baseline", compute_median_duration(baseline_durations))
    *small_speedups, large_speedup = (
        compute_median_duration(adjacent_durations).wall_seconds / run.duration.wall_seconds
        for adjacent_durations, run in zip(pairwise(baseline_durations), runs, strict=True)
    )
    small_speedup = statistics.median(small_speedups)
    print(
        f"speedup for {sizes[0]:,} students: {small_speedup:.1f}x "
        f"(rounds: {min(small_speedups):.1f} to {max(small_speedups):.1f})\n"
        f"speedup for {sizes[1]:,} students: {large_speedup:.1f}x (target for both: {MIN_SPEEDUP}x)"
    )
    return min(small_speedup, large_speedup) >= MIN_SPEEDUP


def main() -> int:
    parser = create_parser(__doc__)
    add_grader_option(parser)
    add_baseline_option(parser)
    parser.add_argument(
        "--sizes", type=parse_count, nargs=2, default=(200, 2000), metavar=("SMALL", "LARGE")
    )
    parser.add_argument("--jobs", type=parse_count, default=2, help="parallel jobs")
    parser.add_argument("--rounds", type=parse_count, default=7, help="runs of the small class")
    options = parser.parse_args()
    compile_package(options.grader)

    with tempfile.TemporaryDirectory() as directory:
        small_class = write_class(Path(directory, "small"), options.sizes[0])
        large_class = write_class(Path(directory, "large"), options.sizes[1])
        sample = small_class[:BASELINE_SAMPLE_SIZE]
        baseline_durations = [run_baseline(options.baseline, sample, options.jobs)]
        runs = []
        for run_index, submissions in enumerate([small_class] * options.rounds + [large_class]):
            output_directory = Path(directory, f"output{run_index}")
            runs.append(run_batch(options.grader, submissions, output_directory, options.jobs))
            baseline_durations.append(run_baseline(options.baseline, sample, options.jobs))
        floor = run_floor(options.jobs)
        unchanged_run = run_batch(options.grader, large_class, output_directory, options.jobs)

    meets_scaling_targets = report_scaling(options.sizes, runs, unchanged_run)
    meets_speedup_target = report_speedup(options.sizes, runs, baseline_durations)
    print_row("floor", floor)
    print(f"speedup of the floor: {baseline_durations[-1].wall_seconds / floor.wall_seconds:.1f}x")
    return 0 if meets_scaling_targets and meets_speedup_target else 1


if __name__ == "__main__":
    sys.exit(main())
