"""The entry point: help, the order of start-up, and how errors become exit statuses."""

import os
import subprocess
import sys

import pytest
from support import COMMAND, COMMAND_TIMEOUT_SECONDS, CORRECT_SUBMISSION, run_grader

from grader import cli
from grader.errors import GraderError

# Runs the command, but exits with the slow imports that precede the creation of the launcher.
STARTUP_SCRIPT = """
import sys
import grader.cli

grader.cli.Launcher = lambda: sys.exit(str([m for m in ("argparse", "numpy") if m in sys.modules]))
grader.cli.run_command(["run", "submission.py"])
"""


def test_no_arguments_prints_the_commands_and_exits_with_2():
    result = run_grader()
    assert result.returncode == 2
    assert "write a starter file" in result.stderr


@pytest.mark.parametrize("command", ["", *cli.COMMANDS])
def test_help_does_not_import_numpy(command):
    result = run_grader(*command.split(), "--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert result.returncode == 0
    assert f"usage: grader {command}" in result.stdout
    assert "grader.errors" in result.stderr
    assert "numpy" not in result.stderr


def test_launcher_starts_before_argparse_and_numpy_are_imported():
    result = subprocess.run([sys.executable, "-c", STARTUP_SCRIPT], capture_output=True, text=True)
    assert result.stderr == "[]\n"


def test_module_in_the_current_directory_does_not_shadow_the_standard_library(tmp_path):
    (tmp_path / "argparse.py").write_text("raise SystemExit(3)")
    assert run_grader("--version", cwd=tmp_path).returncode == 0


@pytest.mark.parametrize(
    ("error", "expected_status", "expected_stderr"),
    [
        (GraderError("No file a\nb.py."), 2, "grader: No file a\\nb.py.\n"),
        (PermissionError(13, "Permission denied", "a.py"), 2, "grader: a.py: Permission denied.\n"),
        (BrokenPipeError(), 2, ""),
        (KeyboardInterrupt(), 130, ""),
    ],
)
def test_expected_error_prints_no_traceback(
    monkeypatch, capsys, error, expected_status, expected_stderr
):
    def raise_error(arguments):
        raise error

    monkeypatch.setattr("grader.cli.init.execute", raise_error)
    assert cli.run_command(["init", "a.py"]) == expected_status
    assert capsys.readouterr().err == expected_stderr


def test_internal_error_exits_with_2_and_not_the_status_of_a_low_score(monkeypatch, capsys):
    monkeypatch.setattr("grader.cli.init.execute", lambda arguments: 1 / 0)
    assert cli.run_command(["init", "a.py"]) == 2
    stderr = capsys.readouterr().err
    assert "ZeroDivisionError" in stderr
    assert "internal error of the grader" in stderr


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize(
    "arguments", [["run", CORRECT_SUBMISSION], ["explain"], ["--help"], ["batch", "-h"]], ids=str
)
def test_closed_output_pipe_prints_no_error(arguments, unbuffered):
    read_fd, write_fd = os.pipe()
    os.close(read_fd)
    with open(write_fd, "wb") as stdout:
        result = subprocess.run(
            [*COMMAND, *arguments],
            stdout=stdout,
            stderr=subprocess.PIPE,
            env={**os.environ, "PYTHONUNBUFFERED": unbuffered},
            timeout=COMMAND_TIMEOUT_SECONDS,
        )
    assert result.stderr == b""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
@pytest.mark.parametrize("redirection", [">&-", ">&- 2>&-"])
def test_closed_file_descriptor_keeps_the_exit_status(redirection):
    command = ["sh", "-c", f'"$@" {redirection}', "sh", *COMMAND, "run", CORRECT_SUBMISSION]
    result = subprocess.run(command, capture_output=True, timeout=COMMAND_TIMEOUT_SECONDS)
    assert (result.returncode, result.stderr) == (0, b"")
