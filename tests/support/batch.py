"""Building classes of submissions, running `grader batch` on them, and reading its output."""

import csv
import io
import json
import re
import subprocess
import tarfile
import time
import zipfile
from contextlib import contextmanager
from pathlib import PurePath

from grader.batch.result import Result, StudentResult
from grader.batch.roster import Student
from support import COMMAND, CORRECT_SUBMISSION, SUBMISSIONS, run_grader

TIMEOUT_SECONDS = 300
# Keeps a submission from `build_blocking_code` within its time limit until the test releases it.
LONG_TIMEOUT_OPTION = ("--timeout", str(TIMEOUT_SECONDS))

CORRECT_CODE = CORRECT_SUBMISSION.read_text(encoding="utf-8")
WRONG_CODE = (SUBMISSIONS / "wrong" / "bias_penalised.py").read_text(encoding="utf-8")  # scores 85
SIGMOID_CODE = "def sigmoid(z):\n    return 1 / (1 + np.exp(-z))\n"
# The grader supplies a missing `sigmoid`, so the helper module's function has another name.
HELPER_CODE = "import numpy as np\n" + SIGMOID_CODE.replace("sigmoid", "squash")
OCTAVE_FILES = {file.name: file.read_text() for file in (SUBMISSIONS / "octave").iterdir()}

_SCALING_ASSIGNMENT = """\
import os, runpy
from pathlib import Path
import numpy as np
from grader import Assignment, Function, Part

HERE = Path(__file__).parent

def scale(x):
    return x * FACTOR

def draw_inputs(draw):
    return {"x": draw.normal(3)}

assignment = Assignment("scaling", [Part("scale", "Scale", 10, Function(scale), draw_inputs)])
"""

CANVAS_SHEET = """\
Student,ID,SIS User ID,SIS Login ID,Section,ex40 (6),Lab ex4 (7),Current Score
,,,,,,Manual Posting,
    Points Possible,,,,,5.00,10.00,(read only)
"Núñez, José",3143,007,jnunez@example.edu,A,4.00,,80
"Doe, Jane",3144,008,jdoe,A,,,
"Doe, Jane",3145,009,jdoe2,B,,,
"""
MOODLE_WORKSHEET = """\
Identifier,Full name,Email address,Group,Grade,Maximum Grade,Last modified (grade)
Participant 71,José Núñez,jn@example.edu,Red,,20.00,-
Participant 72,Jane O'Doe,jd@example.edu,Red,,20.00,-
"""


def _replace_once(code, old, new):
    assert old in code
    return code.replace(old, new, 1)


def build_importing_code(module, function="squash"):
    """Return a correct solution that imports its sigmoid from `module`."""
    statement = f"from {module} import {function} as sigmoid\n"
    return _replace_once(CORRECT_CODE, SIGMOID_CODE, statement)


def build_code_with(statement):
    """Return a correct solution whose cost function first executes `statement`."""
    return _replace_once(CORRECT_CODE, "    cut = ", f"    {statement}\n    cut = ")


def build_blocking_code(release_file):
    """Return a correct solution whose cost function blocks until `release_file` exists."""
    return build_code_with(
        f"import os, time\n    while not os.path.exists({str(release_file)!r}): time.sleep(0.05)"
    )


def is_being_graded(file_name, temporary_directory):
    """Return whether a batch worker with this TMPDIR has started the job with `file_name`."""
    return any(temporary_directory.glob(f"grader-batch-*/*/{file_name}"))


def build_notebook(code):
    return json.dumps({"nbformat": 4, "cells": [{"cell_type": "code", "source": code}]})


def build_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def build_tar(files):
    """Return a .tar.gz of `files`. A value that is a path becomes a symbolic link to it."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, PurePath):
                member.type, member.linkname, content = tarfile.SYMTYPE, str(content), ""
            member.size = len(content.encode())
            archive.addfile(member, io.BytesIO(content.encode()))
    return buffer.getvalue()


def build_student_result(identity, status="graded", marks=(85,), causes=()):
    student = Student(identity.name, identity.name, identity, is_late=False, entries=[])
    return StudentResult(student, Result(status, marks, causes))


def write_tree(directory, files):
    """Write `files`, text or bytes by relative path, into `directory`, and return it."""
    for name, content in files.items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return directory


def write_sitecustomize(tmp_path, code):
    """Return the environment in which every Python process executes `code` at startup."""
    return {"PYTHONPATH": str(write_tree(tmp_path / "site", {"sitecustomize.py": code}))}


def run_batch(source, output_directory, *arguments, expected_status=0, **options):
    """Use one pool process unless `arguments` say otherwise, since each takes long to start."""
    if not {"--jobs", "--scheduler"}.intersection(arguments):
        arguments = *arguments, "--jobs", 1
    process = run_grader("batch", source, "--out", output_directory, *arguments, **options)
    assert process.returncode == expected_status, process.stderr
    return process


@contextmanager
def start_batch(source, output_directory, *arguments, env=None):
    """Yield the running command, and kill it on exit so that a failed test does not hang."""
    command = [*COMMAND, "batch", source, "--out", output_directory, *arguments]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8", env=env
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_while_running(process, condition):
    """Wait until `condition()` is true, and fail if the batch `process` exits before that."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.05)


def list_error_lines(stderr):
    """Return the lines of `stderr` except progress lines, which appear only in a slow run."""
    return [line for line in stderr.splitlines() if not re.fullmatch(r"\d+ of \d+ done", line)]


def read_grades(output_directory):
    """Return the rows of grades.csv by student."""
    with (output_directory / "grades.csv").open(encoding="utf-8", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


def read_scores(output_directory):
    return {student: row["score"] for student, row in read_grades(output_directory).items()}


def list_reports(output_directory):
    return list((output_directory / "reports").glob("*.json"))


def write_scaling_assignment(directory, factor_expression):
    """Write an assignment whose function multiplies by a factor. Return the options for it."""
    source = _SCALING_ASSIGNMENT.replace("FACTOR", factor_expression)
    return "--assignment", write_tree(directory, {"scaling.py": source}) / "scaling.py"


def build_scaling_code(factor_expression):
    return f"def scale(x):\n    return x * {factor_expression}\n"
