"""Measure the overhead of the sandbox.

    python benchmarks/confinement.py [--workers N]

Confined and unconfined workers alternate, and each figure is a median. The exit status is 1 if a
confined worker takes more than 10 ms from start to close, or the fork server grows by over 1 MB.
"""

import argparse
import compileall
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import numpy as np
import psutil

from grader.paths import GRADER_DIRECTORY
from grader.sandbox.launcher import Launcher
from grader.sandbox.lifecycle import Channel
from grader.sandbox.policy import MB, Policy
from grader.sandbox.process import WorkerProcess

MAX_WORKER_MS = 10
MAX_SERVER_GROWTH_MB = 1
TIMEOUT_SECONDS = 60
# `typing` is excluded from the measurement, because the command line imports it anyway.
LAUNCHER_TIMING_SOURCE = """
import time, typing
start_time = time.perf_counter()
from grader.sandbox.launcher import Launcher
with Launcher("os:abort"):
    print(1000 * (time.perf_counter() - start_time))
"""


def serve_requests(channel: Channel) -> None:
    """Run in the worker."""
    while True:
        match channel.receive():
            case {"echo": value}:
                channel.send(value)
            case {"sum": array}:
                channel.send(array.sum())
            case {"print": line_count}:
                for _ in range(line_count):
                    print("x" * 99)
                channel.send(None)


def send_request(worker: WorkerProcess, **message: object) -> None:
    worker.timer.start(TIMEOUT_SECONDS)
    worker.send(message)
    worker.receive()


def measure_median_ms(repeat_count: int, *functions: Callable[[], object]) -> list[float]:
    """Call `functions` in rotation, and return the median duration of each."""
    durations_by_function: list[list[float]] = [[] for _ in functions]
    for _ in range(repeat_count):
        for function, durations in zip(functions, durations_by_function, strict=True):
            start_time = time.perf_counter()
            function()
            durations.append(1000 * (time.perf_counter() - start_time))
    return [statistics.median(durations) for durations in durations_by_function]


def measure_launcher() -> None:
    compileall.compile_dir(GRADER_DIRECTORY, quiet=1)  # as pip does at installation
    command = [sys.executable, "-c", LAUNCHER_TIMING_SOURCE]
    durations = [float(subprocess.check_output(command)) for _ in range(15)]
    print(f"import and create a launcher    {statistics.median(durations):7.2f} ms")


def measure_workers(launcher: Launcher, worker_count: int) -> bool:
    """Print the cost of a worker, and return whether it is within the limits."""

    def run_worker(confine: bool) -> None:
        with launcher.start(Policy(confine=confine)) as worker:
            send_request(worker, echo=None)

    def get_server_memory_mb() -> float:
        return sum(child.memory_info().rss for child in psutil.Process().children()) / MB

    for _ in range(5):  # warm-up
        run_worker(confine=True)
    initial_mb = get_server_memory_mb()
    confined_ms, unconfined_ms = measure_median_ms(
        worker_count, lambda: run_worker(confine=True), lambda: run_worker(confine=False)
    )
    growth_mb = get_server_memory_mb() - initial_mb
    ratio = confined_ms / unconfined_ms
    print(f"a worker, start to close        {confined_ms:7.2f} ms")
    print(f"  with --no-sandbox             {unconfined_ms:7.2f} ms ({ratio:.2f}x)")
    print(f"  growth of the fork server     {growth_mb:7.2f} MB over {2 * worker_count} workers")
    return confined_ms <= MAX_WORKER_MS and growth_mb <= MAX_SERVER_GROWTH_MB


def measure_messages(worker: WorkerProcess) -> None:
    small_arrays = [np.ones((5, 4)), np.ones(38), np.arange(5)]
    writable_array = np.ones((5000, 400))
    read_only_array = writable_array.copy()
    read_only_array.flags.writeable = False  # Only read-only arrays are shared.
    (round_trip_ms,) = measure_median_ms(2000, lambda: send_request(worker, echo=small_arrays))
    shared_ms, copied_ms = measure_median_ms(
        30,
        lambda: send_request(worker, sum=read_only_array),
        lambda: send_request(worker, sum=writable_array),
    )
    (print_ms,) = measure_median_ms(3, lambda: send_request(worker, print=500_000))
    print(f"round trip of 3 small arrays    {round_trip_ms:7.2f} ms")
    print(f"16 MB sent and summed, shared   {shared_ms:7.2f} ms")
    print(f"  copied in the message         {copied_ms:7.2f} ms ({copied_ms / shared_ms:.2f}x)")
    print(f"50 MB in 500,000 prints         {print_ms:7.0f} ms")


def main() -> int:
    parser = argparse.ArgumentParser(description="Measure the overhead of the sandbox.")
    parser.add_argument("--workers", type=int, default=500, help="number of workers of each kind")
    worker_count = parser.parse_args().workers
    measure_launcher()
    os.chdir(os.sep)  # The fork server imports this file, but never from the current directory.
    with Launcher("confinement:serve_requests") as launcher:
        is_within_limits = measure_workers(launcher, worker_count)
        with launcher.start(Policy()) as worker:
            measure_messages(worker)
    return 0 if is_within_limits else 1


if __name__ == "__main__":
    sys.exit(main())
