"""An instructor's files for `grader export`, and ways to run the scripts that it writes."""

import io
import os
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout

import numpy as np
import pytest
from scipy.io import savemat

from grader import cli
from grader.assignments.digits import load_bundled_weights

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="the platforms run Linux")

# A replacement for `write_variant` that fails only the part for the regularized cost.
BIAS_PENALTY_MISTAKE = "Theta1[:, 1:] ** 2) + np.sum(Theta2[:, 1:]", "Theta1 ** 2) + np.sum(Theta2"

_ASSIGNMENT_SOURCE = """\
from pathlib import Path
from grader.assignments import ex4
from points import POINTS

name = (Path(__file__).parent / "data" / "name.txt").read_text()
assignment = ex4.assignment.changed(name=name, points=POINTS)
"""


def write_instructor_files(directory):
    """Write an assignment with a module, a data file and fixtures. Return their export options."""
    assignment_path = directory / "it's $HOME.py"  # needs shell quoting
    data_path = directory / "data" / "name.txt"
    data_path.parent.mkdir(parents=True)
    data_path.write_text("week5")
    assignment_path.write_text(_ASSIGNMENT_SOURCE)
    (directory / "points.py").write_text("POINTS = {'backprop': 140}")
    Theta1, Theta2 = (np.array(theta) / 2 for theta in load_bundled_weights())
    savemat(directory / "ex4weights.mat", {"Theta1": Theta1, "Theta2": Theta2})
    return [
        f"--assignment={assignment_path}",
        f"--fixtures={directory}",
        "--seed=0",
    ]


def write_shell_script(path, body):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def run_command(command, cwd, **variables):
    """Run `command` with `variables` added to the environment."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)


def run_export(*arguments, cwd):
    """Run `grader export` in this process, which builds the wheel only once."""
    stdout, stderr = io.StringIO(), io.StringIO()
    with chdir(cwd), redirect_stdout(stdout), redirect_stderr(stderr):
        try:
            status = cli.run_command(["export", *map(str, arguments)])
        except SystemExit as request:  # from argparse
            status = request.code
    return subprocess.CompletedProcess(arguments, status, stdout.getvalue(), stderr.getvalue())
