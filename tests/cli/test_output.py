"""Where `grader run` writes its report: --format, --output and the terminal."""

import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from support import COMMAND, SUBMISSIONS, run_grader, write_variant
from support.render import parse_junit_score, parse_workflow_commands

from grader.cli import terminal
from grader.render.formats import infer_format

WRONG_SUBMISSION = SUBMISSIONS / "wrong/bias_penalised.py"


def run_in_terminal(**env):
    """Return what `grader run` writes to a pseudo-terminal."""
    master_fd, slave_fd = os.openpty()
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **env}
    output = b""
    with subprocess.Popen([*COMMAND, "run", WRONG_SUBMISSION], stdout=slave_fd, env=env):
        os.close(slave_fd)
        with suppress(OSError):  # Linux reports the end of the output as EIO
            while chunk := os.read(master_fd, 4096):
                output += chunk
    os.close(master_fd)
    assert b"85/100" in output
    return output


def test_output_file_in_the_graded_directory_is_not_taken_for_the_work(tmp_path):
    write_variant(tmp_path, ("    return J,", "    return J  #"))
    (tmp_path / "grade.json").write_text('{"score": 5}')
    assert run_grader("run", ".", "--output", "grade.json", cwd=tmp_path).returncode == 1
    assert json.loads((tmp_path / "grade.json").read_text(encoding="utf-8"))["score"] == 50


@pytest.mark.parametrize(
    ("name", "options", "expected_prefix"),
    [
        ("a.HTML", [], "<!doctype html"),
        ("a.txt", [], "submission.py"),
        ("a.html", ["--format", "json"], "{"),
    ],
)
def test_output_suffix_selects_the_default_format(tmp_path, name, options, expected_prefix):
    write_variant(tmp_path)
    result = run_grader("run", "submission.py", "--output", name, *options, cwd=tmp_path)
    assert result.returncode == 0
    assert "Score" in result.stdout.split()  # the text report
    assert (tmp_path / name).read_text(encoding="utf-8").startswith(expected_prefix)


def test_suffixes_of_json_and_xml_select_their_formats():
    assert [infer_format(Path(name)) for name in ("a.json", "a.xml")] == ["json", "junit"]


@pytest.mark.parametrize(
    "output", ["submission.py", "other.IPYNB", "symlink", "hardlink", "data.mat", "."]
)
def test_output_never_overwrites_code_or_data(tmp_path, output):
    submission = write_variant(tmp_path)
    for name in ("other.IPYNB", "data.mat"):
        (tmp_path / name).write_text("content")
    (tmp_path / "symlink").symlink_to("other.IPYNB")
    (tmp_path / "hardlink").hardlink_to(submission)
    original_contents = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = run_grader("run", submission, "--output", output, cwd=tmp_path)
    assert result.returncode == 2
    assert re.fullmatch("grader: --output .*\n", result.stderr)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == original_contents


def test_text_beside_an_output_file_contains_no_ci_command_or_control_character(tmp_path):
    statement = r"""    print('##[error]a\n\x1b[2Jhello\x07')
    raise ValueError('::error::b ' * 30 + '\x1b]0;title\x9b')"""
    submission = write_variant(tmp_path, ("    m = X.shape[0]", statement))
    output = tmp_path / "new" / "result.xml"
    result = run_grader("run", submission, "--format", "junit", "--output", output)
    assert "error]a" in result.stdout
    assert r"  | \x1b[2Jhello\x07" in result.stdout
    assert "title" in result.stdout
    assert set(result.stdout).isdisjoint("\x1b\x07\x9b")
    assert parse_workflow_commands(result.stdout) == []
    assert parse_junit_score(output.read_text(encoding="utf-8")) == 5


def test_terminal_gets_color():
    assert b"\x1b[31m" in run_in_terminal()


@pytest.mark.parametrize("env", [{"NO_COLOR": "1"}, {"TERM": "dumb"}])
def test_environment_disables_color(env):
    assert b"\x1b" not in run_in_terminal(**env)


def test_pipe_gets_utf8_without_color():
    stdout = run_grader("run", WRONG_SUBMISSION, env={"PYTHONIOENCODING": "ascii"}).stdout
    assert "λ" in stdout
    assert "\x1b" not in stdout


@pytest.mark.parametrize(("columns", "expected_width"), [(0, 100), (20, 60), (80, 80), (300, 100)])
def test_terminal_width_is_clamped(monkeypatch, columns, expected_width):
    with monkeypatch.context() as patch:
        patch.setattr(sys.stdout, "isatty", lambda: True)
        patch.setattr(os, "get_terminal_size", lambda: os.terminal_size((columns, 24)))
        width = terminal.get_width()
    assert width == expected_width
